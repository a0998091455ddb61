/* A detour is a call or a loop that names no tensor or model, such as a parser, a sort or an image decoder. It is
 * followed like any other code, since it may decide how the job trains. But it can have more paths than the whole of
 * training. When one runs away, the part at fault is demoted, and the run starts again: a loop becomes
 * brief and then opaque, and a function opaque. */
#ifndef GRADWATCH_ANALYZER_C_CONTROL_DETOURS_H
#define GRADWATCH_ANALYZER_C_CONTROL_DETOURS_H

#include "analyzer/c/control/footprint.h"

struct gw_detour {
    gw_detour *outer;
    gw_footprint footprint;
    gw_opacity *opacity;
    uint64_t cost_before, effects_before;
    bool must_be_followed;
};

typedef enum {
    GW_NO_DETOUR,
    GW_DETOUR_BEGUN, /* follow it, and then end it */
    GW_DETOUR_BRIEF, /* the same for one iteration; then forget all but its constants */
    GW_DETOUR_OPAQUE /* its footprint stands for it */
} gw_detour_kind;

gw_detour_kind gw_detour_of_call(gw_machine *machine, const gw_invocation *call, gw_detour *detour);
gw_detour_kind gw_detour_of_loop(gw_frame *frame, const gw_loop *loop, gw_detour *detour);
void gw_detour_end(gw_machine *machine, const gw_detour *detour);
/* Call often. It may stop the run, with `must_restart`. */
void gw_detours_review(gw_machine *machine);
gw_detours gw_detours_after_restart(const gw_detours *detours);

#endif
