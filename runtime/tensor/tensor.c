#include "runtime/tensor/tensor.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/tensor/identity.h"

static void destroy_storage(gw_object *object) {
    gw_storage *storage = (gw_storage *)object;
    if (storage->data) {
        storage->device->release(storage->data, storage->bytes);
    }
    free(storage->model);
    free(storage->name);
    free(storage->mapping);
}

static gw_storage *new_storage(const gw_shape *shape, gw_dtype dtype) {
    gw_storage *storage = gw_object_new(sizeof *storage, destroy_storage);
    if (!storage) {
        return NULL;
    }
    storage->device = gw_device;
    storage->shape = *shape;
    storage->bytes = (size_t)gw_shape_count(shape) * gw_dtype_size(dtype);
    gw_kernel_error error = gw_device->allocate(storage->bytes, &storage->data);
    if (error) {
        gw_fail(GW_ERR_MEMORY, "no memory for a tensor of shape %s: %s", gw_shape_text(shape).text, error);
        storage->data = NULL;
        gw_unref(storage);
        return NULL;
    }
    return storage;
}

static void destroy_tensor(gw_object *object) {
    gw_tensor *x = (gw_tensor *)object;
    if (x->leave_graphs) {
        x->leave_graphs(x);
    }
    if (x->storage->mapped == x) {
        gw_warn("a tensor was freed before gw_tensor_unmap, so what was written to its mapping is dropped");
        gw_storage_end_mapping(x->storage);
    }
    gw_unref(x->grad);
    gw_unref(x->node);
    gw_unref(x->base);
    gw_unref(x->storage);
    x->storage = NULL;
    x->node = NULL;
    x->grad = x->base = NULL;
}

static void describe_tensor(const gw_handle *ended, char *text, size_t size) {
    const gw_tensor *x = (const gw_tensor *)ended;
    snprintf(text, size, "a %s %s", gw_shape_text(&x->layout.shape).text, x->is_parameter ? "parameter" : "tensor");
}

static gw_handle_kind tensor_kind = {.size = sizeof(gw_tensor),
                                     .destroy = destroy_tensor,
                                     .describe = describe_tensor,
                                     .how_to_keep = "call gw_retain before the scope ends, and gw_release later",
                                     .lock = PTHREAD_MUTEX_INITIALIZER};

void gw_storage_end_mapping(gw_storage *storage) {
    free(storage->mapping);
    storage->mapping = NULL;
    storage->mapped = NULL;
}

gw_tensor *gw_tensor_alias(gw_storage *storage, const gw_layout *layout, gw_dtype dtype) {
    gw_tensor *x = gw_handle_new(&tensor_kind);
    if (!x) {
        return NULL;
    }
    x->storage = gw_ref(storage);
    x->layout = *layout;
    x->dtype = dtype;
    return gw_scope_adopt(x);
}

gw_tensor *gw_tensor_new(const gw_shape *shape, gw_dtype dtype) {
    if (!gw_running() || !gw_shape_check(shape)) {
        return NULL;
    }
    gw_storage *storage = new_storage(shape, dtype);
    if (!storage) {
        return NULL;
    }
    gw_layout layout = gw_layout_dense(shape);
    gw_tensor *x = gw_tensor_alias(storage, &layout, dtype);
    gw_unref(storage);
    return x;
}

gw_tensor *gw_reshape_fresh(gw_tensor *fresh, const gw_shape *shape) {
    if (fresh) {
        fresh->layout = gw_layout_dense(shape);
        fresh->storage->shape = *shape;
    }
    return fresh;
}

static bool replace_text(char **field, const char *text) {
    char *copy = text ? strdup(text) : NULL;
    if (text && !copy) {
        return gw_fail_memory();
    }
    free(*field);
    *field = copy;
    return true;
}

bool gw_tensor_set_name(gw_tensor *x, gw_role role, const char *model, const char *name) {
    gw_storage *storage = x->storage;
    storage->role = role;
    bool named = replace_text(&storage->model, model) && replace_text(&storage->name, name);
    gw_trace_rename(storage);
    return named;
}

bool gw_tensor_usable(const gw_tensor *x, const char *name) {
    if (x->storage->mapped) {
        return gw_fail(GW_ERR_STATE, "`%s` is mapped: call gw_tensor_unmap first", name);
    }
    if (!gw_running()) {
        return false;
    }
    return x->storage->device == gw_device ||
           gw_fail(GW_ERR_STATE, "`%s` is on the %s device of an earlier gw_init", name, x->storage->device->name);
}

bool gw_tensor_args(gw_tensor *const *tensors, size_t count, const char *name) {
    if (count > 0 && !gw_given(tensors, name)) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        if (!tensors[i]) {
            return gw_fail(GW_ERR_ARGUMENT, "`%s[%zu]` is NULL", name, i);
        }
        if (tensors[i]->handle.has_ended) {
            char element[64];
            snprintf(element, sizeof element, "%s[%zu]", name, i);
            return gw_fail_ended(&tensors[i]->handle, element);
        }
        if (!gw_tensor_usable(tensors[i], name)) {
            return false;
        }
    }
    return true;
}

const char *gw_torch_type_name(gw_dtype dtype) {
    if (gw_device->host_memory) {
        return dtype == GW_INT64 ? "torch.LongTensor" : "torch.FloatTensor";
    }
    return dtype == GW_INT64 ? "torch.cuda.LongTensor" : "torch.cuda.FloatTensor";
}

static const char *dtype_name(gw_dtype dtype) {
    return dtype == GW_INT64 ? "int64" : "float32";
}

bool gw_tensor_has_dtype(const gw_tensor *x, gw_dtype dtype, const char *name) {
    return x->dtype == dtype || gw_fail(GW_ERR_ARGUMENT, "`%s` must be %s, not %s: see gw_to_dtype", name,
                                        dtype_name(dtype), dtype_name(x->dtype));
}

bool gw_value_fits(const gw_tensor *x, double value) {
    return x->dtype == GW_FLOAT32 || (value == trunc(value) && fabs(value) < 0x1p63) ||
           gw_fail(GW_ERR_ARGUMENT, "an int64 tensor cannot take the value %g", value);
}

bool gw_tensor_is_private(const gw_tensor *x) {
    return gw_is_last_ref(x) && gw_is_last_ref(x->storage) && gw_layout_is_dense(&x->layout) &&
           gw_tensor_bytes(x) == x->storage->bytes;
}

gw_tensor *gw_retain(gw_tensor *x) {
    return gw_handle_retain(x, "x");
}

void gw_release(gw_tensor *x) {
    gw_handle_release(x, "x");
}
