/* A sample's lane is a series of integers, turned into the field's numbers, with a few oddities. */
#include "filter/column/floats.h"
#include "filter/table/transpose.h"
#include "test/unit/codec_support.h"
#include "test/unit/random.h"

#include <stdlib.h>

enum shape {
    CONSTANT,
    CLOCK,
    NOISE,
    WALK,
    PLATEAUS,
    SPIKES,
    LEVELS,
    BEAT,
    TWO_PHASES,
    MOODS,
    ECHO,
    SHAPE_COUNT,
};

enum float_form {
    HUNDREDTHS,
    MEBIBYTES,
    TOTALS,
    THIRDS,
    RATES,
    PATTERNS,
    FORM_COUNT,
};

struct recipe {
    enum shape shape;
    enum float_form form;
    unsigned noise_bits;
    uint64_t base;
    uint64_t multiple;
    uint64_t oddity_period;
};

static uint64_t below(uint64_t *random, uint64_t limit)
{
    return next_random(random) % limit;
}

static uint64_t of_bits(uint64_t *random, unsigned bits)
{
    return bits ? next_random(random) >> (64 - bits) : 0;
}

static struct recipe choose_recipe(uint64_t *random)
{
    static const uint64_t multiples[] = {1, 1, 1, 4, 1000, 4096, 77};
    struct recipe recipe;
    recipe.shape = (enum shape)below(random, SHAPE_COUNT);
    recipe.form = (enum float_form)below(random, FORM_COUNT);
    recipe.noise_bits = 1 + (unsigned)below(random, below(random, 8) ? 16 : 64);
    recipe.base =
        below(random, 2) ? 0 : prof_unfold_sign(of_bits(random, (unsigned)below(random, 65)));
    recipe.multiple = multiples[below(random, sizeof multiples / sizeof *multiples)];
    recipe.oddity_period = below(random, 2) ? UINT64_MAX : 2 + below(random, 200);
    return recipe;
}

static uint64_t next_integer(const struct recipe *recipe, uint64_t *random, size_t row, size_t rows,
                             uint64_t previous, uint64_t neighbour)
{
    const uint64_t noise = of_bits(random, recipe->noise_bits);
    const uint64_t half = UINT64_C(1) << (recipe->noise_bits - 1) % 64;
    uint64_t level = noise % 9;
    switch (recipe->shape) {
    case CLOCK:
        return previous + 1 + (below(random, 50) == 0);
    case NOISE:
        return noise;
    case WALK:
        return previous + noise - half;
    case PLATEAUS:
        return below(random, recipe->noise_bits) ? previous : noise;
    case SPIKES:
        return below(random, previous ? 2 : 12) ? 0 : noise;
    case LEVELS:
        return below(random, 20) ? next_random(&level) >> 30 : noise;
    case BEAT:
        return noise + half * 4 * (row % 3) + (below(random, 2) ? half : 0);
    case TWO_PHASES:
        return row < rows / 3 ? noise : noise % 3;
    case MOODS:
        return below(random, 10) ^ !(previous % 2) ? noise * 2 + previous % 2
               : previous > half                   ? noise % 5
                                                   : noise;
    case ECHO:
        return neighbour * (1 + recipe->noise_bits % 3) + (below(random, 30) ? 0 : noise);
    default:
        return 0;
    }
}

static uint64_t oddity(const struct prof_field *field, uint64_t *random)
{
    static const double odd[] = {(double)NAN, HUGE_VAL, -HUGE_VAL, -0.0, 0.0,
                                 5e-324,      1e-40,    DBL_MAX,   -1e30};
    return below(random, 4)
               ? prof_pattern(odd[below(random, sizeof odd / sizeof *odd)], field->width == 4)
               : next_random(random);
}

/* What the lanes before left in a row. */
struct row_state {
    uint64_t integer;
    uint64_t clock;
    double amount;
};

static uint64_t to_number(const struct recipe *recipe, const struct prof_field *field,
                          uint64_t integer, double *total, const struct row_state *row,
                          bool first_row)
{
    const double k = (double)(int64_t)integer, before = *total;
    const double interval = first_row ? 0 : (double)(int64_t)(row->clock - row[-1].clock);
    *total += k;
    const double forms[] = {k / 100, k / 1048576, *total / 100 - before / 100, k / 3,
                            interval != 0 ? (100.0 * row->amount) / interval : 0};
    return field->kind == PROF_FIELD_FLOAT && recipe->form != PATTERNS
               ? prof_pattern(forms[recipe->form], field->width == 4)
               : integer;
}

