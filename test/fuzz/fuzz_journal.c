/*
 * The journal's reader, on the input as it is, and again with its guards and checksums made right,
 * to get past them. Whatever opens must give as many rows as it has counted, and so must its
 * snapshot, if its tables are of samples.
 */
#include "h5tools/hdf5/handles.h"
#include "h5tools/job/inspection.h"
#include "h5tools/job/layout.h"
#include "h5tools/job/snapshot.h"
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

static void check_snapshot(const char *file)
{
    char folder[] = "/tmp/h5prof-fuzz-XXXXXX", path[64];
    if (!mkdtemp(folder))
        abort();
    snprintf(path, sizeof path, "%s/journal.7_0_n1.1", folder);
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    if (symlink(file, path) != 0)
        abort();
    struct error error;
    struct snapshot snapshot;
    const enum snapshot_status status = snapshot_take(path, true, &snapshot, &error);
    unlink(path);
    rmdir(folder);
    if (status != SNAPSHOT_TAKEN)
        return;
    struct inspection seen = inspection_of_nothing(HOLDER_JOURNAL, FILE_WITH_TABLES);
    char *name = NULL;
    hid_t node = H5I_INVALID_HID;
    if (node_step_file_node(snapshot.file, &name, &error) &&
        group_open(snapshot.file, name, &node, &error))
        inspection_count_rows(&seen, snapshot.file, node, 0);
    handle_close(&node);
    free(name);
    const int64_t rows = seen.rows;
    if ((rows >= 0 && (uint64_t)rows != snapshot.rows) || H5Fclose(snapshot.file) < 0)
        abort();
}

static void check(const uint8_t *bytes, size_t size, bool takes_snapshot)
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
        if (takes_snapshot)
            check_snapshot(path);
    }
    journal_close(journal);
    close(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint8_t *const bytes = memcpy(malloc(size + 1), data, size);
    check(bytes, size, false);
    reseal(bytes, size);
    check(bytes, size, true);

    struct journal_name name;
    bytes[size] = '\0';
    if (journal_name_parse((const char *)bytes, &name) && !strstr(name.file_name, ".h5"))
        abort();
    free(bytes);
    return 0;
}
