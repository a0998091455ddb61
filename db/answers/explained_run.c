/* Turns a run's rows into what `explain` and `report` show. Conflicts that differ only in rank, step or tensor fold
 * into one item: 106 statistics on two ranks in every step are one GW001. Ignored items are then dropped, and the
 * others get their fixes, which are those that `check` tried if it predicted the conflict. */
#include "db/answers/explained_run.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "rules/ignores.h"
#include "support/array.h"
#include "support/source_file.h"

extern const char gw_sql_run_conflicts[], gw_sql_run_sources[], gw_sql_unchecked_sources[], gw_sql_replicas_equal[];

/* The columns of run_conflicts.sql. */
enum {
    TRACE,
    KIND,
    RANK,
    RULE,
    CAUSE,
    HARM,
    FACTS,
    MODEL,
    TENSOR,
    SHAPE,
    SAVED_BY,
    DETAIL,
    FIRST_STEP,
    EXPECTED_VERSION,
    ACTUAL_VERSION,
    LAST_STEP,
    GRADIENT_ERROR,
    TENSOR_KEY,
    FINDING,
    FIRST_SITE
};

static gw_explanation explanation_of_row(gw_db *db, sqlite3_stmt *row, const gw_explained_run *explained) {
    unsigned facts = (unsigned)sqlite3_column_int(row, FACTS);
    gw_explanation explanation = {
        .known = {sqlite3_column_int(row, RULE), sqlite3_column_int(row, CAUSE), facts, facts,
                  explained->job.world_size, explained->job.framework},
        .harm = sqlite3_column_int(row, HARM),
        .is_measured = sqlite3_column_type(row, GRADIENT_ERROR) != SQLITE_NULL,
        .gradient_error = sqlite3_column_double(row, GRADIENT_ERROR),
        .model = gw_column_copy(row, MODEL),
        .tensor = gw_column_copy(row, TENSOR),
        .shape = gw_column_copy(row, SHAPE),
        .saved_by = gw_column_copy(row, SAVED_BY),
        .detail = gw_column_copy(row, DETAIL),
        .observed = true,
        .expected_version = sqlite3_column_int64(row, EXPECTED_VERSION),
        .actual_version = sqlite3_column_int64(row, ACTUAL_VERSION),
    };
    for (int role = 0; role < GW_SITE_ROLES; role++) {
        explanation.places[role] =
            gw_recorded_place(db, sqlite3_column_int64(row, TRACE), sqlite3_column_int64(row, FIRST_SITE + role));
    }
    return explanation;
}

static bool same_place(const gw_place *a, const gw_place *b) {
    return a->line == b->line && (a->file && b->file ? strcmp(a->file, b->file) == 0 : a->file == b->file);
}

/* The same grouping as in the view `diagnoses`. */
static bool are_alike(const gw_explanation *a, const gw_explanation *b) {
    return a->known.rule == b->known.rule &&
           same_place(gw_explanation_outermost_save(a), gw_explanation_outermost_save(b)) &&
           (gw_rule_of(a->known.rule)->differs_by_rank ||
            same_place(&a->places[GW_SITE_WRITE], &b->places[GW_SITE_WRITE])) &&
           same_place(&a->places[GW_SITE_BACKWARD], &b->places[GW_SITE_BACKWARD]);
}

/* Takes the explanation over. */
static gw_explained_item *add_item(gw_explained_run *explained, gw_db *db, gw_explanation *explanation) {
    if (!gw_rule_code(explanation->known.rule)) {
        gw_db_refuse(db, SQLITE_CORRUPT, "the database %s has a rule that this version of gradwatch lacks", db->path);
    } else if (!GW_RESERVE(explained->items, explained->item_capacity, explained->item_count + 1)) {
        gw_db_out_of_memory(db);
    } else {
        gw_explained_item *item = &explained->items[explained->item_count++];
        *item = (gw_explained_item){.explanation = *explanation};
        return item;
    }
    gw_explanation_free(explanation);
    return NULL;
}

static gw_explained_item *fold_explanation(gw_explained_run *explained, gw_db *db, gw_explanation *explanation) {
    for (size_t i = 0; i < explained->item_count; i++) {
        gw_explanation *known = &explained->items[i].explanation;
        if (are_alike(known, explanation)) {
            gw_explanation_fold(known, explanation);
            gw_explanation_free(explanation);
            return &explained->items[i];
        }
    }
    return add_item(explained, db, explanation);
}

