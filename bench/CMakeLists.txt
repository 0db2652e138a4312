# bench/run compiles this again, against the HDF5 that conda-forge's plugins are linked to.
add_executable(filter_speed filter_speed.c)
target_link_libraries(filter_speed PRIVATE HDF5::HDF5)

if(SPANK_INCLUDE_DIR)
  add_library(recorder_load MODULE recorder_load.c)
  target_include_directories(recorder_load SYSTEM PRIVATE ${SPANK_INCLUDE_DIR})
  target_link_libraries(recorder_load PRIVATE ${CMAKE_DL_LIBS})
endif()
