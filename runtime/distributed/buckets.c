#include "runtime/distributed/buckets.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/autograd/leaf.h"
#include "runtime/distributed/coalesce.h"
#include "runtime/tensor/compute.h"

/* The first bucket is small, so that communication begins early in the backward. */
static const double FIRST_BUCKET_BYTES = 1 << 20;

void gw_buckets_free(gw_buckets *buckets) {
    for (size_t i = 0; i < buckets->count; i++) {
        gw_unref(buckets->buckets[i].flat);
    }
    free(buckets->buckets);
    free(buckets->slots);
    free(buckets->order);
    buckets->order = NULL;
    buckets->buckets = NULL;
    buckets->slots = NULL;
    buckets->count = 0;
}

bool gw_buckets_arrange(gw_buckets *buckets, const int64_t *order) {
    gw_bucket_slot *slots = gw_calloc(buckets->parameter_count, sizeof *slots);
    gw_bucket *all = gw_calloc(buckets->parameter_count, sizeof *all);
    int64_t *kept_order = gw_calloc(buckets->parameter_count, sizeof *kept_order);
    if (!slots || !all || !kept_order) {
        free(kept_order);
        free(slots);
        free(all);
        return false;
    }
    gw_buckets_free(buckets);
    buckets->order = memcpy(kept_order, order, buckets->parameter_count * sizeof *order);
    buckets->slots = slots;
    buckets->buckets = all;

    size_t current = 0;
    for (size_t i = 0; i < buckets->parameter_count; i++) {
        gw_bucket *bucket = &all[current];
        slots[order[i]] = (gw_bucket_slot){current, bucket->elements};
        bucket->elements += gw_shape_count(&buckets->parameters[order[i]]->layout.shape);
        bucket->members++;
        buckets->count = current + 1;
        const double cap = current == 0 ? fmin(buckets->cap_bytes, FIRST_BUCKET_BYTES) : buckets->cap_bytes;
        current += (double)bucket->elements * sizeof(float) >= cap;
    }
    return true;
}

static gw_tensor *slot_of(gw_buckets *buckets, size_t index) {
    const gw_bucket_slot *slot = &buckets->slots[index];
    gw_bucket *bucket = &buckets->buckets[slot->bucket];
    if (!bucket->flat) {
        bucket->flat = gw_ref(gw_tensor_new(&GW_SHAPE(bucket->elements), GW_FLOAT32));
    }
    return bucket->flat ? gw_slot_like(buckets->parameters[index], bucket->flat, (size_t)slot->offset * sizeof(float))
                        : NULL;
}

static bool pack(gw_buckets *buckets, size_t index) {
    const gw_tensor *grad = buckets->parameters[index]->grad;
    const gw_map_args share = {.a = grad, .alpha = 1.0 / gw_group()->world_size};
    gw_scope *scope = gw_scope_begin();
    gw_tensor *slot = slot_of(buckets, index);
    const bool packed = slot && (grad ? gw_map_into(slot, GW_MAP_AFFINE, share) : gw_fill_into(slot, 0));
    gw_scope_end(scope);
    return packed;
}

bool gw_buckets_fill(gw_buckets *buckets, size_t index) {
    if (gw_group()->world_size == 1) {
        return true;
    }
    if (!pack(buckets, index)) {
        return false;
    }
    buckets->buckets[buckets->slots[index].bucket].filled++;
    for (; buckets->sent < buckets->count; buckets->sent++) {
        gw_bucket *bucket = &buckets->buckets[buckets->sent];
        if (bucket->filled < bucket->members) {
            break;
        }
        gw_signature signature = gw_signature_of(GW_FOR_GRADIENTS, GW_MOVE_ALL_REDUCE, bucket->flat);
        signature.model = buckets->model;
        if (!gw_collective_start(&bucket->collective, &signature, bucket->flat)) {
            return false;
        }
    }
    return true;
}

bool gw_buckets_wait(gw_buckets *buckets) {
    bool all_arrived = true;
    for (; buckets->arrived < buckets->sent; buckets->arrived++) {
        all_arrived &= gw_collective_finish(&buckets->buckets[buckets->arrived].collective);
    }
    return all_arrived;
}

bool gw_buckets_store(gw_buckets *buckets, size_t index) {
    gw_tensor *parameter = buckets->parameters[index];
    if (gw_group()->world_size == 1) {
        return true;
    }
    gw_tensor *average = slot_of(buckets, index);
    if (parameter->grad) {
        return average && gw_write(parameter->grad, GW_CAUSE_INPLACE_OP) && gw_copy_into(parameter->grad, average);
    }
    gw_tensor *grad = gw_dense_copy(average);
    gw_leaf_set_grad(parameter, grad);
    return grad != NULL;
}

void gw_buckets_empty(gw_buckets *buckets) {
    for (size_t i = 0; i < buckets->count; i++) {
        buckets->buckets[i].filled = 0;
    }
    buckets->sent = buckets->arrived = 0;
}
