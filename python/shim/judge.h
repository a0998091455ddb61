/* Turns what Python observed into conflicts. A SITE is [file, line], and whatever is unknown is left out.
 *
 *   {"rule": CODE, "model", "facts": [NAME...], "detail", "is_wrong", "saved": SITE, "forward": SITE, "write": SITE,
 *    "backward": SITE}                                                   one conflict, with nothing left to decide
 *   {"kind": "freed", "saved": SITE, "forward": SITE, "write": SITE, "backward": SITE}
 *   {"kind": "overwritten", "backward": SITE, "saves": [SAVE...]}        the saves in backward order
 *
 *   SAVE:  {"tensor_id", "model", "tensor", "shape", "saved_by", "expected", "actual", "read", "facts": [NAME...],
 *           "recomputed", "saved": SITE, "forward": SITE, "seq", "writes": [WRITE...]}    the writes in their order
 *   WRITE: {"cause", "bumped", "changed", "site": SITE, "seq"}           cause 0 is a writer that was not seen
 *
 * Each also has "outcome": "raised" if PyTorch failed the call, "stoppable" if we may, or else "passed". */
#ifndef GRADWATCH_PYTHON_JUDGE_H
#define GRADWATCH_PYTHON_JUDGE_H

#include <jansson.h>

#include "rules/conflict.h"

/* The conflicts borrow their strings from the observation. */
typedef struct {
    gw_conflict *conflicts; /* the one to name comes first */
    size_t count, capacity;
    bool is_error; /* the call fails */
    bool is_quiet; /* there is something to record, but nothing to warn of */
} gw_torch_verdict;

/* `saw_every_step` is true under --record full with no window. Free the verdict whatever the result. */
bool gw_torch_judge(const json_t *observation, bool saw_every_step, gw_torch_verdict *verdict);
void gw_torch_verdict_free(gw_torch_verdict *verdict);

#endif
