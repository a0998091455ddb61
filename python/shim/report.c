/* Records a verdict, and decides whether the user hears of it. */
#include <stdlib.h>

#include "python/shim/judge.h"
#include "python/shim/rows.h"
#include "python/shim/session.h"

/* So that the list of a session of `watch()` stays bounded, however long the job runs. */
enum { MOST_LISTED_REPEATS = 1000 };

/* A loop repeats its conflict in every step. Returns how often this rule and pair of sites came up before. */
static json_int_t count_repeat(gw_torch_session *session, const gw_conflict *conflict, bool is_quiet) {
    const gw_site *write = &conflict->write;
    const gw_site *backward = &conflict->backward;
    json_t *key = json_sprintf("%d %d %s:%d %s:%d", is_quiet, (int)conflict->rule, write->file ? write->file : "",
                               write->line, backward->file ? backward->file : "", backward->line);
    const json_int_t before = key ? json_integer_value(json_object_get(session->warned, json_string_value(key))) : 0;
    json_object_set_new(session->warned, json_string_value(key), json_integer(before + 1));
    json_decref(key);
    return before;
}

static bool list_rows(gw_torch_session *session, const gw_conflict *conflicts, size_t count, const char *message) {
    json_t *rows = gw_torch_rows(conflicts, count, &session->context, gw_recorder_position(session->recorder));
    json_t *news = json_pack("{s:o, s:o}", "conflicts", rows, "explanation", json_string_nocheck(message));
    session->rows = json_dumps(news, JSON_COMPACT);
    json_decref(news);
    return session->rows != NULL;
}

static bool announce(gw_torch_session *session, const gw_torch_verdict *verdict) {
    if (verdict->count == 0) {
        return true;
    }
    const json_int_t repeats = count_repeat(session, verdict->conflicts, verdict->is_quiet);
    const bool is_told = verdict->is_error || (!verdict->is_quiet && repeats == 0);
    if (is_told) {
        gw_recorder_conflicts(session->recorder, verdict->conflicts, verdict->count);
    } else {
        gw_recorder_conflicts_later(session->recorder, verdict->conflicts, verdict->count);
    }
    if (!is_told && !(session->has_listeners && repeats < MOST_LISTED_REPEATS)) {
        return true;
    }
    session->context.is_error = verdict->is_error;
    char *message = gw_conflict_message(verdict->conflicts, verdict->count, &session->context);
    const bool is_listed = message && list_rows(session, verdict->conflicts, verdict->count, message);
    if (is_told) {
        session->message = message;
    } else {
        free(message);
    }
    return is_listed;
}

void gw_torch_listen(gw_torch_session *session, bool has_listeners) {
    session->has_listeners = has_listeners;
    json_object_clear(session->warned);
}

const char *gw_torch_latest_rows(const gw_torch_session *session) {
    return session->rows;
}

bool gw_torch_report(gw_torch_session *session, const char *observation, const char **message) {
    free(session->message);
    free(session->rows);
    session->message = session->rows = NULL;

    const gw_settings *settings = &session->settings;
    const bool saw_every_step =
        settings->record_full && settings->full_first_step == 0 && settings->full_last_step == INT64_MAX;
    json_t *parsed = json_loads(observation, 0, NULL);
    gw_torch_verdict verdict;
    const bool reported = gw_torch_judge(parsed, saw_every_step, &verdict) && announce(session, &verdict);
    gw_torch_verdict_free(&verdict);
    json_decref(parsed);
    *message = session->message;
    return reported;
}
