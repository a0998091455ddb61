#include "analyzer/c/frontend/inputs.h"

#include <stdint.h>
#include <string.h>
#include <sys/stat.h>

struct gw_input_checker {
    GMutex lock;
    GHashTable *answers; /* fact -> whether it holds */
};

char *gw_digest(const void *data, size_t size) {
    return g_compute_checksum_for_data(G_CHECKSUM_SHA256, data, size);
}

char *gw_input_with_digest(gw_input_kind kind, const char *path, const char *digest) {
    return g_strdup_printf("%c%s %s", kind, digest, path);
}

static char *observe_state(gw_input_kind kind, const char *path) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) {
        return g_strdup("absent");
    }
    if (kind == GW_INPUT_PRESENCE) {
        return g_strdup("present");
    }
    if (kind == GW_INPUT_STAMP) {
        return g_strdup_printf("%jd,%jd", (intmax_t)status.st_size, (intmax_t)status.st_mtime);
    }
    g_autofree char *content = NULL;
    gsize size = 0;
    return g_file_get_contents(path, &content, &size, NULL) ? gw_digest(content, size) : g_strdup("unreadable");
}

char *gw_input_observe(gw_input_kind kind, const char *path) {
    g_autofree char *state = observe_state(kind, path);
    return gw_input_with_digest(kind, path, state);
}

/* The fact at `*offset`, which then moves past it. NULL at the end. */
static const char *next_fact(GBytes *facts, size_t *offset) {
    gsize size = 0;
    const char *data = g_bytes_get_data(facts, &size);
    if (*offset >= size) {
        return NULL;
    }
    const char *fact = data + *offset;
    const char *end = memchr(fact, '\0', size - *offset);
    *offset = end ? (size_t)(end - data) + 1 : size;
    return end ? fact : NULL;
}

static const char *path_of(const char *fact) {
    const char *space = strchr(fact, ' ');
    return space ? space + 1 : "";
}

GStrv gw_inputs_sources(GBytes *facts) {
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    size_t offset = 0;
    for (const char *fact; (fact = next_fact(facts, &offset));) {
        if (fact[0] == GW_INPUT_SOURCE) {
            g_strv_builder_add(paths, path_of(fact));
        }
    }
    return g_strv_builder_end(paths);
}

gw_input_checker *gw_input_checker_new(void) {
    gw_input_checker *checker = g_new0(gw_input_checker, 1);
    g_mutex_init(&checker->lock);
    checker->answers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return checker;
}

void gw_input_checker_free(gw_input_checker *checker) {
    g_hash_table_unref(checker->answers);
    g_mutex_clear(&checker->lock);
    g_free(checker);
}

static bool fact_holds(gw_input_checker *checker, const char *fact) {
    gpointer answer = NULL;
    if (g_hash_table_lookup_extended(checker->answers, fact, NULL, &answer)) {
        return answer != NULL;
    }
    g_autofree char *now = gw_input_observe((gw_input_kind)fact[0], path_of(fact));
    bool holds = g_str_equal(now, fact);
    g_hash_table_insert(checker->answers, g_strdup(fact), holds ? checker : NULL);
    return holds;
}

bool gw_inputs_hold(gw_input_checker *checker, GBytes *facts) {
    bool all_hold = true;
    size_t offset = 0;
    g_mutex_lock(&checker->lock);
    for (const char *fact; all_hold && (fact = next_fact(facts, &offset));) {
        all_hold = fact_holds(checker, fact);
    }
    g_mutex_unlock(&checker->lock);
    return all_hold;
}
