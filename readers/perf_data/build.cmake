tracewell_feature(TRACEEVENT "The fields of tracepoints in perf.data" libtraceevent)
tracewell_feature(UNWIND "Unwind the DWARF call graphs of perf.data" libdw libelf)
tracewell_child(perfdata tracewell_readers)
if(TW_HAVE_TRACEEVENT)
  # A tracepoint's record is the same as in a trace.dat file.
  target_sources(tracewell-perfdata PRIVATE ${PROJECT_SOURCE_DIR}/readers/tracedat/child/columns.c
                                            ${PROJECT_SOURCE_DIR}/readers/tracedat/child/records.c)
  target_link_libraries(tracewell-perfdata PRIVATE PkgConfig::TRACEEVENT)
endif()
if(TW_HAVE_UNWIND)
  target_link_libraries(tracewell-perfdata PRIVATE PkgConfig::UNWIND)
endif()
