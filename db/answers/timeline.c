#include "db/answers/timeline.h"

#include <string.h>

/* A history looks this many steps back, unless the save is older. */
enum { HISTORY_STEPS = GW_HISTORY_ROWS, MARKS_BEFORE_SAVE = 3 };

typedef struct {
    int64_t trace, seq, step, tensor_id, expected_version, actual_version, saved_seq, write_seq;
    int64_t saved_step;
} first_conflict;

static first_conflict load_conflict(gw_db *db, const gw_affected_rank *rank) {
    first_conflict conflict = {.trace = rank->trace};
    sqlite3_stmt *row =
        gw_db_query(db,
                    "SELECT seq, step, tensor_id, expected_version, actual_version, saved_seq, write_seq "
                    "FROM conflict WHERE trace = ? AND kind = ? ORDER BY seq LIMIT 1",
                    "ll", rank->trace, rank->kind);
    int64_t *fields[] = {&conflict.seq,
                         &conflict.step,
                         &conflict.tensor_id,
                         &conflict.expected_version,
                         &conflict.actual_version,
                         &conflict.saved_seq,
                         &conflict.write_seq};
    while (gw_db_next(db, row)) {
        for (int i = 0; i < sqlite3_column_count(row); i++) {
            *fields[i] = sqlite3_column_int64(row, i);
        }
    }
    /* Without a known save, the step before is far enough back. */
    conflict.saved_step = conflict.saved_seq
                              ? gw_db_integer(db,
                                              "SELECT step FROM segment WHERE trace = ? AND step <= ? AND seq <= ? "
                                              "ORDER BY step DESC, seq DESC",
                                              "lll", conflict.trace, conflict.step, conflict.saved_seq)
                              : conflict.step - 1;
    return conflict;
}

/* The events, if asked for, and the writes to the tensor, from `first_step` to the conflict. */
static sqlite3_stmt *query_records(gw_db *db, const first_conflict *conflict, int64_t first_step, bool with_events) {
    return gw_db_query(db,
                       "SELECT kind, seq, step, value, bumped, iif(kind = 0, cause, coalesce(name, model)), file, line "
                       "FROM _records WHERE trace = ? AND step BETWEEN ? AND ? AND seq < ? "
                       "AND iif(kind = 0, tensor_id = ?, ?) ORDER BY seq",
                       "llllli", conflict->trace, first_step, conflict->step, conflict->seq, conflict->tensor_id,
                       with_events);
}

static gw_mark mark_at(gw_mark_kind kind, int64_t value, const char *file, int line) {
    gw_mark mark = {.kind = kind, .value = value, .line = line};
    snprintf(mark.file, sizeof mark.file, "%s", file ? basename(file) : "");
    return mark;
}

static gw_mark mark_of_row(sqlite3_stmt *row, const first_conflict *conflict) {
    int kind = sqlite3_column_int(row, 0);
    gw_mark mark = mark_at(kind >= 0 && kind <= GW_MARK_COLLECTIVE ? (gw_mark_kind)kind : GW_MARK_COLLECTIVE,
                           sqlite3_column_int64(row, 3), gw_column_text(row, 6), sqlite3_column_int(row, 7));
    mark.seq = sqlite3_column_int64(row, 1);
    mark.step = sqlite3_column_int64(row, 2);
    mark.bumped = sqlite3_column_int(row, 4);
    mark.is_culprit = mark.kind == GW_MARK_WRITE && mark.seq == conflict->write_seq;
    snprintf(mark.name, sizeof mark.name, "%s", gw_column_text(row, 5) ? gw_column_text(row, 5) : "");
    return mark;
}

static void remove_mark(gw_timeline *timeline, size_t at) {
    memmove(&timeline->marks[at], &timeline->marks[at + 1], (--timeline->count - at) * sizeof(gw_mark));
}

static bool must_stay(const gw_mark *mark) {
    return mark->is_culprit || mark->kind == GW_MARK_SAVE || mark->kind == GW_MARK_GAP;
}

/* Makes room by turning marks from the middle on into a gap. The first and the latest marks say the most. */
static void add_mark(gw_timeline *timeline, gw_mark mark, size_t limit) {
    timeline->marks[timeline->count++] = mark;
    for (size_t at = limit / 2; timeline->count > limit;) {
        gw_mark *victim = &timeline->marks[at];
        if (must_stay(victim)) {
            at++;
        } else if (victim[-1].kind == GW_MARK_GAP) {
            victim[-1].value++;
            remove_mark(timeline, at);
        } else {
            *victim = (gw_mark){.kind = GW_MARK_GAP, .value = 1};
        }
    }
}

