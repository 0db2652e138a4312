# bench/run compiles this again, against the HDF5 that conda-forge's plugins are linked to.
add_executable(filter_speed filter_speed.c)
target_link_libraries(filter_speed PRIVATE HDF5::HDF5)
