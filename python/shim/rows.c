#include "python/shim/rows.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "rules/explanation.h"
#include "rules/ignores.h"

static json_t *integer_if(bool applies, int64_t value) {
    return applies ? json_integer(value) : json_null();
}

static void add_site(json_t *row, const char *role, const gw_site *site) {
    char key[32];
    char *real = site->file ? realpath(site->file, NULL) : NULL;
    json_t *file = real ? json_string(real) : NULL;
    snprintf(key, sizeof key, "%s_file", role);
    json_object_set_new(row, key, file ? file : json_pack("s?", site->file));
    snprintf(key, sizeof key, "%s_line", role);
    json_object_set_new(row, key, integer_if(site->file, site->line));
    free(real);
}

static json_t *row_of(const gw_conflict *conflict, const gw_conflict_context *context, int64_t seq) {
    const bool is_overwrite = gw_rule_is_overwrite(conflict->rule);
    const bool has_shape = (is_overwrite && conflict->ndim == 0) || conflict->ndim > 0;
    char *shape = has_shape ? gw_shape_spelling(conflict->dims, conflict->ndim) : NULL;
    json_t *row = json_pack("{s:s, s:s?, s:s?, s:s?, s:s?, s:s?, s:s?, s:s?, s:i, s:I, s:I, s:b}", "rule",
                            gw_rule_code(conflict->rule), "harm", gw_harm_name(conflict->harm), "cause",
                            gw_cause_name(conflict->cause), "model", conflict->model, "tensor", conflict->tensor,
                            "shape", shape, "saved_by", conflict->saved_by, "detail", conflict->detail, "rank",
                            context->rank, "step", (json_int_t)context->step, "seq", (json_int_t)seq, "_is_wrong",
                            gw_is_wrong(conflict->rule, conflict->harm));
    free(shape);
    json_object_set_new(row, "tensor_id", integer_if(conflict->tensor_id != 0, conflict->tensor_id));
    json_object_set_new(row, "expected_version", integer_if(is_overwrite, conflict->expected_version));
    json_object_set_new(row, "actual_version", integer_if(is_overwrite, conflict->actual_version));
    const bool has_error = conflict->is_measured && isfinite(conflict->gradient_error);
    json_object_set_new(row, "gradient_error", has_error ? json_real(conflict->gradient_error) : json_null());
    add_site(row, "saved", &conflict->saved);
    add_site(row, "forward", &conflict->forward);
    add_site(row, "write", &conflict->write);
    add_site(row, "backward", &conflict->backward);
    return row;
}

json_t *gw_torch_rows(const gw_conflict *conflicts, size_t count, const gw_conflict_context *context,
                      int64_t last_seq) {
    json_t *rows = json_array();
    for (size_t i = 0; i < count; i++) {
        const int64_t seq = last_seq ? last_seq - (int64_t)(count - 1 - i) : 0;
        if (!gw_conflict_is_ignored(&conflicts[i]) &&
            json_array_append_new(rows, row_of(&conflicts[i], context, seq)) != 0) {
            json_decref(rows);
            return NULL;
        }
    }
    return rows;
}
