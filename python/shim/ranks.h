/* What the recorder's distributed side needs beyond reports; _ranks/native.py mirrors this file. */
#ifndef GRADWATCH_PYTHON_RANKS_H
#define GRADWATCH_PYTHON_RANKS_H

#include "python/shim/shim.h"

typedef struct {
    const char *file; /* NULL if unknown */
    int line;
} gw_torch_place;

GW_TORCH_API double gw_torch_timeout(const gw_torch_session *session);       /* in seconds; 0 if none is set */
GW_TORCH_API const char *gw_torch_database(const gw_torch_session *session); /* NULL with --no-trace */

/* The arguments are the fields of gw_gradient_handling. */
GW_TORCH_API bool gw_torch_is_averaged_by_hand(int64_t elements, int64_t combined_in_place, int64_t combined_elsewhere,
                                               int64_t unreduced_elements, bool was_replaced, bool was_written);

/* See gw_checksum. `tensor` is NULL for a checksum of the whole model. */
GW_TORCH_API void gw_torch_checksum(gw_torch_session *session, int64_t replica_set, int64_t round, const char *model,
                                    const char *tensor, uint64_t value, const gw_torch_place *place);

/* Both arrays are indexed by rank. Nothing is said of a rank whose entry in `doings` is NULL. */
GW_TORCH_API void gw_torch_whereabouts(gw_torch_session *session, int count, const char *const *doings,
                                       const gw_torch_place *places);

#endif
