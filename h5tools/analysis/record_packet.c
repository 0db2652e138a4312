/* A record between processes: its struct as bytes, and then all that it points to. */
#include "h5tools/analysis/job_record.h"

#include <string.h>

static void put_finding(struct packet *packet, const struct finding *finding)
{
    packet_put_bytes(packet, finding, sizeof *finding);
    packet_put_text(packet, finding->evidence);
    packet_put_text(packet, finding->step);
    for (size_t i = 0; i < finding->tasks.count; i++)
        packet_put_number(packet, finding->tasks.items[i]);
}

void record_put(struct packet *packet, const struct job_record *record)
{
    packet_put_bytes(packet, record, sizeof *record);
    packet_put_text(packet, record->user);
    packet_put_text(packet, record->path);
    for (size_t i = 0; i < record->findings.count; i++)
        put_finding(packet, &record->findings.items[i]);
    for (size_t i = 0; i < record->notes.count; i++) {
        packet_put_number(packet, record->notes.items[i].kind);
        packet_put_text(packet, record->notes.items[i].text);
    }
    for (size_t i = 0; i < record->programs.count; i++)
        packet_put_bytes(packet, &record->programs.items[i], sizeof *record->programs.items);
}

static bool is_damaged(struct error *error)
{
    return fail(error, "a worker process sent a damaged record of a job");
}

static bool take_text(struct packet *packet, char **copy, struct error *error)
{
    const char *const text = packet_take_text(packet);
    return !text || (*copy = copy_text(text, error));
}

static bool take_finding(struct packet *packet, struct findings *findings, struct error *error)
{
    struct finding sent = {0};
    packet_take_copy(packet, &sent, sizeof sent);
    struct finding own = {.flag = sent.flag, .cpu_seconds_at_stake = sent.cpu_seconds_at_stake};
    memcpy(own.numbers, sent.numbers, sizeof own.numbers);
    for (struct named_number *number = own.numbers; number < own.numbers + MOST_NUMBERS; number++)
        number->name[sizeof number->name - 1] = '\0';
    if (packet->failed || (unsigned)own.flag >= FLAG_COUNT)
        return is_damaged(error);
    if (!array_push(findings, own, error))
        return false;
    struct finding *const finding = &findings->items[findings->count - 1];
    bool taken =
        take_text(packet, &finding->evidence, error) && take_text(packet, &finding->step, error);
    for (size_t i = 0; taken && !packet->failed && i < sent.tasks.count; i++)
        taken = array_push(&finding->tasks, (uint32_t)packet_take_number(packet), error);
    return taken && (finding->evidence || is_damaged(error));
}

/*
 * Root takes records from processes that have read a user's files, so it must check that every text
 * is terminated and every index is in range.
 */
static bool make_safe(struct job_record *record)
{
    record->cluster[sizeof record->cluster - 1] = '\0';
    for (const struct fact *fact = known_facts; fact->attribute; fact++)
        if (fact->text_size)
            ((char *)&record->facts)[fact->offset + fact->text_size - 1] = '\0';
    return (unsigned)record->summary.memory_basis <= BASIS_MEASURED &&
           (unsigned)record->summary.cpu_basis <= BASIS_MEASURED &&
           (unsigned)record->summary.energy_scope <= POWER_PART &&
           (unsigned)record->summary.gpu_coverage <= GPU_RECORDED &&
           (unsigned)record->suggestion.restraint <= RESTRAINT_OUT_OF_MEMORY;
}

bool record_take(struct packet *packet, struct job_record *record, struct error *error)
{
    struct job_record sent = {0};
    packet_take_copy(packet, &sent, sizeof sent);
    *record = sent;
    record->user = record->path = NULL;
    record->findings = (struct findings){0};
    record->notes = (struct notes){0};
    memset(&record->programs, 0, sizeof record->programs);
    bool taken = (make_safe(record) || is_damaged(error)) &&
                 take_text(packet, &record->user, error) && take_text(packet, &record->path, error);
    for (size_t i = 0; taken && i < sent.findings.count; i++)
        taken = take_finding(packet, &record->findings, error);
    for (size_t i = 0; taken && !packet->failed && i < sent.notes.count; i++) {
        const uint64_t kind = packet_take_number(packet);
        char *text = NULL;
        taken = (kind < NOTE_KIND_COUNT || is_damaged(error)) && take_text(packet, &text, error) &&
                (text ? notes_add(&record->notes, (enum note_kind)kind, text, error)
                      : is_damaged(error));
    }
    for (size_t i = 0; taken && !packet->failed && i < sent.programs.count; i++) {
        struct program_use use = {0};
        packet_take_copy(packet, &use, sizeof use);
        use.name[sizeof use.name - 1] = '\0';
        taken = array_push(&record->programs, use, error);
    }
    return taken && (!packet->failed || is_damaged(error));
}
