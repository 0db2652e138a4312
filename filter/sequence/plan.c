#include "filter/sequence/plan.h"

#include "filter/sequence/divisor.h"
#include "filter/sequence/estimate.h"
#include "filter/sequence/phases.h"

#define MIN_SAMPLE 96U
#define SAMPLE_ARRAYS 6U
#define GLANCE 27U
/* Below this many bits a value, the fast level can lose little by overlooking which recur. */
#define GLANCE_WIDE_BITS 7.0
/* The repeats in a glance must make up so many bits of each value, unless the table is small. */
#define GLANCE_REPEAT_BITS 1.25
/* With fewer than one change or exception in this many values, listing them is best and fastest. */
#define RARE 4U
#define RARE_IF_FAST 3U
/* At up to this many bits a value, each gets a bin of its own, and no node can do better. */
#define NARROW_BITS 3.0
/* From this many on, bins hide which values recur. */
#define WIDE_BITS 5.0
/* Each class needs enough values to pay for its own tables, and for slower decoding. */
#define VALUES_PER_CLASS 4096U
#define MIN_CLASSES 4U
/* In bits a value: what classes must promise, what spares them a trial, and the likely error. */
#define MIN_CLASS_GAIN 0.02
#define SURE_CLASS_GAIN 0.15
#define CLASS_DOUBT 0.3
/* Repeats, or one value, must make up one in this many to be worth a node of their own. */
#define MIN_REPEAT_SHARE 16U
#define MIN_COMMON_SHARE 8U
#define MIN_FOR_RIVALS 48U
#define LONG_ENOUGH_TO_CUT 1000U
/* A search is worth its time only where there is enough to save. */
#define MIN_BITS_FOR_STRUCTURE 250.0
#define MIN_BITS_FOR_RIVALS 1000.0
/* About what a further child costs in tags, counts and tables. */
#define CHILD_BITS 20.0
/* What listing positions by their gaps takes, over their entropy in a sample. */
#define GAP_OVERHEAD 1.25
/* Taps take longer to undo than the entropy code does, so they must save this much. */
#define TAPS_TIME_PRICE 1.01

struct planner {
    struct prof_codec *codec;
    const struct prof_sequence *sequence;
    struct prof_plan *plan;
    uint16_t *tally;
    double bits; /* The estimate for the plan so far. */

    size_t sample_size;
    uint64_t *now;    /* The sample. */
    uint64_t *before; /* The value before each. */
    uint64_t *spare[SAMPLE_ARRAYS - 2];
};

static size_t sample_size_for(size_t count)
{
    const size_t size = PROF_MAX(count / 32U, PROF_MIN(count, MIN_SAMPLE));
    return PROF_MIN(size, PROF_MAX_SAMPLE);
}

size_t prof_plan_space(size_t count)
{
    return SAMPLE_ARRAYS * (sample_size_for(count) * sizeof(uint64_t) + PROF_PIECE_OVERHEAD) +
           prof_dictionary_space(count);
}

static bool allows(const struct planner *planner, enum prof_node node)
{
    return !(planner->sequence->barred & PROF_NODE_SET(node));
}

static void propose(struct planner *planner, enum prof_node node, uint64_t parameter, double bits)
{
    if (bits < planner->bits) {
        planner->plan->node = node;
        planner->plan->parameter = parameter;
        planner->bits = bits;
    }
}

/* Fills the arrays with values that are `lag` apart, and returns how many. */
static size_t sample_pairs(const struct prof_sequence *sequence, size_t lag, size_t size,
                           uint64_t *now, uint64_t *before)
{
    const size_t pairs = sequence->count - lag;
    size = PROF_MIN(size, pairs);
    for (size_t i = 0; i < size; i++) {
        const size_t position = size == pairs ? i : prof_sample_position(i, pairs);
        before[i] = sequence->values[position];
        now[i] = sequence->values[position + lag];
    }
    return size;
}

