add_executable(check_golden ${CMAKE_CURRENT_LIST_DIR}/check_golden.c)
target_link_libraries(check_golden PRIVATE unit_support Threads::Threads)
file(GLOB_RECURSE golden_chunks CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.chunk)
add_test(NAME unit/golden COMMAND check_golden ${golden_chunks})
