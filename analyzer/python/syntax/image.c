#include "analyzer/python/syntax/image.h"

#include "analyzer/python/syntax/names.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

static bool resolve(gw_py_node *nodes, uint32_t count, const char *const *texts, uint32_t text_count) {
    for (uint32_t i = 0; i < count; i++) {
        gw_py_node *node = &nodes[i];
        bool children_fit =
            node->count == 0 || (node->children > 0 && (uint64_t)i + node->children + node->count <= count);
        if (node->kind >= GW_PY_KIND_COUNT || node->detail >= GW_PY_OPERATOR_COUNT || !children_fit ||
            (node->has_text && (node->integer < 1 || node->integer > text_count))) {
            return false;
        }
        if (node->has_text) {
            node->text = texts[node->integer - 1];
        }
    }
    return true;
}

const gw_py_node *gw_py_open_image(void *image, size_t size) {
    gw_py_image_header header = {0};
    memcpy(&header, image, MIN(size, sizeof header));
    size_t at = sizeof header + (size_t)header.node_count * sizeof(gw_py_node);
    if (header.node_count == 0 || at > size || header.text_count > size - at) {
        return NULL;
    }
    g_autofree const char **texts = g_new(const char *, header.text_count + 1);
    for (uint32_t i = 0; i < header.text_count; i++) {
        const char *text = (const char *)image + at;
        const char *end = memchr(text, 0, size - at);
        if (!end) {
            return NULL;
        }
        texts[i] = gw_py_intern(text);
        at += (size_t)(end - text) + 1;
    }
    gw_py_node *nodes = (gw_py_node *)((char *)image + sizeof header);
    return resolve(nodes, header.node_count, texts, header.text_count) && nodes->kind == GW_PY_MODULE ? nodes : NULL;
}
