#include "analyzer/parsing/message.h"

#include <errno.h>
#include <sys/socket.h>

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
