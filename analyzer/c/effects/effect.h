/* Carrying out a declaration's effects. */
#ifndef GRADWATCH_ANALYZER_C_EFFECTS_EFFECT_H
#define GRADWATCH_ANALYZER_C_EFFECTS_EFFECT_H

#include "analyzer/c/machine.h"
#include "analyzer/training/module.h"

typedef struct {
    gw_machine *machine;
    const char *what;
    const gw_invocation *call; /* that the program made; NULL in a layer's forward */
    int slot_count;
    gw_value slots[GW_EFFECT_MAX_SLOTS];
} gw_effect_frame;

/* What a module owns that a declaration made. */
typedef struct {
    gw_value callback;
    bool takes_many;

    const gw_layer *layer;
    const gw_value *slots; /* of the layer's constructor */
    int slot_count;
} gw_module_form;

/* A new array of these values. */
gw_value gw_array_of(gw_machine *machine, const gw_value *values, size_t count);

void gw_run_effects(gw_effect_frame *frame, gw_effect_list effects);

gw_value gw_operand_value(gw_effect_frame *frame, const gw_operand *operand);
/* The role's first operand, or 0. */
gw_value gw_role_value(gw_effect_frame *frame, const gw_effect *effect, gw_effect_role role);
/* The current paths on which the role is given and true. */
gw_guard gw_role_truth(gw_effect_frame *frame, const gw_effect *effect, gw_effect_role role);
/* The current paths on which all are true. */
gw_guard gw_operands_truth(gw_effect_frame *frame, gw_operands operands);

/* All values, with arrays spread out. An element is 0 on the paths where its array is shorter. */
typedef struct {
    gw_value *items;
    size_t count;
} gw_values;

gw_values gw_operands_values(gw_effect_frame *frame, gw_operands operands);

/* One for each kind of effect. */
typedef gw_value gw_effect_fn(gw_effect_frame *frame, const gw_effect *effect);
gw_effect_fn gw_do_compute, gw_do_view, gw_do_write, gw_do_backward, gw_do_function, gw_do_save;
gw_effect_fn gw_do_module, gw_do_layer, gw_do_member, gw_do_forward, gw_do_load_state, gw_do_wrap, gw_do_collective;
gw_effect_fn gw_do_optimizer, gw_do_step, gw_do_zero_grad, gw_do_get, gw_do_set;
gw_effect_fn gw_do_begin_scope, gw_do_end_scope, gw_do_retain;

/* What keeps a user's declaration from fitting this call, or NULL. */
char *gw_misfit_of(const gw_declaration *declaration, const gw_invocation *call);

#endif
