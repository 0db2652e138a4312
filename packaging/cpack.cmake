# CPack reads this once for each kind of package.
set(CPACK_STRIP_FILES ON)

if(CPACK_GENERATOR STREQUAL DEB)
  set(CPACK_DEB_COMPONENT_INSTALL ON)
  set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "hdf5-tools, python3-h5py, libhdf5-dev")
  set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
      "An HDF5 compression filter, and tools that merge, extract and explain the
profiles that Slurm records. HDF5 programs find the filter with no set-up.")
else()
  # The library and h5prof-mpi must be built against the HDF5 and the MPI that a site uses.
  list(TRANSFORM CPACK_INSTALL_CMAKE_PROJECTS REPLACE "^ALL$" tools)
  set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/bundle.cmake)
endif()
