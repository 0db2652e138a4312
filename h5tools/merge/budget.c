/* The numbers behind the budget. docs/reference/limits.md states them for users. */
#include "h5tools/merge/budget.h"

#include "h5tools/base/mandate.h"

#include <sys/param.h>
#include <unistd.h>

#define MOST_WAITING_SECONDS 30U
#define WAITS_PER_SECOND 4U
/* Slurm's files are larger than their rows, but a file system or a repack may compress them. */
#define INPUT_RATIO 64U
#define JOB_FILE_RATIO 1024U
#define RESERVE_BYTES (UINT64_C(256) << 20)

bool budget_wait(struct budget *budget)
{
    if (budget->waits == MOST_WAITING_SECONDS * WAITS_PER_SECOND)
        return false;
    budget->waits++;
    usleep(1000000 / WAITS_PER_SECOND);
    return true;
}

uint64_t budget_for_input(const struct stat *status)
{
    return INPUT_RATIO * stored_bytes(status);
}

uint64_t budget_for_job_file(const struct stat *status)
{
    return JOB_FILE_RATIO * stored_bytes(status);
}

static struct reserve_use *reserve_use_of(const struct budget *budget, uid_t user)
{
    for (size_t i = 0; i < budget->reserve_uses.count; i++)
        if (budget->reserve_uses.items[i].user == user)
            return &budget->reserve_uses.items[i];
    return NULL;
}

uint64_t budget_reserve(const struct budget *budget, uid_t user)
{
    const struct reserve_use *const reserve_use = reserve_use_of(budget, user);
    return RESERVE_BYTES - (reserve_use ? MIN(reserve_use->bytes, RESERVE_BYTES) : 0);
}

bool budget_draw(struct budget *budget, uid_t user, uint64_t bytes, struct error *error)
{
    struct reserve_use *const reserve_use = reserve_use_of(budget, user);
    if (reserve_use)
        reserve_use->bytes += bytes;
    return reserve_use ||
           array_push(&budget->reserve_uses, ((struct reserve_use){user, bytes}), error);
}

void budget_free(struct budget *budget)
{
    array_free(&budget->reserve_uses);
}
