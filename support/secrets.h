/* Keeping tokens, keys and passwords out of traces and reports, which people share. Each becomes ***. */
#ifndef GRADWATCH_SUPPORT_SECRETS_H
#define GRADWATCH_SUPPORT_SECRETS_H

/* The caller frees each result, which is NULL for NULL and for lack of memory. */

/* One word of a command line. `previous` is the word before it, or "". */
char *gw_secrets_mask_word(const char *previous, const char *word);
/* Prose, such as an error message. */
char *gw_secrets_mask_text(const char *text);
/* A line of a program, where only a string literal can be a secret: `key = self.k(x)` stays. */
char *gw_secrets_mask_code(const char *line);

#endif
