/* Records the conflicts of an observation, and decides whether the user hears of them. */
#include <stdlib.h>
#include <string.h>

#include "python/shim/observation.h"
#include "python/shim/rows.h"
#include "python/shim/session.h"
#include "rules/ignores.h"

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

static bool list_rows(gw_torch_session *session, const gw_torch_conflicts *found, const char *message) {
    const int64_t last_seq = gw_recorder_position(session->recorder);
    json_t *rows = gw_torch_rows(found->conflicts, found->count, &session->context, last_seq);
    json_t *news = json_pack("{s:o, s:o}", "conflicts", rows, "explanation", json_string_nocheck(message));
    session->rows = json_dumps(news, JSON_COMPACT);
    json_decref(news);
    return session->rows != NULL;
}

/* What is left of a judgement without the ignored conflicts. An error of PyTorch's is explained whatever is ignored. */
static gw_torch_conflicts without_ignored(const gw_torch_conflicts *all, bool has_raised, gw_conflict *room) {
    gw_torch_conflicts left = {.conflicts = room, .is_error = all->is_error, .is_quiet = all->is_quiet};
    bool may_harm = false;
    for (size_t i = 0; i < all->count; i++) {
        if (has_raised || !gw_conflict_is_ignored(&all->conflicts[i])) {
            room[left.count++] = all->conflicts[i];
            may_harm |= all->conflicts[i].harm != GW_HARM_HARMLESS;
        }
    }
    if (left.count < all->count && !may_harm) {
        left.is_error = false;
        left.is_quiet = true;
    }
    return left;
}

static bool announce(gw_torch_session *session, const gw_torch_conflicts *all, const gw_torch_conflicts *heard) {
    const json_int_t repeats = heard->count ? count_repeat(session, heard->conflicts, heard->is_quiet) : 0;
    const bool is_told = heard->is_error || (!heard->is_quiet && repeats == 0);
    const bool is_listed = heard->count && session->has_listeners && repeats < MOST_LISTED_REPEATS;
    if (is_told) {
        gw_recorder_conflicts(session->recorder, all->conflicts, all->count);
    } else {
        gw_recorder_conflicts_later(session->recorder, all->conflicts, all->count);
    }
    if (!is_told && !is_listed) {
        return true;
    }
    session->context.is_error = heard->is_error;
    char *message = gw_conflict_message(heard->conflicts, heard->count, &session->context);
    const bool has_rows = message && list_rows(session, all, message);
    if (is_told) {
        session->message = message;
    } else {
        free(message);
    }
    return has_rows;
}

static bool record(gw_torch_session *session, const gw_torch_conflicts *found, const json_t *observation) {
    if (found->count == 0) {
        return true;
    }
    gw_conflict *room = calloc(found->count, sizeof *room);
    if (!room) {
        return false;
    }
    const char *outcome = json_string_value(json_object_get(observation, "outcome"));
    const gw_torch_conflicts heard = without_ignored(found, outcome && strcmp(outcome, "raised") == 0, room);
    const bool comes_again = !heard.is_error && json_is_true(json_object_get(observation, "is_forecast"));
    const bool is_announced = comes_again || announce(session, found, &heard);
    free(room);
    return is_announced;
}

void gw_torch_pin(const char *name, const char *text) {
    gw_source_pin(name, text);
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

    json_t *parsed = json_loads(observation, 0, NULL);
    gw_torch_conflicts found;
    const bool reported = gw_torch_conflicts_of(parsed, &found) && record(session, &found, parsed);
    gw_torch_conflicts_free(&found);
    json_decref(parsed);
    session->position = gw_recorder_position(session->recorder);
    *message = session->message;
    return reported;
}
