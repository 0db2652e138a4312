#include "filter/sequence/dictionary.h"

#include "filter/entropy/tans.h"
#include "filter/sequence/estimate.h"

/* One symbol is left for the values outside. */
#define MAX_ENTRIES (PROF_TANS_MAX_SYMBOLS - 1)
#define MAX_SLOTS_LOG 12U
/* A value whose slots are all taken goes uncounted, so no input can make counting slow. */
#define MAX_PROBES 8U

struct slot {
    uint64_t value;
    uint32_t count;
    uint32_t index;
};

struct prof_tally {
    unsigned log;
    struct slot slots[];
};

static size_t tally_size(unsigned log)
{
    return sizeof(struct prof_tally) + (((size_t)1 << log) + MAX_PROBES) * sizeof(struct slot);
}

static unsigned slots_log(size_t count)
{
    return PROF_MIN(prof_bit_length(count) + 1, MAX_SLOTS_LOG);
}

size_t prof_dictionary_space(size_t count)
{
    return tally_size(slots_log(count)) + PROF_MIN(count, MAX_ENTRIES) * sizeof(uint64_t) +
           2 * PROF_PIECE_OVERHEAD;
}

/* The value's slot, or an empty one, or failing both another value's. */
static struct slot *find_slot(struct prof_tally *tally, uint64_t value)
{
    struct slot *slot = &tally->slots[prof_hash(value, tally->log)];
    for (unsigned probe = 1; probe < MAX_PROBES && (slot->count != 0) & (slot->value != value);
         probe++)
        slot++;
    return slot;
}

/* Also lists the slots of the values that recur, and returns how many those are. */
static size_t count_values(struct prof_tally *tally, const uint64_t *values, size_t count,
                           uint16_t *recurring)
{
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        struct slot *const slot = find_slot(tally, values[i]);
        if ((slot->count == 0) | (slot->value == values[i])) {
            slot->value = values[i];
            recurring[found] = (uint16_t)(slot - tally->slots);
            found += ++slot->count == 2;
        }
    }
    return found;
}

/* The ways to pick two equal values, less the few that another value's hash comes between. */
static size_t count_pairs(const uint64_t *sample, size_t sample_size)
{
    const unsigned log = PROF_MIN(prof_bit_length(sample_size) + 3, MAX_SLOTS_LOG);
    uint16_t lasts[1U << MAX_SLOTS_LOG], times_seen[PROF_MAX_SAMPLE];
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

struct prof_dictionary prof_find_dictionary(struct prof_codec *codec, const uint64_t *values,
                                            size_t count, double bits_per_value)
{
    const unsigned log = slots_log(count);
    struct prof_dictionary found = {
        .tally = memset(prof_take(codec, tally_size(log)), 0, tally_size(log)),
        .entries = prof_take_words(codec, PROF_MIN(count, MAX_ENTRIES)),
        .bits = prof_entropy_term(count)};
    found.tally->log = log;
    uint16_t recurring[(1U << MAX_SLOTS_LOG) + MAX_PROBES + 1];
    const size_t recurring_count = count_values(found.tally, values, count, recurring);
    const double index_bits = prof_log2((double)count), table_bits = 6;
    size_t other_count = count;
    for (size_t i = 0; i < recurring_count && found.entry_count < MAX_ENTRIES; i++) {
        const struct slot *const slot = &found.tally->slots[recurring[i]];
        const double entry_bits = bits_per_value + table_bits - prof_entropy_term(slot->count);
        if (entry_bits + slot->count * index_bits < slot->count * (bits_per_value + 1)) {
            found.entries[found.entry_count++] = slot->value;
            found.bits += entry_bits;
            other_count -= slot->count;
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
    for (uint32_t i = 0; i < dictionary->entry_count; i++)
        find_slot(dictionary->tally, dictionary->entries[i])->index = i + 1;
    size_t other_count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct slot *const slot = find_slot(dictionary->tally, values[i]);
        indices[i] = slot->value == values[i] ? slot->index : 0;
        others[other_count] = values[i];
        other_count += indices[i] == 0;
    }
    return other_count;
}
