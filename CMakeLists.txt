cmake_minimum_required(VERSION 3.21)
project(tracewell VERSION 0.2.0 LANGUAGES C)

option(TRACEWELL_WERROR "Treat compiler warnings as errors" OFF)
option(TRACEWELL_TESTS "Build the tests (needs cmocka)" OFF)
option(TRACEWELL_LTO "Optimise release builds at link time" ON)
option(TRACEWELL_FUZZ "Build the libFuzzer targets (needs clang)" OFF)
set(TRACEWELL_SANITIZE "" CACHE STRING "Sanitizers to build with: address,undefined or thread")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

include(CheckIPOSupported)
include(GNUInstallDirs)
if(TRACEWELL_LTO AND CMAKE_BUILD_TYPE STREQUAL "Release" AND NOT TRACEWELL_SANITIZE)
  check_ipo_supported(RESULT CMAKE_INTERPROCEDURAL_OPTIMIZATION)
endif()

include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64 TW_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wformat=2 -Wstrict-prototypes
                    -Wmissing-prototypes -Wvla -Wno-missing-field-initializers
                    -fstack-protector-strong)
if(CMAKE_INTERPROCEDURAL_OPTIMIZATION AND CMAKE_C_COMPILER_ID STREQUAL "GNU")
  # Over a whole program, the default runs out before even the smallest functions are inlined.
  add_compile_options(--param=inline-unit-growth=100)
endif()
if(CMAKE_BUILD_TYPE STREQUAL "Release" AND NOT TRACEWELL_SANITIZE)
  add_compile_definitions(TW_ASSERTIONS=0)
else()
  add_compile_definitions(TW_ASSERTIONS=1)
endif()
if(TRACEWELL_WERROR)
  add_compile_options(-Werror)
endif()
if(TRACEWELL_SANITIZE)
  add_compile_options(-fsanitize=${TRACEWELL_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -g)
  add_link_options(-fsanitize=${TRACEWELL_SANITIZE})
endif()
if(TRACEWELL_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.75)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3>=3.38) # For the operator ->>.
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET libpcre2-8)
pkg_check_modules(NETTLE REQUIRED IMPORTED_TARGET nettle)

# One library for each layer, linked only to what it may use. A new file needs no mention here.
string(REGEX REPLACE "[][+.*()^$?|]" "\\\\\\0" root_pattern "${PROJECT_SOURCE_DIR}")
function(tracewell_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${name}/*.c)
  # A main.c is a program of its own, and a child/ folder is one that wraps a library.
  list(FILTER sources EXCLUDE REGEX "^${root_pattern}/${name}/(main\\.c|(.*/)?child/.*|.*/node_modules/.*)$")
  add_library(tracewell_${name} STATIC ${sources})
  target_link_libraries(tracewell_${name} PUBLIC ${ARGN})
endfunction()

tracewell_layer(base Threads::Threads PkgConfig::JANSSON PkgConfig::ZSTD PkgConfig::NETTLE
                PkgConfig::PCRE2 m)
tracewell_layer(storage tracewell_base PkgConfig::SQLITE)
tracewell_layer(readers tracewell_base PkgConfig::ZLIB)
tracewell_layer(analyses tracewell_readers tracewell_storage)
tracewell_layer(api tracewell_analyses)
tracewell_layer(server tracewell_api PkgConfig::MICROHTTPD)

add_executable(tracewell server/main.c)
target_link_libraries(tracewell PRIVATE tracewell_server)

include(cmake/features.cmake)
# A folder that needs a library or a child program says so in a build.cmake of its own.
file(GLOB feature_files CONFIGURE_DEPENDS */build.cmake */*/build.cmake */*/*/build.cmake)
foreach(feature_file IN LISTS feature_files)
  include(${feature_file})
endforeach()

install(TARGETS tracewell)
install(FILES README.md CHANGELOG.md LICENSE openapi.yaml TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install(DIRECTORY examples DESTINATION ${CMAKE_INSTALL_DATADIR}/tracewell)
include(cmake/package.cmake)

if(TRACEWELL_TESTS OR TRACEWELL_FUZZ)
  enable_testing()
  add_subdirectory(tests)
endif()
