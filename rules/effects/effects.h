/* What each API call does to tensors, modules and ranks, as data. docs/effects.md describes the format. */
#ifndef GRADWATCH_RULES_EFFECTS_EFFECTS_H
#define GRADWATCH_RULES_EFFECTS_EFFECTS_H

#include "rules/effects/member.h"

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* A declaration's names (arguments, fields, results) are numbered slots. The arguments come first. */
enum { GW_EFFECT_MAX_SLOTS = 32, GW_EFFECT_NO_SLOT = -1 };

typedef enum { GW_OPERAND_NUMBER, GW_OPERAND_TEXT, GW_OPERAND_SLOT } gw_operand_kind;

typedef struct {
    gw_operand_kind kind;
    int64_t number; /* for a slot, the bits to keep, or 0 for all */
    const char *text;
    int slot;
    int length_slot; /* if there is one, `slot` points to an array of this length */
    bool negated;
} gw_operand;

typedef struct {
    const gw_operand *items;
    size_t count;
} gw_operands;

typedef enum {
    GW_EFFECT_COMPUTE,
    GW_EFFECT_VIEW,
    GW_EFFECT_WRITE,
    GW_EFFECT_BACKWARD,
    GW_EFFECT_FUNCTION,
    GW_EFFECT_SAVE,
    GW_EFFECT_MODULE,
    GW_EFFECT_LAYER,
    GW_EFFECT_ADD,
    GW_EFFECT_FIND,
    GW_EFFECT_NAME,
    GW_EFFECT_COUNT,
    GW_EFFECT_FORWARD,
    GW_EFFECT_LOAD_STATE,
    GW_EFFECT_WRAP,
    GW_EFFECT_COLLECTIVE,
    GW_EFFECT_OPTIMIZER,
    GW_EFFECT_STEP,
    GW_EFFECT_ZERO_GRAD,
    GW_EFFECT_GET,
    GW_EFFECT_SET,
    GW_EFFECT_STORE,
    GW_EFFECT_CALL,
    GW_EFFECT_BEGIN_SCOPE,
    GW_EFFECT_END_SCOPE,
    GW_EFFECT_RETAIN,
    GW_EFFECT_KIND_COUNT
} gw_effect_kind;

/* The keys of an effect that take operands. */
typedef enum {
    GW_ROLE_WHEN,
    GW_ROLE_UNLESS,
    GW_ROLE_OF,
    GW_ROLE_INPUTS,
    GW_ROLE_READS,
    GW_ROLE_INTO,
    GW_ROLE_ADDITIVE,
    GW_ROLE_KEEPS,
    GW_ROLE_DETACH,
    GW_ROLE_STRIDED,
    GW_ROLE_MAY_COPY,
    GW_ROLE_STATISTICS,
    GW_ROLE_RETAIN,
    GW_ROLE_CREATE,
    GW_ROLE_CALLBACK,
    GW_ROLE_USER,
    GW_ROLE_MANY,
    GW_ROLE_TYPE,
    GW_ROLE_CHILDREN,
    GW_ROLE_NAME,
    GW_ROLE_INDEX,
    GW_ROLE_VALUE,
    GW_ROLE_BROADCAST_BUFFERS,
    GW_ROLE_KIND,
    GW_ROLE_REDUCES,
    GW_ROLE_WITH,
    GW_ROLE_RANDOM,
    GW_ROLE_REPLACES,
    GW_ROLE_MAY_BE,
    GW_ROLE_PART,
    GW_ROLE_MAY_BE_PART,
    GW_ROLE_FIND_UNUSED,
    GW_ROLE_GATHERS,
    GW_ROLE_EQUALIZES,
    GW_ROLE_COUNT
} gw_effect_role;

typedef enum {
    GW_PROPERTY_GRAD_ENABLED,
    GW_PROPERTY_REQUIRES_GRAD,
    GW_PROPERTY_TRAINABLE,
    GW_PROPERTY_TRAINING,
    GW_PROPERTY_GRAD_SYNC,
    GW_PROPERTY_SYNCHRONIZED,
    GW_PROPERTY_GRADIENT,
    GW_PROPERTY_SEED,
    GW_PROPERTY_FIRST_READ_ONLY,
    GW_PROPERTY_WRAPPED = GW_PROPERTY_FIRST_READ_ONLY,
    GW_PROPERTY_VALUE,
    GW_PROPERTY_USER,
    GW_PROPERTY_TYPE,
    GW_PROPERTY_RANK,
    GW_PROPERTY_WORLD_SIZE,
    GW_PROPERTY_COUNT
} gw_property;

/* A tensor that backward needs. An empty list is no condition. */
typedef struct {
    gw_operand tensor;
    gw_operands needed_for; /* saved only if one of these requires grad */
    gw_operands read_for;   /* its value is read only if one of these does, */
    gw_operands read_when;  /* and all of these hold */
} gw_effect_save;

/* A parameter or buffer of a layer. */
typedef struct {
    const char *name;
    gw_member_kind kind;
    gw_operand present;
    int slot;
} gw_layer_tensor;

typedef struct gw_effect gw_effect;
typedef struct gw_declaration gw_declaration;

typedef struct {
    const gw_effect *items;
    size_t count;
} gw_effect_list;

/* A layer's forward sees its constructor's slots, its own tensors, and these. */
typedef struct {
    const gw_layer_tensor *tensors;
    size_t tensor_count;
    int input_slot, training_slot, synchronized_slot, result_slot;
    gw_effect_list forward;
} gw_layer;

struct gw_effect {
    gw_effect_kind kind;
    gw_operands roles[GW_ROLE_COUNT];
    int result_slot;
    const gw_effect_save *saves;
    size_t save_count;
    gw_member_kind member;
    gw_property property;
    const gw_layer *layer;
    const gw_declaration *callee;
};

/* A field of the struct that an argument is or points to. */
typedef struct {
    int argument, slot;
    const char *name;
    int64_t if_null;
} gw_effect_field;

struct gw_declaration {
    const char *name;
    int argument_count, slot_count;
    const gw_effect_field *fields;
    size_t field_count;
    gw_effect_list effects;
    int result_slot;
    gw_operands returns; /* none: the result */
    bool built_in;
};

typedef struct gw_effects gw_effects;

/* The effects of gradwatch's own API. */
gw_effects *gw_effects_new(void);
void gw_effects_free(gw_effects *effects);

/* Adds a user's declarations: an object from function names to effects. They replace earlier ones of the same name, and
 * are used even where the function's source is at hand. On failure, sets `error` to a message for g_free. */
bool gw_effects_add(gw_effects *effects, json_t *functions, char **error);

/* Whether it does more than make a tensor from numbers, read numbers, open or end a scope, seed, or ask for a rank. */
bool gw_effect_trains(const gw_effect *effect);

/* NULL if the function has no declaration. */
const gw_declaration *gw_effects_find(const gw_effects *effects, const char *function);

#endif
