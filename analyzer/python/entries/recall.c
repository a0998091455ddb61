#include "analyzer/python/entries/recall.h"

#include <string.h>

/* A review is its key, its hints, three sets of texts by their numbers, and its results. */
#define REVIEW "(ayyauauau" GW_RESULTS_PACKED ")"
/* The texts, a stamp for each, and the reviews. Paths start with a slash, and places do not. */
#define ENTRY "(aayata" REVIEW ")"

enum { KEY, HINTS, OBSERVED, ANALYSED, ENTERED, RESULTS };
enum { TEXTS, STAMPS, REVIEWS };

/* Texts keep their numbers from check to check, so that a recalled review can be stored again as it is. */
struct gw_py_memory {
    gw_cache *cache;
    gw_py_shelf *shelf;
    char *key;
    GHashTable *old_reviews; /* by key */
    GPtrArray *old_texts;    /* interned */
    bool *has_changed;       /* for each of those */

    GMutex lock;
    GPtrArray *texts; /* the old ones, and then the new */
    GHashTable *numbers;
    GPtrArray *reviews;
    bool has_learned;
};

static guint64 stamp_of(const gw_py_memory *memory, const char *text) {
    return text[0] == '/' ? gw_py_first_stamp(memory->shelf, text) : 0;
}

static guint32 number_of(gw_py_memory *memory, gpointer text) {
    gpointer number = NULL;
    if (!g_hash_table_lookup_extended(memory->numbers, text, NULL, &number)) {
        g_hash_table_insert(memory->numbers, text, number = GUINT_TO_POINTER(memory->texts->len));
        g_ptr_array_add(memory->texts, text);
    }
    return GPOINTER_TO_UINT(number);
}

static void load(gw_py_memory *memory, GVariant *entry) {
    g_autoptr(GVariant) texts = g_variant_get_child_value(entry, TEXTS);
    g_autoptr(GVariant) stamps = g_variant_get_child_value(entry, STAMPS);
    g_autoptr(GVariant) reviews = g_variant_get_child_value(entry, REVIEWS);
    gsize count = 0;
    const guint64 *stamp = g_variant_get_fixed_array(stamps, &count, sizeof *stamp);
    g_autofree const char **text = g_variant_get_bytestring_array(texts, NULL);
    memory->has_changed = g_new(bool, count);
    for (gsize i = 0; i < count && text[i]; i++) {
        const char *interned = gw_py_intern(text[i]);
        number_of(memory, (gpointer)interned);
        g_ptr_array_add(memory->old_texts, (gpointer)interned);
        memory->has_changed[i] = stamp_of(memory, interned) != stamp[i];
    }
    for (gsize i = 0, total = g_variant_n_children(reviews); i < total; i++) {
        GVariant *review = g_variant_get_child_value(reviews, i);
        g_autoptr(GVariant) key = g_variant_get_child_value(review, KEY);
        g_hash_table_insert(memory->old_reviews, g_variant_dup_bytestring(key, NULL), review);
    }
}

gw_py_memory *gw_py_memory_open(gw_cache *cache, gw_py_shelf *shelf, const char *subject) {
    g_autoptr(GBytes) request = g_bytes_new_static(subject, strlen(subject));
    gw_py_memory *memory = g_new(gw_py_memory, 1);
    *memory = (gw_py_memory){
        .cache = cache,
        .shelf = shelf,
        .key = gw_cache_key(cache, "reviews", request),
        .old_reviews = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_variant_unref),
        .old_texts = g_ptr_array_new(),
        .texts = g_ptr_array_new(),
        .numbers = g_hash_table_new(NULL, NULL),
        .reviews = g_ptr_array_new_with_free_func((GDestroyNotify)g_variant_unref)};
    g_mutex_init(&memory->lock);
    g_autoptr(GBytes) bytes = gw_cache_find(cache, memory->key);
    if (bytes) { /* trusted, since the cache has a checksum, and checking each member would take quadratic time */
        g_autoptr(GVariant) entry = g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(ENTRY), bytes, TRUE));
        load(memory, entry);
    }
    return memory;
}

