/* Python's values. Numbers, texts, None, unknowns and tensors are plain gw_values; all else is an object. */
#ifndef GRADWATCH_ANALYZER_PYTHON_EVALUATOR_OBJECT_H
#define GRADWATCH_ANALYZER_PYTHON_EVALUATOR_OBJECT_H

#include "analyzer/python/syntax/files.h"
#include "analyzer/python/syntax/names.h"
#include "analyzer/training/module.h"

typedef struct gw_py_run gw_py_run;
typedef struct gw_py_object gw_py_object;
typedef struct gw_py_scope gw_py_scope;
typedef struct gw_py_native gw_py_native;
typedef struct gw_py_op gw_py_op;

typedef struct {
    gw_value key, value; /* the key is no choice; the value is absent on the paths that lack the entry */
} gw_py_entry;

/* Attributes, variables and dicts, in the order of insertion. Starts as zeros. */
typedef struct {
    gw_py_entry *entries;
    uint32_t *index; /* once there are many; has twice `capacity` slots */
    uint32_t count, capacity;
} gw_py_table;

/* Each item is there on the paths of its guard. Starts as zeros. */
typedef struct {
    gw_alternative *items;
    uint32_t count, capacity;
} gw_py_items;

typedef enum {
    GW_PY_IS_INSTANCE,
    GW_PY_IS_CONSTANT, /* True, False, `...` and the absent value */
    GW_PY_IS_CLASS,
    GW_PY_IS_MODULE,
    GW_PY_IS_FUNCTION,
    GW_PY_IS_NATIVE,
    GW_PY_IS_OP,
    GW_PY_IS_METHOD,
    GW_PY_IS_SUPER,
    GW_PY_IS_LIST,
    GW_PY_IS_TUPLE,
    GW_PY_IS_DICT,
    GW_PY_IS_SET,
    GW_PY_IS_RANGE,
    GW_PY_IS_SLICE,
    GW_PY_IS_GENERATOR,
    GW_PY_IS_CONTEXT,  /* a generator, as a context manager */
    GW_PY_IS_DEFERRED, /* a global whose import or definition runs when it is first read */
    GW_PY_IS_STAND_IN, /* what is known about an unknown */
    GW_PY_OBJECT_KINDS,
} gw_py_object_kind;

typedef struct {
    const gw_py_node *node;
    const gw_py_file *file;
    gw_py_scope *scope;
} gw_py_code;

struct gw_py_object {
    gw_py_object_kind kind;
    uint32_t serial;
    gw_guard alive;     /* no other path ever sees it */
    gw_py_object *type; /* NULL for the usual class of its kind */
    gw_py_table attributes;
    union {
        gw_sim_module *layer; /* of an instance of torch.nn.Module */
        struct {
            const char *name;
            gw_py_object **order; /* of resolution: itself first */
            gw_value bases;
            gw_value *unknown_base; /* or NULL */
            gw_py_code code;
            uint32_t order_count;
            gw_py_object_kind instance_kind;
            bool is_layer;
        } class_;
        struct {
            const char *name;
            const char *folder;     /* of a package, or NULL */
            const gw_py_file *file; /* or NULL */
            gw_py_items starred;    /* the names of the modules behind its deferred `import *` */
            bool is_model, is_searching;
        } module;
        struct {
            gw_py_code code;
            gw_value *defaults; /* those of the positional parameters that have one, then one for each keyword-only */
            uint32_t running;
            uint32_t entered_at, entered_at_outcome; /* the serial and the count of outcomes, for its latest call */
        } function;
        const gw_py_native *native;
        const gw_py_op *op;
        struct {
            gw_value function, self; /* for `super`, `function` is the class after which the search starts */
        } method;
        struct {
            gw_py_items items;
            gw_value *filler; /* if set, any number of such elements may follow, and the length is unknown */
        } list;
        struct {
            gw_py_table *table;
            bool is_open; /* it may have keys that are not known */
        } dict;
        gw_value bounds[3]; /* start, stop and step */
        struct {
            gw_py_code code;
            gw_value source; /* the function, or what a generator expression's first clause goes through */
        } generator;
        gw_py_object *context;
        struct {
            gw_py_code code; /* its node is the statement, or NULL for an import */
            const char *module, *name;
            bool is_running;
        } deferred;
        struct {
            const char *unseen; /* the name of the unseen code that it is, or comes from; NULL for data */
            const char *attribute;
            gw_value owner; /* whose attribute it is */
            bool is_result; /* of a call, so it may be a model */
        } stand_in;
    };
};

