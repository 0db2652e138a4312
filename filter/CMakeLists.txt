add_library(prof_filter OBJECT status.c)
