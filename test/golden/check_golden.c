/*
 * Usage: check_golden FILE.chunk...
 *
 * Decodes the golden chunks, and encodes sample chunks, in several threads at once. Each thread has
 * another floating-point environment, and every result must be the same. The digest that it prints
 * is of the encoded samples, and is the same on every system.
 */
#include "filter/column/floats.h"
#include "filter/entropy/bits.h"
#include "test/unit/codec_support.h"

#include <fenv.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SAMPLE_COUNT 150U
#define THREAD_COUNT 8U

static const int rounding_modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};

struct suite {
    char *const *paths;
    struct sample_chunk samples[SAMPLE_COUNT];
    struct encoded encodings[SAMPLE_COUNT]; /* Made in the default environment. */
};

struct worker {
    const struct suite *suite;
    pthread_t thread;
    unsigned index;
    unsigned failures;
};

static struct encoded read_file(const char *path)
{
    FILE *const file = fopen(path, "rb");
    if (!file || fseek(file, 0, SEEK_END) != 0) {
        perror(path);
        exit(EXIT_FAILURE);
    }
    const size_t size = (size_t)ftell(file);
    rewind(file);
    uint8_t *const bytes = malloc(size + !size);
    const struct encoded content = {bytes, fread(bytes, 1, size, file)};
    fclose(file);
    return content;
}

static bool decodes_as_expected(const char *path, struct encoded chunk)
{
    char raw_path[4096];
    snprintf(raw_path, sizeof raw_path, "%.*s.raw", (int)(strlen(path) - strlen(".chunk")), path);
    const struct encoded expected = read_file(raw_path);
    uint8_t *const raw = malloc(expected.size);
    const bool same = decode_on_all_paths(chunk.bytes, chunk.size, raw, expected.size) == PROF_OK &&
                      memcmp(raw, expected.bytes, expected.size) == 0;
    free(raw);
    free(expected.bytes);
    return same;
}

static bool is_refused_as_expected(const char *path, struct encoded chunk)
{
    size_t size;
    enum prof_status status = prof_decoded_size(chunk.bytes, chunk.size, &size);
    if (status == PROF_OK) {
        uint8_t *const raw = malloc(size);
        status = decode_on_all_paths(chunk.bytes, chunk.size, raw, size);
        free(raw);
    }
    if (strstr(path, "rejected/checksum/"))
        return status == PROF_ERROR_CHECKSUM;
    if (strstr(path, "rejected/newer/"))
        return status == PROF_ERROR_NEWER_FORMAT;
    return status == PROF_ERROR_MALFORMED || status == PROF_ERROR_OTHER_ZFP;
}

/* As a program does that was linked with -ffast-math. s390x has no such mode. */
static void flush_subnormals_to_zero(void)
{
#if defined(__x86_64__)
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#elif defined(__aarch64__)
    uint64_t control;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    __asm__ volatile("msr fpcr, %0" : : "r"(control | 1U << 24));
#endif
}

static bool flushes_subnormals(void)
{
    const volatile double smallest_normal = 0x1p-1022, half = smallest_normal / 2;
    return half == 0;
}

static void expect(struct worker *worker, bool holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "environment %u: %s\n", worker->index, what);
        worker->failures++;
    }
}

static void *work(void *argument)
{
    struct worker *const worker = argument;
    const int rounding = rounding_modes[worker->index % 4];
    fesetround(rounding);
    if (worker->index >= 4)
        flush_subnormals_to_zero();
    const bool flushes = flushes_subnormals();

    for (char *const *path = worker->suite->paths; *path; path++) {
        const struct encoded chunk = read_file(*path);
        expect(worker,
               strstr(*path, "rejected/") ? is_refused_as_expected(*path, chunk)
                                          : decodes_as_expected(*path, chunk),
               *path);
        free(chunk.bytes);
    }
    for (size_t i = 0; i < SAMPLE_COUNT; i++) {
        const struct sample_chunk *const sample = &worker->suite->samples[i];
        const struct encoded *const expected = &worker->suite->encodings[i];
        const struct encoded encoded =
            encode_on_all_paths(&sample->layout, sample->bytes, sample->size);
        expect(worker,
               encoded.size == expected->size &&
                   memcmp(encoded.bytes, expected->bytes, encoded.size) == 0,
               "a sample is encoded otherwise");
        free(encoded.bytes);
    }
    expect(worker, fegetround() == rounding, "the caller's rounding mode was not restored");
    expect(worker, flushes_subnormals() == flushes, "the caller's flush mode was not restored");
    return NULL;
}

