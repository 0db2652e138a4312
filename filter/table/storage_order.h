/*
 * Both arrangements of an array put each lane's values together. That tears apart a stretch that
 * comes again in the order of storage, such as a row that returns or a cycle that runs on from row
 * to row. Such an array is better coded as if it had one dimension.
 */
#ifndef FILTER_TABLE_STORAGE_ORDER_H
#define FILTER_TABLE_STORAGE_ORDER_H

#include "filter/workspace.h"

/*
 * Finds out whether an array repeats enough in the order of storage for that to be worth a
 * trial. `coded_size` is the best so far, in bytes. This releases every piece of the work space.
 */
enum prof_status prof_probe_storage_order(struct prof_codec *codec,
                                          const struct prof_layout *layout, const uint8_t *raw,
                                          size_t raw_size, size_t coded_size, bool *repeats);

#endif
