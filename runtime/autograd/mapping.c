/* Raw write access from the host, which autograd sees as one write when the mapping ends. */
#include "runtime/autograd/in_place.h"
#include "runtime/autograd/write.h"
#include "runtime/tensor/compute.h"

void *gw_tensor_map(gw_tensor *x) {
    if (!gw_tensor_arg(x, "x") || !gw_in_place_allowed(x, NULL, 0)) {
        return NULL;
    }
    x->storage->mapping = gw_calloc(gw_tensor_bytes(x), 1);
    if (!x->storage->mapping || !gw_download(x, x->dtype, x->storage->mapping)) {
        gw_storage_end_mapping(x->storage);
        return NULL;
    }
    x->storage->mapped = x;
    return x->storage->mapping;
}

/* Runs even after an earlier failure, or the tensor would stay mapped and the user's values would be lost. */
gw_status gw_tensor_unmap(gw_tensor *x) {
    if (!gw_given(x, "x") || !gw_running()) {
        return gw_check();
    }
    if (x->storage->mapped != x) {
        gw_fail(GW_ERR_STATE, "`x` is not mapped");
        return gw_check();
    }
    if (gw_write(x, GW_CAUSE_INPLACE_OP)) {
        x->storage->replaced_elements += gw_numel(x);
        gw_upload(x, x->storage->mapping);
    }
    gw_storage_end_mapping(x->storage);
    return gw_check();
}
