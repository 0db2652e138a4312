# Everything below the command line, as one library that the tests and fuzzers link too.
file(GLOB_RECURSE tool_sources CONFIGURE_DEPENDS *.c)
list(FILTER tool_sources EXCLUDE REGEX "/h5tools/(cli|mpi)/[^/]*$")
add_library(h5tools STATIC ${tool_sources})
target_link_libraries(h5tools PUBLIC h5prof_static PkgConfig::XXHASH PkgConfig::LIBDEFLATE
                                     PkgConfig::JANSSON m)
target_compile_definitions(h5tools PUBLIC H5PROF_VERSION="${PROJECT_VERSION}")

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.c)
list(FILTER cli_sources EXCLUDE REGEX "/main\\.c$")
add_library(h5tools_cli STATIC ${cli_sources})
target_link_libraries(h5tools_cli PUBLIC h5tools)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_executable(h5prof cli/main.c)
target_link_libraries(h5prof PRIVATE h5tools_cli)
add_custom_command(TARGET h5prof POST_BUILD
                   COMMAND ${CMAKE_COMMAND} -E create_symlink h5prof $<TARGET_FILE_DIR:h5prof>/sh5util)

file(GLOB folder_rules CONFIGURE_DEPENDS */*.cmake)
foreach(rules ${folder_rules})
  include(${rules})
endforeach()
