#include "h5tools/base/cores.h"

#include <sched.h>
#include <sys/param.h>

size_t usable_cores(size_t most)
{
    cpu_set_t allowed;
    /* This fails on a machine with more cores than the set holds. */
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0
               ? MIN((size_t)CPU_COUNT(&allowed), most)
               : most;
}
