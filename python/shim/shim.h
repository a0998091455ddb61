/* What the Python recorder calls through ctypes; _shim.py mirrors this file. It is private to the two.
 *
 * Python only observes. It passes facts, and this library decides which are conflicts, stores them and words them.
 * Every call is made with the interpreter's lock held, which is all the locking that a session needs. */
#ifndef GRADWATCH_PYTHON_SHIM_H
#define GRADWATCH_PYTHON_SHIM_H

#include <stdbool.h>
#include <stdint.h>

#define GW_TORCH_API __attribute__((visibility("default")))

typedef struct gw_torch_session gw_torch_session;

typedef struct {
    int64_t full_first_step, full_last_step; /* inclusive; an empty range at the cheap level */
    const char *run_id;                      /* for the processes that this one starts */
    const char *refusal;                     /* why the settings cannot be honoured, or NULL */
    bool stop;                               /* a silently wrong gradient fails its backward */
    bool protect;                            /* backward gets a copy of what was overwritten */
    bool cpu_requested;
} gw_torch_options;

/* Reads the settings and touches no file. The session, and the strings in `options`, last as long as the process.
 * NULL for lack of memory. */
GW_TORCH_API gw_torch_session *gw_torch_new(int major, int minor, gw_torch_options *options);
/* Opens this process's trace. Returns NULL, or why it could not; conflicts are reported either way. In a forked child
 * it leaves the parent's trace to the parent. */
GW_TORCH_API const char *gw_torch_open(gw_torch_session *session, int rank, int world_size, const char *device);
GW_TORCH_API void gw_torch_set_rank(gw_torch_session *session, int rank, int world_size, const char *device);
/* These four are those of db/recorder.h. */
GW_TORCH_API void gw_torch_count_audit(gw_torch_session *session);
GW_TORCH_API void gw_torch_note(gw_torch_session *session, const char *text);
GW_TORCH_API void gw_torch_give_up(gw_torch_session *session, const char *reason);
GW_TORCH_API void gw_torch_error(gw_torch_session *session, const char *file, int line, const char *text);
GW_TORCH_API void gw_torch_close(gw_torch_session *session, bool failed);

GW_TORCH_API uint32_t gw_torch_site(gw_torch_session *session, const char *file, int line);
GW_TORCH_API uint32_t gw_torch_label(gw_torch_session *session, const char *model, const char *name,
                                     const int64_t *dims, int ndim);
/* The number of the cause with that name, or 0. */
GW_TORCH_API int gw_torch_cause(const char *name);
/* The native write log calls these three itself. */
GW_TORCH_API void gw_torch_write(gw_torch_session *session, int64_t tensor, uint32_t label, uint32_t site, int cause,
                                 int64_t version, bool bumped);
/* Where the latest record's `seq` is kept, which may be read without the interpreter's lock. */
GW_TORCH_API const _Atomic int64_t *gw_torch_position(const gw_torch_session *session);
/* Returns the event's `seq`. */
GW_TORCH_API int64_t gw_torch_event(gw_torch_session *session, int kind, uint32_t site, uint32_t label, int64_t size);

/* Judges and records one observation, in the JSON that observation.h describes. Sets `message` to the text for the
 * user, valid until the next report, or to NULL if there is nothing new to say. False if it could not be judged. */
GW_TORCH_API bool gw_torch_report(gw_torch_session *session, const char *observation, const char **message);
/* The latest report's {"conflicts": ROWS, "explanation"}, with the rows of rows.h. NULL if it had no message, unless
 * there are listeners. */
GW_TORCH_API const char *gw_torch_latest_rows(const gw_torch_session *session);
/* Also forgets which places have had their warning. */
GW_TORCH_API void gw_torch_listen(gw_torch_session *session, bool has_listeners);
/* Gives the text of a source that is no file. */
GW_TORCH_API void gw_torch_pin(const char *name, const char *text);

#endif
