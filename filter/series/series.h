/*
 * Rows that belong to several series. Monitoring tools log one row for each sensor, GPU or disk in
 * turn, so a value is unlike the one before it, and much like the last one of its own series. Each
 * row therefore gets a label that names its series, and a column can be coded by its steps within
 * each:
 *
 *     labels     0    1    0    1    0    1
 *     values    10  500   11  497   13  497
 *     coded as  10  500,  then 1 -3 2 0
 *
 * A column can also share its series out among parts, which are coded apart, so that fan speeds and
 * voltages need not have one mapping and one table of frequencies.
 */
#ifndef FILTER_SERIES_SERIES_H
#define FILTER_SERIES_SERIES_H

#include "filter/sequence/sequence.h"

#define PROF_MAX_PARTS 256U
#define PROF_MAX_DIFFERENCES 2U

struct prof_series {
    size_t length; /* How many places have labels, which is 0 until there are some. */
    size_t count;
    uint16_t *labels;   /* They first appear in the order 0, 1, 2, ... */
    uint32_t *previous; /* For each place the last before it with its label, or else itself. */
    uint32_t *order;    /* All places, series by series. */
    uint32_t *starts;   /* Where each series begins in that order, and where the last one ends. */
};

/* The series that are coded together. */
struct prof_part {
    bool is_of_series;    /* Otherwise the part is a whole column that is coded plainly. */
    bool by_series;       /* Otherwise its places stay in the order of the rows. */
    unsigned differences; /* How often each series is replaced by its steps. */
    size_t length;
    const uint32_t *places;  /* NULL stands for all, in order. */
    const uint32_t *lengths; /* Of its series, in a part by series. None is 0. */
    size_t series_count;
};

size_t prof_series_space(size_t length);

/* Takes room for the labels of up to `length` places from the work space. */
struct prof_series prof_take_series(struct prof_codec *codec, size_t length);

/* Works out the rest from `length`, `count` and `labels`. */
void prof_index_series(struct prof_series *series);

void prof_labels_encode(struct prof_codec *codec, struct prof_writer *writer,
                        const struct prof_series *series, uint32_t period);
bool prof_labels_decode(struct prof_codec *codec, struct prof_reader *reader,
                        struct prof_series *series, size_t length);

/* Lists the places of the series whose `owners` are `index`. They stay in the work space. */
void prof_list_places(struct prof_codec *codec, const struct prof_series *series,
                      const uint64_t *owners, size_t index, struct prof_part *part);

/* Copies the part's places of a whole column's array to `out`, and back. */
void prof_gather(const struct prof_part *part, uint64_t *out, const uint64_t *whole);
void prof_scatter(const struct prof_part *part, uint64_t *whole, const uint64_t *in);

/* The part without some of its places. It serves only for coding the members. */
struct prof_part prof_part_without(struct prof_codec *codec, const struct prof_part *part,
                                   const uint32_t *holes, size_t hole_count);

/* The sequences that stand for a part's members, of which there are `part->length`. */
void prof_members_encode(struct prof_codec *codec, struct prof_writer *writer,
                         const struct prof_series *series, const struct prof_part *part,
                         struct prof_sequence members);
bool prof_members_decode(struct prof_codec *codec, struct prof_reader *reader,
                         const struct prof_series *series, const struct prof_part *part,
                         struct prof_outline *outline, uint64_t *items);

#endif