static void take_sample(struct planner *planner)
{
    const size_t size = sample_size_for(planner->sequence->count);
    planner->now = prof_take_words(planner->codec, size);
    planner->before = prof_take_words(planner->codec, size);
    for (size_t i = 0; i < SAMPLE_ARRAYS - 2; i++)
        planner->spare[i] = prof_take_words(planner->codec, size);
    planner->sample_size = sample_pairs(planner->sequence, 1, size, planner->now, planner->before);
}

/* Overwrites `before`. */
static double estimate_steps(const struct planner *planner, const uint64_t *now, uint64_t *before,
                             size_t size, size_t count)
{
    for (size_t i = 0; i < size; i++)
        before[i] = now[i] - before[i];
    return prof_estimate_bits(planner->codec, before, size, count);
}

/* The smaller of the estimates for the values and for their steps. Overwrites `before`. */
static double estimate_either(const struct planner *planner, const uint64_t *now, uint64_t *before,
                              size_t size, size_t count)
{
    const double direct = prof_estimate_bits(planner->codec, now, size, count);
    const double steps = estimate_steps(planner, now, before, size, count) + CHILD_BITS;
    return PROF_MIN(direct, steps);
}

/* The median or zero, whichever is more common in the sample. */
static uint64_t common_value(const struct planner *planner, size_t *matches)
{
    const uint64_t median = prof_rough_median(planner->now, planner->sample_size);
    const struct prof_kernels *const kernels = planner->codec->kernels;
    const size_t medians = kernels->count_equal(planner->now, median, planner->sample_size);
    const size_t zeros = kernels->count_equal(planner->now, 0, planner->sample_size);
    *matches = PROF_MAX(medians, zeros);
    return medians > zeros ? median : 0;
}

static size_t count_exceptions(struct prof_codec *codec, const struct prof_sequence *sequence,
                               uint64_t common)
{
    if (sequence->changes.count > sequence->count / 32)
        return sequence->count -
               codec->kernels->count_equal(sequence->values, common, sequence->count);
    const size_t used = codec->used;
    uint32_t *const ends = prof_list_changes(codec, sequence->changes);
    ends[sequence->changes.count] = (uint32_t)sequence->count - 1;
    size_t exceptions = 0;
    for (size_t i = 0, start = 0; i <= sequence->changes.count; start = ends[i++] + (size_t)1)
        exceptions += (ends[i] + 1 - start) * (sequence->values[start] != common);
    codec->used = used;
    return exceptions;
}

/* Settles a sequence with few changes, where a sample would show next to nothing. */
static bool plan_for_rare_changes(struct planner *planner)
{
    const struct prof_sequence *const sequence = planner->sequence;
    const size_t changes = sequence->changes.count;
    /* An array's other dimensions may explain even rare changes. */
    const size_t rare = planner->codec->is_fast ? RARE_IF_FAST : RARE;
    const size_t few = sequence->count / (sequence->lags.lags[0] ? rare * rare : rare);
    if (changes > 2 * few)
        return false;
    const uint64_t common = prof_rough_median(sequence->values, sequence->count);
    if (count_exceptions(planner->codec, sequence, common) <= PROF_MIN(few, changes))
        propose(planner, PROF_NODE_SPARSE, common, 0);
    else if (changes <= few)
        propose(planner, PROF_NODE_RUNS, 0, 0);
    return planner->bits == 0;
}

static void consider_steps(struct planner *planner)
{
    const struct prof_sequence *const sequence = planner->sequence;
    uint64_t *const now = planner->spare[0], *const before = planner->spare[1];
    memcpy(before, planner->before, planner->sample_size * sizeof *before);
    propose(
        planner, PROF_NODE_DELTA, 1,
        estimate_steps(planner, planner->now, before, planner->sample_size, sequence->count - 1) +
            prof_node_bits(PROF_NODE_DELTA) + 2 +
            prof_number_bits(prof_fold_sign(sequence->values[0])));

    const double direct_bits = planner->bits;
    for (size_t i = 0; i < PROF_MAX_LAGS; i++) {
        const size_t lag = sequence->lags.lags[i];
        if (lag < 2 || lag > sequence->count / 2)
            continue;
        const size_t size = sample_pairs(sequence, lag, planner->sample_size, now, before);
        propose(planner, PROF_NODE_DELTA, lag,
                estimate_steps(planner, now, before, size, sequence->count - lag) + 2 * CHILD_BITS +
                    direct_bits * (double)lag / (double)sequence->count);
    }
}

