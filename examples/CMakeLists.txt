add_executable(live_append live_append.c)
target_link_libraries(live_append PRIVATE h5prof_shared)

pkg_check_modules(PARALLEL_HDF5 IMPORTED_TARGET GLOBAL hdf5-openmpi)
if(PARALLEL_HDF5_FOUND AND MPI_C_FOUND)
  add_executable(parallel_write parallel_write.c)
  target_link_libraries(parallel_write PRIVATE PkgConfig::PARALLEL_HDF5 MPI::MPI_C)
endif()