extern const gw_py_object gw_py_constants[4];
#define GW_PY_CONSTANT(index) gw_reference(GW_VALUE_OBJECT, &gw_py_constants[index])
#define GW_PY_FALSE GW_PY_CONSTANT(0)
#define GW_PY_TRUE GW_PY_CONSTANT(1)
#define GW_PY_DOTS GW_PY_CONSTANT(2)
#define GW_PY_ABSENT GW_PY_CONSTANT(3)
#define GW_PY_NONE gw_none()

static inline gw_value gw_py_value(const gw_py_object *object) {
    return gw_reference(GW_VALUE_OBJECT, object);
}

/* `text` is interned. */
static inline gw_value gw_py_text(const char *text) {
    return gw_reference(GW_VALUE_TEXT, text);
}

static inline gw_value gw_py_new_text(const char *text) {
    return gw_py_text(gw_py_intern(text));
}

static inline gw_value gw_py_bool(bool truth) {
    return GW_PY_CONSTANT(truth);
}

static inline bool gw_py_is_absent(gw_value value) {
    return value.pointer == &gw_py_constants[3];
}

/* The object if it is of this kind, or else NULL. */
static inline gw_py_object *gw_py_as(gw_value value, gw_py_object_kind kind) {
    gw_py_object *object = value.kind == GW_VALUE_OBJECT ? value.pointer : NULL;
    return object && object->kind == kind ? object : NULL;
}

static inline gw_py_object *gw_py_as_either(gw_value value, gw_py_object_kind one, gw_py_object_kind other) {
    return gw_py_as(value, one) ? value.pointer : gw_py_as(value, other);
}

#define gw_py_as_sequence(value) gw_py_as_either(value, GW_PY_IS_LIST, GW_PY_IS_TUPLE)
#define gw_py_as_mapping(value) gw_py_as_either(value, GW_PY_IS_DICT, GW_PY_IS_SET)

/* True and False become 1 and 0. */
static inline gw_value gw_py_number(gw_value value) {
    bool is_bool = value.pointer == &gw_py_constants[0] || value.pointer == &gw_py_constants[1];
    return is_bool ? gw_int(value.pointer == &gw_py_constants[1]) : value;
}

gw_py_object *gw_py_new(gw_py_run *run, gw_py_object_kind kind);
/* The class of a value that is no choice; NULL for an unknown. */
gw_py_object *gw_py_type_of(gw_py_run *run, gw_value value);
bool gw_py_inherits(const gw_py_object *class_, const gw_py_object *base);

/* NULL if there is no such entry. The pointer lasts until the table grows. */
gw_value *gw_py_find(const gw_py_table *table, gw_value key);
/* Adds an absent entry if there is none. */
gw_value *gw_py_slot(gw_py_run *run, gw_py_table *table, gw_value key);
/* Assigns on the current paths, to something that exists on `alive`. */
void gw_py_store(gw_py_run *run, gw_value *slot, gw_value value, gw_guard alive);
/* For variables. No correct program reads one that was not set, so the first value serves all paths. */
void gw_py_bind(gw_py_run *run, gw_py_table *table, const char *name, gw_value value, gw_guard alive);
/* The current paths, or GW_ALWAYS if they are all that is left of `alive`. */
gw_guard gw_py_paths_within(gw_py_run *run, gw_guard alive);

/* True on these paths, and False on the other current ones. */
gw_value gw_py_flag(gw_py_run *run, gw_guard guard);
/* The current paths on which `value` is `plain`. */
gw_guard gw_py_where(gw_py_run *run, gw_value value, gw_value plain);
/* `value`, but `fallback` where that is absent. */
gw_value gw_py_or_else(gw_py_run *run, gw_value value, gw_value fallback);

/* Calls `visit` for each combination of the alternatives of those values whose bit is set in `mask`, and joins the
 * results. With more than `most` combinations, the result is unknown instead. */
typedef gw_value gw_py_spread_fn(gw_py_run *run, const gw_value *values, const void *context);
enum { GW_PY_MAX_SPREAD = 8, GW_PY_FEW_COMBINATIONS = 12, GW_PY_MANY_COMBINATIONS = 256 };
typedef struct {
    gw_py_spread_fn *visit;
    const void *context;
    unsigned count, mask, most;
} gw_py_spreading;
gw_value gw_py_spread(gw_py_run *run, const gw_value *values, gw_py_spreading how);
/* For numbers and texts: a result with many alternatives costs much and tells little, so it is unknown too. */
gw_value gw_py_spread_data(gw_py_run *run, const gw_value *values, gw_py_spreading how);
/* For one value. */
gw_value gw_py_each(gw_py_run *run, gw_value value, gw_py_spread_fn *visit, const void *context);

#endif
