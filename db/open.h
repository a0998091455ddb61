/* Opening a database for a command, which first takes over what jobs have recorded. Call gw_db_close whatever the
 * result.
 */
#ifndef GRADWATCH_DB_OPEN_H
#define GRADWATCH_DB_OPEN_H

#include "db/connection.h"

/* Migrates the file and merges its rank folder. */
bool gw_db_open_to_write(gw_db *db, const char *path);

/* The same. But if the file cannot be written, because a pager has a query open or the disk is full or read-only, that
 * is done in a temporary copy, so that the answer is still about the latest run. */
bool gw_db_open(gw_db *db, const char *path);

/* Only what is not yet merged, in a temporary database. That needs no lock on the file. */
bool gw_db_open_rank_folder(gw_db *db, const char *path, const char *finished_run);

#endif
