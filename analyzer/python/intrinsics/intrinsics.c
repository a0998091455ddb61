#include "analyzer/python/intrinsics/intrinsics.h"

const gw_py_native *const gw_py_intrinsics[] = {
    gw_py_language_intrinsics, gw_py_container_intrinsics,
    gw_py_text_intrinsics,     gw_py_copy_intrinsics,
    gw_py_job_intrinsics,      gw_py_config_intrinsics,
    gw_py_tensor_intrinsics,   gw_py_backward_intrinsics,
    gw_py_layer_intrinsics,    NULL,
};

gw_value gw_py_apply(gw_py_run *run, gw_value function, gw_value positional, gw_value keywords) {
    gw_py_arguments arguments;
    gw_py_arguments_init(&arguments);
    gw_py_add_starred(run, &arguments, positional);
    if (!gw_py_is_absent(keywords)) {
        gw_py_add_keywords(run, &arguments, keywords);
    }
    return gw_py_call(run, function, &arguments);
}

GArray *gw_py_parts_in(gw_py_run *run, gw_value value) {
    gw_py_items tensors = {0};
    gw_py_gather_tensors(run, &tensors, value, false);
    GArray *parts = g_array_sized_new(FALSE, FALSE, sizeof(gw_sim_part), tensors.count);
    for (uint32_t i = 0; i < tensors.count; i++) {
        gw_sim_part part = {tensors.items[i].value.pointer, tensors.items[i].guard};
        g_array_append_val(parts, part);
    }
    return parts;
}
