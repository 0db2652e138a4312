# CPack reads this once for each kind of package.
set(CPACK_STRIP_FILES ON)

if(CPACK_GENERATOR STREQUAL DEB)
  set(CPACK_DEB_COMPONENT_INSTALL ON)
  set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "hdf5-tools, python3-h5py, libhdf5-dev, sqlite3, mailx")
  set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
      "An HDF5 compression filter, and tools that merge, extract and explain the
profiles that Slurm records. HDF5 programs find the filter with no set-up.")
else()
  # The library and h5prof-mpi must be built against the HDF5 and the MPI that a site uses.
  list(TRANSFORM CPACK_INSTALL_CMAKE_PROJECTS REPLACE "^ALL$" tools)
  set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/bundle.cmake)
endif()

# The RPM holds the tarball's files, so that it needs no HDF5 or zfp from the distribution.
if(CPACK_GENERATOR STREQUAL RPM)
  set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
  set(CPACK_RPM_PACKAGE_SUMMARY "Compress, merge and explain Slurm's job profiles")
  set(CPACK_RPM_PACKAGE_DESCRIPTION
      "An HDF5 compression filter, and tools that merge, extract and explain the
profiles that Slurm records.")
  set(CPACK_RPM_PACKAGE_LICENSE "BSD-3-Clause, and those in /usr/share/doc/h5prof/licenses")
  set(CPACK_RPM_PACKAGE_VENDOR "${CPACK_PACKAGE_CONTACT}")
  set(CPACK_RPM_COMPRESSION_TYPE gzip)
  # These folders are other packages'.
  set(CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION
      /usr/sbin /usr/libexec /usr/lib/systemd /usr/lib/systemd/system /usr/share/man
      /usr/share/man/man1 /usr/share/bash-completion /usr/share/bash-completion/completions)
  # The bundled libraries are neither offered to other packages nor asked of them. That leaves the
  # versions of libc.so and libm.so, so rpm refuses a system whose C library is too old.
  set(CPACK_RPM_PACKAGE_AUTOPROV no)
  set(CPACK_RPM_SPEC_MORE_DEFINE
      "%define __requires_exclude ^lib([^cm]|[cm][^.])
%define _build_id_links none
%define __os_install_post %{nil}")
endif()
