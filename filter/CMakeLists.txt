file(GLOB_RECURSE filter_sources CONFIGURE_DEPENDS *.c)
list(FILTER filter_sources EXCLUDE REGEX "_avx[0-9]+\\.c$")
add_library(prof_filter OBJECT ${filter_sources})
target_include_directories(prof_filter SYSTEM PRIVATE ${XXHASH_INCLUDE_DIRS} ${ZFP_INCLUDE_DIR})
# The format rounds after each operation, so none may be fused. The other two change no result, and
# let the loops vectorize.
target_compile_options(prof_filter PRIVATE -ffp-contract=off -fno-trapping-math -fno-math-errno)
if(H5PROF_SANITIZE MATCHES address)
  target_compile_definitions(prof_filter PRIVATE PROF_SANITIZE_ADDRESS)
endif()

if(H5PROF_SANITIZE MATCHES fuzzer-no-link)
  # Tracing comparisons tells a fuzzer little about a bit stream, and takes most of its time.
  target_compile_options(prof_filter PRIVATE -fno-sanitize-coverage=trace-cmp)
endif()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(ppc|powerpc)64")
  # Under -fno-math-errno, Clang 18 miscompiles ldexp there, and values come back as infinity.
  target_compile_options(prof_filter PRIVATE -fno-builtin-ldexp -fno-builtin-ldexpf)
endif()

# The compiler is asked, since a Mac builds for other processors than CMAKE_SYSTEM_PROCESSOR.
include(CheckSymbolExists)
check_symbol_exists(__x86_64__ "" H5PROF_IS_X86_64)
if(H5PROF_IS_X86_64)
  target_sources(prof_filter PRIVATE kernels/kernels_avx2.c kernels/kernels_avx512.c)
  target_compile_definitions(prof_filter PRIVATE PROF_HAVE_X86_KERNELS)
  set(avx2 -mavx2 -mbmi -mbmi2 -mlzcnt -mpopcnt)
  set(avx512 ${avx2} -mavx512f -mavx512bw -mavx512cd -mavx512dq -mavx512vl -mavx512vbmi)
  if(CMAKE_C_COMPILER_ID STREQUAL Clang AND CMAKE_C_COMPILER_VERSION MATCHES "^(18|19|20)\\.")
    # These releases have a switch for the widest vectors, and zig's Clang starts with it off.
    list(APPEND avx512 -mevex512)
  endif()
  set_source_files_properties(kernels/kernels_avx2.c PROPERTIES COMPILE_OPTIONS "${avx2}")
  set_source_files_properties(kernels/kernels_avx512.c PROPERTIES COMPILE_OPTIONS "${avx512}")
  if(WIN32 AND CMAKE_C_COMPILER_ID STREQUAL GNU)
    # GCC keeps wide vectors on a stack that Windows aligns to only 16.
    target_compile_options(prof_filter PRIVATE -Wa,-muse-unaligned-vector-move)
  endif()
endif()
