/* Whole traces: copying them from one database to another, and removing them. Both within the caller's transaction. */
#ifndef GRADWATCH_DB_TRACES_H
#define GRADWATCH_DB_TRACES_H

#include "db/connection.h"
#include "db/progress.h"

/* Copies each trace of `source` that `db` lacks or has an older revision of, so that doing it twice
 * changes nothing. Without a live writer, a trace that is still open is marked dead. A failure is left on the side
 * that caused it. Returns the number of traces copied. */
int gw_traces_copy(gw_db *db, gw_db *source, bool has_live_writer, gw_progress *progress);

void gw_traces_remove_run(gw_db *db, const char *run);
void gw_traces_remove_token(gw_db *db, const char *token);

/* Works out what only several traces show, after some were copied: which belong to one job, and which replicas differ.
 */
void gw_traces_relate(gw_db *db);

#endif
