/* Each rank writes a file of its own beside the database: `gradwatch.db.ranks/` for `gradwatch.db`. A merge copies
 * several of them in each transaction, relates the ranks of a run after the last, and removes the files that are done
 * with. A file that is empty or damaged still leaves a trace, so that its run does not pass for complete. */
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
#include "db/locks.h"
#include "db/lost_sources.h"
#include "db/rank_folder.h"
#include "db/settings.h"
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
    /* A rank's commit writes all the time, so a lock folder that outlasts this silence was left by a kill. */
    STALE_RANK_LOCK_SECONDS = 5,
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

static bool has_suffix(const char *name, const char *suffix) {
    const char *dot = strrchr(name, '.');
    return dot && strcmp(dot, suffix) == 0;
}

static int is_database_or_rank_folder(const struct dirent *entry) {
    return has_suffix(entry->d_name, ".db") || has_suffix(entry->d_name, ".ranks");
}

/* False, with errno set, if it or a rank folder in it cannot be read. */
static bool list_folder(file_list *list, const char *folder) {
    struct dirent **entries;
    int count = scandir(folder, &entries, is_database_or_rank_folder, alphasort);
    int cause = count < 0 ? errno : 0;
    for (int i = 0; i < count; i++) {
        char *path = gw_text_format("%s/%s", folder, entries[i]->d_name);
        if (path && has_suffix(path, ".ranks")) {
            cause = has_suffix(folder, ".ranks") || list_folder(list, path) || errno == ENOTDIR ? cause : errno;
            free(path);
        } else {
            list_file(list, path);
        }
        free(entries[i]);
    }
    if (count >= 0) {
        free(entries);
    }
    errno = cause;
    return !cause;
}

static void list_rank_folder(gw_db *db, file_list *list, const char *db_path) {
    char folder[PATH_MAX];
    if (*db_path && gw_rank_folder_path(db_path, folder) && !list_folder(list, folder) && errno != ENOENT) {
        gw_db_refuse(db, SQLITE_CANTOPEN, "cannot read %s: %s", folder, strerror(errno));
    }
}

static bool folder_exists(const char *db_path) {
    char folder[PATH_MAX];
    return gw_rank_folder_path(db_path, folder) && access(folder, F_OK) == 0;
}

/* Earlier releases put the folder beside a link, and not beside the file. */
bool gw_has_rank_folder(const char *db_path) {
    char target[PATH_MAX];
    gw_db_error error;
    return folder_exists(db_path) || (gw_db_absolute_path(db_path, target, &error) && folder_exists(target));
}

static void free_list(file_list *list) {
    for (size_t i = 0; i < list->count; i++) {
        free(list->files[i].path);
    }
    free(list->files);
}

/* False for a file that holds no trace, and on failure. */
static bool open_source(gw_db *source, const char *path, bool is_held) {
    gw_db_connect(source, path, false, GW_DB_LOCK_WAIT_MS);
    int version = gw_format_version(source);
    /* With a copy, a writer is locked out only briefly, and a migration changes nothing. */
    if (version > 0 && (is_held || source->lacks_locks || version != gw_format_current())) {
        gw_db_use_copy(source);
        gw_format_upgrade(source);
    }
    return version > 0 && gw_db_integer(source, "SELECT count(*) FROM trace", "") > 0;
}

static bool open_rank_file(gw_db *source, const char *path, bool is_held, bool run_is_over) {
    gw_break_stale_lock(path, run_is_over && !gw_rank_file_has_process(path) ? 0 : STALE_RANK_LOCK_SECONDS);
    bool is_open = open_source(source, path, is_held);
    if (source->failure == SQLITE_BUSY && source->lacks_locks) { /* the wait has shown whether the lock is stale */
        gw_db_close(source);
        gw_break_stale_lock(path, STALE_RANK_LOCK_SECONDS);
        is_open = open_source(source, path, is_held);
    }
    return is_open;
}

static bool belongs_to_run(const char *path, const char *run) {
    const char *name = basename(path);
    return run && strncmp(name, run, strlen(run)) == 0 && name[strlen(run)] == '@';
}

/* Some network file systems keep locks to each host, and some have none. */
static bool may_live_without_lock(gw_db *source, const listed_file *file) {
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    return time(NULL) - file->status.st_mtime < REMOTE_SILENCE_SECONDS &&
           (gw_db_integer(source, "SELECT count(*) FROM trace WHERE host <> ?", "t", host) ||
            (source->lacks_locks && gw_rank_file_has_process(file->path)));
}

/* A file that is empty or cannot be read still has its run in its name. A stand-in trace, whose token is that name,
 * keeps the run incomplete until the file can be merged. */
static bool add_stand_in(gw_db *db, const listed_file *file, const char *reason) {
    const char *name = basename(file->path);
    gw_db_run(db,
              "INSERT OR IGNORE INTO trace (token, revision, run, own_run, started_at, state, failed, lossy, is_new) "
              "SELECT ?1, 0, run, run, strftime('%Y-%m-%dT%H:%M:%fZ', ?2, 'unixepoch'), 'dead', 1, 1, 1 "
              "FROM (SELECT substr(?1, 1, instr(?1, '@') - 1) AS run) WHERE run <> ''",
              "td", name, (double)file->status.st_mtim.tv_sec + (double)file->status.st_mtim.tv_nsec * 1e-9);
    return gw_db_run(
        db, "INSERT OR IGNORE INTO statement SELECT id, 1, 'loss', 0, NULL, NULL, ? FROM trace WHERE token = ?", "tt",
        reason, name);
}

