/* Calls, on the current paths. Each leaves the paths that return, and gives the result on those. */
#ifndef GRADWATCH_ANALYZER_C_CONTROL_CALL_H
#define GRADWATCH_ANALYZER_C_CONTROL_CALL_H

#include "analyzer/c/machine.h"

/* A call in the code. It extends the trail. */
gw_value gw_call_from(gw_machine *machine, const gw_symbol *caller, const gw_ir_call *form, gw_value callee,
                      const gw_invocation *call);
/* A call that a library makes. */
gw_value gw_call_back(gw_machine *machine, gw_value callee, gw_value *arguments, size_t count);
/* Picks one of those below. */
gw_value gw_call(gw_machine *machine, const gw_invocation *call);

gw_value gw_call_defined(gw_machine *machine, const gw_invocation *call);
/* Runs only the code before the first branch, and leaves the paths that get that far. */
void gw_call_prologue(gw_machine *machine, const gw_invocation *call);
gw_value gw_call_declared(gw_machine *machine, const gw_invocation *call);
gw_value gw_call_library(gw_machine *machine, const gw_invocation *call);
gw_value gw_call_absent(gw_machine *machine, const gw_invocation *call);
/* Changes only the numbers that its arguments point to. */
gw_value gw_call_harmless(gw_machine *machine, const gw_invocation *call);
bool gw_arguments_depend_on_rank(gw_machine *machine, const gw_invocation *call);
/* Changes nothing but its result. */
gw_value gw_unknown_result(gw_machine *machine, const gw_invocation *call, bool differs_by_rank);

/* The forward of a module that a declaration made. */
gw_value gw_run_module(gw_sim *sim, gw_sim_module *module, const gw_value *inputs, size_t count);

/* Initialised when it is first asked for. */
gw_object *gw_global_object(gw_machine *machine, gw_symbol *global);

/* How much an unseen write through this address is taken to cover: the object or member that it starts, or else one
 * field. */
int64_t gw_writable_size(gw_value address);
/* The content of memory that was filled from a rank's own file. */
const gw_term *gw_shard_content(gw_space *space);
/* The current paths on which some argument, or what it points to, differs by rank. */
gw_guard gw_arguments_hold_shard(gw_space *space, const gw_value *arguments, size_t count, bool follows_pointers);
/* The program itself switches grad mode on, which may end what unseen code began. */
void gw_end_unseen_switch(gw_machine *machine);
/* Follows the name of a callee that was not followed: why, and what would settle it. */
const char *gw_why_absent(gw_sim *sim, const gw_trail *call);
/* The same for one that made a model, for which there is no usual declaration. */
const char *gw_why_model_absent(gw_sim *sim, const gw_trail *call);

/* A function of the C library whose meaning the analysis knows, or NULL. */
const gw_library_function *gw_library_find(const char *name);
/* The text that a printf format and its arguments make, or NULL. Sets `trend` to that of a number in it. */
char *gw_library_format(gw_space *space, const gw_value *arguments, size_t count, const gw_trend **trend);

#endif
