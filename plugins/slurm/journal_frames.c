/* The file is read and not mapped: its owner may shorten it, and a mapping would then fault. */
#include "plugins/slurm/journal_frames.h"

#include "plugins/slurm/journal_format.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/*
 * A power cut leaves zeros in place of the last few writes. A sparse file can have terabytes of
 * them, and not every file system tells where its holes are, so a longer tail is not read at all.
 */
#define MOST_TORN_BYTES (16U << 20)

static bool window_holds(const struct frames *frames, uint64_t offset, size_t size)
{
    return offset >= frames->window_offset &&
           offset + size <= frames->window_offset + frames->window_size;
}

static bool move_window(struct frames *frames, uint64_t offset, size_t size)
{
    const uint64_t left = offset < frames->file_size ? frames->file_size - offset : 0;
    size = size < left ? size : (size_t)left;
    frames->window_offset = offset;
    frames->window_size = 0;
    while (frames->window_size < size) {
        const ssize_t got = TEMP_FAILURE_RETRY(
            pread(frames->descriptor, frames->window + frames->window_size,
                  size - frames->window_size, (off_t)(offset + frames->window_size)));
        if (got <= 0)
            return got == 0;
        frames->window_size += (size_t)got;
    }
    return true;
}

static enum frame_status fetch(struct frames *frames, uint64_t offset, size_t size,
                               const uint8_t **bytes)
{
    if (!window_holds(frames, offset, size) && !move_window(frames, offset, FRAME_WINDOW_SIZE))
        return FRAME_UNREADABLE;
    *bytes = frames->window + (offset - frames->window_offset);
    return window_holds(frames, offset, size) ? FRAME_OK : FRAME_CUT;
}

enum journal_status frames_check_preamble(struct frames *frames)
{
    if (!move_window(frames, 0, FRAME_WINDOW_SIZE))
        return JOURNAL_ERROR_SYSTEM;
    const size_t size = frames->window_size;
    if (memcmp(frames->window, JOURNAL_MAGIC,
               size < JOURNAL_MAGIC_SIZE ? size : JOURNAL_MAGIC_SIZE) != 0) {
        const enum frame_status zeros = frames_check_zeros(frames, 0);
        return zeros == FRAME_OK           ? JOURNAL_ERROR_EMPTY
               : zeros == FRAME_UNREADABLE ? JOURNAL_ERROR_SYSTEM
                                           : JOURNAL_ERROR_NOT_A_JOURNAL;
    }
    if (size < JOURNAL_PREAMBLE_SIZE)
        return JOURNAL_ERROR_EMPTY;
    const uint64_t version = load_little(frames->window + JOURNAL_MAGIC_SIZE, 4);
    return version == JOURNAL_VERSION  ? JOURNAL_OK
           : version > JOURNAL_VERSION ? JOURNAL_ERROR_NEWER_FORMAT
                                       : JOURNAL_ERROR_DAMAGED;
}

enum frame_status frames_read(struct frames *frames, uint64_t offset, struct frame *frame)
{
    const uint64_t first = offset - RECORD_CHECKSUM_SIZE;
    const uint8_t *bytes;
    *frame = (struct frame){.end = offset + RECORD_HEAD_SIZE};
    enum frame_status status = fetch(frames, first, RECORD_OVERHEAD, &bytes);
    if (status != FRAME_OK)
        return status;
    const uint8_t *record = bytes + RECORD_CHECKSUM_SIZE;
    const unsigned kind = (unsigned)load_little(record, 2);
    const size_t size = (size_t)load_little(record + 2, 2);
    if (load_little(record + 4, 2) != record_guard(kind, size))
        return FRAME_WRONG;

    status = fetch(frames, first, RECORD_CHECKSUM_SIZE + RECORD_OVERHEAD + size, &bytes);
    if (status != FRAME_OK)
        return status;
    record = bytes + RECORD_CHECKSUM_SIZE;
    *frame = (struct frame){kind, record + RECORD_HEAD_SIZE, size, offset + RECORD_OVERHEAD + size};
    const uint32_t previous = (uint32_t)load_little(bytes, RECORD_CHECKSUM_SIZE);
    return load_little(frame->payload + size, RECORD_CHECKSUM_SIZE) ==
                   record_checksum(record, size, previous)
               ? FRAME_OK
               : FRAME_WRONG;
}

enum frame_status frames_check_zeros(struct frames *frames, uint64_t offset)
{
    if (frames->file_size > offset + MOST_TORN_BYTES)
        return FRAME_WRONG;
    do {
        if (!move_window(frames, offset, FRAME_WINDOW_SIZE))
            return FRAME_UNREADABLE;
        for (size_t i = 0; i < frames->window_size; i++)
            if (frames->window[i] != 0)
                return FRAME_WRONG;
        offset += frames->window_size;
    } while (frames->window_size > 0);
    return FRAME_OK;
}
