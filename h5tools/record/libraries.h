/*
 * Starting up touches several megabytes of HDF5 and the libraries below it, which a wrapper never
 * needs again. Slurm counts them against the job, once for each rank.
 */
#ifndef H5TOOLS_RECORD_LIBRARIES_H
#define H5TOOLS_RECORD_LIBRARIES_H

/* Drops this process's pages of code and constants. Linux maps them again as they are needed. */
void libraries_release_pages(void);

#endif
