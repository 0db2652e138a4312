/* Prints a line of JSON for each journal, with all that the reader finds. A row is its values'
 * bits, in hex. */
#include "plugins/slurm/journal.h"
#include "plugins/slurm/journal_format.h"

#include <err.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>

static void add_rows(struct journal *journal, json_t *tables)
{
    static char text[17 * JOURNAL_MOST_FIELDS + 1];
    size_t id;
    const uint64_t *row;
    enum journal_status status;
    while ((status = journal_next_row(journal, &id, &row)) == JOURNAL_OK) {
        const struct journal_table *const table = &journal_contents(journal)->tables[id];
        size_t length = 0;
        for (size_t i = 0; i < table->field_count; i++)
            length += (size_t)sprintf(text + length, " %" PRIx64, row[i]);
        json_array_append_new(json_object_get(json_object_get(tables, table->path), "rows"),
                              json_string(text + 1));
    }
    if (status != JOURNAL_END)
        errx(EXIT_FAILURE, "%s", journal_status_text(status));
}

static json_t *dump_tables(struct journal *journal)
{
    const struct journal_contents *const contents = journal_contents(journal);
    json_t *const tables = json_object();
    for (size_t id = 0; id < contents->table_count; id++) {
        const struct journal_table *const table = &contents->tables[id];
        json_t *const fields = json_object();
        for (size_t i = 0; i < table->field_count; i++)
            json_object_set_new(fields, table->fields[i].name, json_integer(table->fields[i].type));
        json_object_set_new(tables, table->path,
                            json_pack("{so so}", "fields", fields, "rows", json_array()));
    }
    add_rows(journal, tables);
    return tables;
}

static json_t *dump_attributes(const struct journal_contents *contents)
{
    json_t *const attributes = json_object();
    for (size_t i = 0; i < contents->attribute_count; i++) {
        const struct journal_attribute *const attribute = &contents->attributes[i];
        json_object_set_new(attributes, attribute->name,
                            attribute->text ? json_string(attribute->text)
                                            : json_integer(attribute->number));
    }
    return attributes;
}

static bool dump_file(const char *path)
{
    static const char *const tails[] = {"none", "torn", "damaged"};
    struct journal *journal;
    const enum journal_status status = journal_open(path, &journal);
    if (status != JOURNAL_OK) {
        warnx("%s", journal_status_text(status));
        return false;
    }
    const struct journal_contents *const contents = journal_contents(journal);
    json_t *const dump = json_pack(
        "{ss sI sI sb sI so ss so so}", "file_name", contents->step.file_name, "start_time",
        (json_int_t)contents->step.start_time, "pid", (json_int_t)contents->step.pid, "is_final",
        journal_is_final(journal), "lost_rows", (json_int_t)contents->lost_rows, "end_time",
        contents->has_ended ? json_integer(contents->end_time) : json_null(), "tail",
        tails[contents->tail], "attributes", dump_attributes(contents), "tables",
        dump_tables(journal));
    const int result = json_dumpf(dump, stdout, 0);
    putchar('\n');
    json_decref(dump);
    journal_close(journal);
    return result == 0;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        errx(EXIT_FAILURE, "usage: dump_journal FILE...");
    bool all_read = true;
    for (int i = 1; i < argc; i++)
        all_read &= dump_file(argv[i]);
    return all_read ? EXIT_SUCCESS : EXIT_FAILURE;
}
