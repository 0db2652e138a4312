#include "filter/series/series_search.h"

#include "filter/kernels/kernels.h"
#include "filter/sequence/estimate.h"

#define MIN_ROWS 64U
#define ANCHORS 32U
#define MAX_WITNESSES 48U
#define MAX_KEYS 3U
/* Each series pays for a first value, so it must have a few more. */
#define MIN_SERIES_LENGTH 3U
#define MAX_PERIOD 8192U

/* One anchor counts for at most so many bits, and their sum must be so many times its own noise. */
#define MOST_BITS 8
#define SIGNIFICANCE 2.5
#define PERIOD_ANCHORS 12U
#define PERIOD_WITNESSES 2U
#define MAX_PERIODS_PRICED 24U
#define CONFIRMING_ROWS 96U

/* A column that changes, and so can bear witness for a guess, or be its key. */
struct witness {
    const uint64_t *values;
    const struct prof_column *column;
    uint8_t lengths[ANCHORS]; /* Of its step into each anchor. */
    unsigned changes;         /* At the anchors. */
    unsigned bits;
    bool is_ordered; /* It only rises or only falls, as a clock does. */
};

struct search {
    struct prof_codec *codec;
    size_t length;
    uint32_t anchors[ANCHORS];
    size_t longest_period;
    size_t witness_count;
    struct witness witnesses[MAX_WITNESSES];
};

/* Some keys, or else a period. */
struct guess {
    size_t key_count;
    const struct witness *keys[MAX_KEYS];
    size_t period;
    double gain;
};

size_t prof_series_search_space(size_t length)
{
    return (2 * MAX_KEYS + 1) * (length * sizeof(uint64_t) + PROF_PIECE_OVERHEAD) +
           prof_text_space(length, 0);
}

/* How many columns rise evenly from row to row. None counts beside text, which names series. */
static size_t count_even_clocks(const struct prof_block *block, size_t length)
{
    size_t clocks = 0;
    for (const struct prof_column *column = block->columns;
         column < block->columns + block->column_count; column++) {
        if (prof_is_text(column))
            return 0;
        const uint64_t *const values = column->values;
        const uint64_t step = values[length / 2] - values[length / 2 - 1];
        unsigned even = 0;
        for (size_t i = 1; i <= 8 && (int64_t)step > 0; i++) {
            const size_t row = 1 + prof_sample_position(i, length - 1);
            even += values[row] - values[row - 1] == step;
        }
        clocks += even >= 6 && (int64_t)(values[length - 1] - values[0] - length / 2 * step) > 0;
    }
    return clocks;
}

static void call_witnesses(struct search *search, const struct prof_block *block)
{
    /* One in each stretch of the last two thirds, where any period has a row before it. */
    const size_t first = search->length / MIN_SERIES_LENGTH + 1, span = search->length - first;
    for (size_t i = 0; i < ANCHORS; i++)
        search->anchors[i] =
            (uint32_t)(first + i * span / ANCHORS + prof_sample_position(i, span / ANCHORS));
    for (size_t c = 0; c < block->column_count && search->witness_count < MAX_WITNESSES; c++) {
        const struct prof_column *const column = &block->columns[c];
        if (column->length != search->length)
            continue;
        struct witness *const witness = &search->witnesses[search->witness_count];
        *witness = (struct witness){.values = column->values, .column = column};
        unsigned rises = 0, falls = 0;
        for (size_t i = 0; i < ANCHORS; i++) {
            const uint64_t *const value = column->values + search->anchors[i];
            const int64_t since =
                (int64_t)(*value - column->values[i ? search->anchors[i - 1] : 0]);
            witness->lengths[i] = (uint8_t)prof_signed_length(*value - value[-1]);
            witness->changes += *value != value[-1];
            witness->bits += witness->lengths[i];
            rises += since > 0;
            falls += since < 0;
        }
        witness->is_ordered = rises == 0 || falls == 0;
        search->witness_count += rises + falls + witness->changes > 0;
    }
}

static bool is_key(const struct guess *guess, const struct witness *witness)
{
    for (size_t i = 0; i < guess->key_count; i++)
        if (guess->keys[i] == witness)
            return true;
    return false;
}

/* The bits that a witness saves by steps from `earlier` rows, or 0 if that may be chance. */
static int testimony(const struct search *search, const struct witness *witness,
                     const uint32_t *earlier)
{
    if (witness->changes < SIGNIFICANCE * SIGNIFICANCE)
        return 0;
    int sum = 0, squares = 0, uncapped = 0;
    for (size_t i = 0; i < ANCHORS; i++) {
        const uint64_t step = witness->values[search->anchors[i]] - witness->values[earlier[i]];
        const int saved = witness->lengths[i] - (int)prof_signed_length(step);
        const int capped = PROF_MAX(PROF_MIN(saved, MOST_BITS), -MOST_BITS);
        sum += capped;
        squares += capped * capped;
        uncapped += PROF_MAX(PROF_MIN(saved, 3 * MOST_BITS), -3 * MOST_BITS);
    }
    return sum > 0 && sum * sum > SIGNIFICANCE * SIGNIFICANCE * squares ? uncapped : 0;
}