/* Repeats among wide values that do not follow on from each other. Steps would lose the latter. */
static void consider_runs(struct planner *planner, size_t changes)
{
    const size_t count = planner->sequence->count;
    uint64_t *const changed = planner->spare[0];
    size_t size = 0;
    for (size_t i = 0; i < planner->sample_size; i++) {
        changed[size] = planner->now[i];
        size += planner->now[i] != planner->before[i];
    }
    if (size > 0)
        propose(planner, PROF_NODE_RUNS, 0,
                prof_choice_bits(changes, count - 1) +
                    prof_estimate_bits(planner->codec, changed, size, changes + 1) +
                    2 * CHILD_BITS);
}

/* A value that comes in spells or stands apart from the rest, as zero does when work pauses. */
static void consider_sparse(struct planner *planner, uint64_t common)
{
    uint64_t *const now = planner->spare[0], *const before = planner->spare[1];
    size_t pairs[2][2] = {{0}}, size = 0;
    for (size_t i = 0; i < planner->sample_size; i++) {
        const bool is_other = planner->now[i] != common, was_other = planner->before[i] != common;
        pairs[was_other][is_other]++;
        now[size] = planner->now[i];
        /* After the common value, some other exception stands in for the last one. */
        before[size] = was_other ? planner->before[i] : now[size ? size - 1 : 0];
        size += is_other;
    }
    const double scale = (double)planner->sequence->count / (double)planner->sample_size;
    const double position_bits = prof_choice_bits(pairs[0][1], pairs[0][0] + pairs[0][1]) +
                                 prof_choice_bits(pairs[1][1], pairs[1][0] + pairs[1][1]) + 2;
    propose(planner, PROF_NODE_SPARSE, common,
            position_bits * scale * GAP_OVERHEAD + 2 * CHILD_BITS +
                estimate_either(planner, now, before, size, (size_t)((double)size * scale)));
}

static void consider_split(struct planner *planner, const struct prof_survey *survey)
{
    const size_t size = planner->sample_size, count = planner->sequence->count;
    const uint64_t divisor =
        prof_likely_divisor(planner->codec->kernels, planner->now, size,
                            ((uint64_t)survey->max - (uint64_t)survey->min) / 2);
    if (divisor == 1)
        return;
    uint64_t *const *const part = planner->spare;
    planner->codec->kernels->divide(planner->now, size, divisor, part[0], part[1]);
    planner->codec->kernels->divide(planner->before, size, divisor, part[2], part[3]);
    propose(planner, PROF_NODE_SPLIT, divisor,
            estimate_either(planner, part[0], part[2], size, count) +
                prof_estimate_bits(planner->codec, part[1], size, count) + CHILD_BITS +
                prof_number_bits(divisor));
}

static void consider_dictionary(struct planner *planner, uint64_t common, double bits_per_value)
{
    const struct prof_sequence *const sequence = planner->sequence;
    /* One recurring value alone is a case for the other nodes. */
    uint64_t *const others = planner->spare[0];
    size_t size = 0;
    for (size_t i = 0; i < planner->sample_size; i++) {
        others[size] = planner->now[i];
        size += planner->now[i] != common;
    }
    if (!prof_sample_recurs(others, size, planner->bits / (double)sequence->count))
        return;
    planner->plan->dictionary = prof_find_dictionary(
        planner->codec, planner->tally, sequence->values, sequence->count, bits_per_value);
    if (planner->plan->dictionary.entry_count > 1)
        propose(planner, PROF_NODE_DICTIONARY, 0, planner->plan->dictionary.bits + 3 * CHILD_BITS);
}

