# This folder also builds by itself, and then makes only the plugin: see alone.cmake.
cmake_minimum_required(VERSION 3.20)
if(NOT TARGET prof_filter)
  project(h5z_prof LANGUAGES C)
  include(alone.cmake)
endif()

# What the plugin and the library share. It takes HDF5's headers but none of its symbols.
add_library(prof_callbacks OBJECT fill_value.c filter.c hints.c host.c parameters.c set_local.c
                                  type_fields.c)
target_include_directories(prof_callbacks PUBLIC include)
target_include_directories(prof_callbacks SYSTEM PUBLIC ${HDF5_INCLUDE_DIRS})
set(shared_objects $<TARGET_OBJECTS:prof_callbacks> $<TARGET_OBJECTS:prof_filter>)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL wasm32)
  set(entry_points system_wasm.c)
elseif(WIN32)
  set(entry_points plugin.c find_host.c system_windows.c)
else()
  set(entry_points plugin.c find_host.c system_posix.c)
endif()
# On macOS a module would be a bundle, and HDF5's other plugins are dynamic libraries.
if(APPLE)
  add_library(h5z_prof SHARED)
  set_target_properties(h5z_prof PROPERTIES INSTALL_NAME_DIR @rpath BUILD_WITH_INSTALL_NAME_DIR ON)
else()
  add_library(h5z_prof MODULE)
endif()
target_sources(h5z_prof PRIVATE ${entry_points} $<TARGET_OBJECTS:prof_filter>)
target_link_libraries(h5z_prof PRIVATE prof_callbacks ${ZFP_LIBRARY} ${CMAKE_DL_LIBS} m)
set_target_properties(h5z_prof PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/plugins)

if(PROJECT_NAME STREQUAL h5z_prof)
  install(TARGETS h5z_prof DESTINATION lib/hdf5/plugin)
  return()
endif()

# The libraries stay out of build/plugins, where HDF5 opens every lib*.so.
add_library(h5prof_static STATIC library.c direct_chunks.c ${shared_objects})
add_library(h5prof_shared SHARED library.c ${shared_objects})
foreach(library h5prof_static h5prof_shared)
  target_include_directories(${library} PUBLIC
                             $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                             $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${library} PUBLIC HDF5::HDF5 PRIVATE ${ZFP_LIBRARY} m)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME h5prof
                        ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endforeach()
set_target_properties(h5prof_shared PROPERTIES VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR})
