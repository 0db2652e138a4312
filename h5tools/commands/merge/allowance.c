/* The numbers behind a run's allowance. docs/merge.md states them for users. */
#include "h5tools/commands/merge/allowance.h"

#include <sys/param.h>
#include <unistd.h>

#define PATIENCE_SECONDS 30U
#define NAPS_PER_SECOND 4U
/* Slurm's files are larger than their rows, but a file system or a repack may compress them. */
#define INPUT_RATIO 64U
#define JOB_FILE_RATIO 1024U
#define SPARE_BYTES (UINT64_C(256) << 20)

bool allowance_wait(struct allowance *allowance)
{
    if (allowance->naps == PATIENCE_SECONDS * NAPS_PER_SECOND)
        return false;
    allowance->naps++;
    usleep(1000000 / NAPS_PER_SECOND);
    return true;
}

/* Holes in a file earn nothing. Some file systems count no blocks at all. */
static uint64_t stored_bytes(const struct stat *status)
{
    const uint64_t size = (uint64_t)status->st_size;
    return status->st_blocks > 0 ? MIN(size, (uint64_t)status->st_blocks * DEV_BSIZE) : size;
}

uint64_t allowance_for_input(const struct stat *status)
{
    return INPUT_RATIO * stored_bytes(status);
}

uint64_t allowance_for_job_file(const struct stat *status)
{
    return JOB_FILE_RATIO * stored_bytes(status);
}

static struct overdraft *overdraft_of(const struct allowance *allowance, uid_t user)
{
    for (size_t i = 0; i < allowance->overdrafts.count; i++)
        if (allowance->overdrafts.items[i].user == user)
            return &allowance->overdrafts.items[i];
    return NULL;
}

uint64_t allowance_spare(const struct allowance *allowance, uid_t user)
{
    const struct overdraft *const overdraft = overdraft_of(allowance, user);
    return SPARE_BYTES - (overdraft ? MIN(overdraft->bytes, SPARE_BYTES) : 0);
}

bool allowance_overdraw(struct allowance *allowance, uid_t user, uint64_t bytes,
                        struct error *error)
{
    struct overdraft *const overdraft = overdraft_of(allowance, user);
    if (overdraft)
        overdraft->bytes += bytes;
    return overdraft ||
           array_push(&allowance->overdrafts, ((struct overdraft){user, bytes}), error);
}

void allowance_free(struct allowance *allowance)
{
    array_free(&allowance->overdrafts);
}
