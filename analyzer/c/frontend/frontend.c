/* Each thread takes the next file until none is left, and has a helper process of its own for the cache's misses. */
#include "analyzer/c/frontend/frontend.h"

#include "analyzer/c/frontend/cache.h"
#include "analyzer/c/frontend/inputs.h"
#include "analyzer/c/frontend/protocol.h"
#include "analyzer/c/frontend/worker.h"
#include "analyzer/c/ir/image.h"

#include <sched.h>
#include <stdatomic.h>

enum { MAX_THREADS = 32 };

typedef struct {
    const GPtrArray *sources;
    const gw_frontend_options *options;
    gw_cache *cache;
    atomic_uint next;
} source_batch;

gw_source *gw_source_new(const char *path) {
    gw_source *source = g_new0(gw_source, 1);
    source->path = g_strdup(path);
    source->flags = g_ptr_array_new_with_free_func(g_free);
    return source;
}

void gw_source_free(gw_source *source) {
    g_free(source->path);
    g_ptr_array_unref(source->flags);
    g_free(source->failure);
    g_strfreev(source->includes);
    g_clear_pointer(&source->image, g_bytes_unref);
    g_free(source);
}

static GBytes *request_for(const gw_source *source, const gw_frontend_options *options) {
    g_autoptr(GPtrArray) flags = g_ptr_array_new();
    g_ptr_array_extend(flags, source->flags, NULL, NULL);
    if (options->include_folder) {
        g_ptr_array_add(flags, "-I");
        g_ptr_array_add(flags, (char *)options->include_folder);
    }
    g_autofree char *parser_folder = g_path_get_dirname(options->parser);
    g_autofree char *fallback_headers = g_build_filename(parser_folder, "fallback", NULL);
    g_ptr_array_add(flags, "-idirafter");
    g_ptr_array_add(flags, fallback_headers);
    g_ptr_array_add(flags, "-DGW_NO_CALL_SITES");
    g_ptr_array_add(flags, NULL);
    g_autoptr(GVariant) request = g_variant_ref_sink(g_variant_new("(^ay^aay)", source->path, flags->pdata));
    return g_variant_get_data_as_bytes(request);
}

static GBytes *fetch_reply(const source_batch *batch, gw_worker *worker, gw_source *source) {
    g_autoptr(GBytes) request = request_for(source, batch->options);
    g_autofree char *key = batch->cache ? gw_cache_key(batch->cache, source->path, request) : NULL;
    GBytes *reply = key ? gw_cache_find(batch->cache, key) : NULL;
    if (!reply) {
        reply = gw_worker_ask(worker, request, &source->failure);
        if (reply && key) {
            gw_cache_store(batch->cache, key, reply);
        }
    }
    return reply;
}

static void read_reply(gw_source *source, GBytes *message) {
    g_auto(gw_reply) reply = gw_reply_decode(message);
    source->includes = gw_inputs_sources(reply.inputs);
    if (reply.errors) {
        source->failure = g_strconcat("it does not compile\n", reply.errors, NULL);
        return;
    }
    /* The copy is aligned, and lets the rest of the message go. */
    gsize size = g_bytes_get_size(reply.unit);
    source->image = g_bytes_new(g_bytes_get_data(reply.unit, NULL), size);
    if (!gw_ir_open(g_bytes_get_data(source->image, NULL), size, &source->unit)) {
        source->failure = g_strdup("it holds a construct that gradwatch cannot translate; please report this");
    }
}

static gpointer work(gpointer data) {
    source_batch *batch = data;
    gw_worker worker = {.program = batch->options->parser, .time_limit = batch->options->time_limit};
    for (guint index; (index = atomic_fetch_add(&batch->next, 1)) < batch->sources->len;) {
        gw_source *source = batch->sources->pdata[index];
        g_autoptr(GBytes) reply = source->failure ? NULL : fetch_reply(batch, &worker, source);
        if (reply) {
            read_reply(source, reply);
        }
    }
    gw_worker_stop(&worker);
    return NULL;
}

static guint usable_cores(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (guint)CPU_COUNT(&cores) : g_get_num_processors();
}

void gw_parse_sources(const GPtrArray *sources, const gw_frontend_options *options) {
    source_batch batch = {.sources = sources, .options = options};
    batch.cache = options->use_cache ? gw_cache_open(options->parser) : NULL;
    guint wanted = MIN(MIN(usable_cores(), sources->len), MAX_THREADS);
    GThread *helpers[MAX_THREADS];
    guint started = 0;
    while (started + 1 < wanted && (helpers[started] = g_thread_try_new("parse", work, &batch, NULL))) {
        started++;
    }
    work(&batch);
    while (started > 0) {
        g_thread_join(helpers[--started]);
    }
    gw_cache_close(batch.cache);
}
