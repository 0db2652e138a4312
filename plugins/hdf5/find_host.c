/*
 * The plugin is not linked with libhdf5: a process may hold a serial, a parallel or a privately
 * loaded copy, or several, and a buffer must go back to the copy that made it. So each callback
 * asks which library its return address lies in.
 */
#include "plugins/hdf5/host.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

/* A libhdf5 calls us from about four places. */
#define REMEMBERED_CALLERS 32

static struct {
    const void *caller;
    struct prof_host host;
} remembered[REMEMBERED_CALLERS];
static size_t remembered_count;
static pthread_mutex_t remembered_lock = PTHREAD_MUTEX_INITIALIZER;

#define SYMBOL(name) {#name, offsetof(struct prof_host, name)},

static bool resolve_in(void *library, struct prof_host *host)
{
    static const struct {
        const char *name;
        size_t offset;
    } symbols[] = {PROF_HOST_FUNCTIONS(SYMBOL) PROF_HOST_VARIABLES(SYMBOL)};

    for (size_t i = 0; i < sizeof symbols / sizeof *symbols; i++) {
        const void *const address = dlsym(library, symbols[i].name);
        if (!address)
            return false;
        memcpy((char *)host + symbols[i].offset, &address, sizeof address);
    }
    return true;
}

static bool resolve(const void *caller, struct prof_host *host)
{
    Dl_info place;
    /* The handle stays open, so that no other library can take a remembered address. */
    void *const library =
        dladdr(caller, &place) ? dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    /* A program that holds libhdf5 itself cannot be opened by name. */
    return (library && resolve_in(library, host)) || resolve_in(RTLD_DEFAULT, host);
}

bool prof_find_host(const void *caller, struct prof_host *host)
{
    pthread_mutex_lock(&remembered_lock);
    size_t slot = 0;
    while (slot < remembered_count && remembered[slot].caller != caller)
        slot++;
    const bool known = slot < remembered_count;
    if (known)
        *host = remembered[slot].host;
    const bool found = known || resolve(caller, host);
    if (found && !known && slot < REMEMBERED_CALLERS) {
        remembered[slot].caller = caller;
        remembered[slot].host = *host;
        remembered_count++;
    }
    pthread_mutex_unlock(&remembered_lock);
    return found;
}
