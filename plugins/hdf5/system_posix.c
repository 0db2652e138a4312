/* Linux and macOS. */
#include "plugins/hdf5/system.h"

#include <dlfcn.h>
#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void prof_lock(void)
{
    pthread_mutex_lock(&lock);
}

void prof_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

void *prof_library_at(const void *address)
{
    Dl_info place;
    return dladdr(address, &place) ? dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

const void *prof_symbol_in(void *library, const char *name)
{
    return dlsym(library ? library : RTLD_DEFAULT, name);
}
