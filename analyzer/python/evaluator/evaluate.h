/* Python's operations, on the current paths. Their operands may be choices unless a comment says otherwise. */
#ifndef GRADWATCH_ANALYZER_PYTHON_EVALUATOR_EVALUATE_H
#define GRADWATCH_ANALYZER_PYTHON_EVALUATOR_EVALUATE_H

#include "analyzer/python/evaluator/run.h"

/* expressions.c, statements.c, assignment.c, patterns.c, definitions.c */

gw_value gw_py_evaluate(gw_py_run *run, const gw_py_node *node);
void gw_py_run_comprehension(gw_py_run *run, const gw_py_node *node, gw_value source, gw_py_consumer consumer);
void gw_py_yield(gw_py_run *run, gw_value value);
void gw_py_execute(gw_py_run *run, const gw_py_node *statement);
/* The children of a module or a list. */
void gw_py_execute_block(gw_py_run *run, const gw_py_node *block);
void gw_py_assign(gw_py_run *run, const gw_py_node *target, gw_value value);
void gw_py_execute_augment(gw_py_run *run, const gw_py_node *statement);
void gw_py_execute_annotate(gw_py_run *run, const gw_py_node *statement);
void gw_py_delete(gw_py_run *run, const gw_py_node *target);
void gw_py_execute_match(gw_py_run *run, const gw_py_node *statement);
void gw_py_execute_with(gw_py_run *run, const gw_py_node *statement);
/* Without its decorators. */
gw_value gw_py_make_function(gw_py_run *run, const gw_py_node *node);
void gw_py_execute_definition(gw_py_run *run, const gw_py_node *statement);
/* As `type(name, bases, namespace)`. `metaclass` may be NULL. */
gw_py_object *gw_py_make_class(gw_py_run *run, const char *name, gw_value bases, gw_py_object *metaclass);

/* exceptions.c */

/* Before the current paths raise or exit. False if they are to go on instead. */
bool gw_py_begin_failure(gw_py_run *run);
void gw_py_raise(gw_py_run *run, gw_value exception);
/* For an error of the evaluator's own, such as a missing key, which may well come from what it does not know. So it
 * raises only if nearby code waits for this exception, and returns whether it did. */
bool gw_py_raise_if_awaited(gw_py_run *run, const char *name);
bool gw_py_is_awaited(gw_py_run *run, const char *name);
void gw_py_await(gw_py_run *run, gw_py_handler *handler, const char *name);
/* Returns the paths that raised it, which are not among the current ones. */
gw_guard gw_py_stop_awaiting(gw_py_run *run, gw_py_handler *handler);
void gw_py_execute_try(gw_py_run *run, const gw_py_node *statement);
/* Runs `clean_up` on all of `entered` that is still alive, also the paths that are on their way out. */
void gw_py_finally(gw_py_run *run, gw_guard entered, void (*clean_up)(gw_py_run *run, const void *context),
                   const void *context);

/* calls.c, arguments.c */

enum { GW_PY_INLINE_ARGUMENTS = 8 };

/* Set up by gw_py_arguments_init, and not moved afterwards. */
typedef struct {
    gw_py_items positional;
    gw_py_table keywords;
    const gw_value *filler;    /* if set, any number of such arguments may follow */
    bool has_unknown_keywords; /* from `**` of an unknown */
    bool has_receiver;         /* the first is the `x` of `x.f(...)` */
    gw_alternative inline_items[GW_PY_INLINE_ARGUMENTS];
    gw_py_entry inline_entries[GW_PY_INLINE_ARGUMENTS];
} gw_py_arguments;

void gw_py_arguments_init(gw_py_arguments *arguments);
void gw_py_add_argument(gw_py_run *run, gw_py_arguments *arguments, gw_value value);
void gw_py_add_starred(gw_py_run *run, gw_py_arguments *arguments, gw_value sequence);
void gw_py_add_keywords(gw_py_run *run, gw_py_arguments *arguments, gw_value mapping);
/* Those of a CALL node, or the keywords of a class, from child `first` on. */
void gw_py_evaluate_arguments(gw_py_run *run, gw_py_arguments *arguments, const gw_py_node *node, uint32_t first);
/* By position, or else by keyword; absent where it is not given. */
gw_value gw_py_argument(gw_py_run *run, const gw_py_arguments *arguments, uint32_t position, const char *name);
void gw_py_bind_parameters(gw_py_run *run, gw_py_scope *scope, const gw_py_object *function,
                           const gw_py_arguments *arguments);

