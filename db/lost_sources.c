#include "db/lost_sources.h"

#include <stdlib.h>
#include <string.h>

#include "rules/site.h"

typedef struct {
    gw_db *db;
    gw_source_index sources;
    int64_t trace;
    char *lost; /* the path that was recorded */
} search;

/* The recorded sites of the lost file, from the id `after` on. */
static sqlite3_stmt *query_sites(search *at, int64_t after) {
    return gw_db_query(at->db,
                       "SELECT id, function, line, earliest_line FROM site WHERE trace = ? AND file = ? AND id > ? "
                       "ORDER BY id",
                       "ltl", at->trace, at->lost, after);
}

static gw_site site_in(const char *file, sqlite3_stmt *row) {
    return (gw_site){file, gw_column_text(row, 1), sqlite3_column_int(row, 2), sqlite3_column_int(row, 3)};
}

/* Calls that a macro makes are not found, so a file need not have them all. */
static int count_calls_in(search *at, const char *file) {
    int found = 0;
    sqlite3_stmt *row = query_sites(at, 0);
    while (gw_db_next(at->db, row)) {
        gw_site site = site_in(file, row);
        found += site.function && gw_site_has_call(&site, &at->sources);
    }
    return found;
}

static char *best_candidate(search *at) {
    char *best = NULL;
    int most_calls = 0;
    sqlite3_stmt *row = gw_db_query(at->db,
                                    "SELECT file FROM checked_source "
                                    "WHERE substr(file, -length(ltrim(?1, './')) - 1) = '/' || ltrim(?1, './')",
                                    "t", at->lost);
    while (gw_db_next(at->db, row)) {
        int calls = count_calls_in(at, gw_column_text(row, 0));
        if (calls >= most_calls) {
            free(best);
            best = calls > most_calls ? strdup(gw_column_text(row, 0)) : NULL;
            most_calls = calls;
        }
    }
    return best;
}

static void move_sites(search *at, const char *file) {
    sqlite3_stmt *row;
    for (int64_t id = 0; gw_db_next(at->db, row = query_sites(at, id));) {
        id = sqlite3_column_int64(row, 0);
        gw_site site = site_in(file, row);
        gw_place place = gw_site_locate(&site, &at->sources);
        sqlite3_reset(row);
        gw_db_run(at->db, "UPDATE site SET file = ?, line = ?, text = ?, is_doubtful = 1 WHERE trace = ? AND id = ?",
                  "titll", file, place.line, place.text, at->trace, id);
        gw_place_free(&place);
    }
}

static bool next_lost_file(search *at) {
    sqlite3_stmt *row = gw_db_query(at->db,
                                    "SELECT trace, file FROM site WHERE function IS NOT NULL AND file NOT GLOB '/*' "
                                    "AND (trace, file) > (?, ?) ORDER BY trace, file LIMIT 1",
                                    "lt", at->trace, at->lost ? at->lost : "");
    char *next = NULL;
    if (gw_db_next(at->db, row)) {
        at->trace = sqlite3_column_int64(row, 0);
        next = strdup(gw_column_text(row, 1));
        sqlite3_reset(row);
    }
    free(at->lost);
    at->lost = next;
    return next != NULL;
}

void gw_find_lost_sources(gw_db *db) {
    search at = {.db = db};
    while (next_lost_file(&at)) {
        char *file = best_candidate(&at);
        if (file) {
            move_sites(&at, file);
        }
        free(file);
    }
    gw_source_index_free(&at.sources);
}
