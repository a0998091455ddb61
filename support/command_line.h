/* Command lines as a shell would spell them, with their secrets masked. The caller frees the result, which may be NULL.
 */
#ifndef GRADWATCH_SUPPORT_COMMAND_LINE_H
#define GRADWATCH_SUPPORT_COMMAND_LINE_H

char *gw_command_line(char *const *words); /* `words` ends with NULL */
char *gw_command_line_of_process(void);
/* From a line that an earlier release spelt so, and did not mask. */
char *gw_command_line_masked(const char *line);

#endif
