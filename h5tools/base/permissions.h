/*
 * Giving a new file the owner, group, mode and access control list of another. The rule is that
 * nobody may read the copy who could not read the original, at any moment. So the copy starts out
 * private, and where its group or list cannot be carried over, it gets a narrower mode instead.
 */
#ifndef H5TOOLS_BASE_PERMISSIONS_H
#define H5TOOLS_BASE_PERMISSIONS_H

#include <stdbool.h>

/*
 * Takes two descriptors. Create `copy` with mode 0600. Only root can pass on the owner. False if
 * someone who can read the original is shut out of the copy, or if root could not give it away.
 */
bool permissions_copy(int original, int copy);

#endif
