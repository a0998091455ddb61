#include "analyzer/python/entries/recall.h"

/* The observed paths with their stamps, the entered places, the hints, and the results. */
#define RECORD "(a(ayt)aay(bbbb)v)"

static void add_path(gpointer path, gpointer same, gpointer context) {
    gpointer *builder_and_reader = context;
    (void)same;
    g_variant_builder_add(builder_and_reader[0], "(^ayt)", path, gw_py_stamp(builder_and_reader[1], path));
}

static void add_place(gpointer place, gpointer same, gpointer builder) {
    (void)same;
    g_variant_builder_add(builder, "^ay", place);
}

void gw_py_memorise(gw_cache *cache, const char *key, const gw_py_review *review) {
    if (review->met_a_fault || review->results->omissions->len) {
        return;
    }
    GVariantBuilder paths;
    GVariantBuilder places;
    g_variant_builder_init(&paths, G_VARIANT_TYPE("a(ayt)"));
    g_variant_builder_init(&places, G_VARIANT_TYPE("aay"));
    g_hash_table_foreach(review->setup.reader->observed, add_path, (gpointer[]){&paths, review->setup.reader});
    g_hash_table_foreach(review->entered, add_place, &places);
    gw_py_hints hints = review->hints;
    g_autoptr(GVariant) record =
        g_variant_ref_sink(g_variant_new(RECORD, &paths, &places, hints.uses_torch, hints.may_be_script,
                                         hints.may_train, hints.may_overwrite, gw_results_pack(review->results)));
    g_autoptr(GBytes) bytes = g_variant_get_data_as_bytes(record);
    gw_cache_store(cache, key, bytes);
}

bool gw_py_recall(gw_cache *cache, const char *key, gw_py_review *review) {
    g_autoptr(GBytes) bytes = gw_cache_find(cache, key);
    if (!bytes) {
        return false;
    }
    g_autoptr(GVariant) record = g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(RECORD), bytes, FALSE));
    g_autoptr(GVariantIter) paths = NULL;
    g_autoptr(GVariantIter) places = NULL;
    g_autoptr(GVariant) results = NULL;
    gboolean hints[4];
    g_variant_get(record, RECORD, &paths, &places, &hints[0], &hints[1], &hints[2], &hints[3], &results);
    const char *text = NULL;
    for (guint64 stamp = 0; g_variant_iter_next(paths, "(^&ayt)", &text, &stamp);) {
        if (gw_py_stamp(review->setup.reader, gw_py_intern(text)) != stamp) {
            return false;
        }
    }
    while (g_variant_iter_next(places, "^&ay", &text)) {
        g_hash_table_add(review->entered, (gpointer)gw_py_intern(text));
    }
    review->hints = (gw_py_hints){hints[0], hints[1], hints[2], hints[3]};
    gw_results_unpack(review->results, results);
    return true;
}
