#include "analyzer/values/space.h"

#include "analyzer/values/term.h"
#include "analyzer/values/trend.h"

void gw_space_init(gw_space *space) {
    *space = (gw_space){.path = GW_ALWAYS, .terms = gw_term_table_new(), .trends = gw_trend_table_new()};
    gw_guards_init(&space->guards);
    for (int bit = 0; bit < GW_RANK_BITS; bit++) {
        space->rank_bits[bit] = gw_guard_variable(&space->guards);
    }
}

gw_guard gw_for_some_rank(gw_space *space, gw_guard guard) {
    for (int bit = 0; bit < GW_RANK_BITS; bit++) {
        guard = gw_guard_for_some(&space->guards, guard, space->rank_bits[bit]);
    }
    return guard;
}

void gw_space_clear(gw_space *space) {
    g_hash_table_unref(space->terms);
    g_hash_table_unref(space->trends);
    gw_guards_clear(&space->guards);
    gw_arena_clear(&space->arena);
}

uint32_t gw_hash_words(const uint64_t *words, size_t count) {
    uint64_t hash = 0;
    for (size_t i = 0; i < count; i++) {
        hash = (hash ^ (hash >> 29) ^ words[i]) * UINT64_C(0x9e3779b97f4a7c15);
    }
    return (uint32_t)(hash >> 32);
}
