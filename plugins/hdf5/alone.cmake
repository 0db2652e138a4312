# What the plugin needs when it is built by itself, with `cmake -S plugins/hdf5`: GCC or Clang, the
# headers of HDF5 and xxHash, and zfp. It links no libhdf5. Any of these may be given:
#   HDF5_INCLUDE_DIRS, XXHASH_INCLUDE_DIRS   the folders of hdf5.h and xxhash.h
#   ZFP_INCLUDE_DIR and ZFP_LIBRARY          an installed zfp
#   ZFP_SOURCE_DIR                           zfp's source, to compile it into the plugin instead
include(${CMAKE_CURRENT_LIST_DIR}/../../cmake/compiler.cmake)

find_path(HDF5_INCLUDE_DIRS hdf5.h PATH_SUFFIXES hdf5/serial REQUIRED)
find_path(XXHASH_INCLUDE_DIRS xxhash.h REQUIRED)
if(ZFP_SOURCE_DIR)
  set(ZFP_INCLUDE_DIR ${ZFP_SOURCE_DIR}/include)
  set(ZFP_LIBRARY prof_zfp)
  file(GLOB zfp_sources ${ZFP_SOURCE_DIR}/src/*.c)
  add_library(prof_zfp OBJECT ${zfp_sources})
  target_include_directories(prof_zfp PRIVATE ${ZFP_INCLUDE_DIR})
  set_target_properties(prof_zfp PROPERTIES COMPILE_OPTIONS "-w;-O2;-ffp-contract=off")
  # zfp refers to its code for integers, which the codec never runs.
  list(FILTER zfp_sources INCLUDE REGEX "[1-4][il]\\.c$")
  set_source_files_properties(${zfp_sources} PROPERTIES COMPILE_OPTIONS -Os)
else()
  find_path(ZFP_INCLUDE_DIR zfp.h REQUIRED)
  find_library(ZFP_LIBRARY zfp REQUIRED)
endif()
add_subdirectory(${h5prof_root}/filter filter)

# The check of the golden chunks, from the very objects that the plugin is made of.
add_executable(check_golden EXCLUDE_FROM_ALL ${h5prof_root}/test/golden/check_golden.c
               ${h5prof_root}/test/unit/codec_support.c ${h5prof_root}/test/unit/codec_samples.c)
target_link_libraries(check_golden PRIVATE prof_filter ${ZFP_LIBRARY} m pthread
                                           $<$<BOOL:${WIN32}>:-static>)
