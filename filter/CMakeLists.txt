add_library(prof_filter OBJECT codec.c frame.c status.c)
target_include_directories(prof_filter SYSTEM PRIVATE ${XXHASH_INCLUDE_DIRS} ${ZFP_INCLUDE_DIR})