gw_value gw_py_call(gw_py_run *run, gw_value callee, const gw_py_arguments *arguments);
gw_value gw_py_call_with_self(gw_py_run *run, gw_value callee, gw_value self, const gw_py_arguments *arguments);
gw_value gw_py_call_values(gw_py_run *run, gw_value callee, const gw_value *values, size_t count);
#define GW_PY_CALL(run, callee, ...)                                                                                   \
    gw_py_call_values(run, callee, (gw_value[]){__VA_ARGS__}, sizeof((gw_value[]){__VA_ARGS__}) / sizeof(gw_value))
gw_value gw_py_evaluate_call(gw_py_run *run, const gw_py_node *node);
/* What `type.__call__` does. */
gw_value gw_py_instantiate(gw_py_run *run, gw_py_object *class_, const gw_py_arguments *arguments);
gw_value gw_py_allocate(gw_py_run *run, gw_py_object *class_);
void gw_py_run_generator(gw_py_run *run, const gw_py_object *generator, gw_py_consumer consumer);
/* A name of models/builtins.py. */
gw_value gw_py_builtin(gw_py_run *run, const char *name);
/* A function of models/_helpers.py. */
gw_value gw_py_helper(gw_py_run *run, const char *name);

/* A function of the module `_gw`. */
struct gw_py_native {
    const char *name;
    const char *parameters; /* separated by spaces; those that are not given are absent */
    gw_py_spread_fn *function;
    unsigned spread; /* a bit for each parameter that must not be a choice */
    bool is_pure;    /* so its result may be left unknown where there are many combinations */
};

/* attributes.c. Names are interned. */

/* Absent where there is none. */
gw_value gw_py_lookup(gw_py_run *run, gw_value owner, const char *name);
gw_value gw_py_attribute(gw_py_run *run, gw_value owner, const char *name);
/* In the class and its bases, unbound; absent if there is none. Accepts NULL. */
gw_value gw_py_class_member(gw_py_run *run, const gw_py_object *class_, const char *name);
/* The bound method of the class of a value that is no choice; absent if there is none. */
gw_value gw_py_special(gw_py_run *run, gw_value owner, const char *name);
/* Whether `owner.name` is a plain method, which is then left unbound. */
bool gw_py_find_method(gw_py_run *run, gw_value owner, const char *name, gw_value *function);
void gw_py_set_attribute(gw_py_run *run, gw_value owner, const char *name, gw_value value);
/* What `object.__setattr__` does, for an owner that is no choice. An absent value deletes. */
void gw_py_store_attribute(gw_py_run *run, gw_value owner, const char *name, gw_value value);
/* What `object.__getattribute__` does, likewise. */
gw_value gw_py_lookup_plainly(gw_py_run *run, gw_value owner, const char *name);
/* The paths on which a choice is None would crash, and end here. */
gw_value gw_py_without_none(gw_py_run *run, gw_value value);
gw_guard gw_py_is_instance(gw_py_run *run, gw_value value, gw_value classes);

/* operators.c, comparisons.c, subscripts.c, texts.c */

gw_value gw_py_binary(gw_py_run *run, gw_py_operator operator_, gw_value a, gw_value b);
gw_value gw_py_in_place(gw_py_run *run, gw_py_operator operator_, gw_value a, gw_value b);
gw_value gw_py_unary(gw_py_run *run, gw_py_operator operator_, gw_value value);
typedef enum { GW_PY_PLAIN, GW_PY_REFLECTED, GW_PY_IN_PLACE } gw_py_method_form;
const char *gw_py_operator_method(gw_py_operator operator_, gw_py_method_form form);
/* The operator on the current paths, if one of these is a tensor on all of them. */
gw_value gw_py_tensor_operator(gw_py_run *run, gw_py_operator operator_, gw_value a, gw_value b);
gw_guard gw_py_truth(gw_py_run *run, gw_value value);
gw_value gw_py_compare(gw_py_run *run, gw_py_operator operator_, gw_value a, gw_value b);
gw_guard gw_py_equal(gw_py_run *run, gw_value a, gw_value b);
/* Without a class's own `__contains__` or `__getitem__`, for an owner that is no choice. */
gw_guard gw_py_holds(gw_py_run *run, gw_value owner, gw_value element);
gw_value gw_py_plain_item(gw_py_run *run, gw_value owner, gw_value key);
void gw_py_set_plain_item(gw_py_run *run, gw_value owner, gw_value key, gw_value value);
gw_value gw_py_plain_length(gw_py_run *run, gw_value owner);
gw_value gw_py_item(gw_py_run *run, gw_value owner, gw_value key);
/* An absent value deletes. */
void gw_py_set_item(gw_py_run *run, gw_value owner, gw_value key, gw_value value);
gw_value gw_py_length(gw_py_run *run, gw_value owner);
gw_value gw_py_str(gw_py_run *run, gw_value value);
gw_value gw_py_format(gw_py_run *run, gw_value value, gw_value specification);
gw_value gw_py_concatenate(gw_py_run *run, gw_value a, gw_value b);