static double gain_of(const struct search *search, const struct guess *guess,
                      const uint32_t *earlier)
{
    double gain = 0;
    for (const struct witness *witness = search->witnesses;
         witness < search->witnesses + search->witness_count; witness++)
        gain += is_key(guess, witness) ? 0 : testimony(search, witness, earlier);
    return gain;
}

/* The last row before `row` with the same keys, or `row` itself if none is near. */
static size_t last_with_keys(const struct prof_kernels *kernels, const struct guess *guess,
                             size_t row, size_t reach)
{
    const uint64_t *const first = guess->keys[0]->values;
    const size_t start = row - reach;
    for (size_t left = reach; (left = kernels->find_last(first + start, first[row], left)) > 0;) {
        const size_t earlier = start + --left;
        bool same = true;
        for (size_t i = 1; same && i < guess->key_count; i++)
            same = guess->keys[i]->values[earlier] == guess->keys[i]->values[row];
        if (same)
            return earlier;
    }
    return row;
}

/* Returns whether the keys recur at all. */
static bool try_keys(const struct search *search, struct guess guess, double to_beat,
                     struct guess *best)
{
    const size_t reach = search->longest_period;
    uint32_t earlier[ANCHORS];
    for (size_t i = ANCHORS, lost = 0; i-- > 0;) {
        const size_t row = search->anchors[i],
                     found = last_with_keys(search->codec->kernels, &guess, row, reach);
        earlier[i] = (uint32_t)(found - (found == row));
        lost += found == row;
        if (lost > 1 + (ANCHORS - i) / 4)
            return false;
    }
    guess.gain = gain_of(search, &guess, earlier);
    if (guess.gain > PROF_MAX(to_beat, best->gain))
        *best = guess;
    return true;
}

/* Starts from the key that does best alone, and adds others while that pays. */
static struct guess find_keys(const struct search *search)
{
    const struct witness *candidates[MAX_WITNESSES], *fallback = NULL;
    size_t count = 0;
    struct guess best = {0};
    /* Text comes first, and so wins a tie. */
    for (size_t i = 0, all = search->witness_count; i < 2 * all; i++) {
        const struct witness *const witness = &search->witnesses[i < all ? i : i - all];
        if (prof_is_float(witness->column) || witness->is_ordered ||
            prof_is_text(witness->column) != (i < all))
            continue;
        /* One key must change often. Others, such as a host above its sensors, need not. */
        const bool may_lead = witness->changes >= ANCHORS / 4;
        if (may_lead &&
            !try_keys(search, (struct guess){1, {witness}, 0, 0}, best.gain * 1.1, &best))
            continue;
        candidates[count++] = witness;
        fallback = may_lead && !fallback ? witness : fallback;
    }
    /* Two keys may tell series apart where neither does alone. */
    if (best.key_count == 0 && fallback)
        best = (struct guess){1, {fallback}, 0, 0};
    for (size_t keys = 1; keys == best.key_count && keys < MAX_KEYS; keys++) {
        struct guess longer = best;
        longer.key_count++;
        for (size_t i = 0; i < count; i++) {
            longer.keys[keys] = NULL;
            if (is_key(&longer, candidates[i]))
                continue;
            longer.keys[keys] = candidates[i];
            try_keys(search, longer, longer.gain * 1.1 + ANCHORS / 2.0, &best);
        }
    }
    return best;
}

static void try_period(const struct search *search, const struct witness *witness, size_t period,
                       struct guess *best)
{
    struct guess guess = {.period = period};
    uint32_t earlier[ANCHORS];
    for (size_t i = 0; i < ANCHORS; i++)
        earlier[i] = search->anchors[i] - (uint32_t)period;
    if (testimony(search, witness, earlier) == 0)
        return;
    /* The first period of rows gains nothing. */
    guess.gain = gain_of(search, &guess, earlier) * (1 - (double)period / (double)search->length);
    /* A multiple of the true period does as well as that, but for noise. */
    const bool is_multiple = best->period && period % best->period == 0;
    if (guess.gain > (is_multiple ? best->gain * 1.15 + ANCHORS / 2.0 : best->gain))
        *best = guess;
}

/* Counts for each lag at how many anchors the value that far back is much nearer than the last. */
static void find_period(const struct search *search, const struct witness *witness,
                        struct guess *best)
{
    struct prof_codec *const codec = search->codec;
    const size_t used = codec->used, most = search->longest_period;
    uint64_t centres[PERIOD_ANCHORS], reaches[PERIOD_ANCHORS];
    const uint64_t *windows[PERIOD_ANCHORS];
    size_t asked = 0;
    for (size_t turn = 0; turn < ANCHORS && asked < PERIOD_ANCHORS; turn++) {
        const uint64_t *const value = witness->values + search->anchors[turn * 13 % ANCHORS];
        windows[asked] = value - most;
        centres[asked] = *value;
        reaches[asked] = prof_magnitude(*value - value[-1]) / 4;
        asked += *value != value[-1];
    }
    uint8_t *const scores = prof_take(codec, most);
    uint8_t highest = 0;
    codec->kernels->score_near(scores, most, windows, centres, reaches, asked);
    for (size_t i = 0; i < most; i++)
        highest = PROF_MAX(highest, scores[i]);
    for (size_t period = 2, priced = 0;
         period <= most && priced < MAX_PERIODS_PRICED && highest * 3U >= asked * 2; period++) {
        if (scores[most - period] + 1 >= highest) {
            try_period(search, witness, period, best);
            priced++;
        }
    }
    codec->used = used;
}

