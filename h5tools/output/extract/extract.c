#include "h5tools/output/extract/extract.h"

#include "h5tools/base/pool.h"
#include "h5tools/output/extract/rows.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

/*
 * A node with short tables is one piece of work. Opening a table this long costs little beside
 * reading it, so such tables are listed beforehand, and the workers share their rows.
 */
#define LONG_TABLE_ROWS 1000U
#define PIECE_ROWS 4096U
#define PART_BYTES (128U << 10)
#define ALL_TABLES SIZE_MAX
/*
 * Sending text to the main process would cost as much as making it. So each piece borrows a buffer
 * in shared memory, and only what does not fit there goes into the reply. Workers wait for a free
 * buffer, or their text would pile up behind a slow worker.
 */
#define BUFFER_BYTES (2U << 20)
#define BUFFERS_PER_WORKER 3U

struct piece {
    size_t node, table; /* Counted among the node's tables of the series. */
    uint64_t first, end;
    char *buffer; /* Or NULL. */
};

struct extraction {
    struct job *job;
    const struct extract_options *options;
    struct output *output;
    struct series_choice series;
    struct columns columns;
    bool *has_long_tables; /* For each node. */
    ARRAY(struct piece) pieces;
    struct extract_rows rows;
    ARRAY(char *) free_buffers;
    /* In a worker. */
    char *buffer; /* NULL once the reply has stated how much text it holds. */
    size_t buffered;
    struct pool_reply *reply;
    struct table *table;
    size_t node, tables_seen;
};

/* One table of each node is enough, since Slurm gives all of a node's tasks the same fields. */
static bool choose_columns(struct extraction *work, struct error *error)
{
    struct series_choice sample = work->series;
    sample.first_task_only = true;
    work->has_long_tables = allocate(job_node_count(work->job), sizeof(bool), error);
    struct table *const table = work->has_long_tables ? table_create(work->job, error) : NULL;
    if (!table)
        return false;
    enum read_status status;
    table_select(table, NULL, &sample);
    while ((status = table_next(table, error)) == READ_OK &&
           columns_narrow(&work->columns, table, error))
        if (table->rows >= LONG_TABLE_ROWS)
            work->has_long_tables[table->node - job_node(work->job, 0)] = true;
    table_destroy(table);
    /* A `fields_version` means something only to the cursor that gave it. */
    work->columns.fields_version = 0;
    if (status == READ_END && work->columns.list.count == 0)
        job_explain_missing_series(work->job, &work->series, error);
    return status == READ_END && work->columns.list.count > 0;
}

/* A table that does not open ends the list. The worker that comes to it reports the fault. */
static bool split_node(struct extraction *work, struct table *table, size_t node,
                       struct error *error)
{
    struct piece piece = {.node = node};
    enum read_status status;
    table_select(table, job_node(work->job, node), &work->series);
    for (; (status = table_next(table, error)) == READ_OK; piece.table++, piece.first = 0) {
        const uint64_t rows =
            work->options->totals ? table->rows : roundup(PIECE_ROWS, table->block_rows);
        do {
            piece.end = MIN(piece.first + rows, table->rows);
            if (!array_push(&work->pieces, piece, error))
                return false;
        } while ((piece.first = piece.end) < table->rows);
    }
    return status == READ_END || array_push(&work->pieces, piece, error);
}

static bool list_pieces(struct extraction *work, struct error *error)
{
    struct table *const table = table_create(work->job, error);
    bool listed = table != NULL;
    for (size_t i = 0; listed && i < job_node_count(work->job); i++)
        listed = work->has_long_tables[i]
                     ? split_node(work, table, i, error)
                     : array_push(&work->pieces, ((struct piece){i, .table = ALL_TABLES}), error);
    table_destroy(table);
    return listed;
}

/* Each part of a reply starts with the length of the text that waits in the piece's buffer. */
static void start_part(struct extraction *work)
{
    if (work->reply->packet.bytes.count == 0)
        packet_put_number(&work->reply->packet, work->buffered);
    work->buffer = NULL;
    work->buffered = 0;
}

