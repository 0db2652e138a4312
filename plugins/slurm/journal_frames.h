/* Fetches a journal's records by their offsets, and checks their framing. */
#ifndef PLUGINS_SLURM_JOURNAL_FRAMES_H
#define PLUGINS_SLURM_JOURNAL_FRAMES_H

#include "plugins/slurm/journal.h"

#define FRAME_WINDOW_SIZE (128U << 10) /* More than the largest record. */

/* A file, and the part of it that was read last. */
struct frames {
    int descriptor;
    uint64_t file_size; /* Nothing beyond it is read. */
    uint64_t window_offset;
    size_t window_size;
    uint8_t window[FRAME_WINDOW_SIZE];
};

enum frame_status {
    FRAME_OK,
    FRAME_UNREADABLE, /* See errno. */
    FRAME_CUT,        /* The file ends inside it. */
    FRAME_WRONG,      /* Its guard or checksum is wrong. */
};

struct frame {
    unsigned kind;
    const uint8_t *payload; /* Until the next call. */
    size_t payload_size;
    uint64_t end; /* Also set for a wrong frame, as far as its size can be trusted. */
};

enum journal_status frames_check_preamble(struct frames *frames);

/* For a pass from the file's start to its end. */
enum frame_status frames_read(struct frames *frames, uint64_t offset, struct frame *frame);

/* FRAME_OK if the file has at most 16 MiB from `offset` on, all zeros, and FRAME_WRONG if not. */
enum frame_status frames_check_zeros(struct frames *frames, uint64_t offset);

#endif
