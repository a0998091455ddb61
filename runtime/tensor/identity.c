#include "runtime/tensor/identity.h"

int64_t gw_trace_id(gw_storage *storage) {
    static atomic_int_fast64_t latest_id;
    if (!storage->trace_id) {
        storage->trace_id = ++latest_id;
    }
    return storage->trace_id;
}

static void label(gw_recorder *recorder, gw_storage *storage) {
    storage->trace_label =
        gw_recorder_label(recorder, storage->model, storage->name, storage->shape.dims, storage->shape.ndim);
    storage->label_trace = gw_trace_number();
}

void gw_trace_rename(gw_storage *storage) {
    gw_recorder *recorder = gw_trace_recorder();
    if (recorder && storage->label_trace == gw_trace_number()) {
        gw_label_id old = storage->trace_label;
        label(recorder, storage);
        gw_recorder_relabel(recorder, gw_trace_id(storage), old, storage->trace_label);
    }
}

int64_t gw_trace_write(gw_storage *storage, gw_cause cause, bool bumped) {
    gw_recorder *recorder = gw_trace_recorder();
    if (!recorder) {
        return 0;
    }
    if (storage->label_trace != gw_trace_number()) {
        label(recorder, storage);
    }
    return gw_recorder_write(recorder, &(gw_write_record){.tensor_id = gw_trace_id(storage),
                                                          .version = storage->version,
                                                          .label = storage->trace_label,
                                                          .site = gw_trace_current_site(),
                                                          .cause = cause,
                                                          .bumped = bumped});
}
