/* Warnings that a loop would repeat in every step. Each is given once for each place in the user's code. */
#ifndef GRADWATCH_RUNTIME_CORE_WARNING_H
#define GRADWATCH_RUNTIME_CORE_WARNING_H

#include "gradwatch/core.h"

/* `subject` is a constant, and is told apart by its address. */
bool gw_is_first_warning(const char *subject, const char *file, int line);
/* As gw_warn, after the site. The format is the subject. */
void gw_warn_once(gw_call_site site, const char *format, ...) __attribute__((format(printf, 2, 3)));
void gw_forget_warnings(void);

#endif