/* sequences.c, mappings.c */

void gw_py_items_add(gw_py_run *run, gw_py_items *items, gw_guard guard, gw_value value);
/* The element at this position among those that are there; absent where there are too few. */
gw_value gw_py_nth(gw_py_run *run, const gw_py_items *items, int64_t position);
void gw_py_set_nth(gw_py_run *run, gw_py_object *list, int64_t position, gw_value value);
/* Adds the elements from position `start` up to `stop`, which are not negative. */
void gw_py_add_between(gw_py_run *run, gw_py_items *target, const gw_py_items *items, int64_t start, int64_t stop);
gw_value gw_py_count_items(gw_py_run *run, const gw_py_items *items);
gw_value gw_py_sequence_of(gw_py_run *run, gw_py_object_kind kind, const gw_value *values, size_t count);
#define GW_PY_TUPLE_OF(run, ...)                                                                                       \
    gw_py_sequence_of(run, GW_PY_IS_TUPLE, (gw_value[]){__VA_ARGS__},                                                  \
                      sizeof((gw_value[]){__VA_ARGS__}) / sizeof(gw_value))
void gw_py_append(gw_py_run *run, gw_py_object *list, gw_value value);
void gw_py_extend(gw_py_run *run, gw_py_object *list, gw_value iterable);
void gw_py_leave_open(gw_py_run *run, gw_py_object *list, gw_value filler);
/* One more element of a list of unknown length. */
gw_value gw_py_filler(gw_py_run *run, const gw_value *filler);
/* One list for all paths, which the caller must not change. */
const gw_py_object *gw_py_elements(gw_py_run *run, gw_value iterable);

gw_py_object *gw_py_new_mapping(gw_py_run *run, gw_py_object_kind kind);
/* A dict that shares the object's attributes. */
gw_value gw_py_attribute_view(gw_py_run *run, gw_py_object *object);
/* Absent where the key is missing. */
gw_value gw_py_mapping_get(gw_py_run *run, const gw_py_object *mapping, gw_value key);
void gw_py_mapping_set(gw_py_run *run, gw_py_object *mapping, gw_value key, gw_value value);
void gw_py_mapping_update(gw_py_run *run, gw_py_object *mapping, gw_value source);
typedef enum { GW_PY_KEYS, GW_PY_VALUES, GW_PY_PAIRS } gw_py_mapping_part;
gw_py_object *gw_py_mapping_list(gw_py_run *run, const gw_py_object *mapping, gw_py_mapping_part part);

/* loops.c, iteration.c */

void gw_py_iterate(gw_py_run *run, gw_value iterable, gw_py_consumer consumer);
/* Without a class's own `__iter__`, for an iterable that is no choice. */
void gw_py_iterate_plainly(gw_py_run *run, gw_value iterable, gw_py_consumer consumer);
gw_value gw_py_range_length(gw_py_run *run, const gw_py_object *range);
void gw_py_execute_for(gw_py_run *run, const gw_py_node *statement);
void gw_py_execute_while(gw_py_run *run, const gw_py_node *statement);
/* Whether a running loop has made a backward, and no forward is running. */
bool gw_py_counts_steps(const gw_py_run *run);

/* imports.c */

gw_value gw_py_import(gw_py_run *run, const char *name);
/* The same, whatever the project holds. */
gw_value gw_py_import_model(gw_py_run *run, const char *name);
/* Runs the file on the current paths, as the module `name`, or under its own name if that is NULL. */
gw_py_object *gw_py_run_script(gw_py_run *run, const gw_py_file *file, const char *name);
void gw_py_execute_import(gw_py_run *run, const gw_py_node *statement);
/* Leaves nothing deferred, not even what an `import *` brings. */
void gw_py_read_all_globals(gw_py_run *run, gw_py_object *module);
/* Absent if it has none. */
gw_value gw_py_module_member(gw_py_run *run, gw_py_object *module, const char *name);
/* One of its globals, without its submodules and `__getattr__`. */
gw_value gw_py_global(gw_py_run *run, gw_py_object *module, const char *name);
/* In models/builtins.py, `len_` defines `len`. */
const char *gw_py_defined_name(gw_py_run *run, const char *name);
/* Whether the statement was put off until its name is read. */
bool gw_py_defer(gw_py_run *run, const gw_py_node *statement);

