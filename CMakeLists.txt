cmake_minimum_required(VERSION 3.20)
project(h5prof VERSION 1.2.0 LANGUAGES C
        DESCRIPTION "Compression and tools for Slurm's HDF5 job profiles")

include(cmake/compiler.cmake)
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
