#include "filter/sequence/copies.h"

#include "filter/entropy/bits.h"
#include "filter/sequence/estimate.h"

#define MAX_TABLE_LOG 14U
/* A copy must save the bits that it takes, which are about half as many at the last distance. */
#define COPY_BITS 16.0
#define LONGEST_MINIMUM 64.0
/* How many earlier places with the same hash are tried. */
#define MAX_TRIES 8U

/* The probe hashes so many values at a place, and starts from so many parts of the sequence. */
#define PROBE_HASHED 8U
#define PROBE_HASH_SHIFT 5U
#define PROBES 8U
/* Where values seldom change, every place has a match, and none counts. */
#define PROBE_TRIES 8U
#define PROBE_TABLE_LOG 11U
/* What one match must weigh to count, and what all must add up to. See weigh_match. */
#define MIN_MATCH_WEIGHT 10U
#define CONVINCING_WEIGHT 45U
#define LARGE_CHANGE_BITS 8U
#define LONGEST_PROBE_MATCH 192U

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

static uint64_t probe_sum(const uint64_t *values)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < PROBE_HASHED; i++)
        sum = (sum << PROBE_HASH_SHIFT) + values[i];
    return sum;
}

/* The sum one place further on. */
static uint64_t next_probe_sum(uint64_t sum, const uint64_t *values)
{
    return (sum << PROBE_HASH_SHIFT) - (values[0] << PROBE_HASHED * PROBE_HASH_SHIFT) +
           values[PROBE_HASHED];
}

/*
 * How unlikely it is that the values at two places agree by chance. Equal neighbours are a case for
 * runs, so only the changes within the match count, and a large change counts more.
 */
static size_t weigh_match(const uint64_t *values, size_t count, size_t earlier, size_t later)
{
    const size_t length =
        match_length(values, PROF_MIN(count, later + LONGEST_PROBE_MATCH), later, later - earlier);
    size_t weight = 0;
    for (size_t i = later + 1; i < later + length; i++) {
        const unsigned step_bits = prof_signed_length(values[i] - values[i - 1]);
        weight += (size_t)(step_bits > 0) + (step_bits > LARGE_CHANGE_BITS) +
                  step_bits / (2 * LARGE_CHANGE_BITS);
    }
    return weight < MIN_MATCH_WEIGHT ? 0 : weight;
}

/*
 * Only every stride-th place goes into a table. Of any `stride` places in a row, one then lies at
 * the right distance from one in the table, whatever that distance is. So the work grows with the
 * square root of the count.
 */
bool prof_stretches_recur(const uint64_t *values, size_t count)
{
    if (count < 2 * MIN_MATCH_WEIGHT)
        return false;
    const unsigned half_log = prof_bit_length(count) / 2;
    const unsigned log = PROF_MIN(half_log + 4, PROBE_TABLE_LOG);
    /* An odd stride falls in step with few periods. */
    const size_t stride = ((size_t)1 << (half_log - 1)) + 1, places = count - PROBE_HASHED;
    /* An entry is a place, under 16 more bits of its hash. */
    uint32_t table[1U << PROBE_TABLE_LOG];
    memset(table, 0, sizeof *table << log);
    /* The earliest place stays in a slot, since a match near the end would be cut short. */
    for (size_t i = (places - 1) / stride + 1; i-- > 0;) {
        /* Equal values would match at any distance, so a place moves on to the next change. */
        size_t place = i * stride;
        const size_t last = PROF_MIN(place + PROF_MIN(stride - 1, 2 * PROBE_HASHED), places - 1);
        while (place < last && values[place] == values[place + PROBE_HASHED / 2])
            place++;
        const uint32_t hash = (uint32_t)prof_hash(probe_sum(values + place), 32);
        table[hash >> (32 - log)] = hash << 16 | (uint32_t)place;
    }

    size_t total = 0;
    const size_t convincing = PROF_MIN(CONVINCING_WEIGHT, count / 4);
    for (size_t probe = 1; probe <= PROF_MIN(PROBES, 4 + count / 256) && total < convincing;
         probe++) {
        const size_t start = prof_sample_position(probe, places - stride);
        uint64_t sum = probe_sum(values + start);
        size_t weight = 0;
        for (size_t at = start, tries = 0; at < start + stride;
             sum = next_probe_sum(sum, values + at++)) {
            const uint32_t hash = (uint32_t)prof_hash(sum, 32);
            const size_t other = table[hash >> (32 - log)] ^ hash << 16;
            if (other >= places || other == at)
                continue;
            weight = weigh_match(values, count, PROF_MIN(at, other), PROF_MAX(at, other));
            if (weight > 0 || ++tries == PROBE_TRIES)
                break;
        }
        total += weight;
    }
    return total >= convincing;
}

