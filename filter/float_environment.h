/*
 * The program that calls the codec may round otherwise, flush subnormals to zero, or trap. None of
 * that may reach the format, so the codec runs in the default environment and then restores theirs.
 */
#ifndef FILTER_FLOAT_ENVIRONMENT_H
#define FILTER_FLOAT_ENVIRONMENT_H

#ifdef __x86_64__
#include <xmmintrin.h>

/* Round to nearest, keep subnormals, and mask every exception. */
#define PROF_DEFAULT_SSE_CONTROL 0x1F80U

/*
 * SSE does all of our arithmetic here. fesetenv would take long over the x87 unit, and MinGW's
 * leaves SSE alone.
 */
struct prof_float_environment {
    unsigned sse_control;
};

static inline void prof_enter_default_environment(struct prof_float_environment *saved)
{
    saved->sse_control = _mm_getcsr();
    _mm_setcsr(PROF_DEFAULT_SSE_CONTROL);
}

static inline void prof_restore_environment(const struct prof_float_environment *saved)
{
    _mm_setcsr(saved->sse_control);
}
#else
#include <fenv.h>

struct prof_float_environment {
    fenv_t standard;
};

static inline void prof_enter_default_environment(struct prof_float_environment *saved)
{
    fegetenv(&saved->standard);
    fesetenv(FE_DFL_ENV);
}

static inline void prof_restore_environment(const struct prof_float_environment *saved)
{
    fesetenv(&saved->standard);
}
#endif

#endif