static bool fold_rank(gw_explained_item *item, gw_affected_rank rank) {
    size_t at = 0;
    while (at < item->rank_count && item->ranks[at].rank < rank.rank) {
        at++;
    }
    if (at < item->rank_count && item->ranks[at].rank == rank.rank) {
        item->ranks[at].harm = rank.harm > item->ranks[at].harm ? rank.harm : item->ranks[at].harm;
        return true;
    }
    if (!GW_RESERVE(item->ranks, item->rank_capacity, item->rank_count + 1)) {
        return false;
    }
    memmove(&item->ranks[at + 1], &item->ranks[at], (item->rank_count++ - at) * sizeof rank);
    item->ranks[at] = rank;
    return true;
}

/* `seen` is the set of the tensors that are counted already, each after the index of its item. */
static void count_tensor(gw_explained_item *item, size_t index, const char *tensor, json_t *seen) {
    char key[512];
    snprintf(key, sizeof key, "%zu %s", index, tensor);
    if (!json_object_get(seen, key)) {
        json_object_set_new_nocheck(seen, key, json_true());
        item->tensor_count++;
    }
}

static void load_conflicts(gw_explained_run *explained, gw_db *db, const char *run) {
    json_t *seen = json_object();
    sqlite3_stmt *row = gw_db_query(db, gw_sql_run_conflicts, "t", run);
    while (gw_db_next(db, row)) {
        gw_explanation explanation = explanation_of_row(db, row, explained);
        gw_explained_item *item = fold_explanation(explained, db, &explanation);
        if (!item) {
            continue;
        }
        if (item->rank_count == 0) {
            item->first_step = sqlite3_column_int64(row, FIRST_STEP);
            item->finding = sqlite3_column_int64(row, FINDING);
            item->status = item->finding ? GW_CONFIRMED : GW_RUNTIME_ONLY;
        }
        if (sqlite3_column_int64(row, LAST_STEP) > item->last_step) {
            item->last_step = sqlite3_column_int64(row, LAST_STEP);
        }
        count_tensor(item, (size_t)(item - explained->items), gw_column_text(row, TENSOR_KEY), seen);
        if (!fold_rank(item, (gw_affected_rank){.rank = sqlite3_column_int(row, RANK),
                                                .harm = sqlite3_column_int(row, HARM),
                                                .trace = sqlite3_column_int64(row, TRACE),
                                                .kind = sqlite3_column_int64(row, KIND)})) {
            gw_db_out_of_memory(db);
        }
    }
    json_decref(seen);
}

static void load_changed_sources(gw_explained_run *explained, gw_db *db, const char *run) {
    sqlite3_stmt *row = gw_db_query(db, gw_sql_run_sources, "t", run);
    while (gw_db_next(db, row)) {
        int64_t hash = gw_source_hash(gw_column_text(row, 0));
        int64_t at_run = sqlite3_column_int64(row, 1);
        int64_t at_check = sqlite3_column_int64(row, 2);
        gw_changed_source source = {NULL, at_run && at_run != hash, at_check && at_check != hash, hash == 0,
                                    sqlite3_column_int(row, 3)};
        if (!source.since_run && !source.since_check && !source.is_doubtful) {
            continue;
        }
        source.file = gw_column_copy(row, 0);
        if (source.file && GW_RESERVE(explained->changed, explained->changed_capacity, explained->changed_count + 1)) {
            explained->changed[explained->changed_count++] = source;
        } else {
            free(source.file);
            gw_db_out_of_memory(db);
        }
    }
}

static const gw_changed_source *change_of(const gw_explained_run *explained, const char *file) {
    for (size_t i = 0; file && i < explained->changed_count; i++) {
        if (strcmp(explained->changed[i].file, file) == 0) {
            return &explained->changed[i];
        }
    }
    return NULL;
}

bool gw_has_changed_since_run(const gw_explained_run *explained, const char *file) {
    const gw_changed_source *change = change_of(explained, file);
    return change && change->since_run;
}

/* A file that has changed since the check is not quoted, as its line may now be another. */
static gw_place place_of_finding(const gw_explained_run *explained, const char *file, int line) {
    const gw_changed_source *change = change_of(explained, file);
    return change && change->since_check ? (gw_place){.file = strdup(file), .line = line} : gw_place_read(file, line);
}

static gw_framework framework_of_finding(const gw_job *job, const char *file) {
    bool is_python = file && gw_source_is_python(file);
    return is_python && job->framework.pytorch ? job->framework : (gw_framework){.pytorch = is_python};
}