/* unknowns.c */

gw_value gw_py_unknown(gw_py_run *run);
gw_value gw_py_unseen(gw_py_run *run, const char *name);
/* The unknown that is the same whenever these are. It is unseen code if `a` is. `how` is an interned word. */
gw_value gw_py_derive(gw_py_run *run, const char *how, gw_value a, gw_value b);
/* NULL for other values, and if nothing is known about it. */
gw_py_object *gw_py_stand_in(gw_value value);
gw_py_object *gw_py_make_stand_in(gw_py_run *run, gw_value unknown);
bool gw_py_is_unseen(gw_value value);
/* Unknowns that differ only because the ranks took different branches become one. */
gw_value gw_py_settle(gw_py_run *run, gw_value value);
bool gw_py_leaves_out_rank_0(gw_py_run *run, gw_guard paths);
/* The ranks may agree in a way that is not followed, so GW007 is only a note. */
void gw_py_doubt_pairing(gw_py_run *run, const char *depends_on);
/* The table may have been filled from another rank, so its values no longer differ by rank. */
void gw_py_forget_ranks(gw_py_run *run, gw_py_table *table, gw_guard alive);
gw_value gw_py_unknown_attribute(gw_py_run *run, gw_value unknown, const char *name);
bool gw_py_is_tensor_attribute(gw_py_run *run, gw_value unknown, const char *name);
gw_value gw_py_unknown_item(gw_py_run *run, gw_value owner, gw_value key);
/* What stands for an attribute or an entry that the analysis has not seen being set. */
gw_value gw_py_missing_attribute(gw_py_run *run, gw_value owner, const char *name);
gw_value gw_py_missing_item(gw_py_run *run, const gw_py_object *mapping, gw_value key);
gw_value gw_py_call_unknown(gw_py_run *run, gw_value callee, const gw_py_arguments *arguments);

/* scalars.c */

/* Whether it is known, on all the current paths, to be a tensor of one element. */
bool gw_py_is_scalar(gw_py_run *run, gw_value value);
/* The number that a tensor holds now. */
gw_value gw_py_content(gw_py_run *run, gw_value tensor);
/* The same if it is kept, and else None. A number stands for itself. */
gw_value gw_py_scalar(gw_py_run *run, gw_value value);
/* Says on the current paths that a tensor has one element, which is this number; or None if that is not known. */
void gw_py_set_scalar(gw_py_run *run, gw_value tensor, gw_value number);
/* What an op will leave in its result, or None. */
gw_value gw_py_scalar_after(gw_py_run *run, const char *op, gw_value input, const gw_py_arguments *arguments);

/* tensors.c, layers.c, ops.c */

/* The current paths on which it is known to be a tensor. */
gw_guard gw_py_tensor_paths(gw_py_run *run, gw_value value);
/* Unknowns become the tensors that they stand for: all of them if `is_expected`, or else those used as tensors before.
 * All that is no tensor becomes None. */
gw_value gw_py_tensors(gw_py_run *run, gw_value value, bool is_expected);
/* Adds the tensors in a value, or in its lists, tuples and dicts. */
void gw_py_gather_tensors(gw_py_run *run, gw_py_items *found, gw_value value, bool is_expected);
gw_value gw_py_new_tensor(gw_py_run *run);
/* On the current paths, unless a hook or a checkpoint keeps saved tensors from being checked. */
void gw_py_save(gw_py_run *run, gw_sim_node *node, gw_value tensor, gw_guard paths, bool is_read);
/* Its attributes and its class. */
gw_py_object *gw_py_tensor_object(gw_py_run *run, gw_sim_tensor *tensor);
/* Unbound; absent if there is none. */
gw_value gw_py_tensor_member(gw_py_run *run, const char *name);
/* After an attribute of an instance of torch.nn.Module was set. */
void gw_py_update_member(gw_py_run *run, gw_py_object *layer, const char *name, gw_value value);
/* The training model's modules for the layers and unseen models that a value may be. */
gw_value gw_py_sim_modules(gw_py_run *run, gw_value value);
bool gw_py_is_module_class(gw_py_run *run, const gw_py_object *class_);
gw_value gw_py_layer_of(const gw_sim_module *module);
/* Unseen code gets hold of the models and optimizers in a value. */
void gw_py_escape(gw_py_run *run, gw_value value);
/* Absent if the table lacks the name. */
gw_value gw_py_find_op(gw_py_run *run, const char *name);
gw_value gw_py_find_tensor_op(gw_py_run *run, const char *method);
gw_value gw_py_call_op(gw_py_run *run, const gw_py_op *op, const gw_py_arguments *arguments);

#endif
