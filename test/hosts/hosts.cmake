# Programs that load the plugin as other people's programs do.

add_executable(test_stand_in_host hosts/stand_in_host.c hosts/stand_in_allocator.c)
set_target_properties(test_stand_in_host PROPERTIES ENABLE_EXPORTS ON)
target_compile_definitions(test_stand_in_host PRIVATE PLUGIN_FILE="$<TARGET_FILE:h5z_prof>")
target_link_libraries(test_stand_in_host PRIVATE unit_support ${CMAKE_DL_LIBS})
add_dependencies(test_stand_in_host h5z_prof)
add_test(NAME unit/test_stand_in_host COMMAND test_stand_in_host)

add_executable(cut_down_host hosts/cut_down_host.c)
set_target_properties(cut_down_host PROPERTIES ENABLE_EXPORTS ON C_VISIBILITY_PRESET default)
target_include_directories(cut_down_host SYSTEM PRIVATE ${HDF5_INCLUDE_DIRS})
target_link_libraries(cut_down_host PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(cut_down_host h5z_prof)
set(chunk ${CMAKE_CURRENT_SOURCE_DIR}/golden/chunks/breadth)
add_test(NAME unit/cut_down_host
         COMMAND cut_down_host $<TARGET_FILE:h5z_prof> ${chunk}.chunk ${chunk}.raw)

if(TARGET parallel_write)
  add_executable(parallel_host hosts/parallel_host.c)
  target_link_libraries(parallel_host PRIVATE PkgConfig::PARALLEL_HDF5 MPI::MPI_C m)
endif()

# Python can load a sanitized plugin only if the sanitizer's runtime came first, and the runtime
# wraps C++ exceptions only if it finds their library at start-up. h5diff runs strlen past
# the end of Slurm's attributes, which is no fault of the plugin.
if(H5PROF_SANITIZE MATCHES address)
  set(asan libasan.so)
  if(CMAKE_C_COMPILER_ID MATCHES Clang)
    set(asan libclang_rt.asan-${CMAKE_SYSTEM_PROCESSOR}.so)
  endif()
  execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=${asan}
                  OUTPUT_VARIABLE asan OUTPUT_STRIP_TRAILING_WHITESPACE)
  add_library(start_sanitizer MODULE hosts/start_sanitizer.c)
  target_link_options(start_sanitizer PRIVATE LINKER:-z,initfirst)
  get_directory_property(python_tests TESTS)
  list(FILTER python_tests INCLUDE REGEX "^e2e/")
  set_property(TEST ${python_tests} APPEND PROPERTY ENVIRONMENT
               LD_PRELOAD=${asan}:$<TARGET_FILE:start_sanitizer>:libstdc++.so.6
               ASAN_OPTIONS=detect_leaks=0:intercept_strlen=0)
endif()
