# What a folder's build.cmake works with.

# tracewell_feature(NAME DESCRIPTION MODULE...): the option TRACEWELL_NAME, on by default, for a
# feature that needs these pkg-config modules. If they are found, the variable and the macro
# TW_HAVE_NAME are 1 and the target PkgConfig::NAME exists; otherwise both are 0.
macro(tracewell_feature name description)
  option(TRACEWELL_${name} "${description}" ON)
  set(TW_HAVE_${name} 0)
  if(TRACEWELL_${name})
    pkg_check_modules(${name} QUIET IMPORTED_TARGET ${ARGN})
    if(${name}_FOUND)
      set(TW_HAVE_${name} 1)
    else()
      message(STATUS "Left out for lack of ${ARGN}: ${description}")
    endif()
  endif()
  add_compile_definitions(TW_HAVE_${name}=${TW_HAVE_${name}})
endmacro()

# Where child programs are installed. The daemon looks beside itself first, and then there.
set(child_folder ${CMAKE_INSTALL_LIBEXECDIR}/tracewell)
file(RELATIVE_PATH child_folder_from_daemon ${CMAKE_INSTALL_FULL_BINDIR}
     ${CMAKE_INSTALL_FULL_LIBEXECDIR}/tracewell)
add_compile_definitions(TW_CHILD_FOLDER="${child_folder_from_daemon}")

# tracewell_child(NAME LIBRARY...): the program tracewell-NAME, from the child/ folder beside the
# calling file.
function(tracewell_child name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/child/*.c)
  add_executable(tracewell-${name} ${sources})
  target_link_libraries(tracewell-${name} PRIVATE ${ARGN})
  add_dependencies(tracewell tracewell-${name})
  install(TARGETS tracewell-${name} DESTINATION ${child_folder})
endfunction()
