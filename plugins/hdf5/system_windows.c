/* Windows. */
#include "plugins/hdf5/system.h"

#ifdef _WIN32 /* So that the tools which read every file can read this one on other systems. */
#include <stdint.h>
#include <windows.h>

static SRWLOCK lock = SRWLOCK_INIT;

void prof_lock(void)
{
    AcquireSRWLockExclusive(&lock);
}

void prof_unlock(void)
{
    ReleaseSRWLockExclusive(&lock);
}

void *prof_library_at(const void *address)
{
    const DWORD flags = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN;
    HMODULE library;
    return GetModuleHandleExW(flags, address, &library) ? library : NULL;
}

const void *prof_symbol_in(void *library, const char *name)
{
    return (const void *)(uintptr_t)GetProcAddress(library ? library : GetModuleHandleW(NULL),
                                                   name);
}
#endif
