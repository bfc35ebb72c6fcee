# Each unit/test_*.c is a cmocka program, and each fuzz/fuzz_*.c a libFuzzer one. The other C
# files in those folders are linked into all of them.

# Optimising the whole product again at each test's link would take minutes, so the libraries
# carry plain code too, and the tests link that.
if(CMAKE_INTERPROCEDURAL_OPTIMIZATION AND CMAKE_C_COMPILER_ID STREQUAL "GNU")
  foreach(layer base storage readers analyses api server)
    target_compile_options(tracewell_${layer} PRIVATE -ffat-lto-objects)
  endforeach()
  set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
  add_link_options(-fno-lto)
endif()

function(tracewell_test_programs folder prefix)
  file(GLOB programs CONFIGURE_DEPENDS ${folder}/${prefix}_*.c)
  file(GLOB support CONFIGURE_DEPENDS ${folder}/*.c)
  list(REMOVE_ITEM support ${programs} "")
  add_library(${folder}_support STATIC ${support})
  target_link_libraries(${folder}_support PUBLIC tracewell_server ${ARGN})
  target_compile_definitions(${folder}_support PUBLIC TW_SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")
  foreach(source IN LISTS programs)
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE ${folder}_support)
    if(folder STREQUAL "unit")
      add_test(NAME ${name} COMMAND ${name})
    else()
      add_dependencies(fuzzers ${name})
    endif()
    if(name MATCHES "^fuzz_stored_") # See fuzz/blocks.h.
      target_link_options(${name} PRIVATE LINKER:--wrap=tw_store_read,--wrap=tw_store_get)
    endif()
  endforeach()
endfunction()

if(TRACEWELL_TESTS)
  pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
  tracewell_test_programs(unit test PkgConfig::CMOCKA)
endif()
if(TRACEWELL_FUZZ)
  add_custom_target(fuzzers)
  tracewell_test_programs(fuzz fuzz -fsanitize=fuzzer)
endif()