/* For each hash the last position that had it, and for each position the one before. 0 is none. */
struct history {
    size_t shortest; /* No shorter copy pays, so this many values are hashed. */
    unsigned log;
    uint16_t *last;
    uint16_t *before;
};

static void link_equal_hashes(struct history *history, const uint64_t *values, size_t count)
{
    uint64_t hash = 0, oldest_factor = 1;
    for (size_t i = 0; i + 1 < PROF_MIN(history->shortest, count); i++) {
        hash = (hash + values[i]) * PROF_HASH_FACTOR;
        oldest_factor *= PROF_HASH_FACTOR;
    }
    oldest_factor *= PROF_HASH_FACTOR;
    for (size_t at = 0; at + history->shortest <= count; at++) {
        hash = (hash + values[at + history->shortest - 1]) * PROF_HASH_FACTOR;
        uint16_t *const last = &history->last[hash >> (64 - history->log)];
        history->before[at] = *last;
        *last = (uint16_t)(at + 1);
        hash -= values[at] * oldest_factor;
    }
}

/*
 * Returns the length of the best copy at `at`, or 0. `distance` is the last copy's, and becomes
 * that of this one.
 */
static size_t best_copy(const struct history *history, const uint64_t *values, size_t count,
                        size_t at, size_t *distance)
{
    const size_t shortest_at_last = PROF_MAX((history->shortest + 1) / 2, PROF_MIN_COPY);
    size_t best = *distance <= at ? match_length(values, count, at, *distance) : 0;
    best = best < shortest_at_last ? 0 : best;
    size_t to_beat = PROF_MAX(best + history->shortest - shortest_at_last, history->shortest - 1);
    for (size_t tries = 0, link = history->before[at];
         link && tries < MAX_TRIES && at + to_beat < count;
         tries++, link = history->before[link - 1]) {
        if (values[at + to_beat] != values[link - 1 + to_beat])
            continue;
        const size_t length = match_length(values, count, at, at - (link - 1));
        if (length > to_beat) {
            best = to_beat = length;
            *distance = at - (link - 1);
        }
    }
    return best;
}

struct prof_copies prof_find_copies(struct prof_codec *codec, const uint64_t *values, size_t count,
                                    double bits_per_value)
{
    const size_t most = count / PROF_MIN_COPY;
    struct prof_copies found = {.gaps = prof_take_words(codec, 3 * most)};
    found.lengths = found.gaps + most;
    found.distances = found.lengths + most;
    found.literals = prof_take_words(codec, count);

    const size_t used = codec->used;
    struct history history = {
        .shortest = PROF_MIN_COPY + (size_t)PROF_MIN(COPY_BITS / bits_per_value, LONGEST_MINIMUM),
        .log = PROF_MIN(prof_bit_length(count) + 1, MAX_TABLE_LOG)};
    history.last = memset(prof_take(codec, sizeof *history.last << history.log), 0,
                          sizeof *history.last << history.log);
    history.before = prof_take(codec, count * sizeof *history.before);
    link_equal_hashes(&history, values, count);
    for (size_t at = 0, end = 0, distance = 1; at < count;) {
        const size_t length =
            at + history.shortest <= count ? best_copy(&history, values, count, at, &distance) : 0;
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