static void store(const gw_py_memory *memory) {
    g_autofree guint64 *stamps = g_new(guint64, memory->texts->len);
    for (guint i = 0; i < memory->texts->len; i++) {
        stamps[i] = stamp_of(memory, memory->texts->pdata[i]);
    }
    GVariant *parts[] = {
        [TEXTS] = g_variant_new_bytestring_array((const char *const *)memory->texts->pdata, memory->texts->len),
        [STAMPS] = g_variant_new_fixed_array(G_VARIANT_TYPE_UINT64, stamps, memory->texts->len, sizeof *stamps),
        [REVIEWS] =
            g_variant_new_array(G_VARIANT_TYPE(REVIEW), (GVariant **)memory->reviews->pdata, memory->reviews->len)};
    g_autoptr(GVariant) entry = g_variant_ref_sink(g_variant_new_tuple(parts, G_N_ELEMENTS(parts)));
    g_autoptr(GBytes) bytes = g_variant_get_data_as_bytes(entry);
    gw_cache_store(memory->cache, memory->key, bytes);
}

void gw_py_memory_close(gw_py_memory *memory) {
    if (!memory) {
        return;
    }
    if (memory->has_learned) {
        store(memory);
    }
    g_ptr_array_unref(memory->reviews);
    g_hash_table_unref(memory->numbers);
    g_ptr_array_unref(memory->texts);
    g_mutex_clear(&memory->lock);
    g_free(memory->has_changed);
    g_ptr_array_unref(memory->old_texts);
    g_hash_table_unref(memory->old_reviews);
    g_free(memory->key);
    g_free(memory);
}

static GVariant *pack_set(gw_py_memory *memory, GHashTable *set) {
    guint count = 0;
    g_autofree gpointer *texts = g_hash_table_get_keys_as_array(set, &count);
    g_autofree guint32 *numbers = g_new(guint32, count);
    for (guint i = 0; i < count; i++) {
        numbers[i] = number_of(memory, texts[i]);
    }
    return g_variant_new_fixed_array(G_VARIANT_TYPE_UINT32, numbers, count, sizeof *numbers);
}

/* False if a text has changed on disk. */
static bool unpack_set(const gw_py_memory *memory, GVariant *review, gsize part, GHashTable *set) {
    g_autoptr(GVariant) packed = g_variant_get_child_value(review, part);
    gsize count = 0;
    const guint32 *numbers = g_variant_get_fixed_array(packed, &count, sizeof *numbers);
    for (gsize i = 0; i < count; i++) {
        if (numbers[i] >= memory->old_texts->len || memory->has_changed[numbers[i]]) {
            return false;
        }
        g_hash_table_add(set, memory->old_texts->pdata[numbers[i]]);
    }
    return true;
}

void gw_py_memorise(gw_py_memory *memory, const char *key, const gw_py_review *review) {
    if (review->met_a_fault || review->results->omissions->len) {
        return;
    }
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&memory->lock);
    GVariant *parts[] = {[KEY] = g_variant_new_bytestring(key),
                         [HINTS] = g_variant_new_byte(review->hints.bits),
                         [OBSERVED] = pack_set(memory, review->setup.reader->observed),
                         [ANALYSED] = pack_set(memory, review->analysed),
                         [ENTERED] = pack_set(memory, review->entered),
                         [RESULTS] = gw_results_pack(review->results)};
    g_ptr_array_add(memory->reviews, g_variant_ref_sink(g_variant_new_tuple(parts, G_N_ELEMENTS(parts))));
    memory->has_learned = true;
}

bool gw_py_recall(gw_py_memory *memory, const char *key, gw_py_review *review) {
    GVariant *old = g_hash_table_lookup(memory->old_reviews, key);
    if (!old || !unpack_set(memory, old, OBSERVED, review->setup.reader->observed)) {
        return false;
    }
    unpack_set(memory, old, ANALYSED, review->analysed);
    unpack_set(memory, old, ENTERED, review->entered);
    g_autoptr(GVariant) hints = g_variant_get_child_value(old, HINTS);
    g_autoptr(GVariant) results = g_variant_get_child_value(old, RESULTS);
    review->hints.bits = g_variant_get_byte(hints);
    gw_results_unpack(review->results, results);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&memory->lock);
    g_ptr_array_add(memory->reviews, g_variant_ref(old));
    return true;
}
