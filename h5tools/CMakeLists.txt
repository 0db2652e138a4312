# Everything but the two programs' main(), as one library that the tests and fuzzers link too.
file(GLOB_RECURSE tool_sources CONFIGURE_DEPENDS *.c)
list(FILTER tool_sources EXCLUDE REGEX "/commands/(main\\.c|mpi/[^/]*)$")
add_library(h5tools STATIC ${tool_sources})
target_link_libraries(h5tools PUBLIC h5prof_static prof_journal PkgConfig::XXHASH
                                     PkgConfig::LIBDEFLATE PkgConfig::JANSSON PkgConfig::SQLITE
                                     PkgConfig::UTF8PROC m)
target_compile_definitions(h5tools PUBLIC H5PROF_VERSION="${PROJECT_VERSION}")

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_executable(h5prof commands/main.c)
target_link_libraries(h5prof PRIVATE h5tools)
add_custom_command(TARGET h5prof POST_BUILD
                   COMMAND ${CMAKE_COMMAND} -E create_symlink h5prof $<TARGET_FILE_DIR:h5prof>/sh5util)

include(${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
file(GLOB_RECURSE folder_rules CONFIGURE_DEPENDS *.cmake)
foreach(rules ${folder_rules})
  include(${rules})
endforeach()
