#include "runtime/core/trace.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "rules/ignores.h"
#include "runtime/core/site.h"
#include "runtime/core/warning.h"

static struct {
    gw_settings settings;
    gw_recorder *recorder;
    uint32_t number;
    atomic_int_fast64_t steps;
} trace;

bool gw_trace_open(const gw_settings *settings) {
    trace.settings = *settings;
    trace.number++;
    trace.steps = 0;
    if (settings->no_trace) {
        return true;
    }
    gw_recorder_job job = {
        .run_id = settings->run_id, .rank = gw_rank(), .world_size = gw_world_size(), .device = gw_device->name};
    gw_db_error error;
    trace.recorder = gw_recorder_open(settings, &job, &error);
    return trace.recorder || gw_fail(GW_ERR_IO, "%s", error.text);
}

static void record_latest_failure(void) {
    if (gw_unrecovered_failure()) {
        gw_recorder_error(trace.recorder, NULL, gw_unrecovered_failure());
    }
}

void gw_trace_close(bool failed) {
    if (failed) {
        record_latest_failure();
    }
    gw_recorder *recorder = trace.recorder;
    trace.recorder = NULL;
    gw_recorder_close(recorder, failed);
    gw_forget_warnings();
}

void gw_trace_abort(void) {
    record_latest_failure();
    gw_recorder_flush(trace.recorder, true);
}

gw_on_conflict gw_conflict_policy(void) {
    return trace.settings.on_conflict == GW_ON_CONFLICT_DEFAULT ? GW_ON_CONFLICT_STOP : trace.settings.on_conflict;
}

/* A step or a broadcast makes many writes from one call, so remembering the last site saves most look-ups. */
gw_site_id gw_trace_current_site(void) {
    static _Thread_local struct {
        gw_call_site site;
        gw_site_id id;
        uint32_t trace_number;
    } last;
    gw_call_site site = gw_current_site();
    if (last.trace_number != trace.number || last.site.line != site.line || last.site.file != site.file ||
        last.site.function != site.function) {
        gw_site described = gw_site_of(site);
        last.id = site.file ? gw_recorder_site(trace.recorder, &described) : 0;
        last.site = site;
        last.trace_number = trace.number;
    }
    return last.id;
}

void gw_trace_event(gw_event_kind kind, const char *model, const char *name, int64_t size) {
    if (trace.recorder) {
        gw_label_id label = model || name ? gw_recorder_label(trace.recorder, model, name, NULL, -1) : 0;
        gw_recorder_event(trace.recorder, kind, gw_trace_current_site(), label, size);
    }
    if (kind == GW_EVENT_STEP) {
        trace.steps++;
        gw_note_recovery();
    }
}

int64_t gw_trace_position(void) {
    return trace.recorder ? gw_recorder_position(trace.recorder) : 0;
}

gw_recorder *gw_trace_recorder(void) {
    return trace.recorder;
}

uint32_t gw_trace_number(void) {
    return trace.number;
}

static bool needs_warning(const gw_conflict *conflict) {
    return gw_is_first_warning(gw_rule_code(conflict->rule), conflict->write.file, conflict->write.line) &&
           !gw_conflict_is_ignored(conflict);
}

void gw_record_conflict(const gw_conflict *conflict) {
    if (gw_is_first_warning(gw_rule_code(conflict->rule), conflict->write.file, conflict->write.line)) {
        gw_recorder_conflicts(trace.recorder, conflict, 1);
    } else {
        gw_recorder_conflicts_later(trace.recorder, conflict, 1);
    }
}

void gw_report_conflicts(const gw_conflict *conflicts, size_t count, gw_status status) {
    size_t named = 0;
    while (status == GW_OK && named < count && !needs_warning(&conflicts[named])) {
        named++;
    }
    if (named == count) {
        gw_recorder_conflicts_later(trace.recorder, conflicts, count);
        return;
    }
    gw_recorder_conflicts(trace.recorder, conflicts, count);
    gw_conflict_context context = {.rank = gw_rank(),
                                   .world_size = gw_world_size(),
                                   .step = trace.steps,
                                   .is_error = status != GW_OK,
                                   .db = trace.recorder ? trace.settings.db : NULL};
    char *message = gw_conflict_message(conflicts + named, count - named, &context);
    const char *text = message ? message : gw_rule_summary(conflicts[named].rule);
    if (status == GW_OK) {
        gw_warn("%s", text);
    } else {
        gw_fail(status, "%s", text);
    }
    free(message);
}