static void fill_lane(const struct sample_chunk *chunk, const struct prof_field *field,
                      size_t offset, const struct recipe *recipe, uint64_t *random,
                      struct row_state *states)
{
    const size_t rows = chunk->layout.dims[0];
    uint64_t integer = 0;
    double total = (double)(recipe->base % 100000);
    for (size_t row = 0; row < rows; row++) {
        integer = next_integer(recipe, random, row, rows, integer, states[row].integer);
        const uint64_t scaled = recipe->base + integer * recipe->multiple;
        const uint64_t number =
            below(random, recipe->oddity_period) == 0
                ? oddity(field, random)
                : to_number(recipe, field, scaled, &total, &states[row], row == 0);
        prof_store_number(chunk->bytes + row * (chunk->size / rows) + offset, field, number);
        states[row].integer = scaled;
        if (offset == 0)
            states[row].clock = number;
        /* A NaN's payload after arithmetic would depend on the processor. */
        if (field->kind == PROF_FIELD_FLOAT && field->width == 8)
            states[row].amount = isfinite(prof_double_of(number)) ? prof_double_of(number) : 0;
    }
}

static void choose_layout(struct sample_chunk *chunk, uint64_t *random, size_t most_numbers)
{
    const bool is_array = below(random, 3) == 0, like_slurm = below(random, 2);
    struct prof_layout *const layout = &chunk->layout;
    *layout = (struct prof_layout){
        .fields = chunk->fields, .field_count = 1, .rank = 1, .lossy_codecs = PROF_LOSSY_GRID};
    if (is_array)
        layout->rank += (uint32_t)below(random, PROF_MAX_RANK);
    else
        layout->field_count += (uint32_t)below(random, MOST_SAMPLE_FIELDS);
    size_t numbers = 0;
    chunk->size = 0;
    for (uint32_t i = 0; i < layout->field_count; i++) {
        struct prof_field *const field = &chunk->fields[i];
        *field = (struct prof_field){
            .kind = (enum prof_field_kind)below(random, 3), .width = 8, .count = 1};
        if (below(random, 3) == 0)
            field->kind = PROF_FIELD_FLOAT;
        if (!like_slurm) {
            field->width = (uint8_t)(8 >> below(random, field->kind == PROF_FIELD_FLOAT ? 2 : 4));
            field->big_endian = below(random, 2);
            field->count += below(random, 4) ? 0 : (uint32_t)below(random, 5);
        }
        numbers += field->count;
        chunk->size += (size_t)field->count * field->width;
    }
    for (uint32_t i = 1; i < layout->rank; i++) {
        layout->dims[i] = 1 + (uint32_t)below(random, 9);
        numbers *= layout->dims[i];
        chunk->size *= layout->dims[i];
    }
    const size_t most_rows = most_numbers / numbers >> below(random, 6);
    layout->dims[0] = 1 + (uint32_t)below(random, most_rows + 1);
    chunk->size *= layout->dims[0];
}

void make_sample_chunk(struct sample_chunk *chunk, uint64_t seed, size_t most_numbers)
{
    uint64_t random = seed;
    choose_layout(chunk, &random, most_numbers);
    const size_t rows = chunk->layout.dims[0], row_size = chunk->size / rows;
    chunk->bytes = malloc(chunk->size);
    struct row_state *const states = calloc(rows, sizeof *states);
    const bool lanes_alike = chunk->layout.field_count == 1 && below(&random, 3);
    struct recipe recipe = choose_recipe(&random);
    if (!lanes_alike && below(&random, 2))
        recipe.shape = CLOCK;
    for (size_t offset = 0, index = 0; offset < row_size;
         index = (index + 1) % chunk->layout.field_count) {
        for (uint32_t i = 0; i < chunk->fields[index].count; i++) {
            fill_lane(chunk, &chunk->fields[index], offset, &recipe, &random, states);
            offset += chunk->fields[index].width;
            if (!lanes_alike)
                recipe = choose_recipe(&random);
        }
    }
    free(states);
    const size_t zero_rows = below(&random, 4) ? 0 : (size_t)below(&random, rows + 1);
    memset(chunk->bytes + (rows - zero_rows) * row_size, 0, zero_rows * row_size);
}

/* How a log's field follows from its series, or from the two fields before it. */
enum log_form {
    OWN,
    COUNTER,
    WIDENED,
    MEANS,
    ROUNDED_MEANS,
    TENTHS,
    SUM,
    QUOTIENT,
    LOG_FORM_COUNT,
};

#define MOST_SERIES 64U
#define LONGEST_NAME 70U

struct log {
    struct sample_chunk *chunk;
    uint64_t random;
    uint8_t *labels;
    double (*operands)[2]; /* The last two fields of each row. */
};

static uint8_t *cell_of(const struct log *log, size_t row, size_t offset)
{
    return log->chunk->bytes + row * (log->chunk->size / log->chunk->layout.dims[0]) + offset;
}

/* Names share their ends, and have a random middle. A few rows have a name of their own. */
static void fill_names(struct log *log, size_t offset, size_t size)
{
    const size_t stem = (size_t)below(&log->random, size), trim = 1 + below(&log->random, 4);
    const uint64_t rarity = 1 + below(&log->random, 500);
    for (size_t row = 0; row < log->chunk->layout.dims[0]; row++) {
        uint64_t name = below(&log->random, rarity) ? log->labels[row] : next_random(&log->random);
        const size_t length = size - PROF_MIN(name % trim, size);
        for (size_t i = 0; i < length; i++)
            cell_of(log, row, offset)[i] =
                (uint8_t)('a' + (i - stem < 6 ? below(&name, 26) : i % 26));
    }
}

