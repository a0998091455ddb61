/* What `gradwatch check` and its helper gradwatch-parse say to each other over a socket: GVariants, each after its
 * size. Both come from one build, so the format is private. The cache stores replies as they are. */
#ifndef GRADWATCH_ANALYZER_C_FRONTEND_PROTOCOL_H
#define GRADWATCH_ANALYZER_C_FRONTEND_PROTOCOL_H

#include "analyzer/parsing/message.h"

#define GW_REQUEST_TYPE "(ayaay)" /* the file, the compiler's flags */

typedef struct {
    char *errors;   /* the compiler's messages, one a line, or NULL if the file compiles */
    GBytes *inputs; /* see inputs.h; empty if libclang did not get as far as reading */
    GBytes *unit;   /* the encoded IR */
} gw_reply;

GBytes *gw_reply_encode(const gw_reply *reply);
gw_reply gw_reply_decode(GBytes *message);
void gw_reply_clear(gw_reply *reply);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gw_reply, gw_reply_clear)

#endif