static void load_unconfirmed_findings(gw_explained_run *explained, gw_db *db, const char *run) {
    sqlite3_stmt *row = gw_db_query(db,
                                    "SELECT id, rule, status = 'not_run', message, tensor, saved_file, saved_line,"
                                    "       forward_file, forward_line, write_file, write_line, backward_file,"
                                    "       backward_line, harm "
                                    "FROM _unconfirmed WHERE run IS nullif(?, '') ORDER BY 3, write_file, write_line",
                                    "t", run);
    while (gw_db_next(db, row)) {
        gw_explanation explanation = {
            .known.rule = sqlite3_column_int(row, 1),
            .known.framework = framework_of_finding(&explained->job, gw_column_text(row, 9)),
            .harm = sqlite3_column_int(row, 13),
            .prediction = gw_column_copy(row, 3),
            .tensor = gw_column_copy(row, 4),
        };
        for (int role = 0; role < GW_SITE_ROLES; role++) {
            explanation.places[role] =
                place_of_finding(explained, gw_column_text(row, 5 + 2 * role), sqlite3_column_int(row, 6 + 2 * role));
        }
        gw_explained_item *item = add_item(explained, db, &explanation);
        if (item) {
            item->finding = sqlite3_column_int64(row, 0);
            item->status = sqlite3_column_int(row, 2) ? GW_NOT_RUN : GW_NOT_OBSERVED;
        }
    }
}

static void free_item(gw_explained_item *item) {
    gw_explanation_free(&item->explanation);
    free(item->ranks);
    for (size_t fix = 0; fix < item->fix_count; fix++) {
        gw_place_free(&item->fixes[fix].at);
    }
}

/* The job has asked already, but the merge makes conflicts too, and settings may be newer than the run. Comments count
 * only while the lines are where they were. */
static bool is_ignored(const gw_explained_run *explained, const gw_explanation *explanation, gw_ignores *comments) {
    const gw_place *place = &explanation->places[GW_SITE_WRITE];
    gw_rule_set rules = gw_ignores_of_settings(place->file);
    if (place->file && !place->is_doubtful && !gw_has_changed_since_run(explained, place->file)) {
        rules |= gw_ignores_at(comments, place->file, place->line, place->line);
    }
    return (explanation->known.all_facts & GW_FACT_IGNORED) || (rules & GW_RULE_BIT(explanation->known.rule));
}

static void drop_ignored(gw_explained_run *explained) {
    gw_ignores *comments = gw_ignores_new();
    size_t kept = 0;
    for (size_t i = 0; i < explained->item_count; i++) {
        gw_explained_item *item = &explained->items[i];
        if (is_ignored(explained, &item->explanation, comments)) {
            explained->ignored_count++;
            free_item(item);
        } else {
            explained->items[kept++] = *item;
        }
    }
    explained->item_count = kept;
    gw_ignores_free(comments);
}

/* What the ranks' checksums add: their values where they drift, and that they do not where gradients were unreduced. */
static void load_replicas(gw_explained_item *item, gw_db *db, const char *run) {
    gw_explanation *explanation = &item->explanation;
    if (explanation->observed && explanation->known.rule == GW_RULE_UNREDUCED_GRADIENTS &&
        !(explanation->known.any_facts &
          (GW_FACT_OUTSIDE_DDP | GW_FACT_FROZEN_WHEN_WRAPPED | GW_FACT_REPLACED_PARAMETER)) &&
        gw_db_integer(db, gw_sql_replicas_equal, "ttl", run, explanation->model, item->first_step)) {
        explanation->known.all_facts |= GW_FACT_REPLICAS_EQUAL;
    }
    for (size_t i = 0; explanation->known.rule == GW_RULE_REPLICA_DRIFT && i < item->rank_count; i++) {
        gw_affected_rank *rank = &item->ranks[i];
        sqlite3_stmt *row =
            gw_db_query(db,
                        "SELECT value FROM conflict_kind AS known "
                        "JOIN conflict ON conflict.trace = known.trace AND kind = known.id "
                        "JOIN checksum USING (trace, label, seq) WHERE known.trace = ? AND id = ? LIMIT 1",
                        "ll", rank->trace, rank->kind);
        while (gw_db_next(db, row)) {
            rank->has_checksum = true;
            rank->checksum = (uint64_t)sqlite3_column_int64(row, 0);
        }
    }
}

static bool offers(const gw_explained_item *item, gw_remedy remedy) {
    for (size_t i = 0; i < item->fix_count; i++) {
        if (item->fixes[i].remedy == remedy) {
            return true;
        }
    }
    return false;
}

static void load_checked_fixes(gw_explained_item *item, gw_db *db) {
    sqlite3_stmt *row = gw_db_query(
        db, "SELECT remedy, file, line FROM checked_fix WHERE finding = ? ORDER BY position", "l", item->finding);
    while (gw_db_next(db, row)) {
        gw_remedy remedy = gw_remedy_find(gw_column_text(row, 0));
        if (gw_remedy_applies(remedy, &item->explanation.known) && !offers(item, remedy)) {
            item->fixes[item->fix_count++] =
                (gw_offered_fix){remedy, true, {.file = gw_column_copy(row, 1), .line = sqlite3_column_int(row, 2)}};
        }
    }
}

