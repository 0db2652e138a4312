/*
 * Bringing a database of version 1 up to date. Release 1.1.0 believed what any file said of its
 * user, so its rows may put one user's claims under another's name. No row is deleted for that.
 */
#ifndef H5TOOLS_SITE_UPGRADE_H
#define H5TOOLS_SITE_UPGRADE_H

#include "h5tools/site/database.h"

/* Call it within a writing transaction, once the tables have every column. */
bool upgrade_rows(struct database *database, struct error *error);

/* Whether an old row's path lies in the folder of a user other than `user`. Only root checks. */
bool is_in_anothers_folder(const char *path, const char *user);
/*
 * Call it after the first scan, which corrects the old rows whose files it finds. It gives the
 * remaining ones to the users whose folders they lie in.
 */
bool upgrade_finish(struct database *database, struct error *error);

#endif
