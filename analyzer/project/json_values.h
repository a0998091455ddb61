/* Jansson's values in GLib's terms. */
#ifndef GRADWATCH_ANALYZER_PROJECT_JSON_VALUES_H
#define GRADWATCH_ANALYZER_PROJECT_JSON_VALUES_H

#include <glib.h>
#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* NULL unless `array` is an array of strings. */
GStrv gw_json_strings(const json_t *array);

#endif
