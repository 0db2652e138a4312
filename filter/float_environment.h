/*
 * The program that calls the codec may round otherwise, flush subnormals to zero, or trap. None of
 * that may reach the format, so the codec runs in the default environment and then restores theirs.
 */
#ifndef FILTER_FLOAT_ENVIRONMENT_H
#define FILTER_FLOAT_ENVIRONMENT_H

#include <fenv.h>

/* MinGW's fesetenv(FE_DFL_ENV) resets the x87 unit, and leaves SSE, which does our sums, alone. */
#if defined(_WIN32) && defined(__SSE2__)
#include <xmmintrin.h>
#define PROF_GET_SSE_CONTROL() _mm_getcsr()
#define PROF_SET_SSE_CONTROL(word) _mm_setcsr(word)
#else
#define PROF_GET_SSE_CONTROL() 0U
#define PROF_SET_SSE_CONTROL(word) (void)(word)
#endif

/* Round to nearest, keep subnormals, and mask every exception. */
#define PROF_DEFAULT_SSE_CONTROL 0x1F80U

struct prof_float_environment {
    fenv_t standard;
    unsigned sse_control;
};

static inline void prof_enter_default_environment(struct prof_float_environment *saved)
{
    saved->sse_control = PROF_GET_SSE_CONTROL();
    fegetenv(&saved->standard);
    fesetenv(FE_DFL_ENV);
    PROF_SET_SSE_CONTROL(PROF_DEFAULT_SSE_CONTROL);
}

static inline void prof_restore_environment(const struct prof_float_environment *saved)
{
    fesetenv(&saved->standard);
    PROF_SET_SSE_CONTROL(saved->sse_control);
}

#endif
