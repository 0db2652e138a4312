/*
 * Preloaded into slurmstepd, it makes Slurm act as a release whose interface has changed: one SPANK
 * item has gone, which renumbers those after it, and EpochTime is stored in milliseconds.
 */
#include <dlfcn.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#pragma GCC visibility push(default)
#include <slurm/spank.h>
int H5PTappend(int64_t table, size_t count, void *rows);
#pragma GCC visibility pop

static void find(void *library, const char *name, void *pointer)
{
    void *const symbol = dlsym(library, name);
    memcpy(pointer, &symbol, sizeof symbol);
}

spank_err_t spank_get_item(spank_t spank, spank_item_t item, ...)
{
    va_list arguments;
    va_start(arguments, item);
    void *const answer = va_arg(arguments, void *);
    va_end(arguments);
    spank_err_t (*real)(spank_t, spank_item_t, ...);
    find(RTLD_NEXT, "spank_get_item", &real);
    return real(spank, item >= S_JOB_ALLOC_CORES ? item + 1 : item, answer);
}

int H5PTappend(int64_t table, size_t count, void *rows)
{
    uint64_t times[2];
    memcpy(times, rows, sizeof times);
    times[1] *= 1000;
    memcpy(rows, times, sizeof times);

    /* Only the caller, which is Slurm's plugin, can see the real function. */
    Dl_info caller;
    int (*real)(int64_t, size_t, void *);
    dladdr(__builtin_return_address(0), &caller);
    find(dlopen(caller.dli_fname, RTLD_LAZY), "H5PTappend", &real);
    return real(table, count, rows);
}
