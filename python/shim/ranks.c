#include "python/shim/ranks.h"

#include <stdlib.h>

#include "python/shim/session.h"
#include "rules/judge/averaging.h"

static gw_site site_of(const gw_torch_place *place) {
    return (gw_site){.file = place->file, .line = place->line};
}

double gw_torch_timeout(const gw_torch_session *session) {
    return session->settings.timeout_seconds;
}

const char *gw_torch_database(const gw_torch_session *session) {
    return session->settings.no_trace ? NULL : session->settings.db;
}

bool gw_torch_is_averaged_by_hand(int64_t elements, int64_t combined_in_place, int64_t combined_elsewhere,
                                  int64_t unreduced_elements, bool was_replaced, bool was_written) {
    return gw_is_averaged_by_hand(&(gw_gradient_handling){
        .elements = elements,
        .combined_in_place = combined_in_place,
        .combined_elsewhere = combined_elsewhere,
        .unreduced_elements = unreduced_elements,
        .was_replaced = was_replaced,
        .was_written = was_written,
    });
}

void gw_torch_checksum(gw_torch_session *session, int64_t replica_set, int64_t round, const char *model,
                       const char *tensor, uint64_t value, const gw_torch_place *place) {
    const gw_site site = site_of(place);
    const gw_checksum checksum = {
        .replica_set = replica_set,
        .label = gw_recorder_label(session->recorder, model, tensor, NULL, -1),
        .round = round,
        .value = value,
        .site = site.file ? gw_recorder_site(session->recorder, &site) : 0,
    };
    gw_recorder_checksum(session->recorder, &checksum);
}

void gw_torch_whereabouts(gw_torch_session *session, int count, const char *const *doings,
                          const gw_torch_place *places) {
    gw_whereabouts *ranks = calloc((size_t)count + 1, sizeof *ranks);
    if (!ranks) {
        return;
    }
    size_t known = 0;
    for (int rank = 0; rank < count; rank++) {
        if (doings[rank]) {
            ranks[known++] = (gw_whereabouts){.rank = rank, .call = doings[rank], .site = site_of(&places[rank])};
        }
    }
    gw_recorder_whereabouts(session->recorder, ranks, known);
    free(ranks);
}
