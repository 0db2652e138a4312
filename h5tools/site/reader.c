#include "h5tools/site/reader.h"

#include "h5tools/site/claims.h"

#include <string.h>

enum scan_errand_kind {
    SCAN_READ,
    SCAN_EXAMINE,
};

void scan_errand_free(struct scan_errand *errand)
{
    catalog_entry_free(&errand->entry);
    stored_logs_free(&errand->logs);
    accounting_free(&errand->accounting);
    packet_free(&errand->stored_accounting);
}

void scan_errand_put(struct packet *packet, const struct scan_errand *errand)
{
    packet_put_number(packet, SCAN_READ);
    entry_put(packet, &errand->entry);
    stored_logs_put(packet, &errand->logs);
    accounting_put_all(packet, &errand->accounting);
    packet_put_packet(packet, &errand->stored_accounting);
}

void scan_examination_put(struct packet *packet, const struct catalog_entry *file)
{
    packet_put_number(packet, SCAN_EXAMINE);
    entry_put(packet, file);
}

/* Saved text may have been read in another zone, which moves its times by quarters of an hour. */
static bool is_same_accounted_run(const struct job_facts *a, const struct job_facts *b)
{
    const int64_t apart = llabs(a->start - b->start);
    return !a->start || !b->start ||
           (apart % 900 == 0 && apart <= 26 * 3600 &&
            (apart == 0 || a->end - a->start == b->end - b->start));
}

/* What accounting told earlier scans is still true, though Slurm may have purged it by now. */
static bool take_runs(const struct scan_errand *errand, struct packet *packet,
                      struct accounting *runs, struct error *error)
{
    struct accounting stored = {0};
    accounting_free(runs);
    bool taken = accounting_copy(&errand->accounting, errand->entry.id, runs, error) &&
                 (packet->taken == packet->bytes.count || accounting_take(packet, &stored, error));
    const size_t fresh = runs->runs.count;
    for (size_t i = 0; taken && i < stored.runs.count; i++) {
        size_t same = 0;
        while (same < fresh &&
               !is_same_accounted_run(&runs->runs.items[same].facts, &stored.runs.items[i].facts))
            same++;
        if (same < fresh)
            facts_fill(&runs->runs.items[same].facts, &stored.runs.items[i].facts);
        else
            taken = array_push(&runs->runs, stored.runs.items[i], error);
    }
    accounting_free(&stored);
    accounting_sort(runs);
    return taken;
}

static bool read_jobs(struct reader *reader, struct scan_errand *errand, struct packet *packet,
                      struct reading *reading, struct error *error)
{
    const struct catalog_entry *const entry = &errand->entry;
    struct accounting runs = {0};
    bool read = stored_logs_take(packet, &errand->logs, error) &&
                accounting_take(packet, &errand->accounting, error);
    for (size_t first = 0; read && first < entry->places.count;) {
        const struct catalog_entry part = entry_part(entry, first);
        read = take_runs(errand, packet, &runs, error) &&
               reading_add_part(reading, &part, first, &runs, &reader->options, &reader->deputy,
                                error);
        first += part.places.count;
    }
    claims_drop_copies(reading);
    read = read && take_runs(errand, packet, &runs, error) &&
           logs_fold(&errand->logs, &runs, &reader->options.thresholds, reading, error);
    accounting_free(&runs);
    return read;
}

bool scan_read(void *context, struct packet *packet, struct pool_reply *reply, struct error *error)
{
    struct reader *const reader = context;
    struct scan_errand errand = {0};
    struct reading reading = {0};
    const bool examines = packet_take_number(packet) == SCAN_EXAMINE;
    const bool done =
        entry_take(packet, &errand.entry, error) &&
        (examines ? file_examine(&errand.entry, &reader->deputy, &reply->packet, error)
                  : read_jobs(reader, &errand, packet, &reading, error));
    if (done && !examines)
        reading_put(&reply->packet, &reading);
    scan_errand_free(&errand);
    reading_free(&reading);
    return done;
}
