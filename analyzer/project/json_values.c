#include "analyzer/project/json_values.h"

GStrv gw_json_strings(const json_t *array) {
    g_autoptr(GStrvBuilder) strings = g_strv_builder_new();
    for (size_t i = 0; i < json_array_size(array); i++) {
        const char *string = json_string_value(json_array_get(array, i));
        if (!string) {
            return NULL;
        }
        g_strv_builder_add(strings, string);
    }
    return json_is_array(array) ? g_strv_builder_end(strings) : NULL;
}