static double log_value(enum log_form form, double k, const double *operands)
{
    const double values[] = {k / 100,
                             k,
                             (double)(float)(k / 100),
                             k / 15,
                             rint(k / 15 * 1e6) / 1e6,
                             k * 0.1,
                             operands[0] - operands[1],
                             operands[1] != 0 ? 100 * operands[0] / operands[1] : 0};
    return fabs(values[form]) < 0x1p50 ? values[form] : k;
}

static void fill_readings(struct log *log, size_t offset, const struct prof_field *field)
{
    uint64_t *const random = &log->random, last[MOST_SERIES] = {0}, totals[MOST_SERIES] = {0};
    const enum log_form form = (enum log_form)below(random, LOG_FORM_COUNT);
    const struct recipe recipes[] = {choose_recipe(random), choose_recipe(random)};
    const size_t rows = log->chunk->layout.dims[0];
    for (size_t row = 0; row < rows; row++) {
        const size_t label = log->labels[row];
        const struct recipe *const recipe = &recipes[label % 3 == 2];
        last[label] = next_integer(recipe, random, row, rows, last[label], 0);
        totals[label] = last[label] + (form == COUNTER ? totals[label] : 0);
        const uint64_t integer = totals[label] + next_random(&(uint64_t){label}) % 30000;
        const double value = log_value(form, prof_real(integer), log->operands[row]);
        const bool is_float = field->kind == PROF_FIELD_FLOAT;
        uint64_t number = is_float ? prof_pattern(value, field->width == 4) : prof_nearest(value);
        if (recipe->oddity_period > 100 && below(random, recipe->oddity_period) == 0)
            number = oddity(field, random);
        prof_store_number(cell_of(log, row, offset), field, number);
        log->operands[row][0] = log->operands[row][1];
        log->operands[row][1] = is_float ? value : prof_real(prof_nearest(value));
    }
}

/* A name comes as text, or as the opaque words that HDF5 makes of it. Returns whether it is one. */
static bool choose_log_field(uint64_t *random, struct prof_field *field)
{
    const uint64_t kind = below(random, 8);
    const uint32_t size = 1 + (uint32_t)below(random, LONGEST_NAME);
    if (kind == 0)
        *field = (struct prof_field){.kind = PROF_FIELD_TEXT, .width = 1, .count = size};
    else if (kind == 1)
        *field = (struct prof_field){.width = 8, .count = (size + 7) / 8};
    else
        *field = (struct prof_field){.kind = kind < 5 ? PROF_FIELD_FLOAT : PROF_FIELD_SIGNED,
                                     .width = size % 4 ? 8 : 4,
                                     .count = 1};
    return kind < 2;
}

void make_sample_log(struct sample_chunk *chunk, uint64_t seed, size_t most_numbers)
{
    struct log log = {.chunk = chunk, .random = seed};
    const uint32_t count = 1 + (uint32_t)below(&log.random, 6);
    const uint32_t rows = 1 + (uint32_t)below(&log.random, most_numbers / count + 1);
    chunk->layout = (struct prof_layout){.fields = chunk->fields,
                                         .field_count = count,
                                         .rank = 1,
                                         .dims = {rows},
                                         .lossy_codecs = PROF_LOSSY_GRID};
    bool is_name[MOST_SAMPLE_FIELDS];
    size_t offsets[MOST_SAMPLE_FIELDS + 1] = {0};
    for (uint32_t i = 0; i < count; i++) {
        is_name[i] = choose_log_field(&log.random, &chunk->fields[i]);
        offsets[i + 1] = offsets[i] + (size_t)chunk->fields[i].count * chunk->fields[i].width;
    }
    chunk->size = rows * offsets[count];
    chunk->bytes = calloc(1, chunk->size);
    log.labels = malloc(rows);
    log.operands = calloc(rows, sizeof *log.operands);
    const uint64_t series = 1 + below(&log.random, 1 + below(&log.random, MOST_SERIES));
    const uint64_t disorder = below(&log.random, 3) * 5;
    for (size_t row = 0; row < rows; row++)
        log.labels[row] =
            (uint8_t)((below(&log.random, 10) < disorder ? next_random(&log.random) : row) %
                      series);
    /* Backwards, a field follows from those after it. */
    const bool backwards = below(&log.random, 2);
    for (uint32_t turn = 0; turn < count; turn++) {
        const uint32_t i = backwards ? count - 1 - turn : turn;
        if (is_name[i])
            fill_names(&log, offsets[i], offsets[i + 1] - offsets[i]);
        else
            fill_readings(&log, offsets[i], &chunk->fields[i]);
    }
    free(log.operands);
    free(log.labels);
}
