/* File systems without locks, such as Lustre mounted noflock, or NFS without lockd. There SQLite locks FILE by making
 * the folder FILE.lock, which a killed process leaves behind. */
#ifndef GRADWATCH_DB_LOCKS_H
#define GRADWATCH_DB_LOCKS_H

#include <stdbool.h>

/* Of a file that exists. Do not call it while SQLite holds a lock on it in this process: closing a descriptor drops
 * those.
 */
bool gw_lacks_locks(const char *path);

/* Removes FILE.lock if neither it, the file nor its journal has changed for that long. */
void gw_break_stale_lock(const char *path, int quiet_seconds);

#endif
