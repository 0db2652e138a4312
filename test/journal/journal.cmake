add_executable(dump_journal ${CMAKE_CURRENT_LIST_DIR}/dump_journal.c)
target_link_libraries(dump_journal PRIVATE prof_journal PkgConfig::JANSSON)

# A recorder to which every Slurm that we can run is of the future.
add_recorder(outdated_recorder ${CMAKE_CURRENT_BINARY_DIR}/outdated)
target_compile_definitions(outdated_recorder PRIVATE NEWEST_KNOWN_RELEASE=OLDEST_KNOWN_RELEASE)

add_library(late_quota MODULE ${CMAKE_CURRENT_LIST_DIR}/late_quota.c)
