find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(HDF5 1.10 REQUIRED COMPONENTS C)
find_package(MPI COMPONENTS C)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(LIBDEFLATE REQUIRED IMPORTED_TARGET libdeflate)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3)
pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET libutf8proc)

# zfp's own CMake package asks for OpenMP, which we do not use.
find_path(ZFP_INCLUDE_DIR zfp.h REQUIRED)
find_library(ZFP_LIBRARY zfp REQUIRED)

# A parallel HDF5's headers include mpi.h.
if(HDF5_IS_PARALLEL)
  find_package(MPI REQUIRED COMPONENTS C)
  target_link_libraries(HDF5::HDF5 INTERFACE MPI::MPI_C)
  list(APPEND HDF5_INCLUDE_DIRS ${MPI_C_INCLUDE_DIRS})
endif()
