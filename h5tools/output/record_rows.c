#include "h5tools/output/record_rows.h"

#include "h5tools/base/human.h"

static json_t *json_if_positive(double value)
{
    return json_from_number(value > 0 ? value : (double)NAN);
}

static json_t *json_from_programs(const struct job_record *record)
{
    json_t *programs = record->programs.count > 0 ? json_array() : json_null();
    for (size_t i = 0; i < record->programs.count; i++) {
        const struct program_use *const use = &record->programs.items[i];
        json_push(&programs,
                  json_pack("{s:o, s:o, s:o, s:I, s:I}", "name", json_from_text(use->name),
                            "cpu_seconds", json_from_number((double)use->cpu_microseconds / 1e6),
                            "peak_memory_bytes", json_if_positive((double)use->peak_memory),
                            "read_bytes", (json_int_t)use->read_bytes, "write_bytes",
                            (json_int_t)use->write_bytes));
    }
    return programs;
}

bool programs_from_json(const json_t *list, struct job_record *record, struct error *error)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *const item = json_array_get(list, i);
        const char *const name = json_string_value(json_object_get(item, "name"));
        const double seconds = json_number_value(json_object_get(item, "cpu_seconds"));
        struct program_use use = {
            .cpu_microseconds = llround(1e6 * seconds),
            .peak_memory = json_integer_value(json_object_get(item, "peak_memory_bytes")),
            .read_bytes = json_integer_value(json_object_get(item, "read_bytes")),
            .write_bytes = json_integer_value(json_object_get(item, "write_bytes"))};
        fact_copy_text(use.name, sizeof use.name, name ? name : "");
        if (!array_push(&record->programs, use, error))
            return false;
    }
    return true;
}

static json_t *json_from_nested(const struct job_record *record, enum record_field field)
{
    if (field == RECORD_FLAGS)
        return json_from_findings(&record->findings);
    if (field == RECORD_PROGRAMS)
        return json_from_programs(record);
    const struct suggestion *const next = &record->suggestion;
    if (field == RECORD_SUGGESTION)
        return json_pack("{s:o, s:o, s:o, s:o, s:o}", "mem_bytes", json_if_positive(next->memory),
                         "time_seconds", json_if_positive(next->time), "cpus_per_task",
                         json_if_positive(next->layout.cpus_per_task), "nodes",
                         json_if_positive(next->layout.drops_nodes ? next->layout.nodes : 0),
                         "mem_per_cpu_bytes", json_if_positive(suggestion_memory_per_cpu(next)));
    json_t *notes = json_array();
    for (size_t i = 0; i < record->notes.count; i++)
        json_push(&notes, json_pack("{s:s, s:o}", "name", note_name(record->notes.items[i].kind),
                                    "text", json_from_text(record->notes.items[i].text)));
    return notes;
}

struct suggestion suggestion_from_json(const json_t *object)
{
    const double nodes = json_number_value(json_object_get(object, "nodes"));
    return (struct suggestion){
        .memory = json_number_value(json_object_get(object, "mem_bytes")),
        .cpu_memory = json_number_value(json_object_get(object, "mem_per_cpu_bytes")),
        .time = json_number_value(json_object_get(object, "time_seconds")),
        .layout = {.cpus_per_task = json_number_value(json_object_get(object, "cpus_per_task")),
                   .nodes = nodes,
                   .drops_nodes = nodes > 0}};
}

static json_t *json_from_value(const struct job_record *record, enum record_field field,
                               struct record_value value)
{
    const enum record_type type = record_fields[field].type;
    if (type == RECORD_NESTED)
        return json_from_nested(record, field);
    if (value.text)
        return json_from_text(value.text);
    if (type == RECORD_TIME && !isnan(value.number))
        return json_string(human_date((int64_t)value.number).text);
    if (type == RECORD_TRUTH && !isnan(value.number))
        return json_boolean(value.number > 0);
    return json_from_number(value.number);
}

json_t *json_from_record_field(const struct job_record *record, enum record_field field)
{
    return json_from_value(record, field, record_get(record, field));
}

json_t *json_from_record(const struct job_record *record)
{
    json_t *object = json_object();
    for (enum record_field field = 0; field < RECORD_FIELD_COUNT; field++)
        json_put(&object, record_fields[field].name, json_from_record_field(record, field));
    return object;
}

void record_add_columns(struct sink *sink, enum sink_format format)
{
    for (enum record_field field = 0; field < RECORD_FIELD_COUNT; field++) {
        if (format == SINK_CSV && (field == RECORD_SUGGESTION || field == RECORD_PROGRAMS))
            continue;
        sink_add_column(sink, record_fields[field].type <= RECORD_REAL ? SINK_REAL : SINK_TEXT,
                        "%s", record_fields[field].name);
        if (format == SINK_CSV && field == RECORD_FLAGS) {
            sink_add_column(sink, SINK_TEXT, "evidence");
            sink_add_column(sink, SINK_TEXT, "advice");
        }
    }
}

/* Adds a word or sentence to a cell that lists several. `*list` starts as NULL. */
static bool join(char **list, const char *text, struct error *error)
{
    char *const longer = format_text(error, "%s%s%s", *list ? *list : "", *list ? " " : "", text);
    free(*list);
    *list = longer;
    return longer;
}

/* CSV has no lists, so it runs the findings' names, evidence and advice together, and the notes. */
static bool add_lists(struct sink *sink, const struct job_record *record, enum record_field field,
                      struct error *error)
{
    char *cells[3] = {NULL};
    const size_t count = field == RECORD_FLAGS ? 3 : field == RECORD_NOTES;
    bool joined = true;
    for (size_t i = 0; joined && field == RECORD_FLAGS && i < record->findings.count; i++) {
        const struct finding *const finding = &record->findings.items[i];
        joined = join(&cells[0], flag_name(finding->flag), error) &&
                 join(&cells[1], finding->evidence, error) &&
                 join(&cells[2], flag_advice(finding->flag), error);
    }
    for (size_t i = 0; joined && field == RECORD_NOTES && i < record->notes.count; i++)
        joined = join(&cells[0], record->notes.items[i].text, error);
    for (size_t i = 0; i < count; i++)
        sink_text(sink, cells[i]);
    for (size_t i = 0; i < COUNT_OF(cells); i++)
        free(cells[i]);
    return joined;
}

static void add_cell(struct sink *sink, enum record_type type, struct record_value value)
{
    if (type == RECORD_TEXT || isnan(value.number))
        sink_text(sink, value.text);
    else if (type == RECORD_TIME)
        sink_text(sink, human_date((int64_t)value.number).text);
    else if (type == RECORD_TRUTH)
        sink_text(sink, value.number > 0 ? "true" : "false");
    else
        sink_rounded(sink, value.number, 4);
}

bool record_add_values(struct sink *sink, enum sink_format format,
                       const struct record_value values[RECORD_FIELD_COUNT],
                       const struct job_record *record, struct error *error)
{
    for (enum record_field field = 0; field < RECORD_FIELD_COUNT; field++) {
        const enum record_type type = record_fields[field].type;
        if (format != SINK_CSV && type != RECORD_TEXT)
            sink_json(sink, json_from_value(record, field, values[field]));
        else if (type != RECORD_NESTED)
            add_cell(sink, type, values[field]);
        else if (!add_lists(sink, record, field, error))
            return false;
    }
    return true;
}
