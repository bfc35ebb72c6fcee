# The library that the fault tests preload. It stands in front of a sanitizer, so it has none itself.
if(TRACEWELL_TESTS)
  add_library(fault_shim MODULE ${CMAKE_CURRENT_LIST_DIR}/shim.c)
  target_link_libraries(fault_shim PRIVATE ${CMAKE_DL_LIBS})
  set_target_properties(fault_shim PROPERTIES PREFIX "" LINK_OPTIONS ""
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_compile_options(fault_shim PRIVATE -fno-sanitize=all)
endif()
