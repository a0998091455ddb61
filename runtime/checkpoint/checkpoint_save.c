/* Saving a job. Each rank lists its own state, and the ranks compare a checksum of each tensor. Replicas are equal, so
 * only the few that differ, such as the generator, travel to rank 0, which writes the file. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gradwatch/ops.h"
#include "runtime/checkpoint/checkpoint.h"
#include "runtime/checkpoint/state.h"
#include "runtime/distributed/collective.h"
#include "runtime/distributed/ddp.h"
#include "runtime/tensor/checksum.h"
#include "support/fnv.h"

static bool add_variable(gw_contents *contents, const gw_checkpoint_part *part) {
    int64_t bits;
    memcpy(&bits, part->target, sizeof bits);
    if (!gw_contents_add(contents, "", part->name, gw_from_int64s(&bits, GW_SCALAR_SHAPE))) {
        return false;
    }
    contents->items[contents->count - 1].is_double = part->kind == GW_PART_DOUBLE;
    return true;
}

static bool add_module(gw_contents *contents, const gw_checkpoint_part *part) {
    gw_module *wrapper = gw_ddp_of(part->target);
    return gw_module_contents(contents, part->prefix, part->target) &&
           (!wrapper || gw_contents_add(contents, GW_CHECKPOINT_DDP_PREFIX, part->name, gw_ddp_progress(wrapper)));
}

static bool add_part(gw_contents *contents, const gw_checkpoint_part *part) {
    switch (part->kind) {
    case GW_PART_MODULE:
        return add_module(contents, part);
    case GW_PART_OPTIMIZER:
        return gw_optim_contents(contents, part->prefix, part->target);
    case GW_PART_TENSOR:
        return gw_contents_add(contents, "", part->name, part->target);
    default:
        return add_variable(contents, part);
    }
}

static bool list_own_state(gw_contents *contents, const gw_checkpoint *checkpoint) {
    const gw_generator generator = gw_generator_state();
    const int64_t words[] = {(int64_t)generator.seed, (int64_t)generator.position};
    char ranks[16];
    snprintf(ranks, sizeof ranks, "%d", gw_world_size());
    bool ok = gw_contents_note(contents, "", GW_CHECKPOINT_FORMAT_KEY, GW_CHECKPOINT_FORMAT) &&
              gw_contents_note(contents, "", GW_CHECKPOINT_RANKS_KEY, ranks) &&
              gw_contents_add(contents, "", GW_CHECKPOINT_GENERATOR, gw_from_int64s(words, GW_SHAPE(2)));
    for (size_t i = 0; ok && i < checkpoint->count; i++) {
        ok = add_part(contents, &checkpoint->parts[i]);
    }
    return ok;
}

static bool ranks_list_the_same(const gw_contents *contents) {
    uint64_t mine = GW_FNV_SEED;
    for (size_t i = 0; i < contents->count; i++) {
        const gw_content *item = &contents->items[i];
        const gw_shape *shape = &item->tensor->layout.shape;
        mine = gw_fnv(mine, item->name, strlen(item->name) + 1);
        mine = gw_fnv(mine, shape->dims, (size_t)shape->ndim * sizeof *shape->dims);
        mine = gw_fnv_word(mine, item->tensor->dtype);
    }
    uint64_t *all = gw_group_gather(GW_FOR_SAVING, &mine, sizeof mine);
    bool same = all != NULL;
    for (int rank = 1; same && rank < gw_world_size(); rank++) {
        same =
            all[rank] == all[0] ||
            gw_fail(GW_ERR_COLLECTIVE, "the checkpoints of ranks 0 and %d do not hold the same names and shapes", rank);
    }
    free(all);
    return same;
}

/* A row for each rank, with a checksum for each item. The caller frees it. */
static uint64_t *gather_checksums(const gw_contents *contents) {
    uint64_t *mine = gw_calloc(contents->count, sizeof *mine);
    bool ok = mine != NULL;
    for (size_t i = 0; ok && i < contents->count; i++) {
        ok = gw_checksum_of(contents->items[i].tensor, &mine[i]);
    }
    uint64_t *all =
        gw_group_agree(GW_FOR_SAVING, ok) ? gw_group_gather(GW_FOR_SAVING, mine, contents->count * sizeof *mine) : NULL;
    free(mine);
    return all;
}

/* `sums[rank * stride]` is that rank's checksum of the item. */
static bool add_other_ranks(gw_contents *contents, size_t index, const uint64_t *sums, size_t stride) {
    const gw_content item = contents->items[index];
    gw_tensor *rows = NULL;
    for (int rank = 1; rank < gw_world_size(); rank++) {
        if (sums[(size_t)rank * stride] == sums[0]) {
            continue;
        }
        rows = rows ? rows : gw_collective_gather(GW_FOR_SAVING, item.tensor, NULL);
        char prefix[32];
        snprintf(prefix, sizeof prefix, GW_CHECKPOINT_RANK_PREFIX, rank);
        if (!gw_contents_add(contents, prefix, item.name,
                             gw_reshape(gw_select(rows, 0, rank), item.tensor->layout.shape))) {
            return false;
        }
        contents->items[contents->count - 1].is_double = item.is_double;
    }
    return true;
}

static bool add_what_differs(gw_contents *contents) {
    const size_t count = contents->count;
    uint64_t *sums = ranks_list_the_same(contents) ? gather_checksums(contents) : NULL;
    bool ok = sums != NULL;
    for (size_t i = 0; ok && i < count; i++) {
        ok = add_other_ranks(contents, i, sums + i, count);
    }
    free(sums);
    return ok;
}

gw_status gw_checkpoint_save(gw_checkpoint *checkpoint, const char *path) {
    if (gw_failed() || !gw_running() || !gw_given(checkpoint, "checkpoint") || !gw_given(path, "path")) {
        return gw_check();
    }
    gw_scope *scope = gw_scope_begin();
    gw_contents contents = {0};
    if (gw_group_agree(GW_FOR_SAVING, list_own_state(&contents, checkpoint)) &&
        (gw_world_size() == 1 || add_what_differs(&contents))) {
        gw_group_agree(GW_FOR_SAVING, gw_rank() != 0 || gw_safetensors_write(path, &contents));
    }
    gw_contents_free(&contents);
    gw_scope_end(scope);
    return gw_check();
}
