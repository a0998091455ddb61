/* Taking over what jobs have recorded. */
#ifndef GRADWATCH_DB_MERGE_H
#define GRADWATCH_DB_MERGE_H

#include "db/connection.h"

bool gw_has_rank_folder(const char *db_path);

/* Merges the rank folder of a database that is in the current format. The file of a process that has ended is removed
 * once it is committed, and that of a live one is copied as far as it goes. An unreadable file gets a warning, stays,
 * and leaves its run incomplete. `finished_run`, which may be NULL, is known to have no process left on other hosts. */
bool gw_merge_rank_folder(gw_db *db, const char *finished_run);

/* Merges the traces of databases and rank files, and of the *.db files in folders, each database with its rank folder.
 * Leaves them all in place, and merges all or none. Returns how many traces were new. */
int gw_merge_files(gw_db *db, char *const *paths, int count);

#endif
