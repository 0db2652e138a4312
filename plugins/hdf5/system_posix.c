/* Linux and macOS. */
#include "plugins/hdf5/system.h"

#include <dlfcn.h>
#include <stddef.h>

void *prof_library_at(const void *address)
{
    Dl_info place;
    return dladdr(address, &place) ? dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

const void *prof_symbol_in(void *library, const char *name)
{
    return dlsym(library ? library : RTLD_DEFAULT, name);
}
