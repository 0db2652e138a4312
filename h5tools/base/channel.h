/* Child processes that end with their parent, and the packets that pass between the two. */
#ifndef H5TOOLS_BASE_CHANNEL_H
#define H5TOOLS_BASE_CHANNEL_H

#include "h5tools/base/packet.h"

#include <math.h>
#include <sys/types.h>

/* Forks a child that gets a signal when its parent ends, and so can remove its temporary files. */
pid_t fork_dependent(void);
/* Asks for that signal again. A change of user or group ids cancels it. */
void end_with_parent(pid_t parent);

#define NO_DEADLINE ((double)INFINITY)
double monotonic_seconds(void);

/*
 * These return false if the other end has gone. `deadline` is a time by monotonic_seconds(), and
 * works only on a socket that does not block.
 */
bool channel_send(int socket, const struct packet *packet, double deadline);
bool channel_receive(int socket, struct packet *packet, size_t most_bytes, double deadline);

#endif
