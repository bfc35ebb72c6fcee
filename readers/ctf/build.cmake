tracewell_feature(CTF "LTTng and other CTF traces" babeltrace2)
if(TW_HAVE_CTF)
  # The CTF decoder is a plugin. Loading it by path keeps the user's own plugins out.
  pkg_get_variable(babeltrace_libraries babeltrace2 libdir)
  tracewell_child(ctf tracewell_readers PkgConfig::CTF)
  target_compile_definitions(tracewell-ctf PRIVATE
    TW_CTF_PLUGIN="${babeltrace_libraries}/babeltrace2/plugins/babeltrace-plugin-ctf.so")
  if(CTF_VERSION VERSION_GREATER_EQUAL 2.1)
    add_compile_definitions(TW_HAVE_CTF2=1)
  endif()
endif()
