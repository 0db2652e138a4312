#include "h5tools/base/packet.h"

#include <string.h>

static void append(struct packet *packet, const void *bytes, size_t size)
{
    struct error ignored;
    packet->failed =
        packet->failed || !array_reserve(&packet->bytes, packet->bytes.count + size, &ignored);
    if (packet->failed || size == 0)
        return;
    memcpy(packet->bytes.items + packet->bytes.count, bytes, size);
    packet->bytes.count += size;
}

void packet_put_number(struct packet *packet, uint64_t number)
{
    append(packet, &number, sizeof number);
}

void packet_put_bytes(struct packet *packet, const void *bytes, size_t size)
{
    packet_put_number(packet, size);
    append(packet, bytes, size);
}

void packet_put_text(struct packet *packet, const char *text)
{
    packet_put_bytes(packet, text, text ? strlen(text) + 1 : 0);
}

void packet_put_packet(struct packet *packet, const struct packet *other)
{
    packet->failed |= other->failed;
    append(packet, other->bytes.items, other->bytes.count);
}

static const void *advance(struct packet *packet, size_t size)
{
    packet->failed |= size > packet->bytes.count - packet->taken;
    if (packet->failed)
        return NULL;
    packet->taken += size;
    return packet->bytes.items + packet->taken - size;
}

uint64_t packet_take_number(struct packet *packet)
{
    uint64_t number = 0;
    const void *const bytes = advance(packet, sizeof number);
    if (bytes)
        memcpy(&number, bytes, sizeof number);
    return number;
}

const void *packet_take_bytes(struct packet *packet, size_t *size)
{
    *size = packet_take_number(packet);
    const void *const bytes = advance(packet, *size);
    if (!bytes)
        *size = 0;
    return bytes;
}

const char *packet_take_text(struct packet *packet)
{
    size_t size;
    const char *const text = packet_take_bytes(packet, &size);
    packet->failed |= size > 0 && text[size - 1] != '\0';
    return size > 0 && !packet->failed ? text : NULL;
}

void packet_take_packet(struct packet *packet, struct packet *other)
{
    size_t size;
    const void *const bytes = packet_take_bytes(packet, &size);
    append(other, bytes, size);
}

bool packet_take_copy(struct packet *packet, void *copy, size_t size)
{
    size_t found;
    const void *const bytes = packet_take_bytes(packet, &found);
    packet->failed |= found != size;
    if (!packet->failed)
        memcpy(copy, bytes, size);
    return !packet->failed;
}

bool packet_reset(struct packet *packet, size_t size, struct error *error)
{
    packet->taken = packet->bytes.count = 0;
    packet->failed = !array_reserve(&packet->bytes, size, error);
    if (!packet->failed)
        packet->bytes.count = size;
    return !packet->failed;
}

void packet_free(struct packet *packet)
{
    array_free(&packet->bytes);
    *packet = (struct packet){0};
}

uint64_t packet_remove_number(struct packet *packet)
{
    uint64_t number = 0;
    if (packet->bytes.count - packet->taken < sizeof number) {
        packet->failed = true;
        return 0;
    }
    packet->bytes.count -= sizeof number;
    memcpy(&number, packet->bytes.items + packet->bytes.count, sizeof number);
    return number;
}
