#include "filter/workspace.h"

#include "filter/kernels/kernels.h"

/* So that the sanitizer sees a piece being overrun, as it would an allocation. */
#ifdef PROF_SANITIZE_ADDRESS
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size)
#define ASAN_UNPOISON_MEMORY_REGION(start, size)
#endif

#define VECTOR_SIZE 64U

struct prof_codec *prof_codec_create(const struct prof_allocator *allocator,
                                     enum prof_cpu_path path)
{
    struct prof_codec *const codec = allocator->allocate(allocator->user, sizeof *codec);
    if (codec)
        *codec = (struct prof_codec){.allocator = *allocator, .kernels = prof_choose_kernels(path)};
    return codec;
}

void prof_codec_destroy(struct prof_codec *codec)
{
    if (codec) {
        prof_release(codec, codec->memory);
        prof_release(codec, codec);
    }
}

/*
 * The plugin makes a codec for each chunk. glibc gives its heap back to the system whenever the
 * free end is twice the largest block that was freed so far, and each page then faults anew, which
 * can take as long as the coding. Pages that are never touched cost nothing, so a block that is
 * well larger than HDF5's buffers is cheaper than one that just fits. Above 32 MiB, none is ever
 * kept.
 */
static size_t size_to_allocate(size_t needed)
{
#if defined(__GLIBC__) && !defined(PROF_SANITIZE_ADDRESS)
    const size_t largest_kept = (size_t)31 << 20;
    return PROF_MAX(needed, PROF_MIN(needed, largest_kept / 3) * 3);
#else
    return needed;
#endif
}

bool prof_reserve(struct prof_codec *codec, size_t size)
{
    codec->used = 0;
    if (size > codec->capacity) {
        prof_release(codec, codec->memory);
        size = size_to_allocate(size);
        codec->memory = prof_allocate(codec, size);
        codec->capacity = codec->memory ? size : 0;
    }
    return codec->memory != NULL;
}

void *prof_take(struct prof_codec *codec, size_t size)
{
    const size_t start = codec->used + (0 - (uintptr_t)(codec->memory + codec->used)) % VECTOR_SIZE;
    /* The gap also keeps columns of 2^n values from competing for the same cache sets. */
    codec->used = start + size + PROF_PIECE_OVERHEAD - VECTOR_SIZE;
    ASAN_UNPOISON_MEMORY_REGION(codec->memory + start, PROF_MIN(size, codec->capacity - start));
    ASAN_POISON_MEMORY_REGION(codec->memory + start + size, codec->used - start - size);
    return codec->memory + start;
}
