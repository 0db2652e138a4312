/*
 * WebAssembly, as a side module of h5wasm. That exports too little of HDF5 for set_local, so this
 * plugin only reads. It also exports only part of the C library, and the rest stands here.
 */
#include "plugins/hdf5/callbacks.h"
#include "plugins/hdf5/system.h"

#ifdef __wasm__ /* So that the tools which read every file can read this one on other systems. */
#include <H5PLextern.h>
#include <fenv.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Emscripten's printf without floats. */
int iprintf(const char *format, ...);

/* h5wasm's HDF5 drops what a filter puts on its error stack, so the cause goes to the console. */
static herr_t print_cause(hid_t stack, const char *file, const char *function, unsigned line,
                          hid_t error_class, hid_t major, hid_t minor, const char *format, ...)
{
    (void)stack, (void)file, (void)function, (void)line, (void)error_class, (void)major,
        (void)minor;
    va_list arguments;
    va_start(arguments, format);
    iprintf(format, va_arg(arguments, const char *));
    va_end(arguments);
    return iprintf("\n");
}

static size_t filter(unsigned flags, size_t value_count, const unsigned *values, size_t size,
                     size_t *capacity, void **buffer)
{
    const struct prof_host host = {.H5allocate_memory = H5allocate_memory,
                                   .H5free_memory = H5free_memory,
                                   .H5Epush2 = print_cause,
                                   .H5E_ERR_CLS_g = &H5E_ERR_CLS_g,
                                   .H5E_PLINE_g = &H5E_PLINE_g,
                                   .H5E_CANTFILTER_g = &H5E_CANTFILTER_g};
    if (!(flags & H5Z_FLAG_REVERSE))
        return 0;
    return prof_filter(&host, flags, value_count, values, size, capacity, buffer);
}

PROF_ENTRY_POINT H5PL_type_t H5PLget_plugin_type(void)
{
    return H5PL_TYPE_FILTER;
}

PROF_ENTRY_POINT const void *H5PLget_plugin_info(void)
{
    static H5Z_class2_t filter_class = PROF_FILTER_CLASS(NULL, filter);
    filter_class.encoder_present = false;
    return &filter_class;
}

/* Hidden, so that they serve this module alone. */
#define MISSING __attribute__((visibility("hidden")))

/* WebAssembly has only the default floating-point environment. */
MISSING int fegetenv(fenv_t *environment)
{
    (void)environment;
    return 0;
}

MISSING int fesetenv(const fenv_t *environment)
{
    (void)environment;
    return 0;
}

MISSING double fmin(double a, double b)
{
    return a < b || isnan(b) ? a : b;
}

MISSING double fmax(double a, double b)
{
    return a > b || isnan(b) ? a : b;
}

static double power_of_two(int exponent)
{
    const uint64_t bits = (uint64_t)(exponent + 1023) << 52;
    double power;
    memcpy(&power, &bits, sizeof power);
    return power;
}

/* The first product is exact, so a subnormal result is rounded only once. */
MISSING double ldexp(double value, int exponent)
{
    int own_exponent = 0;
    const double fraction = frexp(value, &own_exponent);
    const int total = (int)fmax(-2000, fmin(2000, (double)exponent + own_exponent));
    return fraction * power_of_two(total / 2) * power_of_two(total - total / 2);
}

MISSING int memcmp(const void *left, const void *right, size_t size)
{
    const unsigned char *const a = left, *const b = right;
    for (size_t i = 0; i < size; i++)
        if (a[i] != b[i])
            return a[i] - b[i];
    return 0;
}

MISSING double strtod(const char *text, char **end)
{
    double value = 0;
    int length = 0;
    sscanf(text, "%lf%n", &value, &length);
    if (end)
        *end = (char *)(uintptr_t)(text + length);
    return value;
}

/* Only H5PROF_DEBUG prints, and print_cause has said the same already. */
MISSING int fprintf(FILE *stream, const char *format, ...)
{
    (void)stream;
    (void)format;
    return -1;
}

/* The compiler calls this to multiply 128-bit integers, so it may multiply only narrower ones. */
MISSING __uint128_t __multi3(__uint128_t a, __uint128_t b);
__uint128_t __multi3(__uint128_t a, __uint128_t b)
{
    const uint64_t a0 = (uint32_t)a, a1 = (uint32_t)(a >> 32);
    const uint64_t b0 = (uint32_t)b, b1 = (uint32_t)(b >> 32);
    const uint64_t high =
        a1 * b1 + (uint64_t)(a >> 64) * (uint64_t)b + (uint64_t)a * (uint64_t)(b >> 64);
    const __uint128_t middle = (__uint128_t)(uint64_t)(a0 * b1) + (uint64_t)(a1 * b0);
    return ((__uint128_t)high << 64 | (uint64_t)(a0 * b0)) + (middle << 32);
}
#endif
