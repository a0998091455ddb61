/* Resuming a job. Each rank reads the file, lays its own entries over those of rank 0, and stages every part. The ranks
 * commit only once they all have. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/checkpoint/checkpoint.h"
#include "runtime/checkpoint/state.h"
#include "runtime/distributed/ddp.h"
#include "runtime/distributed/group.h"
#include "runtime/tensor/compute.h"
#include "support/text.h"

typedef struct {
    gw_staged_optimizer optimizer;
    int64_t *progress; /* of a module's wrapper */
    size_t progress_count;
    union {
        int64_t integer;
        double real;
    } variable;
} staged_part;

typedef struct {
    gw_safetensors file;
    long saved_ranks;
    int64_t generator[2];
    gw_staged_writes writes;
    staged_part *parts;
} staged_job;

static bool read_integers(const gw_safetensors *file, const char *name, gw_shape shape, int64_t *values) {
    gw_tensor *x = gw_safetensors_read(file, name, &shape, GW_INT64);
    return x && gw_download(x, GW_INT64, values);
}

static bool read_metadata(staged_job *job) {
    const gw_safetensors *file = &job->file;
    const char *format = json_string_value(json_object_get(file->metadata, GW_CHECKPOINT_FORMAT_KEY));
    const char *ranks = json_string_value(json_object_get(file->metadata, GW_CHECKPOINT_RANKS_KEY));
    if (!format) {
        return gw_fail(GW_ERR_ARGUMENT, "%s is not from gw_checkpoint_save: use gw_module_load or gw_optim_load",
                       file->path);
    }
    if (strcmp(format, GW_CHECKPOINT_FORMAT) != 0) {
        return gw_fail(GW_ERR_UNSUPPORTED, "%s has format %s, and is from a newer gradwatch than this %s", file->path,
                       gw_printable(format).text, GRADWATCH_VERSION);
    }
    job->saved_ranks = ranks ? strtol(ranks, NULL, 10) : 0;
    return job->saved_ranks > 0 ||
           gw_fail(GW_ERR_IO, "%s is damaged: it does not say how many ranks saved it", file->path);
}

static bool take_own_entries(gw_safetensors *file) {
    char prefix[32];
    snprintf(prefix, sizeof prefix, GW_CHECKPOINT_RANK_PREFIX, gw_rank());
    json_t *own = gw_names_under(file->entries, prefix);
    const bool ok = own && (json_object_update_existing(file->entries, own) == 0 || gw_fail_memory());
    json_decref(own);
    return ok;
}

static bool stage_progress(staged_part *staged, const gw_checkpoint_part *part, const gw_safetensors *file) {
    char *name = gw_text_format(GW_CHECKPOINT_DDP_PREFIX "%s", part->name);
    const int64_t count = name ? gw_safetensors_length(file, name) : 0;
    bool ok = name || gw_fail_memory();
    if (count > 0 && gw_ddp_of(part->target)) {
        gw_tensor *stored = gw_safetensors_read(file, name, &GW_SHAPE(count), GW_INT64);
        staged->progress = stored ? gw_calloc((size_t)count, sizeof *staged->progress) : NULL;
        staged->progress_count = (size_t)count;
        ok = staged->progress && gw_download(stored, GW_INT64, staged->progress);
    }
    free(name);
    return ok;
}

/* A module or an optimizer reads its section as if that were a file of its own. */
static bool stage_section(staged_job *job, staged_part *staged, const gw_checkpoint_part *part) {
    gw_safetensors section = job->file;
    char *label = gw_text_format("\"%s\" in %s", part->name, job->file.path);
    section.path = label;
    section.entries = gw_names_under(job->file.entries, part->prefix);
    section.metadata = gw_names_under(job->file.metadata, part->prefix);
    bool ok = (label || gw_fail_memory()) && section.entries && section.metadata;
    if (part->kind == GW_PART_OPTIMIZER) {
        ok = ok && gw_stage_optimizer(&staged->optimizer, part->target, &section);
    } else {
        ok = ok && gw_stage_module(&job->writes, part->target, &section) && stage_progress(staged, part, &job->file);
    }
    json_decref(section.entries);
    json_decref(section.metadata);
    free(label);
    return ok;
}

static bool stage_part(staged_job *job, staged_part *staged, const gw_checkpoint_part *part) {
    switch (part->kind) {
    case GW_PART_TENSOR: {
        gw_tensor *x = part->target;
        return gw_stage_write(&job->writes, part->name, x,
                              gw_safetensors_read(&job->file, part->name, &x->layout.shape, x->dtype));
    }
    case GW_PART_INT64:
        return read_integers(&job->file, part->name, GW_SCALAR_SHAPE, &staged->variable.integer);
    case GW_PART_DOUBLE:
        return gw_safetensors_read_double(&job->file, part->name, &staged->variable.real);
    default:
        return stage_section(job, staged, part);
    }
}

static bool stage(staged_job *job, const gw_checkpoint *checkpoint, const char *path) {
    job->parts = gw_calloc(checkpoint->count, sizeof *job->parts);
    bool ok = gw_safetensors_open(&job->file, path) && job->parts && read_metadata(job) &&
              take_own_entries(&job->file) &&
              read_integers(&job->file, GW_CHECKPOINT_GENERATOR, GW_SHAPE(2), job->generator);
    for (size_t i = 0; ok && i < checkpoint->count; i++) {
        ok = stage_part(job, &job->parts[i], &checkpoint->parts[i]);
    }
    return ok;
}

static void commit(const staged_job *job, const gw_checkpoint *checkpoint) {
    if (!gw_commit_writes(&job->writes)) {
        return;
    }
    for (size_t i = 0; i < checkpoint->count; i++) {
        const gw_checkpoint_part *part = &checkpoint->parts[i];
        const staged_part *staged = &job->parts[i];
        if (part->kind == GW_PART_OPTIMIZER) {
            gw_commit_optimizer(&staged->optimizer, part->target);
        } else if (part->kind == GW_PART_INT64 || part->kind == GW_PART_DOUBLE) {
            memcpy(part->target, &staged->variable, sizeof staged->variable);
        } else if (staged->progress) {
            gw_ddp_resume(gw_ddp_of(part->target), staged->progress, staged->progress_count);
        }
    }
    /* With rank 0's generator, a new rank would draw the same batches and masks. */
    if (gw_rank() < job->saved_ranks) {
        gw_generator_restore((gw_generator){(uint64_t)job->generator[0], (uint64_t)job->generator[1]});
    }
    if (gw_rank() == 0 && job->saved_ranks != gw_world_size()) {
        gw_warn("the number of ranks was %ld when %s was saved, and is now %d, so the job does not continue exactly",
                job->saved_ranks, job->file.path, gw_world_size());
    }
}

gw_status gw_checkpoint_load(gw_checkpoint *checkpoint, const char *path) {
    if (gw_failed() || !gw_running() || !gw_given(checkpoint, "checkpoint") || !gw_given(path, "path")) {
        return gw_check();
    }
    gw_scope *scope = gw_scope_begin();
    staged_job job = {0};
    const bool is_staged = stage(&job, checkpoint, path);
    if (gw_group_agree(GW_FOR_LOADING, is_staged) && is_staged) {
        commit(&job, checkpoint);
    }
    for (size_t i = 0; job.parts && i < checkpoint->count; i++) {
        free(job.parts[i].optimizer.rates);
        free(job.parts[i].optimizer.states);
        free(job.parts[i].progress);
    }
    free(job.parts);
    free(job.writes.items);
    gw_safetensors_close(&job.file);
    gw_scope_end(scope);
    return gw_check();
}
