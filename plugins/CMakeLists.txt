add_subdirectory(hdf5)
add_subdirectory(slurm)
