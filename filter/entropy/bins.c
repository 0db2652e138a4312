/*
 * The encoder counts the values once, into cells finer than any bin worth having. Each binning's
 * exact price then follows from the cells alone, so the search for the best never returns to the
 * values. The decoder, at the end of the file, only reads the table and runs two kernels.
 */
#include "filter/entropy/bins.h"

#include "filter/kernels/kernels.h"
#include "filter/sequence/estimate.h"
#include "filter/sequence/sequence.h"

#include <math.h>

#define FINEST_CELL_PRECISION 5U
#define MAX_CELLS (2U * 64U << FINEST_CELL_PRECISION)
/* Neighbours often share a cell, and one counter would make each wait for the last. */
#define COUNTER_SETS 4U
/* A value that occurs this often on average repays a bin of its own. */
#define FREQUENT 24U
#define PRICED_AT_ONCE 8U
/* Measured: twice the slots save each value about symbols / (3 * slots) bits. */
#define SLOTS_PER_WASTED_BIT 3U
/* The share of a node's bits that is worth the time to fill twice the slots. */
#define PRICE_OF_DOUBLING 0.005
_Static_assert(PROF_TANS_MAX_SYMBOLS % PRICED_AT_ONCE == 0, "a padded list must fit");
_Static_assert(MAX_CELLS <= PROF_TANS_MAX_NAMES, "a cell's number names its bin's symbol");

/* The cells that hold a value, in order. */
struct histogram {
    uint64_t centre;
    unsigned precision; /* Finer bins would cut through cells. */
    bool is_exact;      /* Each cell holds one value. */
    size_t value_count;
    size_t cell_count;
    uint64_t distances[MAX_CELLS]; /* The lowest that each can hold. */
    uint32_t below[MAX_CELLS + 1]; /* How many values lie in the cells before each. */
    uint16_t numbers[MAX_CELLS];
};

/* The bins that hold a value, from index 1 on. */
struct bin_list {
    uint32_t count;
    int bins[PROF_TANS_MAX_SYMBOLS + 1];
    int counts[PROF_TANS_MAX_SYMBOLS + 1];
    uint16_t ends[MAX_CELLS + 1]; /* Among the cells. */
};

struct tables {
    const struct prof_kernels *kernels;
    struct histogram histogram;
    struct bin_list list;
    uint32_t counters[MAX_CELLS];
    struct prof_tans_symbol by_bin[PROF_TANS_MAX_SYMBOLS];
    struct prof_tans_encoder encoder;
};

_Static_assert(sizeof(struct tables) > sizeof(struct prof_tans_decoder), "it sizes the work space");

static size_t symbol_stream_capacity(size_t count)
{
    return count * PROF_TANS_MAX_LOG / 8 + 16;
}

size_t prof_bins_space(size_t count)
{
    return sizeof(struct tables) + count * sizeof(uint16_t) + symbol_stream_capacity(count) +
           3 * PROF_PIECE_OVERHEAD;
}

static void count_cells(uint32_t *counters, size_t span, const uint16_t *numbers, size_t count)
{
    const size_t stride = span * COUNTER_SETS <= PROF_MIN(count, MAX_CELLS) ? span : 0;
    uint32_t *const a = counters, *const b = a + stride, *const c = b + stride,
                    *const d = c + stride;
    memset(counters, 0, (span + (COUNTER_SETS - 1) * stride) * sizeof *counters);
    size_t i = 0;
    for (; i + COUNTER_SETS <= count; i += COUNTER_SETS) {
        a[numbers[i]]++;
        b[numbers[i + 1]]++;
        c[numbers[i + 2]]++;
        d[numbers[i + 3]]++;
    }
    for (; i < count; i++)
        a[numbers[i]]++;
    for (i = 0; i < stride; i++)
        a[i] += b[i] + c[i] + d[i];
}

