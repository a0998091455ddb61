#include "runtime/distributed/place.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "support/text.h"

const char *gw_move_name(gw_move move) {
    return move == GW_MOVE_BROADCAST ? "broadcast" : move == GW_MOVE_ALL_REDUCE ? "all_reduce" : "all_gather";
}

const char *gw_signature_name(const gw_signature *signature) {
    static const char *const names[] = {
        [GW_FOR_START_UP] = "start-up",
        [GW_FOR_LEAVING] = "shutdown",
        [GW_FOR_BARRIER] = "a barrier",
        [GW_FOR_MODEL_CHECK] = "DDP's comparison of the models",
        [GW_FOR_INITIAL_SYNC] = "DDP's initial sync",
        [GW_FOR_BUFFERS] = "DDP's buffer broadcast",
        [GW_FOR_GRADIENTS] = "DDP's gradient all-reduce",
        [GW_FOR_USED_PARAMETERS] = "DDP's search for unused parameters",
        [GW_FOR_BUCKET_ORDER] = "DDP's ordering of its buckets",
        [GW_FOR_BATCH_NORM] = "SyncBatchNorm's forward",
        [GW_FOR_BATCH_NORM_BACKWARD] = "SyncBatchNorm's backward",
        [GW_FOR_SAVING] = "saving a checkpoint",
        [GW_FOR_LOADING] = "loading a checkpoint",
    };
    static const char *const moves[] = {
        [GW_MOVE_BROADCAST] = "a broadcast",
        [GW_MOVE_ALL_REDUCE] = "an all-reduce",
        [GW_MOVE_ALL_GATHER] = "an all-gather",
    };
    return signature->purpose == GW_FOR_USER ? moves[signature->transfer.move] : names[signature->purpose];
}

/* Text that does not fit is cut. */
__attribute__((format(printf, 2, 3))) static void append(gw_rank_place *place, const char *format, ...) {
    const size_t used = strlen(place->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(place->text + used, sizeof place->text - used, format, arguments);
    va_end(arguments);
}

static void append_site(gw_rank_place *place, const gw_call_site *site) {
    if (site->file) {
        append(place, " at %s:%d (%s)", site->file, site->line, site->function);
    }
}

static void append_details(gw_rank_place *place, const gw_signature *signature) {
    static const char *const units[] = {
        [GW_WIRE_BYTE] = "bytes", [GW_WIRE_FLOAT32] = "float32", [GW_WIRE_INT64] = "int64"};
    static const char *const ops[] = {
        [GW_REDUCE_SUM] = "sum", [GW_REDUCE_AVG] = "average", [GW_REDUCE_MIN] = "minimum", [GW_REDUCE_MAX] = "maximum"};
    const gw_transfer *transfer = &signature->transfer;
    if (signature->purpose == GW_FOR_BARRIER || signature->purpose == GW_FOR_START_UP ||
        signature->purpose == GW_FOR_SAVING || signature->purpose == GW_FOR_LOADING) {
        return;
    }
    append(place, " (%" PRId64 " %s", transfer->count, units[transfer->type]);
    if (signature->model > 0) {
        append(place, ", wrapper %d", signature->model);
    } else if (signature->purpose == GW_FOR_USER && transfer->move == GW_MOVE_BROADCAST) {
        append(place, ", from rank %d", transfer->root);
    } else if (signature->purpose == GW_FOR_USER && transfer->move == GW_MOVE_ALL_REDUCE) {
        append(place, ", %s", ops[transfer->op]);
    }
    append(place, ")");
}

static void append_milestone(gw_rank_place *place, const gw_milestone *milestone) {
    append(place, "%s", gw_signature_name(&milestone->signature));
    append_details(place, &milestone->signature);
    append_site(place, &milestone->site);
}

void gw_place_in_collective(gw_rank_place *place, const gw_milestone *collective, const gw_milestone *drift) {
    *place = (gw_rank_place){.kind = GW_PLACE_IN_COLLECTIVE, .text = "in "};
    append_milestone(place, collective);
    if (drift->number > 0) {
        append(place, "; out of step with the others since ");
        append_milestone(place, drift);
    }
}

void gw_place_busy(gw_rank_place *place, const gw_call_site *latest_call, const gw_milestone *last_paired) {
    *place = (gw_rank_place){.kind = GW_PLACE_BUSY, .text = "has not arrived"};
    if (latest_call->file) {
        append(place, "; its latest call was");
        append_site(place, latest_call);
    }
    if (last_paired->number > 0) {
        append(place, "; its last collective was ");
        append_milestone(place, last_paired);
    }
}

void gw_place_left(gw_rank_place *place, const gw_call_site *site, int exit_status, const char *failure) {
    *place = (gw_rank_place){.kind = exit_status != 0 || failure ? GW_PLACE_FAILED : GW_PLACE_LEFT};
    if (exit_status != 0) {
        append(place, "exited with status %d", exit_status);
    } else {
        append(place, "left the job");
    }
    append_site(place, site);
    if (failure) {
        append(place, " after this error: %.*s", (int)strcspn(failure, "\n"), failure);
    }
}

bool gw_places_include(const gw_rank_place *places, int count, gw_place_kind kind) {
    for (int rank = 0; rank < count; rank++) {
        if (places[rank].kind == kind) {
            return true;
        }
    }
    return false;
}

static bool same_place(const gw_rank_place *a, const gw_rank_place *b) {
    return strcmp(a->text, b->text) == 0;
}

static int first_rank_in(const gw_rank_place *places, const gw_rank_place *place) {
    int rank = 0;
    while (!same_place(&places[rank], place)) {
        rank++;
    }
    return rank;
}

/* Prints "rank 2" or "ranks 0-3, 5": those that are where `first` is. */
static void print_ranks(FILE *out, const gw_rank_place *places, int count, int first) {
    int members = 0;
    for (int rank = first; rank < count; rank++) {
        members += same_place(&places[rank], &places[first]);
    }
    fputs(members > 1 ? "ranks" : "rank", out);
    for (int rank = first; rank < count; rank++) {
        if (!same_place(&places[rank], &places[first])) {
            continue;
        }
        const int start = rank;
        while (rank + 1 < count && same_place(&places[rank + 1], &places[first])) {
            rank++;
        }
        fprintf(out, "%s %d", start == first ? "" : ",", start);
        if (rank > start) {
            fprintf(out, "-%d", rank);
        }
    }
}

char *gw_places_text(const char *headline, const gw_rank_place *places, int count) {
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out) {
        return NULL;
    }
    fputs(headline, out);
    for (int rank = 0; rank < count; rank++) {
        if (first_rank_in(places, &places[rank]) == rank) {
            fputs("\n  ", out);
            print_ranks(out, places, count, rank);
            const bool is_known = places[rank].kind != GW_PLACE_UNKNOWN;
            fprintf(out, ": %s", is_known ? places[rank].text : "no answer, so stopped, dead or cut off");
        }
    }
    return gw_text_finish(out, &text);
}
