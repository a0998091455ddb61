#include "db/open.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "db/format.h"
#include "db/merge.h"
#include "db/settings.h"

/* A reader has another way, so it does not wait long for the lock that a merge needs. */
enum { READER_MERGE_WAIT_MS = 2000 };

static bool refuse_if_absent(gw_db *db, const char *path) {
    *db = (gw_db){0};
    if (!*path || access(path, F_OK) == 0) {
        return false;
    }
    int cause = errno;
    return !gw_has_rank_folder(path) &&
           !gw_db_refuse(db, SQLITE_CANTOPEN,
                         "cannot open the database %s: %s. `gradwatch run` and `gradwatch check --db` create it", path,
                         strerror(cause));
}

static bool open_and_merge(gw_db *db, const char *path, int lock_wait_ms) {
    return gw_db_connect(db, path, true, lock_wait_ms) && gw_format_upgrade(db) && gw_merge_rank_folder(db, NULL);
}

bool gw_db_open_to_write(gw_db *db, const char *path) {
    return !refuse_if_absent(db, path) && open_and_merge(db, path, GW_DB_LOCK_WAIT_MS);
}

bool gw_db_open_rank_folder(gw_db *db, const char *path, const char *finished_run) {
    *db = (gw_db){0};
    db->failure = gw_db_absolute_path(path, db->path, &db->error) ? SQLITE_OK : SQLITE_CANTOPEN;
    return gw_db_use_copy(db) && gw_format_upgrade(db) && gw_merge_rank_folder(db, finished_run);
}

bool gw_db_open(gw_db *db, const char *path) {
    if (refuse_if_absent(db, path)) {
        return false;
    }
    if (open_and_merge(db, path, READER_MERGE_WAIT_MS)) {
        return gw_db_wait_for_locks(db, GW_DB_LOCK_WAIT_MS);
    }
    if (db->failure == SQLITE_CORRUPT || db->failure == SQLITE_NOTADB || !*db->path) {
        return false;
    }
    gw_db_close(db);
    if (access(db->path, F_OK) != 0) {
        return gw_db_open_rank_folder(db, path, NULL);
    }
    gw_db_connect(db, path, false, GW_DB_LOCK_WAIT_MS);
    gw_format_version(db);
    return gw_db_use_copy(db) && gw_format_upgrade(db) && gw_merge_rank_folder(db, NULL);
}
