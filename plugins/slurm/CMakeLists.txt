# The journal's reader, for h5tools, and its writer. They need neither HDF5 nor Slurm.
add_library(prof_journal STATIC journal_encode.c journal_frames.c journal_name.c journal_read.c
                                journal_writer.c process.c)
target_include_directories(prof_journal SYSTEM PUBLIC ${XXHASH_INCLUDE_DIRS})
target_link_libraries(prof_journal PUBLIC Threads::Threads)

find_path(SPANK_INCLUDE_DIR slurm/spank.h)
if(NOT SPANK_INCLUDE_DIR)
  message(STATUS "Without Slurm's spank.h, the recorder will not record the job's facts")
endif()

function(add_recorder target folder)
  set(sources host.c profile_plugin.c recording.c slurm_file.c user_folder.c
              $<$<BOOL:${SPANK_INCLUDE_DIR}>:spank.c>)
  list(TRANSFORM sources REPLACE "[a-z_]+\\.c" "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/\\0")
  add_library(${target} MODULE ${sources})
  if(SPANK_INCLUDE_DIR)
    target_include_directories(${target} SYSTEM PRIVATE ${SPANK_INCLUDE_DIR})
  endif()
  target_link_libraries(${target} PRIVATE prof_journal ${CMAKE_DL_LIBS})
  # Slurm unloads plugins, while our thread or fork handler may still need the code. And only the
  # programs that call the SPANK side need have its functions.
  target_link_options(${target} PRIVATE LINKER:-z,nodelete LINKER:-z,lazy LINKER:-Bsymbolic)
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME acct_gather_profile_h5prof
                        LIBRARY_OUTPUT_DIRECTORY ${folder})
endfunction()

add_recorder(recorder ${PROJECT_BINARY_DIR}/slurm)