static void add_text(void *context, const char *text, size_t length)
{
    struct extraction *const work = context;
    struct error ignored; /* The reply stays failed, and fails its errand. */
    if (work->buffer && length <= BUFFER_BYTES - work->buffered) {
        memcpy(work->buffer + work->buffered, text, length);
        work->buffered += length;
    } else if (length > 0) {
        start_part(work);
        packet_put_bytes(&work->reply->packet, text, length);
        if (work->reply->packet.bytes.count >= PART_BYTES)
            pool_send_part(work->reply, &ignored);
    }
}

static bool add_rows(const struct extraction *work, uint64_t first, uint64_t end,
                     struct error *error)
{
    return work->options->totals ? rows_add_totals(&work->rows, work->table, error)
                                 : rows_add_samples(&work->rows, work->table, first, end, error);
}

/* A worker gets its pieces in order, so its cursor only ever moves on. */
static bool add_piece(struct extraction *work, const struct piece *piece, struct error *error)
{
    if (work->tables_seen == 0 || work->node != piece->node) {
        table_select(work->table, job_node(work->job, piece->node), &work->series);
        work->node = piece->node;
        work->tables_seen = 0;
    }
    for (; work->tables_seen <= piece->table; work->tables_seen++) {
        const enum read_status status = table_next(work->table, error);
        if (status == READ_END)
            return piece->table == ALL_TABLES ||
                   fail(error, "%s: changed while it was read", job_name(work->job));
        if (status == READ_FAILED ||
            (piece->table == ALL_TABLES && !add_rows(work, 0, work->table->rows, error)))
            return false;
    }
    return add_rows(work, piece->first, piece->end, error);
}

/* After its start, the reply is text in blocks, an empty block, and the fields that were left out.
 */
static bool make_piece(void *context, struct packet *errand, struct pool_reply *reply,
                       struct error *error)
{
    struct extraction *const work = context;
    struct piece piece;
    if (!packet_take_copy(errand, &piece, sizeof piece))
        return fail(error, "a worker process received a damaged request");
    work->reply = reply;
    work->buffer = piece.buffer;
    sink_redirect(work->rows.sink, add_text, work);
    const bool made = (work->table || (work->table = table_create(work->job, error))) &&
                      add_piece(work, &piece, error);
    sink_flush(work->rows.sink);
    if (!made)
        work->tables_seen = 0;
    start_part(work);
    packet_put_text(&reply->packet, NULL);
    for (size_t i = 0; i < work->columns.left_out.count; i++)
        packet_put_text(&reply->packet, work->columns.left_out.names[i]);
    return made && sink_check(work->rows.sink, error);
}

static bool describe_piece(void *context, size_t index, struct packet *errand)
{
    struct extraction *const work = context;
    struct piece *const piece = &work->pieces.items[index];
    if (work->free_buffers.count > 0)
        piece->buffer = work->free_buffers.items[--work->free_buffers.count];
    packet_put_bytes(errand, piece, sizeof *piece);
    return true;
}

static bool write_piece(void *context, const struct pool_result *result, struct error *error)
{
    struct extraction *const work = context;
    if (result->outcome == POOL_CRASHED)
        return fail(error, "%s: a process that was reading it died (%s)", job_name(work->job),
                    result->failure);
    if (result->failure)
        return fail(error, "%s", result->failure);
    char *const buffer = work->pieces.items[result->index].buffer;
    size_t length = packet_take_number(result->packet);
    if (length > 0)
        fwrite(buffer, 1, length, work->output->stream);
    if (buffer && result->outcome == POOL_DONE)
        work->free_buffers.items[work->free_buffers.count++] = buffer;
    for (const void *text; text = packet_take_bytes(result->packet, &length), length > 0;)
        fwrite(text, 1, length, work->output->stream);
    for (const char *field; (field = packet_take_text(result->packet));)
        if (!name_list_insert(&work->columns.left_out, field, error))
            return false;
    return output_check(work->output, error);
}