static void list_cells(struct tables *tables, size_t span, const uint16_t *numbers)
{
    struct histogram *const histogram = &tables->histogram;
    count_cells(tables->counters, span, numbers, histogram->value_count);
    size_t used = 0;
    for (size_t number = 0; number < span; number++) {
        histogram->numbers[used] = (uint16_t)number;
        used += tables->counters[number] != 0;
    }
    histogram->cell_count = used;
    histogram->below[0] = 0;
    for (uint32_t i = 0, sum = 0; i < used; i++)
        histogram->below[i + 1] = sum += tables->counters[histogram->numbers[i]];
}

/* A cell for each value from `min` on, centred on the median. */
static void count_narrow(const struct prof_kernels *kernels, struct tables *tables,
                         uint16_t *numbers, const uint64_t *values, uint64_t min, size_t span)
{
    struct histogram *const histogram = &tables->histogram;
    kernels->find_distances(numbers, values, histogram->value_count, min);
    list_cells(tables, span, numbers);
    size_t median = 0;
    while (histogram->below[median + 1] * 2 < histogram->value_count)
        median++;
    const uint64_t middle = histogram->numbers[median];
    histogram->centre = min + middle;
    histogram->precision = PROF_MIN(prof_bit_length(span - 1), PROF_MAX_PRECISION);
    for (size_t i = 0, cells = histogram->cell_count; i < cells; i++)
        histogram->distances[i] = histogram->numbers[i] - middle;
}

static void count_wide(const struct prof_kernels *kernels, struct tables *tables, uint16_t *numbers,
                       const uint64_t *values, const struct prof_survey *survey, bool is_fast)
{
    struct histogram *const histogram = &tables->histogram;
    const size_t count = histogram->value_count;
    /* More values can fill finer bins, and repay the time to go through more cells. */
    const struct prof_binning finest = {count < 256 || is_fast ? 2
                                        : count < 4096         ? 3
                                                               : FINEST_CELL_PRECISION,
                                        0};
    histogram->precision = finest.precision;
    histogram->centre = prof_rough_median(values, count);

    /* Over half of all integers, distances wrap around and may fall anywhere. */
    const bool wraps = ((uint64_t)survey->max - (uint64_t)survey->min) >> 63;
    const int first = prof_bin_of(
        wraps ? (uint64_t)INT64_MIN : (uint64_t)survey->min - histogram->centre, finest);
    const int last =
        prof_bin_of(wraps ? INT64_MAX : (uint64_t)survey->max - histogram->centre, finest);
    kernels->find_bins(numbers, values, count, histogram->centre, finest, first);
    list_cells(tables, (size_t)(last - first) + 1, numbers);
    for (size_t i = 0; i < histogram->cell_count; i++)
        histogram->distances[i] = prof_bin_start(first + histogram->numbers[i], finest);
}

/* Fails if there are more bins than symbols. */
static bool list_bins(struct tables *tables, struct prof_binning binning)
{
    const struct histogram *const histogram = &tables->histogram;
    struct bin_list *const list = &tables->list;
    const size_t cells = histogram->cell_count;
    const int first = prof_bin_of(histogram->distances[0], binning);
    uint16_t bins[MAX_CELLS];
    tables->kernels->find_bins(bins, histogram->distances, cells, 0, binning, first);
    size_t last = 1;
    for (size_t i = 1; i < cells; i++) {
        list->ends[last] = (uint16_t)i;
        last += bins[i] != bins[i - 1];
    }
    if (last > PROF_TANS_MAX_SYMBOLS)
        return false;
    list->ends[last] = (uint16_t)cells;
    list->count = (uint32_t)last;
    list->bins[0] = first - 1;
    list->counts[0] = list->ends[0] = 0;
    for (size_t i = 1; i <= last; i++) {
        list->bins[i] = first + bins[list->ends[i - 1]];
        list->counts[i] =
            (int)(histogram->below[list->ends[i]] - histogram->below[list->ends[i - 1]]);
    }
    return true;
}