static const char wrote_nothing[] = "a process could not write its file, for lack of space or of descriptors";

static void merge_rank_file(gw_db *db, listed_file *file, const char *finished_run, gw_progress *progress) {
    /* Asked before reading: what a file holds after its writer has gone is final. */
    bool is_held = gw_rank_file_is_held(file->path);
    bool run_is_over = belongs_to_run(file->path, finished_run);
    gw_db source;
    if (open_rank_file(&source, file->path, is_held, run_is_over)) {
        bool was_just_created = file->status.st_size == 0; /* its lock may have come after we asked */
        bool is_live = gw_db_integer(&source, "SELECT count(*) FROM trace WHERE state = 'open'", "") &&
                       (is_held || (!run_is_over && (was_just_created || may_live_without_lock(&source, file))));
        gw_traces_remove_token(db, basename(file->path));
        gw_traces_copy(db, &source, is_live, progress);
        file->is_spent = !is_live && !source.failure;
    } else if (!source.failure && !is_held) {
        file->is_spent = add_stand_in(db, file, wrote_nothing) &&
                         (run_is_over || time(NULL) - file->status.st_mtime > EMPTY_FILE_SECONDS);
    }
    gw_db_close(&source);
    if (source.failure && access(file->path, F_OK) == 0) { /* if it is gone, another merge has taken it */
        fprintf(stderr, "gradwatch: warning: a rank's file was not merged: %s\n", source.error.text);
        add_stand_in(db, file, source.error.text);
    }
}

/* Relating reads all the ranks of a run, so it waits for the last of them. */
static bool commit_merge(gw_db *db, bool is_last) {
    gw_find_lost_sources(db);
    if (is_last) {
        gw_traces_relate(db);
    }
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
    bool committed = commit_merge(db, merged == count);
    for (size_t i = 0; committed && !db->is_copy && i < merged; i++) {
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

static void remove_rank_folder(const char *db_path) {
    char folder[PATH_MAX];
    if (*db_path && gw_rank_folder_path(db_path, folder)) {
        rmdir(folder);
    }
}

bool gw_merge_rank_folder(gw_db *db, const char *finished_run) {
    file_list list = {0};
    list_rank_folder(db, &list, db->path);
    list_rank_folder(db, &list, db->link_path);
    gw_progress progress = gw_progress_start(list.bytes);
    if (list.count > 0) {
        gw_format_verify(db);
    }
    for (size_t done = 0; done < list.count && !db->failure;) {
        done += merge_batch(db, list.files + done, list.count - done, finished_run, &progress);
    }
    if (gw_db_integer(db, "SELECT 1 FROM trace WHERE is_new", "")) { /* a merge was killed, and its files are gone */
        gw_db_script(db, "BEGIN IMMEDIATE");
        commit_merge(db, true);
    }
    gw_progress_end(&progress);
    remove_rank_folder(db->path);
    remove_rank_folder(db->link_path);
    free_list(&list);
    bury_orphans(db);
    return !db->failure;
}

/* A database whose job was not started by `gradwatch run` may exist only as its rank folder. */
static void list_source(gw_db *db, file_list *list, const char *path) {
    if (list_folder(list, path)) {
        return;
    }
    bool is_listed = errno == ENOTDIR && list_file(list, strdup(path));
    int cause = errno;
    char target[PATH_MAX];
    if (!is_listed && (cause != ENOENT || !gw_has_rank_folder(path))) {
        gw_db_refuse(db, SQLITE_CANTOPEN, "cannot read %s: %s", path, strerror(cause));
    } else if (gw_db_absolute_path(path, target, &db->error) && strcmp(target, db->path) != 0) {
        list_rank_folder(db, list, target);
    }
}

static int merge_source(gw_db *db, const listed_file *file, gw_progress *progress) {
    int merged = 0;
    gw_db source;
    if (open_source(&source, file->path, gw_rank_file_is_held(file->path))) {
        gw_traces_remove_token(db, basename(file->path));
        merged = gw_traces_copy(db, &source, false, progress);
    } else if (!source.failure) {
        add_stand_in(db, file, wrote_nothing);
    }
    if (source.failure) {
        gw_db_failed_like(db, &source);
    }
    gw_db_close(&source);
    return merged;
}

int gw_merge_files(gw_db *db, char *const *paths, int count) {
    file_list list = {0};
    for (int i = 0; i < count && !db->failure; i++) {
        size_t before = list.count;
        list_source(db, &list, paths[i]);
        if (list.count == before && !db->failure) {
            fprintf(stderr, "gradwatch: warning: %s holds no database and no rank's file\n", paths[i]);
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
        if (file->status.st_dev != own.st_dev || file->status.st_ino != own.st_ino) {
            merged += merge_source(db, file, &progress);
        }
    }
    commit_merge(db, true);
    gw_progress_end(&progress);
    free_list(&list);
    return merged;
}