static bool shares_backward_with_update(const gw_explained_run *explained, const gw_explanation *explanation) {
    for (size_t i = 0; i < explained->item_count; i++) {
        const gw_explanation *other = &explained->items[i].explanation;
        if (other->observed && other->known.rule == GW_RULE_RUNNING_STATS_UPDATE &&
            same_place(&other->places[GW_SITE_BACKWARD], &explanation->places[GW_SITE_BACKWARD])) {
            return true;
        }
    }
    return false;
}

/* Checked fixes replace those that merely fit the facts, since a fix that the analyzer left out may have failed. */
static void choose_fixes(const gw_explained_run *explained, gw_explained_item *item, gw_db *db) {
    gw_explanation *explanation = &item->explanation;
    load_checked_fixes(item, db);
    bool has_checked_fixes = item->fix_count > 0;
    if (shares_backward_with_update(explained, explanation)) {
        explanation->known.any_facts |= GW_FACT_STATISTICS_UPDATED;
    }
    for (gw_remedy remedy = GW_REMEDY_NONE + 1; explanation->observed && remedy < GW_REMEDY_END; remedy++) {
        if ((!has_checked_fixes || gw_remedy_of(remedy)->needs_no_edit) &&
            gw_remedy_fits(remedy, &explanation->known) && !offers(item, remedy)) {
            item->fixes[item->fix_count++] = (gw_offered_fix){.remedy = remedy};
        }
    }
}

/* Shortens `*folder`, which starts as NULL, until it holds the place's file. */
static void widen_folder(char **folder, const gw_place *place) {
    if (!place->file || place->file[0] != '/') {
        return;
    }
    *folder = *folder ? *folder : strdup(place->file);
    while (*folder && **folder && gw_path_under(place->file, *folder) == place->file) {
        *strrchr(*folder, '/') = '\0';
    }
}

static void choose_folder(gw_explained_run *explained) {
    char *common = NULL;
    for (size_t i = 0; i < explained->item_count; i++) {
        const gw_explained_item *item = &explained->items[i];
        for (int role = 0; role < GW_SITE_ROLES; role++) {
            widen_folder(&common, &item->explanation.places[role]);
        }
        for (size_t fix = 0; fix < item->fix_count; fix++) {
            widen_folder(&common, &item->fixes[fix].at);
        }
    }
    char *here = realpath(".", NULL);
    explained->folder_is_elsewhere =
        common && *common && !(here && (strcmp(common, here) == 0 || gw_path_under(common, here) != common));
    explained->folder = explained->folder_is_elsewhere ? common : here;
    free(explained->folder_is_elsewhere ? here : common);
}

bool gw_explained_run_load(gw_explained_run *explained, gw_db *db, const char *run) {
    *explained = (gw_explained_run){0};
    gw_db_script(db, "BEGIN");
    gw_job_load(&explained->job, db, run);
    load_changed_sources(explained, db, run);
    load_conflicts(explained, db, run);
    drop_ignored(explained);
    load_unconfirmed_findings(explained, db, run);
    for (size_t i = 0; i < explained->item_count; i++) {
        gw_explained_item *item = &explained->items[i];
        const gw_place *places = item->explanation.places;
        item->is_checked = gw_db_integer(db, "SELECT 1 FROM checked_source WHERE file = coalesce(?, ?)", "tt",
                                         places[GW_SITE_WRITE].file, places[GW_SITE_BACKWARD].file);
        const gw_changed_source *change = change_of(explained, places[GW_SITE_WRITE].file);
        item->has_moved = change && (change->is_doubtful || change->since_run != change->since_check);
        choose_fixes(explained, item, db);
        load_replicas(item, db, run);
    }
    choose_folder(explained);
    return gw_db_finish(db);
}

void gw_explained_run_free(gw_explained_run *explained) {
    for (size_t i = 0; i < explained->item_count; i++) {
        free_item(&explained->items[i]);
    }
    for (size_t i = 0; i < explained->changed_count; i++) {
        free(explained->changed[i].file);
    }
    free(explained->items);
    free(explained->changed);
    gw_job_free(&explained->job);
    free(explained->folder);
}

char **gw_unchecked_sources(gw_db *db, const char *run) {
    char **files = NULL;
    size_t count = 0;
    size_t capacity = 0;
    sqlite3_stmt *row = gw_db_query(db, gw_sql_unchecked_sources, "t", run);
    while (gw_db_next(db, row)) {
        if (access(gw_column_text(row, 0), R_OK) == 0 && GW_RESERVE(files, capacity, count + 2)) {
            files[count++] = gw_column_copy(row, 0);
            files[count] = NULL;
        }
    }
    return files;
}
