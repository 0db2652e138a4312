/*
 * Bringing a database of version 1 up to date. Release 1.1.0 believed what any file said of its
 * user, so its rows may put one user's claims under another's name. No row is deleted for that.
 */
#ifndef H5TOOLS_SITE_UPGRADE_H
#define H5TOOLS_SITE_UPGRADE_H

#include "h5tools/site/database.h"

/* Call it within a writing transaction, once the tables have every column. */
bool upgrade_rows(struct database *database, struct error *error);

/* Whether root finds that an old row's path lies in the folder of another user than it names. */
bool is_in_anothers_folder(const char *path, const char *user);
/* After the first scan, which has healed those that it could: gives the rest to the folders' users.
 */
bool upgrade_finish(struct database *database, struct error *error);

#endif
