/* The contract for code that the analysis does not see.
 *
 * Every path exists twice. Where `sim->guess` holds, unseen code does what it usually does: it reads what it is given,
 * and computes its result from that. Where it does not hold, unseen code has done whatever would excuse the program: it
 * has detached, averaged, frozen or zeroed what it could reach, run a backward, or switched grad mode off. A rule that
 * is broken both ways is a finding, and one that is broken only one way is a note. For example, after
 *
 *     backward(loss); helper(weight.grad); step()
 *
 * the gradient is unreduced only where `guess` holds, so GW005 is a note. */
#ifndef GRADWATCH_ANALYZER_TRAINING_UNSEEN_H
#define GRADWATCH_ANALYZER_TRAINING_UNSEEN_H

#include "analyzer/training/module.h"

/* What was handed over. Unless it is none of these, the evaluator owes the user a note. */
enum { GW_ESCAPED_MODEL = 1, GW_ESCAPED_GRAPH = 2, GW_ESCAPED_GRADIENT = 4 };

/* Unseen code gets hold of a module, an optimizer or a tensor; other values are passed over. `may_detach`: the language
 * can cut a tensor's history in place. */
unsigned gw_sim_escape(gw_sim *sim, gw_value value, bool may_detach);
/* The same for the gw_sim_parts of an optimizer that is the evaluator's own. */
void gw_sim_escape_parts(gw_sim *sim, const GArray *parameters);
/* The same for a module, or an optimizer. */
void gw_sim_lose_track(gw_sim *sim, gw_value value);

/* What a place holds that held a tensor, once unseen code could assign to it. */
gw_value gw_sim_maybe_replaced(gw_sim *sim, gw_value tensor);
/* Makes the unknown `result` of unseen code a tensor that is probably computed from these. */
void gw_sim_guess_result(gw_sim *sim, gw_term *result, const gw_value *inputs, size_t count);

/* The current call may be a collective that other ranks make in sight. gw_sim_escape says so itself. */
void gw_sim_doubt_collectives(gw_sim *sim);

/* Grad mode may have been switched, as by an unknown `with`. The evaluator restores `grad_enabled` when that ends. */
void gw_sim_doubt_grad_mode(gw_sim *sim);
/* It turns out that grad mode may have been off since this serial. Returns whether that touches any graph. */
bool gw_sim_doubt_since(gw_sim *sim, uint32_t serial);

#endif
