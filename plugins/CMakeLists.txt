add_library(h5prof_static STATIC $<TARGET_OBJECTS:prof_filter>)
target_include_directories(h5prof_static PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(h5prof_static PUBLIC HDF5::HDF5)
