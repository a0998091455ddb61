#ifndef GRADWATCH_SUPPORT_DESCRIPTORS_H
#define GRADWATCH_SUPPORT_DESCRIPTORS_H

/* If stdin, stdout or stderr is closed, the next file or socket would take its place, and get the process's messages.
 * This puts a stand-in there. Writes to that fail as before, and other programs do not inherit it. */
void gw_fill_standard_descriptors(void);

#endif
