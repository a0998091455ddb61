/* Checkpoints in the safetensors format, under PyTorch's names. Include <gradwatch.h>, not this file.
 *
 * A save replaces the file atomically. A load checks the whole file first, and changes nothing if it fails. */
#ifndef GRADWATCH_CHECKPOINT_H
#define GRADWATCH_CHECKPOINT_H

#include "core.h"

/* All that a job needs to resume, in one file. Say once what belongs to it; each save reads those things, and a load
 * overwrites them. It always holds the generator's state too. A name has no dot, and does not start with '@'. */
GW_API gw_checkpoint *gw_checkpoint_new(void);
GW_API void gw_checkpoint_add_module(gw_checkpoint *checkpoint, const char *name, gw_module *module);
GW_API void gw_checkpoint_add_optimizer(gw_checkpoint *checkpoint, const char *name, gw_optimizer *optimizer);
GW_API void gw_checkpoint_add_tensor(gw_checkpoint *checkpoint, const char *name, gw_tensor *x);
/* The variable must last until the last save or load. */
GW_API void gw_checkpoint_add_int64(gw_checkpoint *checkpoint, const char *name, int64_t *variable);
GW_API void gw_checkpoint_add_double(gw_checkpoint *checkpoint, const char *name, double *variable);
/* Both are collectives, and succeed on every rank or on none. Rank 0 writes the file, with whatever differs on the
 * other ranks, and each rank gets its own values back. */
GW_API gw_status gw_checkpoint_save(gw_checkpoint *checkpoint, const char *path);
GW_API gw_status gw_checkpoint_load(gw_checkpoint *checkpoint, const char *path);

/* The rest are no collectives: usually rank 0 saves and every rank loads. */
typedef struct {
    size_t size;
    bool strict;        /* false: allow names that only the file or only the module has. Shapes must still agree */
    const char *prefix; /* "encoder": take only the file's names under "encoder.", and without that part */
    const char *skip;   /* "fc, norm.bias": leave out these members, whatever the file or the module has under them */
} gw_load_options;

static inline gw_load_options gw_load_defaults(void) {
    gw_load_options options = {sizeof options, true, NULL, NULL};
    return options;
}

/* The module's state_dict(): all parameters and buffers. Loading writes them in place and bumps their versions. It
 * fails if no name matches at all. */
GW_API gw_status gw_module_save(gw_module *module, const char *path);
GW_API gw_status gw_module_load(gw_module *module, const char *path, const gw_load_options *options);
/* module.load_state_dict(source.state_dict()) */
GW_API gw_status gw_module_copy_state(gw_module *module, gw_module *source, const gw_load_options *options);
/* After either, also if it failed: the module's names that the source lacked, and the source's that the module lacks.
 * NULL, and no failure, after the last. A name is valid until the module's next load. */
GW_API const char *gw_load_missing(gw_module *module, size_t index);
GW_API const char *gw_load_unused(gw_module *module, size_t index);

/* The moments, step counts and learning rates, for an optimizer of the same kind over parameters of the same shapes. */
GW_API gw_status gw_optim_save(gw_optimizer *optimizer, const char *path);
GW_API gw_status gw_optim_load(gw_optimizer *optimizer, const char *path);

#endif
