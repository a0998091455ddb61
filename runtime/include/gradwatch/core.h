/* The process, errors and scopes. Include <gradwatch.h>, not this file. */
#ifndef GRADWATCH_CORE_H
#define GRADWATCH_CORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define GW_API extern "C" __attribute__((visibility("default")))
#else
#define GW_API __attribute__((visibility("default")))
#endif

typedef struct gw_tensor gw_tensor;
typedef struct gw_module gw_module;
typedef struct gw_optimizer gw_optimizer;
typedef struct gw_checkpoint gw_checkpoint;
typedef struct gw_scope gw_scope;

/* Later releases may add failures. */
typedef enum {
    GW_OK = 0,
    GW_ERR_STALE_TENSOR, /* backward needs a tensor that was overwritten: GW001 to GW004 */
    GW_ERR_FREED_GRAPH,  /* GW006 */
    GW_ERR_COLLECTIVE,   /* the ranks disagree (GW007), or one of them is gone */
    GW_ERR_SHAPE,
    GW_ERR_ARGUMENT,
    GW_ERR_STATE, /* the call is not allowed now, or not on this object */
    GW_ERR_MEMORY,
    GW_ERR_IO,
    GW_ERR_DEVICE,
    GW_ERR_UNSUPPORTED /* this build lacks the part; the message names the package */
} gw_status;

/* Rank, device, trace file and conflict policy come from the launcher's environment. Opens the outermost scope. */
GW_API gw_status gw_init(void);
/* Ends this thread's scopes, leaves the job and completes the trace. */
GW_API void gw_shutdown(void);
GW_API int gw_rank(void);
GW_API int gw_world_size(void);
/* Seeds the process's generator, which starts from seed 0 and gives the same numbers on every device. */
GW_API void gw_seed(uint64_t seed);

/* This thread's latest failure with the caller's file and line, or "". Valid until the next failure. */
GW_API const char *gw_last_error(void);
/* Reports the failure that is pending on this thread, if any. For code with no backward to check, such as inference. */
GW_API gw_status gw_check(void);

GW_API gw_scope *gw_scope_begin(void);
/* Also ends the scopes opened inside it. Accepts NULL. A call that is given an object which ended with it fails. */
GW_API void gw_scope_end(gw_scope *scope);
/* Returns `x`, which then outlives its scope until gw_release. Both accept NULL. */
GW_API gw_tensor *gw_retain(gw_tensor *x);
GW_API void gw_release(gw_tensor *x);

/* A call in the user's code. The API's macros set it around each call; only language bindings need to. */
typedef struct {
    const char *file;     /* must stay valid until gw_shutdown, like `function` */
    const char *function; /* the API function that is called */
    int line;             /* a line of the call: its first under GCC, its last under Clang */
    int earliest_line;    /* the call starts on this line or between it and `line` */
} gw_call_site;

/* Sets this thread's site, and returns the previous one for the caller to put back. */
GW_API const gw_call_site *gw_set_call_site(const gw_call_site *site);

#ifdef __clang__
#define GW_SITE_LINES __FILE__, __LINE__, 1
#else
#define GW_SITE_LINES __FILE__, __LINE__, __LINE__
#endif

/* GW_LIST(gw_tensor *, a, b) passes an array and its length as two arguments. */
#ifdef __cplusplus
template <typename T, size_t N> struct gw_list_of {
    T items[N];
    const T *data() const {
        return items;
    }
};
template <typename T, typename... Items> gw_list_of<T, sizeof...(Items)> gw_make_list(Items... items) {
    return {{items...}};
}
#define GW_LIST(type, ...)                                                                                             \
    gw_make_list<type>(__VA_ARGS__).data(), sizeof(gw_make_list<type>(__VA_ARGS__)) / sizeof(type)
#else
#define GW_LIST(type, ...) (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}) / sizeof(type)
#endif

#endif
