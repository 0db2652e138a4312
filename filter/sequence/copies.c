#include "filter/sequence/copies.h"

#include "filter/entropy/bits.h"

#define MAX_TABLE_LOG 14U
/* A copy takes some 20 bits, which five characters repay. At the last distance it takes half. */
#define HASHED 5U
#define MIN_AT_LAST_DISTANCE 3U
/* How many earlier places with the same hash are tried. */
#define MAX_TRIES 8U
#define PROBES 6U
#define MAX_PROBE_TRIES 32U

size_t prof_copies_space(void)
{
    return (sizeof(uint16_t) << MAX_TABLE_LOG) + (sizeof(uint16_t) << 16) + 2 * PROF_PIECE_OVERHEAD;
}

static size_t match_length(const uint64_t *values, size_t count, size_t at, size_t distance)
{
    size_t end = at;
    while (end < count && values[end] == values[end - distance])
        end++;
    return end - at;
}

bool prof_stretches_recur(const struct prof_kernels *kernels, const uint64_t *values, size_t count)
{
    unsigned misses = 0;
    for (size_t probe = 0; probe < PROBES && misses <= PROBES / 3; probe++) {
        const size_t at = count / 2 + probe * (count / 2 / PROBES),
                     end = PROF_MIN(at + 2 * HASHED, count);
        size_t after = kernels->find_last(values, values[at], at);
        for (unsigned tries = 1;
             after > 0 && match_length(values, end, at, at + 1 - after) < end - at; tries++)
            after = tries < MAX_PROBE_TRIES ? kernels->find_last(values, values[at], after - 1) : 0;
        /* Equal neighbours are a case for runs. */
        misses += after == at || after == 0;
    }
    return misses <= PROBES / 3;
}

/* For each hash the last position that had it, and for each position the one before. 0 is none. */
struct history {
    unsigned log;
    uint16_t *last;
    uint16_t *before;
};

static void remember(struct history *history, const uint64_t *values, size_t at)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < HASHED; i++)
        hash = (hash << 11 | hash >> 53) + values[at + i];
    uint16_t *const last =
        &history->last[hash * UINT64_C(0x9e3779b97f4a7c15) >> (64 - history->log)];
    history->before[at] = *last;
    *last = (uint16_t)(at + 1);
}

/* Returns the length of the best copy at `at`, or 0. `distance` is the last copy's, and then its
 * own. */
static size_t best_copy(const struct history *history, const uint64_t *values, size_t count,
                        size_t at, size_t *distance)
{
    size_t best = *distance <= at ? match_length(values, count, at, *distance) : 0;
    best = best < MIN_AT_LAST_DISTANCE ? 0 : best;
    size_t to_beat = PROF_MAX(best + HASHED - MIN_AT_LAST_DISTANCE, HASHED - 1);
    for (size_t tries = 0, link = history->before[at]; link && tries < MAX_TRIES;
         tries++, link = history->before[link - 1]) {
        const size_t length = match_length(values, count, at, at - (link - 1));
        if (length > to_beat) {
            best = to_beat = length;
            *distance = at - (link - 1);
        }
    }
    return best;
}

struct prof_copies prof_find_copies(struct prof_codec *codec, const uint64_t *values, size_t count)
{
    const size_t most = count / MIN_AT_LAST_DISTANCE;
    struct prof_copies found = {.gaps = prof_take_words(codec, 3 * most)};
    found.lengths = found.gaps + most;
    found.distances = found.lengths + most;
    found.literals = prof_take_words(codec, count);

    const size_t used = codec->used;
    struct history history = {.log = PROF_MIN(prof_bit_length(count) + 1, MAX_TABLE_LOG)};
    history.last = memset(prof_take(codec, sizeof *history.last << history.log), 0,
                          sizeof *history.last << history.log);
    history.before = prof_take(codec, count * sizeof *history.before);
    for (size_t at = 0, end = 0, remembered = 0, distance = 1; at < count;) {
        size_t length = 0;
        if (at + HASHED <= count) {
            for (; remembered <= at; remembered++)
                remember(&history, values, remembered);
            length = best_copy(&history, values, count, at, &distance);
        }
        if (length == 0) {
            found.literals[found.literal_count++] = values[at++];
            continue;
        }
        found.gaps[found.count] = at - end;
        found.lengths[found.count] = length - PROF_MIN_COPY;
        found.distances[found.count++] = distance - 1;
        end = at += length;
    }
    codec->used = used;
    return found;
}