static bool write_pieces(struct extraction *work, struct error *error)
{
    struct pool *const pool = pool_create(0, make_piece, work, error);
    if (!pool)
        return false;
    const size_t count = BUFFERS_PER_WORKER * pool_size(pool);
    char *const buffers =
        mmap(NULL, count * BUFFER_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    bool written = true;
    for (size_t i = 0; written && buffers != MAP_FAILED && i < count; i++)
        written = array_push(&work->free_buffers, buffers + i * BUFFER_BYTES, error);
    struct pool_errands errands = {work->pieces.count, describe_piece, write_piece, .context = work,
                                   .most_pending = count};
    written = written && pool_run(pool, &errands, error);
    pool_destroy(pool);
    if (buffers != MAP_FAILED)
        munmap(buffers, count * BUFFER_BYTES);
    array_free(&work->free_buffers);
    return written;
}

static void warn_of_left_out(const struct extraction *work)
{
    if (work->options->warn)
        work->options->warn(
            "left out %s, which not every %s table has; choose fewer with -N or -s",
            name_list_phrase(&work->columns.left_out, "the field", "the fields").text,
            work->series.series);
}

static bool extract_write(struct job *job, const struct extract_options *options,
                          struct output *output, struct error *error)
{
    struct extraction work = {
        .job = job, .options = options, .output = output, .series = series_choose(options->series)};
    work.rows = (struct extract_rows){sink_open(SINK_CSV, NULL, output, error), &work.columns,
                                      options->exact};
    bool written = work.rows.sink && choose_columns(&work, error) && list_pieces(&work, error);
    if (written) {
        rows_add_columns(&work.rows, options->totals);
        sink_flush(work.rows.sink);
        job_release_file(job);
        written = write_pieces(&work, error);
    }
    written = sink_close(work.rows.sink, written, error);
    if (written && work.columns.left_out.count > 0)
        warn_of_left_out(&work);
    columns_free(&work.columns);
    array_free(&work.pieces);
    free(work.has_long_tables);
    return written;
}

bool extract_series(struct job *job, const struct extract_options *options, struct error *error)
{
    struct output output;
    return job_open_output(job, options->output, &output, error) &&
           output_finish(&output, extract_write(job, options, &output, error), error);
}

static bool open_series_output(const struct job *job, const char *model, const char *series,
                               struct output *output, struct error *error)
{
    const char *const name = basename(model), *const dot = strrchr(name, '.');
    const char *const extension = dot && dot > name ? dot : name + strlen(name);
    char *const path =
        format_text(error, "%.*s_%s%s", (int)(extension - model), model, series, extension);
    const bool opened = path && job_open_output(job, path, output, error);
    free(path);
    return opened;
}

static bool list_series(struct job *job, struct name_list *series, struct error *error)
{
    if (!job_list_series(job, series, error))
        return false;
    if (series->count == 0)
        job_explain_absence(job, "samples", error);
    return series->count > 0;
}

bool extract_all_series(struct job *job, const struct extract_options *options,
                        void (*announce)(void *context, const char *path), void *context,
                        struct error *error)
{
    if (!output_is_file(options->output))
        return fail(error, "%s is not a regular file, so it can take only one series; give -s",
                    options->output);
    struct name_list series = {0};
    struct output *const outputs =
        list_series(job, &series, error) ? allocate(series.count, sizeof *outputs, error) : NULL;
    bool done = outputs != NULL;
    for (size_t i = 0; done && i < series.count; i++) {
        struct extract_options one = *options;
        one.series = series.names[i];
        done = open_series_output(job, options->output, one.series, &outputs[i], error);
        if (done)
            announce(context, outputs[i].name);
        done = done && extract_write(job, &one, &outputs[i], error) &&
               output_check(&outputs[i], error);
    }
    for (size_t i = 0; outputs && i < series.count; i++)
        done = output_finish(&outputs[i], done, error);
    free(outputs);
    name_list_free(&series);
    return done;
}
