/* Telling our files from others, and bringing them to the current format. */
#ifndef GRADWATCH_DB_FORMAT_H
#define GRADWATCH_DB_FORMAT_H

#include "db/connection.h"

/* How long a command waits for another's lock. */
enum { GW_DB_LOCK_WAIT_MS = 10000 };

int gw_format_current(void);
/* The file's format version, or 0 if it is empty. Fails for a newer, foreign or plainly damaged file. Only reads. */
int gw_format_version(gw_db *db);
/* Reads the whole file, and fails if it is damaged. Whatever is about to write to a user's database asks this first. */
bool gw_format_verify(gw_db *db);
/* Creates the schema in an empty file, or migrates an older one, in one transaction. */
bool gw_format_upgrade(gw_db *db);
/* For a rank's new file, within the caller's transaction. Whoever upgrades it later adds the views. */
bool gw_format_create_tables(gw_db *db);

/* Whether a job could add its trace to this database later. Changes nothing, and does not wait for a lock. */
bool gw_format_probe(const char *path, gw_db_error *error);

#endif
