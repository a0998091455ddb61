#include "db/merge.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "db/format.h"
#include "db/lost_sources.h"
#include "db/rank_folder.h"
#include "db/traces.h"
#include "support/array.h"
#include "support/text.h"

enum {
    /* A commit costs several syncs, so small files share one. Large ones do not, so that a kill wastes little. */
    BYTES_PER_COMMIT = 4 << 20,
    /* A live process touches its file several times a second. This much silence, clock skew included, means death. */
    REMOTE_SILENCE_SECONDS = 120,
    /* A new file is empty and unlocked only for an instant. */
    EMPTY_FILE_SECONDS = 5,
};

typedef struct {
    char *path;
    struct stat status;
    bool is_spent; /* it may go, once the transaction is committed */
} listed_file;

typedef struct {
    listed_file *files;
    size_t count, capacity;
    int64_t bytes;
} file_list;

static bool list_file(file_list *list, char *path) {
    struct stat status;
    if (!path || stat(path, &status) != 0 || !GW_RESERVE(list->files, list->capacity, list->count + 1)) {
        free(path);
        return false;
    }
    list->files[list->count++] = (listed_file){.path = path, .status = status};
    list->bytes += status.st_size;
    return true;
}

static int is_database_name(const struct dirent *entry) {
    const char *suffix = strrchr(entry->d_name, '.');
    return suffix && strcmp(suffix, ".db") == 0;
}

