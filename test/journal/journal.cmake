add_executable(dump_journal ${CMAKE_CURRENT_LIST_DIR}/dump_journal.c)
target_link_libraries(dump_journal PRIVATE prof_journal PkgConfig::JANSSON)

add_library(late_quota MODULE ${CMAKE_CURRENT_LIST_DIR}/late_quota.c)

if(SPANK_INCLUDE_DIR)
  add_library(changed_slurm MODULE ${CMAKE_CURRENT_LIST_DIR}/changed_slurm.c)
  target_include_directories(changed_slurm SYSTEM PRIVATE ${SPANK_INCLUDE_DIR})
  target_link_libraries(changed_slurm PRIVATE ${CMAKE_DL_LIBS})
endif()
