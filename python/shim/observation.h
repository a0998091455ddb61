/* Reads what Python observed, and has it judged. A SITE is [file, line], and whatever is unknown is left out.
 *
 *   {"rule": CODE, SUBJECT, "is_wrong", "cause", "write": SITE, "write_seq", "backward": SITE, "steps_ago"}
 *                                                                        one conflict, with nothing left to decide
 *   {"kind": "overwritten", "backward": SITE, "saves": [SAVE...]}        for rules/judge, in backward's order
 *
 *   SUBJECT: "tensor_id", "model", "tensor", "shape", "saved_by", "expected", "actual", "facts": [NAME...], "detail",
 *            "gradient_error", "saved": SITE, "forward": SITE, "seq"
 *   SAVE:    {SUBJECT, "read", "recomputed", "writes": [WRITE...]}       the writes in their order
 *   WRITE:   {"cause", "bumped", "changed", "site": SITE, "seq", "facts", "detail"}     no cause: it was not seen
 *
 * Each also has "outcome": "raised" if PyTorch failed the call, "stoppable" if we may, or else "passed". */
#ifndef GRADWATCH_PYTHON_OBSERVATION_H
#define GRADWATCH_PYTHON_OBSERVATION_H

#include <jansson.h>

#include "rules/conflict.h"

/* The conflicts borrow their strings from the observation. */
typedef struct {
    gw_conflict *conflicts; /* the one to name comes first */
    size_t count;
    bool is_error; /* the call fails */
    bool is_quiet; /* there is something to record, but nothing to warn of */
    int64_t *dims; /* of all the conflicts */
} gw_torch_conflicts;

/* False for an observation of no known kind, or for lack of memory. Free the conflicts whatever the result. */
bool gw_torch_conflicts_of(const json_t *observation, gw_torch_conflicts *found);
void gw_torch_conflicts_free(gw_torch_conflicts *found);

#endif