static bool list_folder(file_list *list, const char *folder) {
    struct dirent **entries;
    int count = scandir(folder, &entries, is_database_name, alphasort);
    if (count < 0) {
        return false;
    }
    for (int i = 0; i < count; i++) {
        list_file(list, gw_text_format("%s/%s", folder, entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
    return true;
}

static void free_list(file_list *list) {
    for (size_t i = 0; i < list->count; i++) {
        free(list->files[i].path);
    }
    free(list->files);
}

/* Swaps `source` for a temporary copy, so that its writer is locked out only briefly and a migration changes nothing.
 */
static void use_snapshot(gw_db *source) {
    gw_db copy;
    if (gw_db_connect(&copy, NULL, true, 0)) {
        sqlite3_backup *backup = sqlite3_backup_init(copy.sqlite, "main", source->sqlite, "main");
        if (backup) {
            sqlite3_backup_step(backup, -1);
        }
        memcpy(copy.path, source->path, sizeof copy.path);
        if (!backup || sqlite3_backup_finish(backup) != SQLITE_OK || sqlite3_errcode(copy.sqlite) != SQLITE_OK) {
            gw_db_sqlite_failed(&copy);
        }
    }
    gw_db_close(source);
    *source = copy;
}

/* False for a file that holds no trace, and on failure. */
static bool open_source(gw_db *source, const char *path, bool is_held) {
    gw_db_connect(source, path, false, GW_DB_LOCK_WAIT_MS);
    int version = gw_format_version(source);
    if (version > 0 && (is_held || version != gw_format_current())) {
        use_snapshot(source);
        gw_format_upgrade(source);
    }
    return version > 0 && gw_db_integer(source, "SELECT count(*) FROM trace", "") > 0;
}

static bool belongs_to_run(const char *path, const char *run) {
    const char *name = basename(path);
    return run && strncmp(name, run, strlen(run)) == 0 && name[strlen(run)] == '@';
}

/* Some network file systems keep locks to each host. */
static bool may_live_elsewhere(gw_db *source, const listed_file *file) {
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    return time(NULL) - file->status.st_mtime < REMOTE_SILENCE_SECONDS &&
           gw_db_integer(source, "SELECT count(*) FROM trace WHERE host <> ?", "t", host);
}

/* A process that could not even write its name, as on a full disk, still leaves its run incomplete. */
static bool note_empty_file(gw_db *db, const listed_file *file) {
    return gw_db_run(db,
                     "INSERT OR IGNORE INTO trace (token, revision, run, own_run, started_at, state, failed, lossy) "
                     "SELECT ?1, 0, substr(?1, 1, instr(?1, '@') - 1), substr(?1, 1, instr(?1, '@') - 1), "
                     "       strftime('%Y-%m-%dT%H:%M:%fZ', ?2 + 1, 'unixepoch'), 'dead', 1, 1 WHERE instr(?1, '@')",
                     "tl", basename(file->path), (int64_t)file->status.st_mtime);
}

static void merge_rank_file(gw_db *db, listed_file *file, const char *finished_run, gw_progress *progress) {
    /* Asked before reading: what a file holds after its writer has gone is final. */
    bool is_held = gw_rank_file_is_held(file->path);
    bool run_is_over = belongs_to_run(file->path, finished_run);
    gw_db source;
    if (open_source(&source, file->path, is_held)) {
        bool was_just_created = file->status.st_size == 0; /* its lock may have come after we asked */
        bool is_live = gw_db_integer(&source, "SELECT count(*) FROM trace WHERE state = 'open'", "") &&
                       (is_held || (!run_is_over && (was_just_created || may_live_elsewhere(&source, file))));
        gw_traces_copy(db, &source, is_live, progress);
        file->is_spent = !is_live && !source.failure;
    } else if (!source.failure && !is_held &&
               (run_is_over || time(NULL) - file->status.st_mtime > EMPTY_FILE_SECONDS)) {
        file->is_spent = note_empty_file(db, file);
    }
    gw_db_close(&source);
    if (source.failure && access(file->path, F_OK) == 0) { /* if it is gone, another merge has taken it */
        fprintf(stderr, "gradwatch: warning: a rank's file was not merged: %s\n", source.error.text);
    }
}

static bool commit_merge(gw_db *db) {
    gw_find_lost_sources(db);
    gw_traces_relate(db);
    return gw_db_finish(db);
}

/* Merges some of the files in one transaction, and returns how many. */
static size_t merge_batch(gw_db *db, listed_file *files, size_t count, const char *finished_run,
                          gw_progress *progress) {
    gw_db_script(db, "BEGIN IMMEDIATE");
    size_t merged = 0;
    for (int64_t bytes = 0; merged < count && bytes < BYTES_PER_COMMIT && !db->failure; merged++) {
        gw_progress_next_file(progress, files[merged].status.st_size);
        merge_rank_file(db, &files[merged], finished_run, progress);
        bytes += files[merged].status.st_size;
    }
    bool committed = commit_merge(db);
    for (size_t i = 0; committed && i < merged; i++) {
        if (files[i].is_spent) {
            gw_rank_file_remove(files[i].path);
        }
    }
    return merged;
}

/* A trace cannot be running if its file is gone, as when the database was copied in the middle of a job. */
static void bury_orphans(gw_db *db) {
    static const char next_open[] = "SELECT id, own_run, token FROM trace WHERE state = 'open' AND id > ? ORDER BY id";
    sqlite3_stmt *row;
    for (int64_t id = 0; gw_db_next(db, row = gw_db_query(db, next_open, "l", id));) {
        char path[PATH_MAX];
        id = sqlite3_column_int64(row, 0);
        bool is_gone = gw_rank_file_path(db->path, gw_column_text(row, 1), gw_column_text(row, 2), path) &&
                       access(path, F_OK) != 0 && errno == ENOENT;
        sqlite3_reset(row);
        if (is_gone) {
            gw_db_run(db, "UPDATE trace SET state = 'dead' WHERE id = ? AND state = 'open'", "l", id);
        }
    }
}

bool gw_merge_rank_folder(gw_db *db, const char *finished_run) {
    char folder[PATH_MAX];
    file_list list = {0};
    if (gw_rank_folder_path(db->path, folder) && list_folder(&list, folder)) {
        gw_progress progress = gw_progress_start(list.bytes);
        if (list.count > 0) {
            gw_format_verify(db);
        }
        for (size_t done = 0; done < list.count && !db->failure;) {
            done += merge_batch(db, list.files + done, list.count - done, finished_run, &progress);
        }
        gw_progress_end(&progress);
        rmdir(folder);
    }
    free_list(&list);
    bury_orphans(db);
    return !db->failure;
}

int gw_merge_files(gw_db *db, char *const *paths, int count) {
    file_list list = {0};
    for (int i = 0; i < count; i++) {
        if (!list_folder(&list, paths[i]) && (errno != ENOTDIR || !list_file(&list, strdup(paths[i])))) {
            gw_db_refuse(db, SQLITE_CANTOPEN, "cannot read %s: %s", paths[i], strerror(errno));
        }
    }
    gw_format_verify(db);
    gw_progress progress = gw_progress_start(list.bytes);
    struct stat own = {0};
    stat(db->path, &own);
    gw_db_script(db, "BEGIN IMMEDIATE");
    int merged = 0;
    for (size_t i = 0; i < list.count && !db->failure; i++) {
        const listed_file *file = &list.files[i];
        gw_progress_next_file(&progress, file->status.st_size);
        if (file->status.st_dev == own.st_dev && file->status.st_ino == own.st_ino) {
            continue;
        }
        bool is_held = gw_rank_file_is_held(file->path);
        gw_db source;
        if (open_source(&source, file->path, is_held)) {
            merged += gw_traces_copy(db, &source, false, &progress);
        }
        if (source.failure) {
            gw_db_failed_like(db, &source);
        }
        gw_db_close(&source);
    }
    commit_merge(db);
    gw_progress_end(&progress);
    free_list(&list);
    return merged;
}

bool gw_db_open(gw_db *db, const char *path) {
    char folder[PATH_MAX];
    bool has_rank_folder = gw_rank_folder_path(path, folder) && access(folder, F_OK) == 0;
    if (!has_rank_folder && access(path, F_OK) != 0) {
        *db = (gw_db){0};
        return gw_db_refuse(db, SQLITE_CANTOPEN,
                            "cannot open the database %s: %s. `gradwatch run` and `gradwatch check --db` create it",
                            path, strerror(errno));
    }
    if (!gw_db_connect(db, path, has_rank_folder, GW_DB_LOCK_WAIT_MS) || !gw_format_upgrade(db)) {
        return false;
    }
    if (!gw_merge_rank_folder(db, NULL) && db->failure != SQLITE_CORRUPT) {
        fprintf(stderr, "gradwatch: warning: the latest traces were not merged: %s\n", db->error.text);
        db->failure = SQLITE_OK;
    }
    return !db->failure;
}