static void put_levels(struct prof_writer *writer, const struct bin_list *list)
{
    struct prof_writer local = *writer;
    for (uint32_t i = 1, previous = 0; i <= list->count; i++) {
        const unsigned level = prof_tans_level((uint32_t)list->counts[i]);
        const int empty = list->bins[i] - list->bins[i - 1] - 1;
        prof_put_golomb(&local, prof_fold_sign((uint64_t)(empty ? 0 : level) - previous),
                        prof_level_order(previous));
        if (empty) {
            prof_put_golomb(&local, (uint64_t)empty - 1, 0);
            prof_put_golomb(&local, level - 1, 0);
        }
        previous = level;
    }
    *writer = local;
}

static double price(struct tables *tables, struct prof_binning binning)
{
    struct bin_list *const list = &tables->list;
    if (!list_bins(tables, binning))
        return INFINITY;
    double each[PROF_TANS_MAX_SYMBOLS];
    /* Most lists are short, and the bins after their last whole vector would take the most time. */
    uint32_t padded = list->count;
    for (; padded % PRICED_AT_ONCE; padded++) {
        list->bins[padded + 1] = list->bins[padded] + 1;
        list->counts[padded + 1] = 1;
    }
    tables->kernels->price_bins(each, list->bins, list->counts, padded, binning);
    /* Rounding a count to its level, and that to whole slots, wastes about a bit a bin. */
    double bits = prof_entropy_term(tables->histogram.value_count) + list->count +
                  prof_number_bits(binning.shift) + prof_number_bits(list->count) +
                  prof_number_bits(prof_fold_sign((uint64_t)list->bins[1]));
    for (uint32_t i = 0; i < list->count; i++)
        bits += each[i];
    return bits;
}

struct search {
    struct prof_binning best;
    double bits;
};

static bool try_binning(struct tables *tables, struct search *search, unsigned precision,
                        unsigned shift)
{
    if (precision > tables->histogram.precision || shift > PROF_MAX_SHIFT)
        return false;
    const struct prof_binning binning = {precision, shift};
    const double bits = price(tables, binning);
    if (bits >= search->bits)
        return false;
    *search = (struct search){binning, bits};
    return true;
}

/* Moves on by one step for as long as that pays. */
static bool descend(struct tables *tables, struct search *search, int precision_step,
                    int shift_step)
{
    bool moved = false;
    while (try_binning(tables, search, search->best.precision + (unsigned)precision_step,
                       search->best.shift + (unsigned)shift_step))
        moved = true;
    return moved;
}

/* The bit length of the distance within which an eighth of the values lie. */
static unsigned core_length(const struct histogram *histogram)
{
    uint32_t counts[64] = {0};
    for (size_t i = 0; i < histogram->cell_count; i++) {
        const uint64_t distance = histogram->distances[i];
        counts[prof_bit_length(distance ^ prof_sign_mask(distance))] +=
            histogram->below[i + 1] - histogram->below[i];
    }
    unsigned length = 0;
    for (size_t within = counts[0]; within * 8 < histogram->value_count;)
        within += counts[++length];
    return length;
}

static struct search find_binning(struct tables *tables, bool is_fast)
{
    const struct histogram *const histogram = &tables->histogram;
    struct search search = {.bits = INFINITY};
    /* Only where the descent starts: near where it usually ends for so many values. */
    const unsigned precision = PROF_MIN(histogram->value_count < 200    ? 0U
                                        : histogram->value_count < 1000 ? 1U
                                                                        : 2U,
                                        histogram->precision);
    const bool are_frequent =
        histogram->cell_count * FREQUENT < histogram->value_count && histogram->is_exact;
    /* At that precision, all 2^64 distances take fewer bins than there are symbols. */
    if (is_fast)
        return (struct search){are_frequent && histogram->cell_count <= PROF_TANS_MAX_SYMBOLS
                                   ? (struct prof_binning){histogram->precision, 0}
                                   : (struct prof_binning){precision, core_length(histogram)},
                               0};
    /* Few frequent values are best told apart. Others pay only once bins are as fine as can be. */
    if (histogram->cell_count * 4 < histogram->value_count)
        try_binning(tables, &search, histogram->precision, 0);
    if (are_frequent && isfinite(search.bits))
        return search;
    const struct search finest = search;
    search.bits = INFINITY;
    try_binning(tables, &search, precision, core_length(histogram));
    if (!descend(tables, &search, 0, -1))
        descend(tables, &search, 0, 1);
    if (!descend(tables, &search, 1, 0))
        descend(tables, &search, -1, 0);
    descend(tables, &search, 1, -1);
    return finest.bits < search.bits ? finest : search;
}

