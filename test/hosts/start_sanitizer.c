/*
 * Preloaded, and linked to be initialised first, this starts AddressSanitizer ahead of every other
 * library. Otherwise it starts at the first malloc, which libp11-kit makes under glibc's locale
 * lock; that breaks the lock, and h5dump or nccopy then hang as they exit.
 */
const int start_sanitizer = 1;
