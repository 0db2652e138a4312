/*
 * A message between the processes of one command. The sender puts values in, and the receiver takes
 * them out in the same order. Both run one program on one kind of machine, so nothing is converted.
 */
#ifndef H5TOOLS_BASE_PACKET_H
#define H5TOOLS_BASE_PACKET_H

#include "h5tools/base/memory.h"

#include <stdint.h>

/* Start from {0}. */
struct packet {
    ARRAY(uint8_t) bytes;
    size_t taken;
    /* A put ran out of memory, or a take ran past the end. Later calls do nothing. */
    bool failed;
};

void packet_put_number(struct packet *packet, uint64_t number);
void packet_put_bytes(struct packet *packet, const void *bytes, size_t size);
/* The text may be NULL. */
void packet_put_text(struct packet *packet, const char *text);
/* Appends the whole contents of `other`. */
void packet_put_packet(struct packet *packet, const struct packet *other);

/* After a failure these give 0, no bytes and NULL. Bytes and texts stay in the packet. */
uint64_t packet_take_number(struct packet *packet);
const void *packet_take_bytes(struct packet *packet, size_t *size);
const char *packet_take_text(struct packet *packet);

/* Removes the number that was put in last from the end of the packet, and returns it. */
uint64_t packet_remove_number(struct packet *packet);
/* Takes the bytes of one packet_put_bytes(), and appends them to `other`. */
void packet_take_packet(struct packet *packet, struct packet *other);
/* Copies out a struct that went in by packet_put_bytes(). False if the sizes differ. */
bool packet_take_copy(struct packet *packet, void *copy, size_t size);

/* Empties it, and makes it `size` bytes long for a receiver to fill. */
bool packet_reset(struct packet *packet, size_t size, struct error *error);
void packet_free(struct packet *packet);

#endif
