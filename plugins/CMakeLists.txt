add_subdirectory(hdf5)
