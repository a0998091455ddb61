/* The first exchange of the queue goes through these states, with one transfer in flight in each:
 *
 *     HEADERS   the ranks gather what each means to do, such as "all-reduce 12 floats"
 *     DATA      they agreed: the data moves, a piece at a time, and the exchange is done
 *     PLACES    they did not, as when one sent "barrier": they gather where each is, and the queue is broken for good
 *
 * A rank that never arrives sends no header. For that there are notes, which go from rank to rank beside the transfers:
 * whoever has waited too long asks, and the other rank's watchdog answers. */
#include "runtime/distributed/queue.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/core/error.h"
#include "runtime/core/site.h"
#include "runtime/distributed/clock.h"
#include "support/fnv.h"

/* Long transfers go in pieces, which bounds MPI's scratch memory and keeps its counts within an int. */
enum { PIECE_BYTES = 4 << 20 };

typedef struct {
    gw_signature signature;
    uint64_t site_hash;
    int64_t tally;
} header;

/* A question asks for the receiver's place. Both kinds carry the sender's. */
typedef struct {
    bool is_question;
    gw_rank_place place;
} note;

/* What the first exchange of the queue has in flight. */
typedef enum { NOTHING, HEADERS, DATA, PLACES } cargo;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct queue_state {
    STAILQ_HEAD(, gw_exchange) pending;
    cargo in_flight;
    int64_t elements_moved;

    /* One for each rank. */
    header *headers;
    gw_rank_place *places, *answers;
    note *outbox;

    gw_milestone last_paired, drift;
    gw_rank_place departure;
    uint64_t calls_seen;
    double last_active;

    bool is_broken;
    gw_breakdown breakdown;
    char transport_error[256];
} queue;

bool gw_queue_open(void) {
    const size_t ranks = (size_t)gw_group()->world_size;
    queue = (struct queue_state){.headers = gw_calloc(ranks, sizeof(header)),
                                 .places = gw_calloc(ranks, sizeof(gw_rank_place)),
                                 .answers = gw_calloc(ranks, sizeof(gw_rank_place)),
                                 .outbox = gw_calloc(ranks, sizeof(note)),
                                 .last_active = gw_clock_seconds()};
    STAILQ_INIT(&queue.pending);
    if (!queue.headers || !queue.places || !queue.answers || !queue.outbox) {
        gw_queue_close();
        return false;
    }
    return true;
}

void gw_queue_close(void) {
    free(queue.headers);
    free(queue.places);
    free(queue.answers);
    free(queue.outbox);
    queue = (struct queue_state){.is_broken = true, .breakdown.transport_error = "this rank has left the job"};
    STAILQ_INIT(&queue.pending);
}

void gw_queue_lock(void) {
    pthread_mutex_lock(&lock);
}

bool gw_queue_try_lock(void) {
    return pthread_mutex_trylock(&lock) == 0;
}

void gw_queue_unlock(void) {
    pthread_mutex_unlock(&lock);
}

void gw_queue_push(gw_exchange *exchange) {
    exchange->state = GW_EXCHANGE_PENDING;
    STAILQ_INSERT_TAIL(&queue.pending, exchange, link);
}

bool gw_queue_is_empty(void) {
    return STAILQ_EMPTY(&queue.pending);
}

const gw_breakdown *gw_queue_breakdown(void) {
    return queue.is_broken ? &queue.breakdown : NULL;
}

const gw_call_site *gw_queue_drift(void) {
    return queue.drift.number > 0 ? &queue.drift.site : NULL;
}

void gw_queue_note_departure(int exit_status, const char *failure) {
    const gw_call_site site = gw_current_site();
    gw_place_left(&queue.departure, &site, exit_status, failure);
}

static gw_milestone milestone_of(const gw_exchange *exchange) {
    return (gw_milestone){queue.last_paired.number + 1, exchange->signature, exchange->site};
}

static void find_own_place(gw_rank_place *place) {
    const gw_exchange *first = STAILQ_FIRST(&queue.pending);
    if (!first) {
        uint64_t calls = 0;
        const gw_call_site latest_call = gw_latest_site(&calls);
        gw_place_busy(place, &latest_call, &queue.last_paired);
    } else if (first->signature.purpose == GW_FOR_LEAVING) {
        *place = queue.departure;
    } else {
        const gw_milestone collective = milestone_of(first);
        gw_place_in_collective(place, &collective, &queue.drift);
    }
    place->idle_seconds = gw_clock_seconds() - queue.last_active;
}

static void send_note(int rank, bool is_question) {
    note *outgoing = &queue.outbox[rank];
    outgoing->is_question = is_question;
    find_own_place(&outgoing->place);
    gw_transport_send_note(rank, outgoing, sizeof *outgoing);
}

const gw_rank_place *gw_queue_inquire(void) {
    for (int rank = 0; rank < gw_group()->world_size; rank++) {
        if (rank == gw_group()->rank) {
            find_own_place(&queue.answers[rank]);
        } else {
            queue.answers[rank] = (gw_rank_place){.kind = GW_PLACE_UNKNOWN};
            send_note(rank, true);
        }
    }
    return queue.answers;
}

