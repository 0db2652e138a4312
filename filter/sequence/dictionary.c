#include "filter/sequence/dictionary.h"

#include "filter/entropy/tans.h"
#include "filter/sequence/estimate.h"

/* One symbol is left for the values outside. */
#define MAX_ENTRIES (PROF_TANS_MAX_SYMBOLS - 1)
_Static_assert(MAX_ENTRIES <= PROF_MAX_SAMPLE, "the entries are sorted");
#define MAX_TABLE_LOG 15U
#define MAX_PAIRS_LOG 12U
/* A value whose slots are all taken goes uncounted, so no input can make counting slow. */
#define MAX_PROBES 4U

/* A table that is mostly empty spares the branches that collisions take. */
static unsigned table_log_for(size_t count)
{
    return PROF_MIN(prof_bit_length(count) + 2, MAX_TABLE_LOG);
}

static size_t slot_count(unsigned log)
{
    return ((size_t)1 << log) + MAX_PROBES;
}

size_t prof_dictionary_space(size_t count)
{
    return PROF_MIN(count, MAX_ENTRIES) * sizeof(uint64_t) + PROF_PIECE_OVERHEAD;
}

size_t prof_tally_size(size_t count)
{
    return (slot_count(table_log_for(count)) + 2 * count + count / 2 + 1) * sizeof(uint16_t);
}

/*
 * A slot holds the first place of a value. An empty one holds 0, which serves the very first value
 * as it is. Returns the value's slot, or an empty one, or failing both NULL.
 */
static uint16_t *find_slot(uint16_t *table, unsigned log, const uint64_t *values, uint64_t value)
{
    uint16_t *slot = &table[prof_hash(value, log)];
    /* A product makes one branch of two, of which each alone would be unpredictable. */
    for (unsigned probe = 1; __builtin_expect(*slot * (values[*slot] != value), 0); probe++, slot++)
        if (probe == MAX_PROBES)
            return NULL;
    return slot;
}

/* Also lists the first places of the values that recur, and returns how many those are. */
static size_t count_values(const struct prof_dictionary *found, uint16_t *firsts,
                           const uint64_t *values, size_t count, uint16_t *recurring)
{
    uint16_t *const repeats = found->by_first, *const table = found->table;
    const unsigned log = found->table_log;
    memset(repeats, 0, count * sizeof *repeats);
    size_t recurring_count = 0;
    for (size_t i = 0; i < count; i++) {
        uint16_t *const slot = find_slot(table, log, values, values[i]);
        size_t first = i;
        if (slot) {
            const size_t is_new = values[*slot] != values[i];
            *slot = (uint16_t)(first = *slot | (i & (0 - is_new)));
        }
        firsts[i] = recurring[recurring_count] = (uint16_t)first;
        recurring_count += ++repeats[first] == 2;
    }
    return recurring_count;
}

/* The ways to pick two equal values, less the few that another value's hash comes between. */
static size_t count_pairs(const uint64_t *sample, size_t sample_size)
{
    const unsigned log = PROF_MIN(prof_bit_length(sample_size) + 3, MAX_PAIRS_LOG);
    uint16_t lasts[1U << MAX_PAIRS_LOG], times_seen[PROF_MAX_SAMPLE];
    memset(lasts, 0, sizeof *lasts << log);
    size_t pairs = times_seen[0] = 0;
    for (size_t i = 0; i < sample_size; i++) {
        uint16_t *const last = &lasts[prof_hash(sample[i], log)];
        const unsigned earlier = times_seen[*last] * (unsigned)(sample[*last] == sample[i]);
        times_seen[i] = (uint16_t)(earlier + 1);
        pairs += earlier;
        *last = (uint16_t)i;
    }
    return pairs;
}

bool prof_sample_recurs(const uint64_t *sample, size_t sample_size, double bits_per_value)
{
    const size_t pairs = count_pairs(sample, sample_size);
    const double size = (double)sample_size;
    return pairs * 8 > sample_size &&
           prof_log2((double)pairs) > prof_log2(size * size / 2) - bits_per_value + 1.5;
}

struct prof_dictionary prof_find_dictionary(struct prof_codec *codec, uint16_t *tally,
                                            const uint64_t *values, size_t count,
                                            double bits_per_value)
{
    const unsigned log = table_log_for(count);
    uint16_t *const firsts = tally + slot_count(log), *const recurring = firsts + 2 * count;
    struct prof_dictionary found = {.entries = prof_take_words(codec, PROF_MIN(count, MAX_ENTRIES)),
                                    .bits = prof_entropy_term(count),
                                    .firsts = firsts,
                                    .by_first = firsts + count,
                                    .table = memset(tally, 0, slot_count(log) * sizeof *tally),
                                    .table_log = log};
    const size_t recurring_count = count_values(&found, firsts, values, count, recurring);

    const double index_bits = prof_log2((double)count), table_bits = 6;
    size_t other_count = count;
    for (size_t i = 0; i < recurring_count && found.entry_count < MAX_ENTRIES; i++) {
        const unsigned times = found.by_first[recurring[i]];
        const double entry_bits = bits_per_value + table_bits - prof_entropy_term(times);
        if (entry_bits + times * index_bits < times * (bits_per_value + 1)) {
            found.entries[found.entry_count++] = values[recurring[i]];
            found.bits += entry_bits;
            other_count -= times;
        }
    }
    /* Entries in order cost less than in any order. */
    found.bits += (double)other_count * bits_per_value - prof_entropy_term(other_count) -
                  prof_entropy_term(found.entry_count) + 1.5 * (double)found.entry_count;
    return found;
}

size_t prof_apply_dictionary(const struct prof_dictionary *dictionary, const uint64_t *values,
                             size_t count, uint64_t *indices, uint64_t *others)
{
    prof_sort(dictionary->entries, dictionary->entry_count);
    uint16_t *const by_first = memset(dictionary->by_first, 0, count * sizeof *by_first);
    for (size_t i = 0; i < dictionary->entry_count; i++) {
        const uint16_t *const slot =
            find_slot(dictionary->table, dictionary->table_log, values, dictionary->entries[i]);
        /* Of the entries, only the very first value can have lost its slot to others. */
        by_first[slot ? *slot : 0] = (uint16_t)(i + 1);
    }

    const uint16_t *const firsts = dictionary->firsts;
    size_t other_count = 0;
    for (size_t i = 0; i < count; i++) {
        indices[i] = by_first[firsts[i]];
        others[other_count] = values[i];
        other_count += indices[i] == 0;
    }
    return other_count;
}
