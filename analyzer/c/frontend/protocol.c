#include "analyzer/c/frontend/protocol.h"

#include <errno.h>
#include <sys/socket.h>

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

static bool send_all(int socket, const void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t count = send(socket, (const char *)data + done, size - done, MSG_NOSIGNAL);
        if (count < 0 && errno != EINTR) {
            return false;
        }
        done += (size_t)MAX(count, 0);
    }
    return true;
}

static bool receive_all(int socket, void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t count = recv(socket, (char *)data + done, size - done, 0);
        if (count == 0 || (count < 0 && errno != EINTR)) {
            return false;
        }
        done += (size_t)MAX(count, 0);
    }
    return true;
}

bool gw_message_send(int socket, GBytes *message) {
    gsize size = 0;
    const void *data = g_bytes_get_data(message, &size);
    return send_all(socket, &size, sizeof size) && send_all(socket, data, size);
}

GBytes *gw_message_receive(int socket) {
    gsize size = 0;
    if (!receive_all(socket, &size, sizeof size)) {
        return NULL;
    }
    g_autofree void *data = g_try_malloc(size);
    if (!data || !receive_all(socket, data, size)) {
        return NULL;
    }
    return g_bytes_new_take(g_steal_pointer(&data), size);
}
