/* Records a verdict, and decides whether the user hears of it. */
#include <stdlib.h>

#include "python/shim/judge.h"
#include "python/shim/session.h"

/* A loop repeats its conflict in every step, so each rule and pair of sites is warned of once. */
static bool is_news(gw_torch_session *session, const gw_conflict *conflict) {
    const gw_site *write = &conflict->write;
    const gw_site *backward = &conflict->backward;
    json_t *key = json_sprintf("%d %s:%d %s:%d", (int)conflict->rule, write->file ? write->file : "", write->line,
                               backward->file ? backward->file : "", backward->line);
    const bool is_new = !key || !json_object_get(session->warned, json_string_value(key));
    json_object_set(session->warned, json_string_value(key), json_true());
    json_decref(key);
    return is_new;
}

static bool announce(gw_torch_session *session, const gw_torch_verdict *verdict) {
    if (verdict->count == 0) {
        return true;
    }
    if (!verdict->is_error && (verdict->is_quiet || !is_news(session, verdict->conflicts))) {
        gw_recorder_conflicts_later(session->recorder, verdict->conflicts, verdict->count);
        return true;
    }
    gw_recorder_conflicts(session->recorder, verdict->conflicts, verdict->count);
    session->context.is_error = verdict->is_error;
    session->message = gw_conflict_message(verdict->conflicts, verdict->count, &session->context);
    return session->message != NULL;
}

bool gw_torch_report(gw_torch_session *session, const char *observation, const char **message) {
    free(session->message);
    session->message = NULL;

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
