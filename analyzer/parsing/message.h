/* Messages between `gradwatch check` and a helper process: on a socket, each after its size as a native size_t. */
#ifndef GRADWATCH_ANALYZER_PARSING_MESSAGE_H
#define GRADWATCH_ANALYZER_PARSING_MESSAGE_H

#include <glib.h>
#include <stdbool.h>

enum { GW_PARSER_SOCKET = 3 }; /* the helper's descriptor */

bool gw_message_send(int socket, GBytes *message);
/* NULL if the other side is gone. */
GBytes *gw_message_receive(int socket);

#endif
