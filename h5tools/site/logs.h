/*
 * Darshan writes a log for each program that a job runs. A scan puts every log that it finds into
 * the database first. When it comes to a job id, all the logs with that id are added up and join
 * the job's profile, those of earlier scans too. Ids come round again, so time decides as well.
 */
#ifndef H5TOOLS_SITE_LOGS_H
#define H5TOOLS_SITE_LOGS_H

#include "h5tools/site/database.h"
#include "h5tools/site/reader.h"

/* The logs in a file that is no profile. One that is not Darshan's has none, unless it was named.
 */
bool logs_read_file(const struct catalog_file *file, stored_logs *logs, struct error *error);
/* `path` is their file's absolute one. */
void logs_store(struct database *database, const char *path, const stored_logs *logs);
/* By time. Of those without an id, it gives only what this scan has seen. */
bool logs_load(struct database *database, uint32_t id, stored_logs *logs, struct error *error);

/* Adds the task's logs to the jobs that they are of, and adds a job for those of no profile. */
bool logs_fold(const struct scan_task *task, const struct thresholds *thresholds,
               struct scan_reply *reply, struct error *error);

#endif
