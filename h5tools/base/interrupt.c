#include "h5tools/base/interrupt.h"

#include <stdatomic.h>

static atomic_bool is_requested;

void interrupt_request(bool is_wanted)
{
    is_requested = is_wanted;
}

bool interrupt_check(struct error *error)
{
    return !is_requested || fail(error, "interrupted");
}
