cmake_minimum_required(VERSION 3.20)
project(h5prof VERSION 1.1.0 LANGUAGES C
        DESCRIPTION "Compression and tools for Slurm's HDF5 job profiles")

option(H5PROF_WERROR "Treat compiler warnings as errors" OFF)
set(H5PROF_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Wsign-conversion -Wshadow -Wcast-qual
                    -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla
                    $<$<C_COMPILER_ID:GNU>:-Wdouble-promotion> # Clang objects to NAN itself.
                    $<$<BOOL:${H5PROF_WERROR}>:-Werror>)
if(H5PROF_SANITIZE)
  add_compile_options(-fsanitize=${H5PROF_SANITIZE} -fno-sanitize-recover=all -g
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${H5PROF_SANITIZE})
endif()
include_directories(${PROJECT_SOURCE_DIR})

include(GNUInstallDirs)
include(cmake/dependencies.cmake)

add_subdirectory(filter)
add_subdirectory(plugins)
add_subdirectory(h5tools)
add_subdirectory(python)
add_subdirectory(bench)
add_subdirectory(examples)
include(cmake/install.cmake)

include(CTest)
if(BUILD_TESTING)
  add_subdirectory(test)
endif()
