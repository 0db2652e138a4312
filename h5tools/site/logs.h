/*
 * Darshan writes a log for each program that a job runs. A scan puts every log that it finds into
 * the database first. When it comes to a job id, all the logs with that id are added up and join
 * the job's profile, those of earlier scans too. Slurm reuses ids, so time decides as well.
 */
#ifndef H5TOOLS_SITE_LOGS_H
#define H5TOOLS_SITE_LOGS_H

#include "h5tools/analysis/reading.h"
#include "h5tools/job/catalog.h"
#include "h5tools/site/database.h"

struct stored_log {
    struct darshan_log log;
    uid_t owner; /* Of its file. Only a log that root owns is trusted to name its user. */
    char *user, *path;
};

typedef ARRAY(struct stored_log) stored_logs;

void stored_logs_free(stored_logs *logs);
void stored_logs_put(struct packet *packet, const stored_logs *logs);
bool stored_logs_take(struct packet *packet, stored_logs *logs, struct error *error);

/*
 * Finds out what the one file of an entry is, by a deputy if need be: a profile, some Darshan logs,
 * or neither, which is an error if the file was named. examination_take() reads the reply.
 */
bool file_examine(const struct catalog_entry *file, struct deputy *deputy, struct packet *reply,
                  struct error *error);
bool examination_take(struct packet *reply, const struct catalog_entry *file,
                      struct identification *found, stored_logs *logs, struct error *error);

/* `path` is their file's absolute one. */
void logs_store(struct database *database, const char *path, const stored_logs *logs);
/* By time. Of those without an id, it gives only what this scan has seen. */
bool logs_load(struct database *database, uint32_t id, stored_logs *logs, struct error *error);

/*
 * Adds each log to the job that it belongs to. Logs that match no profile become jobs of their own.
 */
bool logs_fold(const stored_logs *logs, const struct accounting *accounting,
               const struct thresholds *thresholds, struct reading *reading, struct error *error);

#endif
