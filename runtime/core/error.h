/* This thread's pending failure.
 *
 * A function that returns a pointer calls gw_fail and returns NULL. A public function that returns a status does
 * nothing while gw_failed(), and always ends with `return gw_check();`, which reports the failure and clears it. */
#ifndef GRADWATCH_RUNTIME_CORE_ERROR_H
#define GRADWATCH_RUNTIME_CORE_ERROR_H

#include "gradwatch/core.h"

/* Room for a conflict's whole explanation. Fixed, so that a lack of memory can be reported too. */
enum { GW_MESSAGE_BYTES = 8192 };

/* Keeps "file:line: function: message", unless a failure is already pending. Returns false. */
bool gw_fail(gw_status status, const char *format, ...) __attribute__((format(printf, 2, 3)));
bool gw_fail_again(gw_status status, const char *earlier_message); /* adds no site */
bool gw_fail_memory(void);
bool gw_failed(void);
bool gw_failure_was_overlooked(void); /* it is pending, and nobody has asked for its message either */

/* A job that ends with no optimizer step after its latest failure has failed. Gives that message, or NULL. */
const char *gw_unrecovered_failure(void);
void gw_note_recovery(void);

void gw_fail_null(const char *name);

/* Whether a kernel succeeded. */
bool gw_kernel_ok(const char *kernel_error);

/* Prints "gradwatch: warning: message" on stderr in one write, with the rank if there are several. */
void gw_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* calloc that fails with GW_ERR_MEMORY. Never returns NULL for a count of 0. */
void *gw_calloc(size_t count, size_t size);

#endif
