/*
 * Reading files in the syntax of slurm.conf, which acct_gather.conf shares.
 *
 *     Include site-%c.conf              # %c is the cluster's name
 *     profilehdf5dir = "/var/my profiles" \
 *         ProfileHDF5Default=Task
 *
 * A line may hold several KEY=VALUE settings, and keys match in any case. A value ends at a
 * blank, unless it stands in double quotes. '#' starts a comment, even inside quotes. A backslash
 * makes the next character an ordinary one, and at the end of a line it joins the next line on.
 */
#ifndef H5TOOLS_SLURM_CONFIGURATION_H
#define H5TOOLS_SLURM_CONFIGURATION_H

#include "h5tools/base/error.h"

#include <limits.h>
#include <stdio.h>

/* Limits on Include lines: how deeply they nest, and how many there are in all. */
#define MAX_INCLUDE_DEPTH 16U
#define MAX_INCLUDES 1000U
#define MAX_CLUSTER_NAME_BYTES 63U

/*
 * `value` is NULL for a word with no '=', which Slurm itself refuses. Both texts last only for the
 * call. The reader puts the file and line before an error.
 */
typedef bool setting_visitor(void *context, const char *key, const char *value,
                             struct error *error);

/* Visits each setting in order, those of included files too. A later one overrides an earlier. */
bool configuration_read(const char *path, setting_visitor *visit, void *context,
                        struct error *error);
/* For a file that is open already. Its Include lines are relative to `path`. */
bool configuration_read_stream(FILE *stream, const char *path, setting_visitor *visit,
                               void *context, struct error *error);
/* The last value of `key` that is not empty, or NULL if it has none. The caller frees it. */
bool configuration_find(const char *path, const char *key, char **value, struct error *error);

/* $SLURM_CONF, or else the first of the usual places that has the file. */
const char *slurm_conf_path(void);
/* Whether that file names a database for accounting. */
bool slurm_keeps_accounting(void);
/*
 * Where Slurm kills jobs on the evidence of its own samples (OverMemoryKill), how those samples
 * count memory.
 */
enum memory_police {
    POLICE_NONE, /* The kernel enforces the limit, or nothing does. */
    POLICE_RSS,
    POLICE_PSS,
};
enum memory_police slurm_memory_police(void);
/* The acct_gather.conf beside that file. The caller frees it. */
char *acct_gather_conf_path(struct error *error);
/* Its ProfileHDF5Dir. The caller frees it. */
bool default_profile_folder(char **folder, struct error *error);

struct cluster {
    bool is_read;
    char name[MAX_CLUSTER_NAME_BYTES + 1];
    char profile_folder[PATH_MAX]; /* With no link in it. Empty if none is configured. */
};

/* What cannot be read stays empty. */
void cluster_read(struct cluster *cluster);
/*
 * The ClusterName for node-step files in `folder`, which is absolute and has no link in it. NULL if
 * Slurm's configuration gives none, or has its profiles elsewhere, so that these may be from
 * another cluster.
 */
const char *cluster_of_folder(const struct cluster *cluster, const char *folder);

#endif
