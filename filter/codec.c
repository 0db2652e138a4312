/*
 * The top of the codec. A chunk can be stored as it is, coded as a table, or given to zfp. The
 * encoder tries those of these methods that suit the chunk, keeps the smallest result and frames
 * it. Where loss is allowed in a large array, a slice of it first shows which are worth trying. The
 * decoder opens the frame and hands the body to the method that it names.
 */
#include "filter/float_environment.h"
#include "filter/frame.h"
#include "filter/kernels/kernels.h"
#include "filter/table/arrangement.h"
#include "filter/table/storage_order.h"
#include "filter/text/text_search.h"
#include "filter/zfp/zfp_array.h"

_Static_assert(PROF_FRAME_HEAD + PROF_WRITER_SLACK <= PROF_MAX_OVERHEAD,
               "a body is written in place");

/* Sites upgrade their readers late, so a chunk stays in version 1 unless 2 saves this share. */
#define MIN_GAIN_OF_VERSION_2 0.03
/* A slice of an array, and by how much a method must lose on it to be spared the whole. */
#define SLICE_SHARE 32U
#define MIN_SLICE_VALUES 512U
#define CLEAR_LOSS 1.1
#define SLICE_NOISE_BYTES 24

/* The best body so far, which is the raw bytes until a method does better. */
struct contest {
    struct prof_codec *codec;
    enum prof_method method;
    unsigned version;
    uint8_t *body;
    size_t size;
    size_t room;         /* The raw size, which no body may reach. */
    uint8_t *challenger; /* Where a method writes once the body is taken. */
};

/* NULL means out of memory. */
static uint8_t *next_body(struct contest *contest)
{
    if (contest->method == PROF_METHOD_STORED)
        return contest->body;
    if (!contest->challenger)
        contest->challenger = prof_allocate(contest->codec, contest->room + PROF_WRITER_SLACK);
    return contest->challenger;
}

/* A method that was too large has merely lost. */
static enum prof_status judge(struct contest *contest, enum prof_method method, unsigned version,
                              const uint8_t *body, size_t size, enum prof_status status)
{
    if (status == PROF_OK) {
        contest->method = method;
        contest->version = version;
        contest->size = size;
        if (body != contest->body)
            memcpy(contest->body, body, size);
    }
    return status == PROF_ERROR_TOO_LARGE ? PROF_OK : status;
}

static enum prof_status try_table(struct contest *contest,
                                  const struct prof_arrangement *arrangement, enum prof_loss loss,
                                  const uint8_t *raw, size_t size_to_beat)
{
    struct prof_codec *const codec = contest->codec;
    struct prof_table_result result = {.size = size_to_beat};
    for (codec->allows_version_2 = true;; codec->allows_version_2 = false) {
        uint8_t *const body = next_body(contest);
        if (!body)
            return PROF_ERROR_MEMORY;
        const enum prof_status status =
            prof_table_encode(codec, arrangement, loss, raw, body, &result);
        const enum prof_status verdict =
            judge(contest, PROF_METHOD_TABLE, result.version, body, result.size, status);
        if (status != PROF_OK || !result.may_fit_version_1)
            return verdict;
        /* The writer wants two bytes to spare. */
        result.size = PROF_MIN((size_t)((double)result.size / (1 - MIN_GAIN_OF_VERSION_2)) + 2,
                               contest->room);
    }
}

static enum prof_status try_zfp(struct contest *contest, const struct prof_layout *layout,
                                const uint8_t *raw)
{
    uint8_t *const body = next_body(contest);
    if (!body)
        return PROF_ERROR_MEMORY;
    size_t size = contest->size;
    /* A zfp array is always of version 1, its patches included. */
    contest->codec->allows_version_2 = false;
    const enum prof_status status = prof_zfp_encode(contest->codec, layout, raw, body, &size);
    return judge(contest, PROF_METHOD_ZFP, 1, body, size, status);
}

static bool has_bounds(const struct prof_layout *layout)
{
    for (uint32_t i = 0; i < layout->field_count; i++)
        if (layout->fields[i].kind == PROF_FIELD_FLOAT && layout->fields[i].bound > 0)
            return !layout->shuffled;
    return false;
}

/* Tries an array as if it had one dimension, if that promises to pay. */
static enum prof_status try_storage_order(struct contest *contest, const struct prof_layout *layout,
                                          enum prof_loss loss, const uint8_t *rows,
                                          size_t element_size)
{
    bool repeats;
    const enum prof_status status = prof_probe_storage_order(
        contest->codec, layout, rows, contest->room, contest->size, &repeats);
    if (status != PROF_OK || !repeats)
        return status;
    struct prof_layout flat = *layout;
    flat.rank = 1;
    flat.dims[0] = (uint32_t)(contest->room / element_size);
    struct prof_arrangement arrangement;
    prof_arrange(&flat, PROF_LANES_POOLED, &arrangement);
    arrangement.table.shuffle_size = layout->shuffled ? (uint32_t)element_size : 0;
    /* Its copies need version 2, which the best so far may not. */
    return try_table(contest, &arrangement, loss, rows,
                     (size_t)((double)contest->size * (1 - MIN_GAIN_OF_VERSION_2)));
}

