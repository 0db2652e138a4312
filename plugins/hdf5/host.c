#include "plugins/hdf5/host.h"

static void *allocate(void *user, size_t size)
{
    const struct prof_host *const host = user;
    return host->H5allocate_memory(size, false);
}

static void release(void *user, void *memory)
{
    const struct prof_host *const host = user;
    host->H5free_memory(memory);
}

struct prof_allocator prof_host_allocator(const struct prof_host *host)
{
    /* An allocator's user pointer is not const, but ours only reads through it. */
    const union {
        const struct prof_host *host;
        void *user;
    } pointer = {host};
    return (struct prof_allocator){allocate, release, pointer.user};
}

void prof_host_report(const struct prof_host *host, const char *cause)
{
    if (!host->H5Epush2 || !host->H5E_ERR_CLS_g || !host->H5E_PLINE_g || !host->H5E_CANTFILTER_g)
        return;
    host->H5Epush2(H5E_DEFAULT, "h5prof", "filter", 0, *host->H5E_ERR_CLS_g, *host->H5E_PLINE_g,
                   *host->H5E_CANTFILTER_g, "h5prof: %s", cause);
}
