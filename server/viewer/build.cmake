option(TRACEWELL_VIEWER "Build the viewer into the daemon (needs Node.js and npm)" ON)

set(viewer_folder ${PROJECT_BINARY_DIR}/viewer)
set(viewer_npm "")
file(GLOB viewer_inputs CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/static/*)
if(TRACEWELL_VIEWER)
  find_program(TRACEWELL_NPM npm)
  if(TRACEWELL_NPM)
    set(viewer_npm ${TRACEWELL_NPM})
    file(GLOB_RECURSE viewer_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/src/*)
    list(APPEND viewer_inputs ${viewer_sources} ${CMAKE_CURRENT_LIST_DIR}/package.json
         ${CMAKE_CURRENT_LIST_DIR}/package-lock.json)
  else()
    message(STATUS "Left out for lack of npm: the viewer")
  endif()
endif()

# A bundle that could not be made is tried again after each configuration, not in each build.
file(CONFIGURE OUTPUT ${viewer_folder}/npm.txt CONTENT "${viewer_npm}")
if(viewer_npm AND NOT EXISTS ${viewer_folder}/viewer.js)
  file(TOUCH ${viewer_folder}/npm.txt)
endif()

add_custom_command(
  OUTPUT ${viewer_folder}/pages.c
  COMMAND ${CMAKE_COMMAND} -DNPM=${viewer_npm} -DOUT=${viewer_folder}
          -P ${CMAKE_CURRENT_LIST_DIR}/embed.cmake
  DEPENDS ${viewer_inputs} ${viewer_folder}/npm.txt ${CMAKE_CURRENT_LIST_DIR}/embed.cmake
          ${PROJECT_SOURCE_DIR}/openapi.yaml
  COMMENT "Embedding the pages"
  VERBATIM)
target_sources(tracewell_server PRIVATE ${viewer_folder}/pages.c)