/* Cuts the sample into classes of equal size. Returns the bits that each says of the next value. */
static double find_classes(struct planner *planner)
{
    struct prof_plan *const plan = planner->plan;
    const size_t size = planner->sample_size;
    const size_t classes = PROF_MIN(planner->sequence->count / VALUES_PER_CLASS, PROF_MAX_CLASSES);
    uint64_t *const sorted = memcpy(planner->spare[0], planner->before, size * sizeof *sorted);
    prof_sort(sorted, size);
    size_t count = 0;
    for (size_t i = 1; i < classes; i++) {
        const uint64_t threshold = sorted[i * size / classes];
        /* A value that fills a class alone gets one to itself. */
        const uint64_t last = count ? plan->thresholds[count - 1] : sorted[0];
        if ((int64_t)threshold >= (int64_t)last && threshold != INT64_MAX)
            plan->thresholds[count++] = threshold + (threshold == last);
    }

    uint16_t joint[PROF_MAX_CLASSES][PROF_MAX_CLASSES] = {{0}};
    uint16_t firsts[PROF_MAX_CLASSES] = {0}, seconds[PROF_MAX_CLASSES] = {0};
    uint8_t before[PROF_MAX_SAMPLE], now[PROF_MAX_SAMPLE];
    planner->codec->kernels->find_classes(before, planner->before, size, plan->thresholds, count);
    planner->codec->kernels->find_classes(now, planner->now, size, plan->thresholds, count);
    for (size_t i = 0; i < size; i++) {
        const size_t first = before[i], second = now[i];
        joint[first][second]++;
        firsts[first]++;
        seconds[second]++;
    }
    double shared_bits = prof_entropy_term(size) - PROF_OVERFIT_BITS * (double)(count * count);
    for (size_t i = 0; i <= count; i++) {
        shared_bits -= prof_entropy_term(firsts[i]) + prof_entropy_term(seconds[i]);
        for (size_t j = 0; j <= count; j++)
            shared_bits += prof_entropy_term(joint[i][j]);
    }
    plan->threshold_count = count;
    return shared_bits / (double)size;
}

static void consider_classes(struct planner *planner, double direct_bits)
{
    const double gain = find_classes(planner), count = (double)planner->sequence->count;
    const double bits = direct_bits - gain * count;
    if (gain <= MIN_CLASS_GAIN)
        return;
    if (planner->plan->node == PROF_NODE_BINS && gain > SURE_CLASS_GAIN)
        propose(planner, PROF_NODE_CLASSES, 0, bits);
    else if (bits < planner->bits + CLASS_DOUBT * count)
        planner->plan->rivals |= PROF_NODE_SET(PROF_NODE_CLASSES);
}

static void consider_taps(struct planner *planner)
{
    const struct prof_sequence *const sequence = planner->sequence;
    const size_t size = planner->sample_size, pairs = sequence->count - 1;
    /* In an array, steps along the other dimensions may follow, which no estimate here foresees. */
    if (planner->plan->node == PROF_NODE_DELTA && sequence->lags.lags[0]) {
        planner->plan->rivals |= PROF_NODE_SET(PROF_NODE_TAPS);
        return;
    }
    uint64_t *const left = planner->spare[0];
    for (size_t i = 0; i < size; i++)
        left[i] = prof_left_by_taps(&planner->plan->taps, sequence->values,
                                    1 + (size == pairs ? i : prof_sample_position(i, pairs)));
    propose(planner, PROF_NODE_TAPS, 0,
            prof_estimate_bits(planner->codec, left, size, sequence->count) * TAPS_TIME_PRICE +
                3 * CHILD_BITS);
    planner->plan->spurned = PROF_NODE_SET(PROF_NODE_TAPS);
}

