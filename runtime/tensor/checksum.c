#include "runtime/tensor/checksum.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/tensor/compute.h"

/* Chains that do not wait for each other, so that the hash keeps up with memory. */
enum { LANES = 8, BLOCK_BYTES = LANES * sizeof(uint64_t) };

/* The shift carries the high bits down. Without it, as in FNV, two flipped signs would cancel. */
static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ (hash >> 32);
}

static void mix_block(uint64_t lanes[LANES], const char *block) {
#pragma GCC unroll 8
    for (size_t lane = 0; lane < LANES; lane++) {
        uint64_t word;
        memcpy(&word, block + lane * sizeof word, sizeof word);
        lanes[lane] = mix(lanes[lane], word);
    }
}

static uint64_t hash_of(const char *data, size_t bytes) {
    uint64_t lanes[LANES] = {0};
    size_t at = 0;
    for (; at + BLOCK_BYTES <= bytes; at += BLOCK_BYTES) {
        mix_block(lanes, data + at);
    }
    if (at < bytes) {
        char last[BLOCK_BYTES] = {0};
        mix_block(lanes, memcpy(last, data + at, bytes - at));
    }
    uint64_t hash = bytes;
    for (size_t lane = 0; lane < LANES; lane++) {
        hash = mix(hash, lanes[lane]);
    }
    return hash;
}

bool gw_checksum_of(gw_tensor *x, uint64_t *sum) {
    const size_t bytes = gw_tensor_bytes(x);
    if (gw_device->host_memory && gw_layout_is_dense(&x->layout)) {
        *sum = hash_of(gw_data(x), bytes);
        return true;
    }
    char *copy = gw_calloc(bytes, 1);
    const bool ok = copy && gw_download(x, x->dtype, copy);
    *sum = ok ? hash_of(copy, bytes) : 0;
    free(copy);
    return ok;
}
