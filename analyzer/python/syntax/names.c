#include "analyzer/python/syntax/names.h"

#include <glib.h>

#define NAME_TEXT(field, text) text,
const struct gw_py_names gw_py_name = {GW_PY_NAMES(NAME_TEXT)};

static GMutex lock;
static GHashTable *texts;

static GHashTable *new_table(void) {
    GHashTable *table = g_hash_table_new(g_str_hash, g_str_equal);
#define ADD_NAME(field, text) g_hash_table_add(table, (gpointer)gw_py_name.field);
    GW_PY_NAMES(ADD_NAME)
    return table;
}

const char *gw_py_intern(const char *text) {
    g_mutex_lock(&lock);
    texts = texts ? texts : new_table();
    char *known = g_hash_table_lookup(texts, text);
    if (!known) {
        known = g_strdup(text);
        g_hash_table_add(texts, known);
    }
    g_mutex_unlock(&lock);
    return known;
}

const char *gw_py_intern_part(const char *text, size_t length) {
    g_autofree char *part = g_strndup(text, length);
    return gw_py_intern(part);
}

const char *gw_py_intern_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return gw_py_intern(text);
}
