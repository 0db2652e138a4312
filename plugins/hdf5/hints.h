/*
 * Hints describe an element to the encoder, in the 40 bytes or fewer that cd_values have left. One
 * byte stands for seven 8-byte numbers or for a run of like ones, so a Slurm task's ten fields take
 * two. Hints for a lossy mode also carry the numbers of the fill value, as markers.
 *
 * They are written from the element's start until the room runs out. What they leave out is taken
 * for integers, which costs size and never a value. docs/formats/chunks.md defines the bytes.
 */
#ifndef PLUGINS_HDF5_HINTS_H
#define PLUGINS_HDF5_HINTS_H

#include "filter/codec.h"

#define PROF_MAX_HINT_BYTES 40U
/* Each byte stands for up to seven fields, and what remains of the element makes up to four. */
#define PROF_MAX_HINTED_FIELDS (PROF_MAX_HINT_BYTES * 7U + 4U)
/* The shortest takes five bytes. */
#define PROF_MAX_HINTED_MARKERS (PROF_MAX_HINT_BYTES / 5U)

struct prof_hints {
    uint8_t bytes[PROF_MAX_HINT_BYTES];
    size_t size;
};

struct prof_hinted_markers {
    double values[PROF_MAX_HINTED_MARKERS]; /* Ascending. */
    uint32_t count;
};

/* The fields point to the markers, so it must not move. */
struct prof_hinted_element {
    struct prof_field fields[PROF_MAX_HINTED_FIELDS];
    uint32_t field_count;
    struct prof_hinted_markers markers;
};

/* Describes the layout's fields in at most `room` bytes. `fill` is one element, or NULL. */
struct prof_hints prof_write_hints(const struct prof_layout *layout, const uint8_t *fill,
                                   size_t room);

/* Gives fields that tile `element_size` bytes, with `bound` on the floats that may take it. */
bool prof_read_hints(const struct prof_hints *hints, uint32_t element_size, double bound,
                     struct prof_hinted_element *element);

#endif