static enum prof_status try_tables(struct contest *contest, const struct prof_layout *layout,
                                   enum prof_loss loss, const uint8_t *rows, size_t element_size)
{
    struct prof_field *const fields = prof_allocate(
        contest->codec, prof_most_fields_with_text(layout->field_count) * sizeof *fields);
    if (!fields)
        return PROF_ERROR_MEMORY;
    struct prof_layout with_text = *layout;
    with_text.fields = fields;
    with_text.field_count =
        prof_find_text(layout, rows, contest->room / element_size, element_size, fields);
    layout = with_text.field_count ? &with_text : layout;
    enum prof_status status = PROF_OK;
    for (unsigned kinds = prof_kinds_to_try(layout, rows, contest->room);
         kinds && status == PROF_OK; kinds &= kinds - 1) {
        struct prof_arrangement arrangement;
        prof_arrange(layout, (enum prof_arrangement_kind)__builtin_ctz(kinds), &arrangement);
        arrangement.table.shuffle_size = layout->shuffled ? (uint32_t)element_size : 0;
        status = try_table(contest, &arrangement, loss, rows, contest->size);
    }
    if (status == PROF_OK)
        status = try_storage_order(contest, layout, loss, rows, element_size);
    prof_release(contest->codec, fields);
    return status;
}

/* What may enter a contest, as bits. */
enum entrant {
    EXACT = 1,
    GRID = 2,
    ZFP = 4,
};

/* On a tie the earlier method stays, so the exact ones go first. */
static enum prof_status try_entrants(struct contest *contest, const struct prof_layout *layout,
                                     unsigned entrants, const uint8_t *rows, size_t element_size)
{
    enum prof_status status = PROF_OK;
    if (entrants & (EXACT | GRID))
        status = try_tables(contest, layout,
                            !(entrants & GRID) ? PROF_LOSS_NONE
                            : entrants & EXACT ? PROF_LOSS_ANYWHERE
                                               : PROF_LOSS_EVERYWHERE,
                            rows, element_size);
    return status == PROF_OK && entrants & ZFP ? try_zfp(contest, layout, rows) : status;
}

/* Lets each entrant code a slice from the middle of an array, and drops those that lose clearly. */
static enum prof_status hold_heats(const struct contest *contest, const struct prof_layout *layout,
                                   unsigned *entrants, const uint8_t *rows, size_t element_size)
{
    const size_t row_size = contest->room / layout->dims[0];
    const size_t wanted = PROF_MAX(contest->room / SLICE_SHARE, MIN_SLICE_VALUES * element_size);
    struct prof_layout slice = *layout;
    /* zfp's blocks have four rows. */
    slice.dims[0] = (uint32_t)((wanted - 1) / row_size / 4 + 1) * 4;
    if (slice.dims[0] > layout->dims[0] / 4)
        return PROF_OK;
    size_t sizes[ZFP + 1], least = SIZE_MAX;
    for (unsigned entrant = EXACT; entrant <= ZFP; entrant *= 2) {
        struct contest heat = *contest;
        heat.size = heat.room = slice.dims[0] * row_size;
        heat.challenger = heat.body + heat.room + PROF_WRITER_SLACK;
        const enum prof_status status =
            try_entrants(&heat, &slice, *entrants & entrant, rows + layout->dims[0] / 2 * row_size,
                         element_size);
        if (status != PROF_OK)
            return status;
        sizes[entrant] = heat.size;
        least = PROF_MIN(least, heat.size);
    }
    for (unsigned entrant = EXACT; entrant <= ZFP; entrant *= 2)
        if ((double)sizes[entrant] > CLEAR_LOSS * (double)least + SLICE_NOISE_BYTES)
            *entrants &= ~entrant;
    return PROF_OK;
}

static enum prof_status hold_contest(struct contest *contest, const struct prof_layout *layout,
                                     const uint8_t *rows, size_t element_size)
{
    const bool lossy = has_bounds(layout);
    const bool use_zfp = lossy && layout->lossy_codecs & PROF_LOSSY_ZFP && prof_zfp_applies(layout);
    const bool use_grid = lossy && (layout->lossy_codecs & PROF_LOSSY_GRID || !use_zfp);
    unsigned entrants = EXACT | (use_grid ? GRID : 0U) | (use_zfp ? ZFP : 0U);
    const bool is_array = layout->field_count == 1 && layout->fields[0].count == 1;
    const enum prof_status status =
        lossy && is_array ? hold_heats(contest, layout, &entrants, rows, element_size) : PROF_OK;
    return status == PROF_OK ? try_entrants(contest, layout, entrants, rows, element_size) : status;
}

