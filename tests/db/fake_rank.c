/* A rank that records without computing, for the tests and benchmarks of the trace. See `options` for what it can do.
 * A step is a forward, --writes writes, a backward and the step itself. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "db/recorder.h"
#include "support/array.h"

enum { TENSORS = 100, WATCHED_ID = TENSORS + 1 };

static struct {
    long rank, world_size, steps, writes;
    long irregular;   /* 1: writes tensors at random, so that no step repeats another */
    long pause;       /* microseconds before each backward; it first prints the step */
    long conflict_at; /* a step */
    long die;         /* 1: SIGKILL right after the conflict */
    long watched;     /* how many of the last steps also write the tensor of the conflict */
    long stray_at;    /* a step with one more collective */
    long wait_at;     /* a step in which it prints a line, and waits for stdin to end */
    long recurs;      /* 1: the conflict comes in every later step too */
    long percent;     /* its measured error */
    long pytorch;     /* 1: claims to be PyTorch, and audits its first step */
    long checksums;   /* 1: records one in each step, which differs by rank from drift_from up to drift_to */
    long drift_from, drift_to;
    long unreduced_at; /* a step with a GW005 */
    long descriptors;  /* the limit under which it opens its trace */
    long stuck;        /* 1: ends in a collective of its own, with a GW007 */
} job = {
    .world_size = 1, .steps = 10, .writes = 10, .conflict_at = -1, .stray_at = -1, .wait_at = -1, .unreduced_at = -1};
static const char *watched_name = "watched";
static const char *own_error; /* with which it fails at the end */
static const char *note;

static const struct {
    const char *name;
    long *number;
    const char **text;
} options[] = {
    {"rank", .number = &job.rank},
    {"world-size", .number = &job.world_size},
    {"steps", .number = &job.steps},
    {"writes", .number = &job.writes},
    {"irregular", .number = &job.irregular},
    {"pause", .number = &job.pause},
    {"conflict-at", .number = &job.conflict_at},
    {"die", .number = &job.die},
    {"watched", .number = &job.watched},
    {"stray-at", .number = &job.stray_at},
    {"wait-at", .number = &job.wait_at},
    {"recurs", .number = &job.recurs},
    {"percent", .number = &job.percent},
    {"pytorch", .number = &job.pytorch},
    {"checksums", .number = &job.checksums},
    {"drift-from", .number = &job.drift_from},
    {"drift-to", .number = &job.drift_to},
    {"unreduced-at", .number = &job.unreduced_at},
    {"stuck", .number = &job.stuck},
    {"descriptors", .number = &job.descriptors},
    {"name", .text = &watched_name},
    {"error", .text = &own_error},
    {"note", .text = &note},
};

static const int64_t shape[] = {8, 3};
static gw_recorder *recorder;
static gw_label_id labels[WATCHED_ID + 1];
static int64_t versions[WATCHED_ID + 1];

/* Not this file, or each `explain` would first check the whole repository that holds it. */
#define HERE ((gw_site){.file = "/absent/train.c", .line = __LINE__})

static gw_site_id site_id(gw_site site) {
    return gw_recorder_site(recorder, &site);
}

static int64_t write_tensor(int64_t id, gw_cause cause, gw_site_id site) {
    return gw_recorder_write(recorder, &(gw_write_record){id, ++versions[id], labels[id], site, cause, true});
}

static void record_conflict(void) {
    gw_conflict conflict = {
        .rule = GW_RULE_BUFFER_BROADCAST,
        .cause = GW_CAUSE_DDP_BUFFER_BROADCAST,
        .harm = job.rank == 1 ? GW_HARM_WRONG_GRADIENT : GW_HARM_HARMLESS,
        .is_measured = job.percent > 0,
        .gradient_error = (double)job.percent / 100,
        .tensor_id = WATCHED_ID,
        .model = "Net",
        .tensor = watched_name,
        .dims = shape,
        .ndim = 2,
        .expected_version = versions[WATCHED_ID],
        .actual_version = versions[WATCHED_ID] + 1,
        .saved = HERE,
        .write = HERE,
        .backward = HERE,
        .saved_seq = gw_recorder_position(recorder),
    };
    conflict.write_seq = write_tensor(WATCHED_ID, conflict.cause, site_id(conflict.write));
    (job.recurs ? gw_recorder_conflicts_later : gw_recorder_conflicts)(recorder, &conflict, 1);
    if (job.die) {
        raise(SIGKILL);
    }
}