/* FNV-1a. */
static uint32_t digest_of(const struct suite *suite)
{
    uint32_t digest = 2166136261U;
    for (size_t i = 0; i < SAMPLE_COUNT; i++)
        for (size_t at = 0; at < suite->encodings[i].size; at++)
            digest = (digest ^ suite->encodings[i].bytes[at]) * 16777619U;
    return digest;
}

/* zfp wins on none of the other samples. */
static void make_smooth_field(struct sample_chunk *sample, uint64_t seed)
{
    const uint32_t edge = 24;
    sample->fields[0] =
        (struct prof_field){.kind = PROF_FIELD_FLOAT, .width = 8, .count = 1, .bound = 0.03};
    sample->layout =
        (struct prof_layout){sample->fields, 1, 2, {edge, edge}, .lossy_codecs = PROF_LOSSY_ZFP};
    sample->size = sizeof(double) * edge * edge;
    sample->bytes = malloc(sample->size);
    for (uint64_t y = 0; y < edge; y++)
        for (uint64_t x = 0; x < edge; x++)
            prof_store_le64(sample->bytes + 8 * (y * edge + x),
                            prof_bits_of(1e3 / (double)(seed + x * x + x * y + 3 * y * y)));
}

static void make_varied_sample(struct sample_chunk *sample, uint64_t seed)
{
    (seed % 5 < 2 ? make_sample_log : make_sample_chunk)(sample, seed, 1000);
    sample->layout.level = seed % 7 < 2 ? PROF_LEVEL_FAST : PROF_LEVEL_DEFAULT;
    sample->layout.lossy_codecs = (enum prof_lossy_codecs)(1 + seed % 3);
    for (uint32_t i = 0; i < sample->layout.field_count; i++)
        sample->fields[i].bound = seed % 2 ? 0.03 : 0;
}

static bool prepare_sample(struct sample_chunk *sample, struct encoded *encoding, uint64_t seed)
{
    if (seed % 30 == 29)
        make_smooth_field(sample, seed);
    else
        make_varied_sample(sample, seed);
    *encoding = encode_on_all_paths(&sample->layout, sample->bytes, sample->size);
    uint8_t *const raw = malloc(sample->size);
    const bool kept =
        decode_on_all_paths(encoding->bytes, encoding->size, raw, sample->size) == PROF_OK &&
        keeps_promise(&sample->layout, sample->bytes, raw, sample->size);
    free(raw);
    return kept;
}

int main(int argc, char **argv)
{
    static struct suite suite;
    suite.paths = argv + 1;
    unsigned failures = argc < 2;
    for (size_t i = 0; i < SAMPLE_COUNT; i++)
        failures += !prepare_sample(&suite.samples[i], &suite.encodings[i], i);

    struct worker workers[THREAD_COUNT];
    for (unsigned i = 0; i < THREAD_COUNT; i++) {
        workers[i] = (struct worker){.suite = &suite, .index = i};
        if (pthread_create(&workers[i].thread, NULL, work, &workers[i]) != 0)
            return EXIT_FAILURE;
    }
    for (unsigned i = 0; i < THREAD_COUNT; i++) {
        pthread_join(workers[i].thread, NULL);
        failures += workers[i].failures;
    }
    printf("%d chunks and %u samples in %u environments: %u failures, digest %08x\n", argc - 1,
           SAMPLE_COUNT, THREAD_COUNT, failures, (unsigned)digest_of(&suite));
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