/* Returns whether that settles the plan. */
static bool consider_phases(struct planner *planner)
{
    struct prof_plan *const plan = planner->plan;
    /* A cut would end the rows and planes that lags rely on, and thin out the classes. */
    if (!allows(planner, PROF_NODE_PHASES) || planner->sequence->lags.lags[0] ||
        planner->sequence->count >= MIN_CLASSES * VALUES_PER_CLASS)
        return false;
    plan->first_phase = prof_find_phase(planner->sequence->values, planner->sequence->count);
    if (plan->first_phase == 0)
        return false;
    /* In a long sequence, a needless cut costs too little to be worth the time of a trial. */
    if (planner->sequence->count >= LONG_ENOUGH_TO_CUT)
        plan->node = PROF_NODE_PHASES;
    else
        plan->rivals |= PROF_NODE_SET(PROF_NODE_PHASES);
    return plan->node == PROF_NODE_PHASES;
}

static void suggest_rivals(struct planner *planner, double direct_bits)
{
    struct prof_plan *const plan = planner->plan;
    const uint64_t *const values = planner->sequence->values;
    const size_t count = planner->sequence->count;
    /* A rounded prediction would blur what other nodes found, and a narrow range's few values. */
    const bool is_plain = plan->node == PROF_NODE_BINS || plan->node == PROF_NODE_DELTA;
    if (allows(planner, PROF_NODE_TAPS) && is_plain &&
        planner->bits > NARROW_BITS * (double)count &&
        prof_fit_taps(planner->codec->kernels, values, count, &plan->taps))
        consider_taps(planner);
    if (allows(planner, PROF_NODE_CLASSES) && count >= MIN_CLASSES * VALUES_PER_CLASS)
        consider_classes(planner, direct_bits);
}

/* The nodes that take apart wide values. */
static void consider_structure(struct planner *planner, double direct_bits)
{
    const size_t count = planner->sequence->count, changes = planner->sequence->changes.count;
    size_t common_count;
    const uint64_t common = common_value(planner, &common_count);
    const bool is_wide = planner->bits > WIDE_BITS * (double)count;
    if (is_wide && (count - changes) * MIN_REPEAT_SHARE > count)
        consider_runs(planner, changes);
    if (common_count * MIN_COMMON_SHARE > planner->sample_size)
        consider_sparse(planner, common);
    consider_split(planner, &planner->plan->survey);
    if (allows(planner, PROF_NODE_DICTIONARY) && planner->bits > WIDE_BITS * (double)count)
        consider_dictionary(planner, common, direct_bits / (double)count);
}

static bool is_worth_rivals(const struct planner *planner)
{
    return !planner->codec->is_fast && planner->bits > MIN_BITS_FOR_RIVALS &&
           planner->sequence->count >= MIN_FOR_RIVALS;
}

static void plan_from_sample(struct planner *planner)
{
    take_sample(planner);
    const size_t count = planner->sequence->count;
    const bool sampled_all = planner->sample_size + 1 == count;
    const double direct_bits = planner->bits =
        sampled_all ? prof_estimate_bits(planner->codec, planner->sequence->values, count, count)
                    : prof_estimate_bits(planner->codec, planner->now, planner->sample_size, count);
    consider_steps(planner);
    const bool steps_win_clearly = planner->bits + (double)count < direct_bits;
    if (is_worth_rivals(planner) && consider_phases(planner))
        return;
    if (planner->bits > NARROW_BITS * (double)count && planner->bits > MIN_BITS_FOR_STRUCTURE)
        consider_structure(planner, direct_bits);
    /* Where steps win clearly, classes and taps get their turn in the child. */
    if (is_worth_rivals(planner) && !steps_win_clearly)
        suggest_rivals(planner, direct_bits);
}

static double mean_length(const uint64_t *now, const uint64_t *before, uint64_t centre, size_t size)
{
    unsigned bits = 0;
    for (size_t i = 0; i < size; i++)
        bits += prof_signed_length(now[i] - (before ? before[i] : centre));
    return bits / (double)size;
}

/* About how many of the values equal an earlier one. Zero counts from its first time on. */
static size_t count_repeats(const uint64_t *values, size_t count)
{
    uint64_t slots[1U << 7] = {0};
    size_t repeats = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t *const slot = &slots[prof_hash(values[i], 7)];
        repeats += *slot == values[i];
        *slot = values[i];
    }
    return repeats;
}

