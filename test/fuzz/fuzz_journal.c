/*
 * The journal's reader, on the input as it is, and again with its guards and checksums made right,
 * to get past them. Whatever opens must give all its rows, alike in any range.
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

static void check_table(struct journal *journal, size_t id)
{
    const struct journal_table *const table = &journal_contents(journal)->tables[id];
    const size_t count = (size_t)table->row_count, width = 8 * table->field_count;
    const size_t first = count / 3, some = count / 2;
    uint8_t *const all = malloc(count * width + 1), *const part = malloc(some * width + 1);
    if (!*table->path || !*table->fields[table->field_count - 1].name ||
        journal_read_rows(journal, id, 0, count, all) != JOURNAL_OK ||
        journal_read_rows(journal, id, first, some, part) != JOURNAL_OK ||
        memcmp(all + first * width, part, some * width) != 0 ||
        journal_read_rows(journal, id, count, 1, all) != JOURNAL_ERROR_RANGE)
        abort();
    free(part);
    free(all);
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
        for (size_t id = 0; id < contents->table_count; id++)
            check_table(journal, id);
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
