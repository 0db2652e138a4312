/*
 * The earlier run's files are saved by renaming, which needs no space, is as quick for a long run
 * as for a short one, and parses nothing. Each node renames only its own files, since another node
 * may have begun the new run already.
 */
#include "plugins/slurm/requeue.h"

#include "plugins/slurm/profile_plugin.h"
#include "plugins/slurm/user_folder.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define FAILURE "cannot save the job's earlier run"
/* With Slurm's defaults, srun gives up on a step whose prolog takes 20 seconds. */
#define PATIENCE_SECONDS 10
#define ITEM_PROFILE_FOLDER 0

/* A prolog's process has not read acct_gather.conf. Slurm's own reader knows where that is. */
static const char *profile_folder(void)
{
    int (*read_configuration)(void);
    char *folder = NULL;
    if (find_symbol(RTLD_DEFAULT, "acct_gather_conf_init", &read_configuration) &&
        read_configuration() == 0)
        acct_gather_profile_p_get(ITEM_PROFILE_FOLDER, &folder);
    return folder;
}

static void rename_files(void)
{
    const char *const job = getenv("SLURM_JOB_ID"), *const node = getenv("SLURMD_NODENAME");
    const char *const user = getenv("SLURM_JOB_USER"), *const uid = getenv("SLURM_JOB_UID");
    const char *const gid = getenv("SLURM_JOB_GID"), *const top = profile_folder();
    char folder[PATH_MAX];
    if (!job || !node || !user || !uid || !gid || !top ||
        snprintf(folder, sizeof folder, "%s/%s", top, user) >= PATH_MAX) {
        host_log(LOG_AS_NOTICE, FAILURE ", since Slurm does not say where its files are", 0);
        return;
    }
    const struct identity owner = {(uid_t)strtoul(uid, NULL, 10), (gid_t)strtoul(gid, NULL, 10)};
    if (!user_folder_set_aside(folder, owner, job, node))
        host_log(LOG_AS_NOTICE, FAILURE, errno);
}

static void end_process_after(unsigned seconds)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGALRM, SIG_DFL);
    alarm(seconds);
}

void requeue_save_earlier_run(void)
{
    const char *const restart_count = getenv("SLURM_JOB_RESTART_COUNT");
    if (!restart_count || strtol(restart_count, NULL, 10) <= 0)
        return;
    /* In a child, so that neither a hung file system nor a fatal error in Slurm fails the prolog.
     */
    const pid_t child = fork();
    if (child == 0) {
        end_process_after(PATIENCE_SECONDS);
        rename_files();
        _exit(EXIT_SUCCESS);
    }
    int status = 0;
    if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
        host_log(LOG_AS_NOTICE, FAILURE, errno);
    else if (status != 0)
        host_log(LOG_AS_NOTICE, FAILURE, WTERMSIG(status) == SIGALRM ? ETIMEDOUT : 0);
}
