/* DB.ranks/, where each process of a job keeps its own file, RUN@TOKEN.db, until a merge has taken it over.
 *
 * A process holds a lock on the first byte of its file, which SQLite never locks, for as long as it lives. */
#ifndef GRADWATCH_DB_RANK_FOLDER_H
#define GRADWATCH_DB_RANK_FOLDER_H

#include <limits.h>
#include <stdbool.h>

/* False, with errno set, if the path is too long. */
bool gw_rank_folder_path(const char *db, char folder[PATH_MAX]);
bool gw_rank_file_path(const char *db, const char *run, const char *token, char path[PATH_MAX]);

/* Creates an empty file, and returns the descriptor that holds its lock; or -1, with errno set. */
int gw_rank_file_create(const char *db, const char *run, const char *token, char path[PATH_MAX]);
void gw_rank_file_release(int lock);
/* Do not call this while SQLite has the file open in this process: closing a descriptor drops its locks. */
bool gw_rank_file_is_held(const char *path);
/* Whether this host has a process with the id that the token starts with. For where there are no locks. */
bool gw_rank_file_has_process(const char *path);
void gw_rank_file_remove(const char *path);

#endif
