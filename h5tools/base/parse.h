/*
 * Values as users type them. Each function takes the whole text or fails, with a line that quotes
 * it; the caller adds the option's name with fail_within.
 */
#ifndef H5TOOLS_BASE_PARSE_H
#define H5TOOLS_BASE_PARSE_H

#include "h5tools/base/error.h"

#include <stdint.h>

/* Decimal digits only. */
bool parse_unsigned(const char *text, uint64_t least, uint64_t most, uint64_t *value,
                    struct error *error);
/* A finite decimal number, with an optional sign and exponent. */
bool parse_number(const char *text, double *value, struct error *error);
/* "90s", "30m", "1.5h" or "7d", in whole seconds. A bare number is seconds. */
bool parse_duration(const char *text, uint64_t *seconds, struct error *error);
/* "4096", "64K", "1.5MiB" or "2GB", up to T. Every unit is a power of 1024, as in Slurm. */
bool parse_byte_size(const char *text, uint64_t *bytes, struct error *error);
/*
 * ISO 8601: "2024-03-01" or "20240301", then optionally 'T' (or ' ' or '_') and "hh:mm[:ss[.f]]",
 * then optionally "Z" or an offset. With neither it is local time. Gives seconds since 1970.
 */
bool parse_date(const char *text, int64_t *epoch, struct error *error);

#endif
