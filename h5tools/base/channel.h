/* Child processes that end with their parent, and the packets that pass between the two. */
#ifndef H5TOOLS_BASE_CHANNEL_H
#define H5TOOLS_BASE_CHANNEL_H

#include "h5tools/base/packet.h"

#include <math.h>
#include <sys/types.h>

/* The child ends with its parent, by a signal that lets it remove its temporary files. */
pid_t fork_dependent(void);
/* Ties this process to its parent once more, as it must after a change of ids. */
void end_with_parent(pid_t parent);

#define NO_DEADLINE ((double)INFINITY)
double monotonic_seconds(void);

/* False if the other end has gone. A deadline, by that clock, needs a socket that does not block.
 */
bool channel_send(int socket, const struct packet *packet, double deadline);
bool channel_receive(int socket, struct packet *packet, size_t most_bytes, double deadline);

#endif
