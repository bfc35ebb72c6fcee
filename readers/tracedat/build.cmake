tracewell_feature(TRACEDAT "trace-cmd's trace.dat files" libtracecmd libtraceevent)
if(TW_HAVE_TRACEDAT)
  tracewell_child(tracedat tracewell_readers PkgConfig::TRACEDAT)
endif()
