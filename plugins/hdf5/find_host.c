/*
 * The plugin is not linked with libhdf5: a process may hold a serial, a parallel or a privately
 * loaded copy, or several, and a buffer must go back to the copy that made it. So each callback
 * asks which library its return address lies in.
 */
#include "plugins/hdf5/host.h"
#include "plugins/hdf5/system.h"

#include <string.h>

/* A libhdf5 calls us from about four places. */
#define REMEMBERED_CALLERS 32U

struct found {
    struct prof_host host;
    bool is_whole;
};

static struct {
    const void *caller;
    struct found found;
} remembered[REMEMBERED_CALLERS];
static size_t remembered_count;

#define SYMBOL(name) {#name, offsetof(struct prof_host, name)},

static bool resolve_in(void *library, struct found *found)
{
    static const struct {
        const char *name;
        size_t offset;
    } symbols[] = {PROF_HOST_FUNCTIONS(SYMBOL) PROF_HOST_VARIABLES(SYMBOL)};

    found->is_whole = true;
    for (size_t i = 0; i < sizeof symbols / sizeof *symbols; i++) {
        const void *const address = prof_symbol_in(library, symbols[i].name);
        found->is_whole &= address != NULL;
        memcpy((char *)&found->host + symbols[i].offset, &address, sizeof address);
    }
    return found->host.H5allocate_memory && found->host.H5free_memory;
}

static bool find(const void *caller, struct found *found)
{
    for (size_t slot = 0; slot < remembered_count; slot++)
        if (remembered[slot].caller == caller) {
            *found = remembered[slot].found;
            return true;
        }
    /* A program that holds libhdf5 itself cannot always be opened as a library. */
    if (!resolve_in(prof_library_at(caller), found) && !resolve_in(NULL, found))
        return false;
    if (remembered_count < REMEMBERED_CALLERS) {
        remembered[remembered_count].caller = caller;
        remembered[remembered_count++].found = *found;
    }
    return true;
}

bool prof_find_host(const void *caller, enum prof_host_need need, struct prof_host *host)
{
    struct found found;
    prof_lock();
    const bool is_found = find(caller, &found);
    prof_unlock();
    if (!is_found || (need == PROF_HOST_WHOLE && !found.is_whole))
        return false;
    *host = found.host;
    return true;
}
