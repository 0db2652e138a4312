# What h5tools shares: the journal, and the reading of cgroups. It needs neither HDF5 nor Slurm.
add_library(prof_journal STATIC cgroup.c journal_encode.c journal_frames.c journal_name.c
                                journal_read.c journal_writer.c kernel_text.c measurements.c process.c
                                start_time.c user_folder.c)
target_include_directories(prof_journal SYSTEM PUBLIC ${XXHASH_INCLUDE_DIRS})
target_link_libraries(prof_journal PUBLIC Threads::Threads)

add_library(recorder MODULE host.c profile_plugin.c recording.c slurm_file.c step_meter.c)
target_link_libraries(recorder PRIVATE prof_journal ${CMAKE_DL_LIBS})
# Slurm unloads plugins, while our thread or handlers may still need the code. And only the programs
# that call the SPANK side need have its functions.
target_link_options(recorder PRIVATE LINKER:-z,nodelete LINKER:-z,lazy LINKER:-Bsymbolic)
set_target_properties(recorder PROPERTIES PREFIX "" OUTPUT_NAME acct_gather_profile_h5prof
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/slurm)

find_path(SPANK_INCLUDE_DIR slurm/spank.h)
if(SPANK_INCLUDE_DIR)
  target_sources(recorder PRIVATE requeue.c spank.c)
  target_include_directories(recorder SYSTEM PRIVATE ${SPANK_INCLUDE_DIR})
else()
  message(STATUS "Without Slurm's spank.h, the recorder will keep neither the job's facts nor a "
                 "requeued job's earlier run")
endif()
