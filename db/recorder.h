/* One rank's trace. Calls queue their records in bounded memory, and a thread of the recorder commits them to the
 * rank's own file several times a second, also while the job is blocked.
 *
 * Every call is thread-safe, copies its strings, and does nothing for a NULL recorder (--no-trace) or in a forked
 * child. Trouble after the start warns once on stderr and marks the run incomplete; it never stops the job. */
#ifndef GRADWATCH_DB_RECORDER_H
#define GRADWATCH_DB_RECORDER_H

#include <stddef.h>
#include <stdint.h>

#include "db/settings.h"
#include "rules/conflict.h"

typedef struct gw_recorder gw_recorder;

typedef struct {
    const char *run_id;   /* the same on every rank; NULL takes the settings' id, or else makes one */
    int rank, world_size; /* the launcher, which records only the job's command and status, has rank -1 */
    const char *device;
    const char *command; /* NULL takes this process's command line */
    gw_framework framework;
} gw_recorder_job;

/* Fails, with the cause, if the database cannot be written or is not ours. Do not call it with `no_trace`. */
gw_recorder *gw_recorder_open(const gw_settings *settings, const gw_recorder_job *job, gw_db_error *error);
/* For a process that learns its place in the job after it began to record. */
void gw_recorder_set_rank(gw_recorder *recorder, int rank, int world_size, const char *device);
/* Commits what is left and frees the recorder. A rank that never closes leaves the run incomplete. */
void gw_recorder_close(gw_recorder *recorder, bool failed);

/* Sites and labels are interned by content, at the cost of one hash lookup, and their ids may be cached until the
 * close. 0 stands for none. Intern a site only when it runs: that is how we know which lines ran cleanly. */
typedef uint32_t gw_site_id;
typedef uint32_t gw_label_id;
gw_site_id gw_recorder_site(gw_recorder *recorder, const gw_site *site);
/* What a tensor is called. Activations have neither model nor name, and so share a label for each shape.
 * With ndim -1 there is no shape: the label of a model, or of a collective. */
gw_label_id gw_recorder_label(gw_recorder *recorder, const char *model, const char *name, const int64_t *dims,
                              int ndim);

typedef struct {
    int64_t tensor_id; /* above 0, and unique in this process; views share their base's */
    int64_t version;   /* after the write */
    gw_label_id label;
    gw_site_id site;
    gw_cause cause;
    bool bumped;
} gw_write_record;

/* Returns the write's `seq`. */
int64_t gw_recorder_write(gw_recorder *recorder, const gw_write_record *write);

/* Gives the tensor's earlier writes under `old` its new label, as when a layer joins a model after its initialisation.
 */
void gw_recorder_relabel(gw_recorder *recorder, int64_t tensor_id, gw_label_id old, gw_label_id label);

/* The numbers are stored in databases. */
typedef enum {
    GW_EVENT_FORWARD = 1,    /* an outermost or DDP forward begins; the label has its model */
    GW_EVENT_BACKWARD = 2,   /* a backward begins */
    GW_EVENT_STEP = 3,       /* an optimizer step has finished, after its writes: this advances `step` */
    GW_EVENT_COLLECTIVE = 4, /* one begins; the label's name is its kind ("all_reduce"), and `size` its bytes */
} gw_event_kind;

void gw_recorder_event(gw_recorder *recorder, gw_event_kind kind, gw_site_id site, gw_label_id label, int64_t size);

/* The `seq` of the latest record. One atomic load. */
int64_t gw_recorder_position(const gw_recorder *recorder);

/* Records all the conflicts of one backward, step or collective, in the order in which the message would name them.
 * They are committed, with everything before them, when this returns. */
void gw_recorder_conflicts(gw_recorder *recorder, const gw_conflict *conflicts, size_t count);
/* The same for conflicts that nobody is told of, such as a protected job's repeats: they are queued like writes. */
void gw_recorder_conflicts_later(gw_recorder *recorder, const gw_conflict *conflicts, size_t count);
/* What `explain` says was observed. The level comes from the settings, and steps and backwards from the events. */
void gw_recorder_count_audit(gw_recorder *recorder);
/* Something that was not observed, as a sentence: "Writes inside this compiled region were not seen." Saying it again
 * costs a lookup and stores nothing. `site` may be NULL, here and below. */
void gw_recorder_note(gw_recorder *recorder, const gw_site *site, const char *text);
/* Recording has stopped or has a gap, so the run is incomplete. `reason` is a clause. Committed when this returns. */
void gw_recorder_give_up(gw_recorder *recorder, const char *reason);
/* The job's own error, whatever it is about: "RuntimeError: ...". `explain` shows each rank's latest, if the rank
 * fails. Committed when this returns. */
void gw_recorder_error(gw_recorder *recorder, const gw_site *site, const char *text);
/* For the launcher: the job's status, as a shell would give it. */
void gw_recorder_exit_status(gw_recorder *recorder, int status);

/* Of parameters that should be replicas. The merge compares the ranks' values, and makes the GW010 conflicts. */
typedef struct {
    int64_t replica_set; /* the same on the ranks that hold these replicas, and another for each wrapper and group */
    gw_label_id label;   /* the model; with a tensor's name if each parameter has a checksum of its own */
    int64_t round;       /* from 0 up, and the same on every rank at the same moment: the wrapper's forwards, say */
    uint64_t value;
    gw_site_id site;
} gw_checksum;

void gw_recorder_checksum(gw_recorder *recorder, const gw_checksum *checksum);

/* Where a rank is, in a job that hangs. */
typedef struct {
    int rank;
    const char *call; /* "all_reduce of 64 bytes", "has ended"; NULL if it is in no collective */
    int64_t number;   /* of that collective in its group; 0 if unknown */
    gw_site site;
} gw_whereabouts;

/* A rank may tell of itself, or of all. `explain` shows the latest word on each rank beside a GW007 conflict, or if the
 * job did not end well. Committed when this returns. */
void gw_recorder_whereabouts(gw_recorder *recorder, const gw_whereabouts *ranks, size_t count);

/* Commits everything recorded so far, as before a job is aborted. With `failed`, also marks the rank as failed, in
 * case it never gets to close. */
void gw_recorder_flush(gw_recorder *recorder, bool failed);

#endif