static bool repeats_last_collective(const gw_timeline *timeline, const gw_mark *mark) {
    const gw_mark *last = timeline->count ? &timeline->marks[timeline->count - 1] : NULL;
    return last && mark->kind == GW_MARK_COLLECTIVE && last->kind == mark->kind && last->line == mark->line &&
           strcmp(last->name, mark->name) == 0;
}

static gw_mark save_mark(const gw_explanation *explanation, const first_conflict *conflict) {
    const gw_place *place = gw_explanation_outermost_save(explanation);
    return mark_at(GW_MARK_SAVE, conflict->expected_version, place->file, place->line);
}

/* Ranks that diverge are at different calls, so this asks for the rank's own. */
static gw_mark conflict_mark(gw_db *db, const gw_affected_rank *rank, const first_conflict *conflict,
                             bool is_overwrite) {
    gw_mark mark = {.kind = GW_MARK_CONFLICT};
    sqlite3_stmt *row = gw_db_query(db,
                                    "SELECT file, line FROM conflict_kind JOIN site USING (trace) WHERE trace = ? "
                                    "AND conflict_kind.id = ? AND site.id = iif(?, backward_site, write_site)",
                                    "lli", rank->trace, rank->kind, is_overwrite);
    while (gw_db_next(db, row)) {
        mark = mark_at(GW_MARK_CONFLICT, 0, gw_column_text(row, 0), sqlite3_column_int(row, 1));
    }
    mark.value = conflict->actual_version;
    return mark;
}

void gw_timeline_load(gw_timeline *timeline, gw_db *db, const gw_affected_rank *rank,
                      const gw_explanation *explanation) {
    first_conflict conflict = load_conflict(db, rank);
    bool is_overwrite = gw_rule_is_overwrite(explanation->known.rule);
    /* Where the position of the save is unknown, it is drawn just before the write. */
    int64_t saved_seq = conflict.saved_seq ? conflict.saved_seq : conflict.write_seq - 1;
    bool is_before_save = is_overwrite;
    timeline->count = 0;

    sqlite3_stmt *row = query_records(db, &conflict, conflict.saved_step, true);
    while (gw_db_next(db, row)) {
        gw_mark mark = mark_of_row(row, &conflict);
        if (is_before_save && mark.seq > saved_seq) {
            add_mark(timeline, save_mark(explanation, &conflict), GW_TIMELINE_MARKS);
            is_before_save = false;
        }
        /* Collectives say nothing about an overwrite that the writes themselves do not. */
        if (is_overwrite ? mark.kind == GW_MARK_COLLECTIVE : repeats_last_collective(timeline, &mark)) {
            continue;
        }
        bool is_lead_in = is_before_save || !is_overwrite;
        if (is_lead_in && timeline->count == (is_overwrite ? MARKS_BEFORE_SAVE : GW_TIMELINE_MARKS - 2)) {
            remove_mark(timeline, 0);
        }
        add_mark(timeline, mark, GW_TIMELINE_MARKS);
    }
    if (is_before_save) {
        add_mark(timeline, save_mark(explanation, &conflict), GW_TIMELINE_MARKS);
    }
    gw_mark end = conflict_mark(db, rank, &conflict, is_overwrite);
    /* The conflict takes the place of the event of the call that met it. */
    const gw_mark *last = timeline->count ? &timeline->marks[timeline->count - 1] : NULL;
    if (last && last->kind == GW_MARK_BACKWARD && last->line == end.line) {
        timeline->count--;
    }
    add_mark(timeline, end, GW_TIMELINE_MARKS);
}

void gw_history_load(gw_timeline *history, gw_db *db, const gw_affected_rank *rank) {
    first_conflict conflict = load_conflict(db, rank);
    int64_t first_step = conflict.step - HISTORY_STEPS;
    history->count = 0;
    sqlite3_stmt *row =
        query_records(db, &conflict, conflict.saved_step < first_step ? conflict.saved_step : first_step, false);
    while (gw_db_next(db, row)) {
        gw_mark mark = mark_of_row(row, &conflict);
        if (history->count == GW_HISTORY_ROWS / 2 && mark.seq <= conflict.write_seq) {
            remove_mark(history, 0);
        }
        add_mark(history, mark, GW_HISTORY_ROWS);
    }
}
