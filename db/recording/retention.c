#include "db/recording/retention.h"

#include <stdlib.h>

#include "support/array.h"

/* A conflict comes with up to a queueful of later records, so it can always look back by as many. */
enum { RECENT_RECORDS = 1 << 17 };
enum { STEPS_KEPT_FOR_A_CONFLICT = 3 };

bool gw_retention_start(gw_retention *retention, int64_t keep_steps, gw_encoder *encoder, gw_db *db) {
    *retention = (gw_retention){.keep_steps = keep_steps, .encoder = encoder, .db = db};
    retention->recent = keep_steps ? calloc(RECENT_RECORDS, sizeof *retention->recent) : NULL;
    return !keep_steps || retention->recent;
}

void gw_retention_free(gw_retention *retention) {
    free(retention->recent);
    free(retention->recurrences);
}

static gw_record *recent_record(const gw_retention *retention, uint64_t index) {
    return &retention->recent[index % RECENT_RECORDS];
}

static uint64_t oldest_index(const gw_retention *retention) {
    return retention->recent_count > RECENT_RECORDS ? retention->recent_count - RECENT_RECORDS : 0;
}

void gw_retention_remember(gw_retention *retention, const gw_record *records, size_t count) {
    for (size_t i = 0; retention->keep_steps && i < count; i++) {
        if (records[i].kind != GW_RECORD_RELABEL) {
            *recent_record(retention, retention->recent_count++) = records[i];
        }
    }
}

static void drop_repeated_conflicts(gw_db *db, int64_t end) {
    gw_db_run(db,
              "DELETE FROM conflict AS old "
              "WHERE trace = ?1 AND kind IN (SELECT id FROM conflict_kind WHERE trace = ?1) AND step < ?2"
              "  AND seq < coalesce((SELECT seq FROM segment WHERE trace = ?1 AND step >= ?2 ORDER BY step, seq), 1e18)"
              "  AND NOT EXISTS (SELECT 1 FROM segment WHERE trace = ?1 AND step = old.step)"
              "  AND seq > (SELECT min(seq) FROM conflict WHERE trace = ?1 AND kind = old.kind)"
              "  AND seq < (SELECT max(seq) FROM conflict WHERE trace = ?1 AND kind = old.kind)",
              "il", GW_OWN_TRACE, end);
}

/* The latest round stays, and the first of 0-7, of 8-63, of 64-511 and so on. */
static void thin_checksums(gw_db *db, int64_t end) {
    gw_db_run(db,
              "DELETE FROM checksum WHERE step < ? AND (replica_set, label, round) NOT IN ("
              "    SELECT replica_set, label, min(round) FROM checksum"
              "    GROUP BY replica_set, label, length(printf('%o', round))"
              "    UNION ALL SELECT replica_set, label, max(round) FROM checksum GROUP BY replica_set, label)",
              "l", end);
}

static void drop_old_steps(gw_retention *retention, int64_t step) {
    int64_t end = step - retention->keep_steps;
    if (retention->keep_steps && end > retention->kept.undecided_from) {
        gw_encoder_drop_steps(retention->encoder, retention->db, retention->kept.undecided_from, end);
        retention->kept = (gw_kept_steps){end, end};
    }
}

void gw_retention_advance(gw_retention *retention, int64_t step) {
    int64_t before = retention->kept.undecided_from;
    drop_old_steps(retention, step);
    if (retention->kept.undecided_from > before) {
        drop_repeated_conflicts(retention->db, step - retention->keep_steps);
        thin_checksums(retention->db, step - retention->keep_steps);
    }
}

static bool remembers(const gw_retention *retention, int64_t seq) {
    return retention->recent_count > 0 && seq >= recent_record(retention, oldest_index(retention))->seq;
}

/* The index of the last remembered record up to `seq`. */
static uint64_t find_record(const gw_retention *retention, int64_t seq) {
    uint64_t low = oldest_index(retention);
    for (uint64_t high = retention->recent_count; high - low > 1;) {
        uint64_t middle = low + (high - low) / 2;
        *(recent_record(retention, middle)->seq <= seq ? &low : &high) = middle;
    }
    return low;
}

/* Stores again the missing steps, from that of the record at `index` on. */
static void restore_steps(gw_retention *retention, uint64_t index) {
    int64_t first_step = recent_record(retention, index)->step;
    int64_t end = retention->kept.unbroken_from;
    if (first_step >= end) {
        return;
    }
    while (index > oldest_index(retention) && recent_record(retention, index - 1)->step == first_step) {
        index--;
    }
    gw_encoder_flush(retention->encoder, retention->db);
    bool is_stored = false;
    for (int64_t step = -1; index < retention->recent_count && recent_record(retention, index)->step < end; index++) {
        const gw_record *record = recent_record(retention, index);
        if (record->step != step) {
            step = record->step;
            is_stored = gw_db_integer(retention->db, "SELECT 1 FROM segment WHERE trace = ? AND step = ?", "il",
                                      GW_OWN_TRACE, step);
        }
        if (!is_stored) {
            gw_encoder_add(retention->encoder, retention->db, record, 1);
        }
    }
    gw_encoder_flush(retention->encoder, retention->db);
    retention->kept.unbroken_from = first_step;
}

static bool has_recurred_enough(gw_retention *retention, uint64_t place, int64_t step) {
    size_t at = 0;
    while (at < retention->recurrence_count && retention->recurrences[at].place != place) {
        at++;
    }
    if (at == retention->recurrence_count) {
        if (!GW_RESERVE(retention->recurrences, retention->recurrence_capacity, at + 1)) {
            return false;
        }
        retention->recurrences[retention->recurrence_count++] = (gw_recurrence){place, step, 1};
    }
    gw_recurrence *known = &retention->recurrences[at];
    known->step_count += known->latest_step != step && known->step_count <= STEPS_KEPT_FOR_A_CONFLICT;
    known->latest_step = step;
    return known->step_count > STEPS_KEPT_FOR_A_CONFLICT;
}

void gw_retention_keep_conflict(gw_retention *retention, uint64_t place, int64_t step, int64_t saved_seq,
                                int64_t write_seq) {
    if (!retention->keep_steps || has_recurred_enough(retention, place, step)) {
        return;
    }
    drop_old_steps(retention, step);
    if (retention->kept.undecided_from <= step) {
        retention->kept.undecided_from = step + 1;
    }
    /* A save has no record of its own, and the one before it may end an earlier step. */
    int64_t seq = saved_seq && remembers(retention, saved_seq + 1) ? saved_seq + 1 : write_seq;
    if (remembers(retention, seq)) {
        restore_steps(retention, find_record(retention, seq));
    }
}