enum prof_status prof_encode(struct prof_codec *codec, const struct prof_layout *layout,
                             const void *raw, size_t raw_size, void *encoded, size_t *encoded_size)
{
    if (raw_size > PROF_MAX_CHUNK_SIZE)
        return PROF_ERROR_TOO_LARGE;
    const size_t element_size = prof_check_layout(layout, raw_size);
    if (element_size == 0 || raw_size == 0)
        return PROF_ERROR_ARGUMENT;
    uint8_t *const unshuffled = layout->shuffled ? prof_allocate(codec, raw_size) : NULL;
    if (layout->shuffled && !unshuffled)
        return PROF_ERROR_MEMORY;
    if (unshuffled)
        prof_transpose_bytes(unshuffled, raw, element_size, raw_size / element_size);

    struct contest contest = {.codec = codec,
                              .method = PROF_METHOD_STORED,
                              .version = 1,
                              .body = (uint8_t *)encoded + PROF_FRAME_HEAD,
                              .size = raw_size,
                              .room = raw_size};
    codec->is_fast = layout->level == PROF_LEVEL_FAST;
    struct prof_float_environment callers;
    prof_enter_default_environment(&callers);
    const enum prof_status status =
        hold_contest(&contest, layout, unshuffled ? unshuffled : raw, element_size);
    prof_restore_environment(&callers);
    prof_release(codec, contest.challenger);
    prof_release(codec, unshuffled);
    if (status != PROF_OK)
        return status;
    /* codec.h says why a chunk of exactly the raw size will not do. */
    if (contest.method == PROF_METHOD_STORED || contest.size + PROF_FRAME_OVERHEAD == raw_size) {
        memcpy(contest.body, raw, raw_size);
        *encoded_size = prof_frame_seal(encoded, 1, PROF_METHOD_STORED, raw_size);
        return PROF_OK;
    }
    *encoded_size = prof_frame_seal(encoded, contest.version, contest.method, contest.size);
    return PROF_OK;
}

static bool read_decoded_size(const struct prof_frame *frame, size_t *raw_size)
{
    struct prof_reader reader = prof_reader_of(frame->body, frame->body_size);
    if (frame->method == PROF_METHOD_TABLE)
        return prof_get_table(&reader, &(struct prof_table){.columns = NULL}, raw_size);
    if (frame->method == PROF_METHOD_ZFP)
        return prof_zfp_decoded_size(reader, raw_size);
    *raw_size = frame->body_size;
    return true;
}

enum prof_status prof_decoded_size(const void *encoded, size_t encoded_size, size_t *raw_size)
{
    struct prof_frame frame;
    const enum prof_status status = prof_frame_open(encoded, encoded_size, &frame);
    return status != PROF_OK || read_decoded_size(&frame, raw_size) ? status : PROF_ERROR_MALFORMED;
}

bool prof_starts_like_chunk(const void *bytes, size_t size, size_t raw_size)
{
    struct prof_frame frame;
    size_t claimed = 0;
    return prof_frame_open_unchecked(bytes, size, &frame) == PROF_OK &&
           read_decoded_size(&frame, &claimed) && claimed == raw_size;
}

enum prof_status prof_decode(struct prof_codec *codec, const void *encoded, size_t encoded_size,
                             void *raw, size_t raw_size)
{
    struct prof_frame frame;
    enum prof_status status = prof_frame_open(encoded, encoded_size, &frame);
    if (status != PROF_OK)
        return status;
    if (frame.method == PROF_METHOD_STORED) {
        if (frame.body_size != raw_size)
            return PROF_ERROR_WRONG_SIZE;
        memcpy(raw, frame.body, raw_size);
        return PROF_OK;
    }
    const struct prof_reader reader = prof_reader_of(frame.body, frame.body_size);
    struct prof_float_environment callers;
    prof_enter_default_environment(&callers);
    status = frame.method == PROF_METHOD_TABLE
                 ? prof_table_decode(codec, reader, frame.version, raw, raw_size)
                 : prof_zfp_decode(codec, reader, raw, raw_size);
    prof_restore_environment(&callers);
    return status;
}

const char *prof_status_text(enum prof_status status)
{
    switch (status) {
    case PROF_OK:
        return "no error";
    case PROF_ERROR_ARGUMENT:
        return "invalid filter parameters";
    case PROF_ERROR_MEMORY:
        return "out of memory";
    case PROF_ERROR_TOO_LARGE:
        return "chunk is larger than the limit of 4 GiB";
    case PROF_ERROR_CHECKSUM:
        return "chunk is damaged (checksum mismatch)";
    case PROF_ERROR_MALFORMED:
        return "chunk is damaged (malformed contents)";
    case PROF_ERROR_WRONG_SIZE:
        return "chunk does not have the size that its dataset declares";
    case PROF_ERROR_NEWER_FORMAT:
        return "chunk has a newer format version: upgrade h5prof";
    case PROF_ERROR_OTHER_ZFP:
        return "this libzfp decodes the chunk differently from the one that wrote it";
    }
    return "unknown error";
}
