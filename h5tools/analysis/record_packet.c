/* A record between processes: its struct as bytes, and then all that it points to. */
#include "h5tools/analysis/record.h"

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
    if (!array_push(findings, own, error))
        return false;
    struct finding *const finding = &findings->items[findings->count - 1];
    bool taken =
        take_text(packet, &finding->evidence, error) && take_text(packet, &finding->step, error);
    for (size_t i = 0; taken && i < sent.tasks.count; i++)
        taken = array_push(&finding->tasks, (uint32_t)packet_take_number(packet), error);
    return taken;
}

bool record_take(struct packet *packet, struct job_record *record, struct error *error)
{
    struct job_record sent = {0};
    packet_take_copy(packet, &sent, sizeof sent);
    *record = sent;
    record->user = record->path = NULL;
    record->findings = (struct findings){0};
    record->notes = (struct notes){0};
    bool taken = take_text(packet, &record->user, error) && take_text(packet, &record->path, error);
    for (size_t i = 0; taken && i < sent.findings.count; i++)
        taken = take_finding(packet, &record->findings, error);
    for (size_t i = 0; taken && !packet->failed && i < sent.notes.count; i++) {
        const enum note_kind kind = (enum note_kind)packet_take_number(packet);
        char *text = NULL;
        taken = take_text(packet, &text, error) &&
                (packet->failed || notes_add(&record->notes, kind, text, error));
    }
    return taken && (!packet->failed || fail(error, "a job's record arrived incomplete"));
}
