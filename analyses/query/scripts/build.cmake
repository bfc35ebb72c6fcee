tracewell_feature(LUA "Lua scripts" lua5.4)
if(TW_HAVE_LUA)
  tracewell_child(lua tracewell_analyses PkgConfig::LUA)
  target_compile_options(tracewell-lua PRIVATE -fno-plt) # Each event makes dozens of calls to Lua.
endif()
