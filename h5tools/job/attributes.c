/* Reading Slurm's attributes. Declared in layout.h. */
#include "h5tools/job/layout.h"

#include "h5tools/base/memory.h"

#include <stdio.h>

bool node_read_attributes(hid_t node, struct node_attributes *attributes, struct error *error)
{
    char *start_time = NULL;
    if (!attribute_read_integer(node, "Node Index", &attributes->index, error) ||
        !attribute_read_integer(node, "Number of Tasks", &attributes->task_count, error) ||
        !attribute_read_integer(node, "CPUs per Task", &attributes->cpus_per_task, error) ||
        !attribute_read_text(node, "Start Time", &start_time, error))
        return false;
    snprintf(attributes->start_time, sizeof attributes->start_time, "%s",
             start_time ? start_time : "");
    free(start_time);
    return true;
}
