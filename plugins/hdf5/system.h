/*
 * What the plugin asks of the operating system: system_posix.c and system_windows.c each answer it.
 * WebAssembly cannot look for a library at all, so system_wasm.c has entry points of its own.
 */
#ifndef PLUGINS_HDF5_SYSTEM_H
#define PLUGINS_HDF5_SYSTEM_H

/* Marks the two functions that the plugin exports. */
#ifdef _WIN32
#define PROF_ENTRY_POINT __declspec(dllexport)
#else
#define PROF_ENTRY_POINT __attribute__((visibility("default")))
#endif

/*
 * The library that holds a code address, or NULL. It is never unloaded after this, so no other
 * library can come to lie at that address.
 */
void *prof_library_at(const void *address);

/* The address of a library's function or variable, or NULL. A NULL library is the main program. */
const void *prof_symbol_in(void *library, const char *name);

/* The plugin's one lock. */
void prof_lock(void);
void prof_unlock(void);

#endif
