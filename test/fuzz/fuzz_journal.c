/*
 * The journal's reader, on the input as it is, and again with its guards and checksums made right,
 * to get past them. Whatever opens must give as many rows as it has counted.
 */
#include "plugins/slurm/journal.h"
#include "plugins/slurm/journal_format.h"
#include "test/fuzz/fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void reseal(uint8_t *bytes, size_t size)
{
    for (size_t at = JOURNAL_PREAMBLE_SIZE; at + RECORD_OVERHEAD <= size;) {
        uint8_t *const record = bytes + at;
        const size_t payload_size = (size_t)load_little(record + 2, 2);
        at += RECORD_OVERHEAD + payload_size;
        if (at > size)
            return;
        store_little(record + 4, record_guard(load_little(record, 2), payload_size), 2);
        const uint32_t previous = (uint32_t)load_little(record - 4, 4);
        store_little(bytes + at - 4, record_checksum(record, payload_size, previous), 4);
    }
}

static void check_rows(struct journal *journal)
{
    const struct journal_contents *const contents = journal_contents(journal);
    uint64_t left = 0;
    for (size_t id = 0; id < contents->table_count; id++) {
        const struct journal_table *const table = &contents->tables[id];
        if (!*table->path || !*table->fields[table->field_count - 1].name)
            abort();
        left += table->row_count;
    }
    size_t id;
    const uint64_t *row;
    for (; left > 0; left--)
        if (journal_next_row(journal, &id, &row) != JOURNAL_OK || id >= contents->table_count)
            abort();
    if (journal_next_row(journal, &id, &row) != JOURNAL_END)
        abort();
}

static void check(const uint8_t *bytes, size_t size)
{
    const int file = memfd_create("journal", 0);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    if (write(file, bytes, size) != (ssize_t)size)
        abort();
    struct journal *journal;
    if (journal_open(path, &journal) == JOURNAL_OK) {
        const struct journal_contents *const contents = journal_contents(journal);
        if (contents->sound_bytes > size ||
            (contents->sound_bytes == size) != (contents->tail == JOURNAL_TAIL_NONE))
            abort();
        for (size_t i = 0; i < contents->attribute_count; i++)
            if (journal_attribute(journal, contents->attributes[i].name) !=
                &contents->attributes[i])
                abort();
        check_rows(journal);
    }
    journal_close(journal);
    close(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint8_t *const bytes = memcpy(malloc(size + 1), data, size);
    check(bytes, size);
    reseal(bytes, size);
    check(bytes, size);

    struct journal_name name;
    bytes[size] = '\0';
    if (journal_name_parse((const char *)bytes, &name) && !strstr(name.file_name, ".h5"))
        abort();
    free(bytes);
    return 0;
}
