/*
 * A user's own merge of a job that the site has archived, in whole or in part. The archive's file
 * is copied to the output first, and the merge then adds what is left. So scripts that merge and
 * then read job_JOB.h5 go on working, and never get half a job.
 */
#ifndef H5TOOLS_MERGE_FETCH_H
#define H5TOOLS_MERGE_FETCH_H

#include "h5tools/merge/merge.h"

/* It does nothing if the output exists, single steps are chosen, or the job is not archived. */
bool fetch_archived(const struct folder_search *search, const struct merge_job *job,
                    const struct storage *storage, bool *has_fetched, struct error *error);

#endif
