/* Which names of a source go with which tensors of a module, and what is left over on either side. */
#ifndef GRADWATCH_RUNTIME_CHECKPOINT_MATCHING_H
#define GRADWATCH_RUNTIME_CHECKPOINT_MATCHING_H

#include <jansson.h>

#include "gradwatch/checkpoint.h"

/* `offered` is an object by the source's names, and `source` says in messages whose they are. Returns a new object with
 * the values to load, by the module's names; or NULL if the names do not fit under these options. Either way it leaves
 * the module a report for gw_load_missing and gw_load_unused. */
json_t *gw_match_names(gw_module *module, json_t *offered, const char *source, const gw_load_options *options);

#endif