/* `bits` is what the values take in all. The fast level does not know it. */
static unsigned table_log(size_t value_count, uint32_t symbol_count, double bits, bool is_fast)
{
    /* More slots follow the counts more closely, but take longer to fill than few values repay. */
    const unsigned for_values = prof_bit_length(value_count / (is_fast ? 64 : 16));
    const unsigned log =
        PROF_MAX(PROF_MAX(for_values, prof_bit_length(symbol_count) + 2), PROF_TANS_MIN_LOG);
    /* Even the rarest symbol takes a slot from the others, which shows where values have few bits.
     */
    const double saved_by_doubling =
        (double)value_count * symbol_count / (double)(SLOTS_PER_WASTED_BIT << log);
    return PROF_MIN(log + (!is_fast && saved_by_doubling > PRICE_OF_DOUBLING * bits),
                    PROF_TANS_MAX_LOG);
}

/* Returns whether any bin has offsets. The encoder's symbols are the cells' numbers. */
static bool build_encoder(struct tables *tables, struct prof_binning binning, unsigned log)
{
    const struct bin_list *const list = &tables->list;
    struct prof_frequencies frequencies;
    frequencies.log = log;
    frequencies.symbol_count = list->count;
    for (uint32_t i = 0; i < list->count; i++)
        frequencies.levels[i] = (uint8_t)prof_tans_level((uint32_t)list->counts[i + 1]);
    prof_tans_build_encoder(&frequencies, &tables->encoder, tables->by_bin);
    bool has_offsets = false;
    for (uint32_t i = 0; i < list->count; i++)
        has_offsets |= prof_bin_width(list->bins[i + 1], binning) != 0;
    for (size_t i = 0, symbol = 0, cells = tables->histogram.cell_count; i < cells; i++) {
        symbol += i == list->ends[symbol + 1];
        tables->encoder.symbols[tables->histogram.numbers[i]] = tables->by_bin[symbol];
    }
    return has_offsets;
}

bool prof_bins_encode(struct prof_codec *codec, struct prof_writer *writer, const uint64_t *values,
                      size_t count, const struct prof_survey *survey, double bits_to_beat)
{
    struct tables *const tables = prof_take(codec, sizeof *tables);
    uint16_t *const numbers = prof_take(codec, count * sizeof *numbers);
    tables->kernels = codec->kernels;
    tables->histogram.value_count = count;
    const uint64_t range = (uint64_t)survey->max - (uint64_t)survey->min;
    tables->histogram.is_exact =
        range < PROF_MIN(codec->is_fast ? count / 8 : 2 * count, MAX_CELLS - 1);
    if (tables->histogram.is_exact)
        count_narrow(codec->kernels, tables, numbers, values, (uint64_t)survey->min,
                     (size_t)range + 1);
    else
        count_wide(codec->kernels, tables, numbers, values, survey, codec->is_fast);

    const uint64_t centre = tables->histogram.centre;
    const struct search search = find_binning(tables, codec->is_fast);
    const unsigned fixed_bits = 16; /* The tag, the precision, the log and a state. */
    if (search.bits + prof_number_bits(prof_fold_sign(centre)) + fixed_bits >= bits_to_beat)
        return false;
    list_bins(tables, search.best);
    const unsigned log = table_log(count, tables->list.count, search.bits, codec->is_fast);
    const bool has_offsets = build_encoder(tables, search.best, log);

    prof_put_node(writer, PROF_NODE_BINS);
    prof_put_signed(writer, centre);
    prof_put_number(writer, search.best.precision);
    prof_put_number(writer, search.best.shift);
    prof_put_number(writer, tables->list.count - 1);
    prof_put_signed(writer, (uint64_t)tables->list.bins[1]);
    put_levels(writer, &tables->list);
    prof_put(writer, log - PROF_TANS_MIN_LOG, PROF_TABLE_LOG_BITS);

    const size_t capacity = symbol_stream_capacity(count);
    uint8_t *const stream = prof_take(codec, capacity);
    const size_t bits =
        codec->kernels->tans_encode(stream + capacity, &tables->encoder, numbers, count);
    prof_put_stream(writer, (struct prof_reader){stream, capacity, capacity * 8 - bits, false},
                    bits);
    if (has_offsets)
        codec->kernels->put_offsets(writer, values, count, centre, search.best);
    return true;
}