/*
 * A program's own cycle shows in the sampled rows too, but drifts, and leaves much unexplained.
 * Series that take turns make the steps far smaller, and do so in other rows than those that
 * suggested the period.
 */
static bool is_confirmed(const struct search *search, size_t period)
{
    for (const struct witness *witness = search->witnesses;
         witness < search->witnesses + search->witness_count; witness++) {
        size_t better = 0, worse = 0;
        for (size_t i = 0; i < CONFIRMING_ROWS; i++) {
            const uint64_t *const value =
                witness->values + period + prof_sample_position(i, search->length - period);
            const unsigned near = prof_signed_length(*value - value[-1]);
            const unsigned far = prof_signed_length(*value - *(value - period));
            better += far < near;
            worse += far > near;
        }
        if (better > 2 * worse + CONFIRMING_ROWS / 3)
            return true;
    }
    return false;
}

static void label_by_keys(struct prof_codec *codec, const struct guess *guess,
                          struct prof_series *series)
{
    const uint64_t *labels = guess->keys[0]->values;
    struct prof_strings keys = guess->keys[0]->column->strings;
    if (guess->key_count > 1 || !prof_is_text(guess->keys[0]->column)) {
        /* A row's keys, side by side, are as good as a string. */
        uint64_t *const rows = prof_take_words(codec, series->length * guess->key_count);
        for (size_t i = 0; i < series->length; i++)
            for (size_t key = 0; key < guess->key_count; key++)
                rows[i * guess->key_count + key] = guess->keys[key]->values[i];
        keys.size = guess->key_count * sizeof *rows;
        keys.bytes = prof_take(codec, series->length * keys.size);
        uint64_t *const indices = prof_take_words(codec, series->length);
        prof_list_strings(
            codec,
            (struct prof_text_layout){(const uint8_t *)rows, series->length, keys.size, 1, 0},
            &keys, indices);
        labels = indices;
    }
    series->count = keys.count;
    for (size_t i = 0; i < series->length; i++)
        series->labels[i] = (uint16_t)labels[i];
}

uint32_t prof_find_series(struct prof_block *block)
{
    struct prof_codec *const codec = block->codec;
    struct search search;
    search.codec = codec;
    search.length = PROF_MAX_SEQUENCE;
    search.witness_count = 0;
    for (size_t c = 0; c < block->column_count; c++)
        search.length = PROF_MIN(search.length, block->columns[c].length);
    if (search.length < MIN_ROWS)
        return 0;
    /* Series in turn share their times. One even clock may be a row number, but two are times. */
    if (count_even_clocks(block, search.length) > 1 ||
        (codec->is_fast && !codec->is_small && block->column_count == 1))
        return 0;
    search.longest_period = PROF_MIN(search.length / MIN_SERIES_LENGTH, MAX_PERIOD);
    call_witnesses(&search, block);
    const struct guess by_keys = codec->allows_version_2 ? find_keys(&search) : (struct guess){0};
    struct guess best = by_keys;

    /* A period needs no key, and its labels cost nothing. */
    const bool is_settled = best.gain > 0 && best.keys[0] && prof_is_text(best.keys[0]->column);
    for (size_t turn = 0; turn < PERIOD_WITNESSES && !is_settled && !best.period; turn++) {
        struct witness *widest = NULL;
        for (struct witness *witness = search.witnesses;
             witness < search.witnesses + search.witness_count; witness++)
            if (!witness->is_ordered && witness->changes >= PERIOD_ANCHORS &&
                (!widest || witness->bits > widest->bits))
                widest = witness;
        if (!widest || widest->bits == 0)
            break;
        find_period(&search, widest, &best);
        widest->bits = 0;
    }
    if (best.period && !is_confirmed(&search, best.period))
        best = by_keys;
    if (best.gain == 0 || !codec->allows_version_2)
        return (uint32_t)best.period;

    struct prof_series *const series = &block->series;
    const size_t used = codec->used;
    series->length = search.length;
    series->count = best.period;
    for (size_t i = 0, label = 0; best.period && i < series->length;
         i++, label = label + 1 == best.period ? 0 : label + 1)
        series->labels[i] = (uint16_t)label;
    if (best.keys[0])
        label_by_keys(codec, &best, series);
    prof_index_series(series);
    codec->used = used;
    return (uint32_t)best.period;
}
