/*
 * Finding the series in a block's rows, from the data alone. A guess at them says, for any row,
 * which earlier row was the last of its series: the last with the same key, or the one a period
 * back. The guess is good if the other columns differ less from that row than from the row just
 * before. A few anchor rows are enough to test this, so labels are made only for the guess that
 * wins.
 */
#ifndef FILTER_SERIES_SERIES_SEARCH_H
#define FILTER_SERIES_SERIES_SEARCH_H

#include "filter/column/column.h"

/* The work space for columns of up to `length` values. */
size_t prof_series_search_space(size_t length);

/*
 * Labels the block's series, if it finds any and version 2 is allowed. Returns their period, or 0
 * if they have none or go by a key.
 */
uint32_t prof_find_series(struct prof_block *block);

#endif