static void record_step(long step) {
    gw_recorder_event(recorder, GW_EVENT_FORWARD, site_id(HERE), 0, 0);
    gw_site_id site = site_id(HERE);
    for (long i = 0; i < job.writes; i++) {
        write_tensor(1 + (job.irregular ? random() : i) % TENSORS, GW_CAUSE_OPTIMIZER_STEP, site);
    }
    if (step >= job.steps - job.watched) {
        write_tensor(WATCHED_ID, GW_CAUSE_INPLACE_OP, site_id(HERE));
    }
    if (job.pytorch && step == 0) {
        gw_recorder_count_audit(recorder);
    }
    if (job.checksums) {
        bool differs = step >= job.drift_from && step < job.drift_to;
        gw_label_id model = gw_recorder_label(recorder, "Net", NULL, NULL, -1);
        gw_recorder_checksum(recorder,
                             &(gw_checksum){0, model, step, (uint64_t)(step + (differs ? job.rank << 32 : 0)), site});
    }
    if (step == job.unreduced_at) {
        gw_recorder_conflicts(recorder,
                              &(gw_conflict){.rule = GW_RULE_UNREDUCED_GRADIENTS, .model = "Net", .write = HERE}, 1);
    }
    if (step == job.conflict_at || (job.recurs && step > job.conflict_at)) {
        record_conflict();
    }
    if (step == job.stray_at) {
        gw_label_id kind = gw_recorder_label(recorder, NULL, "broadcast", NULL, -1);
        gw_recorder_event(recorder, GW_EVENT_COLLECTIVE, site_id(HERE), kind, 64);
    }
    if (step == job.wait_at) {
        puts("waiting");
        fflush(stdout);
        while (getchar() != EOF) {
        }
    }
    if (job.pause) {
        printf("%ld\n", step);
        fflush(stdout);
        usleep((useconds_t)job.pause);
    }
    gw_recorder_event(recorder, GW_EVENT_BACKWARD, site_id(HERE), 0, 0);
    gw_recorder_event(recorder, GW_EVENT_STEP, site_id(HERE), 0, 0);
}

static void record_ending(void) {
    if (note) {
        gw_recorder_note(recorder, &HERE, note);
    }
    if (job.stuck) {
        gw_whereabouts own = {(int)job.rank, job.rank ? "barrier" : "broadcast of 64 bytes", 16, HERE};
        gw_recorder_whereabouts(recorder, &own, 1);
        gw_recorder_conflicts(recorder, &(gw_conflict){.rule = GW_RULE_RANK_DIVERGENT_COLLECTIVE, .write = own.site},
                              1);
    }
    if (own_error) {
        gw_recorder_error(recorder, &HERE, own_error);
    }
}

/* --NAME=VALUE */
static bool read_option(const char *word) {
    for (size_t i = 0; i < GW_COUNT_OF(options); i++) {
        size_t length = strlen(options[i].name);
        if (strncmp(word, "--", 2) != 0 || strncmp(word + 2, options[i].name, length) != 0 || word[2 + length] != '=') {
            continue;
        }
        if (options[i].text) {
            *options[i].text = word + length + 3;
        } else {
            *options[i].number = strtol(word + length + 3, NULL, 10);
        }
        return true;
    }
    return false;
}

static bool read_options(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        if (!read_option(argv[i])) {
            return false;
        }
    }
    return true;
}

int main(int argc, char **argv) {
    gw_settings settings;
    gw_db_error error = {"bad options"};
    if (read_options(argc, argv) && gw_settings_read(&settings, &error)) {
        gw_recorder_job described = {.rank = (int)job.rank,
                                     .world_size = (int)job.world_size,
                                     .device = "cpu",
                                     .framework = {job.pytorch, 2, 13}};
        struct rlimit before;
        getrlimit(RLIMIT_NOFILE, &before);
        setrlimit(RLIMIT_NOFILE,
                  &(struct rlimit){job.descriptors ? (rlim_t)job.descriptors : before.rlim_cur, before.rlim_max});
        recorder = gw_recorder_open(&settings, &described, &error);
        setrlimit(RLIMIT_NOFILE, &before);
    }
    if (!recorder) {
        fprintf(stderr, "%s\n", error.text);
        return 1;
    }
    for (int id = 1; id <= WATCHED_ID; id++) {
        char name[32];
        snprintf(name, sizeof name, "layer%d.weight", id);
        labels[id] = gw_recorder_label(recorder, "Net", id == WATCHED_ID ? watched_name : name, shape, 2);
    }
    for (long step = 0; step < job.steps; step++) {
        record_step(step);
    }
    record_ending();
    gw_recorder_close(recorder, own_error);
    return own_error != NULL;
}
