/* Each thread takes the next file until none is left, and has a helper process of its own for the cache's misses. */
#include "analyzer/c/frontend/frontend.h"

#include "analyzer/c/frontend/inputs.h"
#include "analyzer/c/frontend/protocol.h"
#include "analyzer/c/ir/image.h"
#include "analyzer/parsing/cache.h"
#include "analyzer/parsing/threads.h"
#include "analyzer/parsing/worker.h"

#include <stdatomic.h>

typedef struct {
    const GPtrArray *sources;
    const gw_frontend_options *options;
    gw_cache *cache;
    gw_input_checker *checker;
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

/* The key covers what is known before parsing, and the reply lists the rest. */
static GBytes *find_current(const source_batch *batch, const char *key) {
    g_autoptr(GBytes) message = gw_cache_find(batch->cache, key);
    if (!message) {
        return NULL;
    }
    g_auto(gw_reply) reply = gw_reply_decode(message);
    bool is_current = g_bytes_get_size(reply.inputs) > 0 && gw_inputs_hold(batch->checker, reply.inputs);
    return is_current ? g_steal_pointer(&message) : NULL;
}

static GBytes *fetch_reply(const source_batch *batch, gw_worker *worker, gw_source *source) {
    g_autoptr(GBytes) request = request_for(source, batch->options);
    g_autofree char *content = batch->cache ? gw_input_observe(GW_INPUT_SOURCE, source->path) : NULL;
    g_autofree char *key = batch->cache ? gw_cache_key(batch->cache, content, request) : NULL;
    GBytes *reply = key ? find_current(batch, key) : NULL;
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
    gw_worker worker = {.command = (const char *[]){batch->options->parser, NULL},
                        .parser = "libclang",
                        .cannot_load =
                            "the parser cannot load libclang: install libclang-19-dev (17 or later) and build again",
                        .time_limit = batch->options->time_limit};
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

static gw_cache *open_cache(const char *parser) {
    g_autofree char *build = gw_input_observe(GW_INPUT_SOURCE, parser);
    g_autoptr(GString) context = g_string_new(build);
    const char *const variables[] = {"CPATH", "C_INCLUDE_PATH", "LD_LIBRARY_PATH"};
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
        const char *value = g_getenv(variables[i]);
        g_string_append_printf(context, "\n%s", value ? value : "");
    }
    return gw_cache_open(context->str);
}

void gw_parse_sources(const GPtrArray *sources, const gw_frontend_options *options) {
    source_batch batch = {.sources = sources, .options = options, .checker = gw_input_checker_new()};
    batch.cache = options->use_cache ? open_cache(options->parser) : NULL;
    gw_run_threads(sources->len, work, &batch);
    gw_cache_close(batch.cache);
    gw_input_checker_free(batch.checker);
}
