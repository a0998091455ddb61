/* The runtime's side of the trace. With --no-trace nothing is stored, and conflicts are still reported. */
#ifndef GRADWATCH_RUNTIME_CORE_TRACE_H
#define GRADWATCH_RUNTIME_CORE_TRACE_H

#include "db/recorder.h"
#include "runtime/core/process.h"

/* Records an event at the current site. `model` and `name` may be NULL. GW_EVENT_STEP ends a step. */
void gw_trace_event(gw_event_kind kind, const char *model, const char *name, int64_t size);

/* Commits the conflicts of one backward, step or collective, then fails with `status` and their explanation.
 * With GW_OK it warns instead, once for each rule and place. Any thread may call it. */
void gw_report_conflicts(const gw_conflict *conflicts, size_t count, gw_status status);

/* Only records it, for a caller that words the failure itself. */
void gw_record_conflict(const gw_conflict *conflict);

/* Commits everything and marks this rank as failed, before the job is aborted. Any thread may call it. */
void gw_trace_abort(void);

static inline gw_site gw_site_of(gw_call_site site) {
    return (gw_site){site.file, site.function, site.line, site.earliest_line};
}

gw_recorder *gw_trace_recorder(void); /* NULL with --no-trace */
uint32_t gw_trace_number(void);       /* counts the traces that this process has opened, so that cached ids expire */
gw_site_id gw_trace_current_site(void);
int64_t gw_trace_position(void);

/* For gw_init and gw_shutdown. */
bool gw_trace_open(const gw_settings *settings);
void gw_trace_close(bool failed);
gw_on_conflict gw_conflict_policy(void);

#endif
