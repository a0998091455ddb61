#include "analyzer/c/frontend/protocol.h"

static GVariant *wrap_bytes(GBytes *bytes) {
    return bytes ? g_variant_new_from_bytes(G_VARIANT_TYPE_BYTESTRING, bytes, TRUE)
                 : g_variant_new_array(G_VARIANT_TYPE_BYTE, NULL, 0);
}

GBytes *gw_reply_encode(const gw_reply *reply) {
    g_autoptr(GVariant) message = g_variant_ref_sink(g_variant_new("(^ay@ay@ay)", reply->errors ? reply->errors : "",
                                                                   wrap_bytes(reply->inputs), wrap_bytes(reply->unit)));
    return g_variant_get_data_as_bytes(message);
}

gw_reply gw_reply_decode(GBytes *message) {
    g_autoptr(GVariant) reply =
        g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE("(ayayay)"), message, FALSE));
    const char *errors = NULL;
    g_autoptr(GVariant) inputs = NULL;
    g_autoptr(GVariant) unit = NULL;
    g_variant_get(reply, "(^&ay@ay@ay)", &errors, &inputs, &unit);
    return (gw_reply){.errors = *errors ? g_strdup(errors) : NULL,
                      .inputs = g_variant_get_data_as_bytes(inputs),
                      .unit = g_variant_get_data_as_bytes(unit)};
}

void gw_reply_clear(gw_reply *reply) {
    g_clear_pointer(&reply->errors, g_free);
    g_clear_pointer(&reply->inputs, g_bytes_unref);
    g_clear_pointer(&reply->unit, g_bytes_unref);
}
