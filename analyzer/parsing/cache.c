/* An entry is one file: the reply, then a checksum of the key and the reply. */
#include "analyzer/parsing/cache.h"

#include <glib/gstdio.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <utime.h>

enum { MAX_FOLDER_BYTES = 256 << 20, TRIMMED_FOLDER_BYTES = 192 << 20, PRIVATE_FOLDER = 0700 };

struct gw_cache {
    char *folder;
    char *context;
    atomic_bool has_grown;
};

gw_cache *gw_cache_open(const char *context) {
    g_autofree char *folder = g_build_filename(g_get_user_cache_dir(), "gradwatch", "check", NULL);
    if (g_mkdir_with_parents(folder, PRIVATE_FOLDER) != 0) {
        return NULL;
    }
    gw_cache *cache = g_new0(gw_cache, 1);
    cache->folder = g_steal_pointer(&folder);
    cache->context = g_strdup(context);
    return cache;
}

static void checksum_text(GChecksum *checksum, const char *text) {
    g_checksum_update(checksum, (const guchar *)text, (gssize)strlen(text) + 1);
}

char *gw_cache_key(const gw_cache *cache, const char *content, GBytes *request) {
    g_autoptr(GChecksum) key = g_checksum_new(G_CHECKSUM_SHA256);
    checksum_text(key, cache->context);
    checksum_text(key, content);
    g_checksum_update(key, g_bytes_get_data(request, NULL), (gssize)g_bytes_get_size(request));
    return g_strdup(g_checksum_get_string(key));
}

/* This guards against damage, not forgery. Each step can be undone, so a change to one word always changes the sum.
 * GLib's own sums would take longer than reading the file. */
static guint64 entry_checksum(const char *key, const char *reply, gsize size) {
    guint64 sum = g_str_hash(key) + ((guint64)size << 32);
    for (gsize at = 0; at < size; at += sizeof sum) {
        guint64 word = 0;
        if (size - at >= sizeof word) {
            memcpy(&word, reply + at, sizeof word);
        } else {
            memcpy(&word, reply + at, size - at);
        }
        sum = (sum ^ word) * G_GUINT64_CONSTANT(0x9e3779b97f4a7c15);
        sum ^= sum >> 32;
    }
    return sum;
}

GBytes *gw_cache_find(gw_cache *cache, const char *key) {
    g_autofree char *path = g_build_filename(cache->folder, key, NULL);
    g_autofree char *entry = NULL;
    gsize size = 0;
    guint64 checksum = 0;
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) || !g_file_get_contents(path, &entry, &size, NULL) ||
        size <= sizeof checksum) {
        return NULL;
    }
    size -= sizeof checksum;
    memcpy(&checksum, entry + size, sizeof checksum);
    if (checksum != entry_checksum(key, entry, size)) {
        return NULL;
    }
    utime(path, NULL);
    return g_bytes_new_take(g_steal_pointer(&entry), size);
}

void gw_cache_store(gw_cache *cache, const char *key, GBytes *reply) {
    gsize size = 0;
    const char *data = g_bytes_get_data(reply, &size);
    guint64 checksum = entry_checksum(key, data, size);
    g_autoptr(GString) entry = g_string_sized_new(size + sizeof checksum);
    g_string_append_len(entry, data, (gssize)size);
    g_string_append_len(entry, (const char *)&checksum, sizeof checksum);
    g_autofree char *path = g_build_filename(cache->folder, key, NULL);
    /* Atomic, but with no wait for the disk: the checksum catches what a power cut leaves. */
    GFileSetContentsFlags flags = G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING;
    if (g_file_set_contents_full(path, entry->str, (gssize)entry->len, flags, 0600, NULL)) {
        cache->has_grown = true;
    }
}

typedef struct {
    char *path;
    gint64 size;
    gint64 used_at;
} stored_entry;

static void clear_stored_entry(gpointer entry) {
    g_free(((stored_entry *)entry)->path);
}

static int oldest_first(gconstpointer a, gconstpointer b) {
    const stored_entry *left = a;
    const stored_entry *right = b;
    return (left->used_at > right->used_at) - (left->used_at < right->used_at);
}

static void trim(const char *folder) {
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(stored_entry));
    g_array_set_clear_func(entries, clear_stored_entry);
    gint64 total = 0;
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        GStatBuf status;
        if (g_lstat(path, &status) == 0) {
            stored_entry entry = {g_steal_pointer(&path), status.st_size, status.st_mtime};
            g_array_append_val(entries, entry);
            total += entry.size;
        }
    }
    if (total <= MAX_FOLDER_BYTES) {
        return;
    }
    g_array_sort(entries, oldest_first);
    for (guint i = 0; i < entries->len && total > TRIMMED_FOLDER_BYTES; i++) {
        const stored_entry *entry = &g_array_index(entries, stored_entry, i);
        g_unlink(entry->path);
        total -= entry->size;
    }
}

void gw_cache_close(gw_cache *cache) {
    if (!cache) {
        return;
    }
    if (cache->has_grown) {
        trim(cache->folder);
    }
    g_free(cache->context);
    g_free(cache->folder);
    g_free(cache);
}
