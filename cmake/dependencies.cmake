find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(HDF5 1.10 REQUIRED COMPONENTS C)
find_package(MPI COMPONENTS C)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(LIBDEFLATE REQUIRED IMPORTED_TARGET libdeflate)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

# zfp's own CMake package asks for OpenMP, which we do not use.
find_path(ZFP_INCLUDE_DIR zfp.h REQUIRED)
find_library(ZFP_LIBRARY zfp REQUIRED)