/* Past any bin whose width is below 64, and small enough that sums cannot overflow. */
#define MAX_BIN_STEP (1U << 18)

static bool read_table(struct prof_reader *reader, struct prof_frequencies *frequencies,
                       struct prof_tans_decoder *decoder, bool *has_offsets)
{
    struct prof_binning binning;
    binning.precision = prof_get_bounded(reader, PROF_MAX_PRECISION);
    binning.shift = prof_get_bounded(reader, PROF_MAX_SHIFT);
    frequencies->symbol_count = prof_get_bounded(reader, PROF_TANS_MAX_SYMBOLS - 1) + 1;
    int bin = (int)prof_unfold_sign(prof_get_bounded(reader, MAX_BIN_STEP));

    uint64_t level = 0;
    for (uint32_t symbol = 0; symbol < frequencies->symbol_count; symbol++, bin++) {
        level += prof_unfold_sign(prof_get_golomb(reader, prof_level_order((unsigned)level)));
        if (level == 0) {
            const uint64_t more_empty = prof_get_golomb(reader, 0);
            if (more_empty > MAX_BIN_STEP)
                return false;
            bin += 1 + (int)more_empty;
            level = prof_get_golomb(reader, 0) + 1;
        }
        const unsigned width = prof_bin_width(bin, binning);
        if (level - 1 >= PROF_TANS_MAX_LEVEL || width > 63)
            return false;
        frequencies->levels[symbol] = (uint8_t)level;
        decoder->meanings[symbol] = (uint32_t)prof_bin_multiple(bin, binning)
                                        << PROF_SLOT_MULTIPLE_SHIFT |
                                    width << PROF_SLOT_WIDTH_SHIFT;
        *has_offsets |= width != 0;
    }
    frequencies->log = PROF_TANS_MIN_LOG + (unsigned)prof_get(reader, PROF_TABLE_LOG_BITS);
    return frequencies->symbol_count <= 1U << frequencies->log;
}

bool prof_bins_decode(struct prof_codec *codec, struct prof_reader *reader, uint64_t *values,
                      size_t count)
{
    struct prof_frequencies frequencies;
    struct prof_tans_decoder *const decoder = prof_take(codec, sizeof *decoder);
    const uint64_t centre = prof_get_signed(reader);
    bool has_offsets = false;
    /* The compiler keeps a copy in registers, which the table's bytes cannot overwrite. */
    struct prof_reader local = *reader;
    if (!read_table(&local, &frequencies, decoder, &has_offsets))
        return false;
    *reader = local;
    uint16_t weights[PROF_TANS_MAX_SYMBOLS];
    struct prof_tans_deal deal;
    prof_tans_deal_slots(&frequencies, weights, &deal);
    decoder->log = frequencies.log;
    codec->kernels->tans_fill_slots(decoder, &deal, weights, frequencies.symbol_count);
    codec->kernels->tans_decode(reader, decoder, values, count);
    if (has_offsets)
        codec->kernels->add_offsets(reader, values, count, centre);
    else
        codec->kernels->take_multiples(values, count, centre);
    return true;
}