/*
 * The fast level asks only whether steps are shorter than the values, and of a few of them. Returns
 * false if that will not do: wide values that recur would each be paid for in full.
 */
static bool plan_at_a_glance(struct planner *planner)
{
    const struct prof_sequence *const sequence = planner->sequence;
    uint64_t now[GLANCE] = {0}, before[GLANCE];
    size_t size = sample_pairs(sequence, 1, GLANCE, now, before);
    const uint64_t median = prof_rough_median(now, size);
    double least = mean_length(now, NULL, median, size);
    /* A common value, such as the zero between spikes, does not make the others narrow. */
    const size_t others = size - planner->codec->kernels->count_equal(now, median, size);
    const double wide_bits = GLANCE_WIDE_BITS * PROF_MAX((double)others / (double)size, 0.5);
    const double repeat_bits = planner->codec->is_small ? 0 : GLANCE_REPEAT_BITS * (double)size;
    const bool values_recur =
        least > wide_bits && (double)count_repeats(now, size) * least > repeat_bits;
    size_t best_lag = 0;
    for (size_t i = 0; i <= PROF_MAX_LAGS; i++) {
        const size_t lag = i ? sequence->lags.lags[i - 1] : 1;
        if (lag == 0 || lag > sequence->count / 2)
            continue;
        size = i ? sample_pairs(sequence, lag, GLANCE, now, before) : size;
        const double bits =
            mean_length(now, before, 0, size) + 0.5 + CHILD_BITS / (double)sequence->count;
        best_lag = bits < least ? lag : best_lag;
        least = PROF_MIN(least, bits);
    }
    if (values_recur && least > wide_bits)
        return false;
    if (best_lag)
        propose(planner, PROF_NODE_DELTA, best_lag, 0);
    return true;
}

/* No estimate from a sample sees a cycle, or a log that repeats its last readings. */
static void consider_copies(const struct planner *planner)
{
    struct prof_plan *const plan = planner->plan;
    /*
     * These nodes pass all repeats on to their children, and may bring out new ones. But runs and
     * exceptions have two children, whose headers count in a small table.
     */
    const bool is_left_to_children =
        ((plan->node == PROF_NODE_RUNS || plan->node == PROF_NODE_SPARSE) &&
         !planner->codec->is_small) ||
        plan->node == PROF_NODE_SPLIT || (plan->node == PROF_NODE_DELTA && plan->parameter == 1);
    if (!is_left_to_children && planner->codec->allows_version_2 &&
        allows(planner, PROF_NODE_COPIES))
        plan->rivals |= PROF_NODE_SET(PROF_NODE_COPIES);
}

void prof_plan_sequence(struct prof_codec *codec, uint16_t *tally,
                        const struct prof_sequence *sequence, struct prof_plan *plan)
{
    plan->node = PROF_NODE_BINS;
    plan->rivals = plan->spurned = 0;
    struct planner planner = {.codec = codec, .sequence = sequence, .plan = plan, .bits = INFINITY};
    planner.tally = tally;
    if (plan_for_rare_changes(&planner)) {
        consider_copies(&planner);
        return;
    }

    plan->survey = codec->kernels->survey(sequence->values, sequence->count);
    if (sequence->is_text) {
        plan->rivals = PROF_NODE_SET(PROF_NODE_COPIES);
        return;
    }
    const uint64_t divisor = prof_common_divisor(sequence->values, sequence->count, &plan->survey);
    const double saved_bits = (double)(sequence->changes.count - 1) * prof_log2((double)divisor);
    if (saved_bits > CHILD_BITS / 2 + prof_number_bits(divisor))
        propose(&planner, PROF_NODE_SPLIT, divisor, 0);
    else if (!codec->is_fast || !plan_at_a_glance(&planner))
        plan_from_sample(&planner);
    consider_copies(&planner);
}
