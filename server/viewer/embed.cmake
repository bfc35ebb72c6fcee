# Writes OUT/pages.c, the table of server/http/pages.h. It holds the viewer if NPM is given and works,
# and otherwise a page that says how to get it.
cmake_minimum_required(VERSION 3.21)
set(here ${CMAKE_CURRENT_LIST_DIR})

# Leaves `status` 0, or what went wrong, which is then told in `log`.
macro(npm)
  execute_process(COMMAND ${NPM} ${ARGN} WORKING_DIRECTORY ${here} TIMEOUT 300
                  RESULT_VARIABLE status OUTPUT_VARIABLE log ERROR_VARIABLE log)
endmacro()

function(bundle)
  # All build folders share one node_modules.
  file(LOCK ${here}/.npm.lock GUARD FUNCTION RESULT_VARIABLE ignored)
  set(status 0)
  if(${here}/package-lock.json IS_NEWER_THAN ${here}/node_modules/.package-lock.json)
    npm(ci --omit=dev --ignore-scripts --no-audit --no-fund --fetch-retries=0)
  endif()
  if(NOT status EQUAL 0)
    message(WARNING "The viewer is left out, since npm could not install its packages:\n${log}")
    return()
  endif()
  npm(run --silent bundle -- --outdir=${OUT})
  if(NOT status EQUAL 0)
    message(WARNING "The viewer is left out, since it could not be bundled:\n${log}")
  endif()
endfunction()

function(gather_licences)
  file(WRITE ${OUT}/licences.txt "The viewer includes these libraries.\n")
  file(GLOB scoped RELATIVE ${here}/node_modules ${here}/node_modules/@codemirror/*
       ${here}/node_modules/@lezer/* ${here}/node_modules/@marijn/* ${here}/node_modules/@preact/*)
  foreach(package preact uplot lossless-json crelt style-mod w3c-keyname ${scoped})
    file(GLOB licence ${here}/node_modules/${package}/LICENSE*)
    file(READ ${licence} text)
    file(APPEND ${OUT}/licences.txt "\n== ${package}\n\n${text}")
  endforeach()
endfunction()

function(embed path type file)
  string(MAKE_C_IDENTIFIER "page${path}" name)
  file(READ ${file} hex HEX)
  string(REGEX REPLACE "(................................)" "\\1\n" hex "${hex}")
  string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," bytes "${hex}")
  set(arrays "${arrays}static const unsigned char ${name}[] = {\n${bytes}\n};\n" PARENT_SCOPE)
  set(rows "${rows}    { \"${path}\", \"${type}; charset=utf-8\", ${name}, sizeof ${name} },\n"
      PARENT_SCOPE)
endfunction()

file(REMOVE ${OUT}/viewer.js)
if(NPM)
  bundle()
endif()
if(EXISTS ${OUT}/viewer.js)
  gather_licences()
  embed(/ text/html ${here}/static/index.html)
  embed(/viewer.js text/javascript ${OUT}/viewer.js)
  embed(/viewer.css text/css ${OUT}/viewer.css)
  embed(/licences.txt text/plain ${OUT}/licences.txt)
else()
  embed(/ text/html ${here}/static/absent.html)
endif()
embed(/icon.svg image/svg+xml ${here}/static/icon.svg)
# As plain text, which browsers show; they would download application/yaml.
embed(/openapi.yaml text/plain ${here}/../../openapi.yaml)
file(WRITE ${OUT}/pages.c "#include \"server/http/pages.h\"\n${arrays}"
     "const struct tw_page tw_pages[] = {\n${rows}    { 0 },\n};\n")