void gw_queue_answer(void) {
    uint64_t calls = 0;
    gw_latest_site(&calls);
    if (calls != queue.calls_seen) {
        queue.calls_seen = calls;
        queue.last_active = gw_clock_seconds();
    }
    note incoming;
    int rank = 0;
    while (gw_transport_receive_note(&rank, &incoming, sizeof incoming)) {
        queue.answers[rank] = incoming.place;
        if (incoming.is_question) {
            send_note(rank, false);
        }
    }
}

static void retire(gw_exchange *exchange, gw_exchange_state state) {
    STAILQ_REMOVE_HEAD(&queue.pending, link);
    exchange->state = state;
}

static const char *start_gather(cargo what, void *all, size_t bytes_each) {
    queue.in_flight = what;
    const gw_transfer gather = {.move = GW_MOVE_ALL_GATHER, .type = GW_WIRE_BYTE, .count = (int64_t)bytes_each};
    return gw_transport_start(&gather, all);
}

static uint64_t hash_of(const gw_call_site *site) {
    return site->file ? gw_fnv(GW_FNV_SEED, site->file, strlen(site->file)) + (uint64_t)site->line : 0;
}

static const char *start_pairing(gw_exchange *exchange) {
    /* Only leaving still pairs after a mismatch, so that it cannot meet anything else. */
    const bool is_leaving = exchange->signature.purpose == GW_FOR_LEAVING;
    if (queue.breakdown.transport_error || (queue.is_broken && !is_leaving)) {
        retire(exchange, GW_EXCHANGE_FAILED);
        return NULL;
    }
    queue.headers[gw_group()->rank] = (header){exchange->signature, hash_of(&exchange->site), exchange->tally};
    return start_gather(HEADERS, queue.headers, sizeof(header));
}

static const char *start_next_piece(gw_exchange *exchange) {
    gw_transfer piece = exchange->signature.transfer;
    piece.count -= queue.elements_moved;
    if (!exchange->host || piece.count == 0) {
        retire(exchange, GW_EXCHANGE_DONE);
        return NULL;
    }
    const size_t element_size = gw_wire_size(piece.type);
    const int64_t most = (int64_t)(PIECE_BYTES / element_size);
    if (piece.move != GW_MOVE_ALL_GATHER && piece.count > most) {
        piece.count = most;
    }
    char *data = (char *)exchange->host + (size_t)queue.elements_moved * element_size;
    queue.elements_moved += piece.count;
    queue.in_flight = DATA;
    return gw_transport_start(&piece, data);
}

static bool same_signature(const gw_signature *a, const gw_signature *b) {
    return a->purpose == b->purpose && a->model == b->model && a->transfer.move == b->transfer.move &&
           a->transfer.type == b->transfer.type && a->transfer.count == b->transfer.count &&
           a->transfer.root == b->transfer.root && a->transfer.op == b->transfer.op;
}

static const char *compare_headers(gw_exchange *exchange) {
    bool same_call = true, same_site = true;
    int64_t total = 0;
    for (int rank = 0; rank < gw_group()->world_size; rank++) {
        same_call &= same_signature(&queue.headers[rank].signature, &exchange->signature);
        same_site &= queue.headers[rank].site_hash == queue.headers[0].site_hash;
        total += queue.headers[rank].tally;
    }
    if (!same_call) {
        find_own_place(&queue.places[gw_group()->rank]);
        return start_gather(PLACES, queue.places, sizeof(gw_rank_place));
    }
    exchange->tally = total;
    queue.last_paired = milestone_of(exchange);
    if (same_site || exchange->signature.purpose == GW_FOR_START_UP) {
        queue.drift.number = 0;
    } else if (queue.drift.number == 0) {
        queue.drift = queue.last_paired;
    }
    queue.elements_moved = 0;
    return start_next_piece(exchange);
}

static const char *take_next_step(gw_exchange *exchange) {
    const cargo arrived = queue.in_flight;
    queue.in_flight = NOTHING;
    if (arrived == HEADERS) {
        return compare_headers(exchange);
    }
    if (arrived == DATA) {
        return start_next_piece(exchange);
    }
    if (arrived == PLACES) {
        queue.is_broken = true;
        queue.breakdown.places = queue.places;
    }
    return start_pairing(exchange);
}

bool gw_queue_advance(void) {
    bool moved = false;
    while (!gw_queue_is_empty()) {
        bool done = true;
        const char *error = queue.in_flight == NOTHING ? NULL : gw_transport_test(&done);
        if (!error && !done) {
            break;
        }
        error = error ? error : take_next_step(STAILQ_FIRST(&queue.pending));
        if (error) {
            snprintf(queue.transport_error, sizeof queue.transport_error, "%s", error);
            queue.breakdown.transport_error = queue.transport_error;
            queue.is_broken = true;
            queue.in_flight = NOTHING;
        }
        moved = true;
    }
    return moved;
}
