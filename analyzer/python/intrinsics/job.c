/* The job and its surroundings: ranks, options, and the project's files. Nothing outside the project is read. */
#include "analyzer/python/intrinsics/intrinsics.h"

#include "analyzer/project/paths.h"
#include "analyzer/training/collective.h"

#include <string.h>

enum { LARGEST_TEXT = 1 << 18, NEWEST_KNOWN_TORCH = GW_TORCH(2, 13) };

GW_PY_INTRINSIC(rank) {
    return run->sim.rank;
}

GW_PY_INTRINSIC(world_size) {
    run->sim.reads_world_size = true;
    return run->setup.alone ? gw_int(1) : run->sim.world_size;
}

GW_PY_INTRINSIC(unknown_for_each_rank) {
    return gw_unknown_by_rank(GW_PY_SPACE(run));
}

GW_PY_INTRINSIC(shard) {
    gw_guard sharded = gw_py_truth(run, in[1]);
    if (in[0].kind == GW_VALUE_UNKNOWN && sharded != GW_NEVER) {
        in[0].term->holds_data |= gw_without(GW_PY_GUARDS(run), gw_py_truth(run, in[2]), sharded) == GW_NEVER;
    }
    return GW_PY_NONE;
}

GW_PY_INTRINSIC(received) {
    if (gw_py_leaves_out_rank_0(run, GW_PY_PATH(run))) {
        gw_py_doubt_pairing(run, "whether rank 0 acts on the value that it broadcast");
    }
    return gw_py_unknown(run);
}

static gw_value version_of(gw_py_run *run, int version) {
    version = version == GW_TORCH_ANY_LATER ? MAX(NEWEST_KNOWN_TORCH, run->setup.torch.oldest) : version;
    return GW_PY_TUPLE_OF(run, gw_int(version / GW_TORCH(1, 0)), gw_int(version % GW_TORCH(1, 0)));
}

GW_PY_INTRINSIC(torch_version) {
    return version_of(run, run->setup.torch.newest);
}

GW_PY_INTRINSIC(oldest_torch_version) {
    return version_of(run, run->setup.torch.oldest);
}

GW_PY_INTRINSIC(script_path) {
    return gw_py_new_text(run->setup.script);
}

GW_PY_INTRINSIC(current_folder) {
    return gw_py_new_text(run->setup.current_folder);
}

GW_PY_INTRINSIC(arguments) {
    gw_py_object *words = gw_py_new(run, GW_PY_IS_LIST);
    for (const char *const *word = run->setup.arguments; word && *word; word++) {
        g_autofree char *valid = g_utf8_make_valid(*word, -1);
        gw_py_append(run, words, gw_py_new_text(valid));
    }
    return run->setup.arguments ? gw_py_value(words) : GW_PY_NONE;
}

static gw_value vary(gw_py_run *run, const gw_value *in, bool is_needed) {
    if (run->setup.arguments || in[0].kind != GW_VALUE_TEXT) {
        return in[1];
    }
    return gw_py_option_value(run, in[0].text, in[1], &gw_py_elements(run, in[2])->list.items, is_needed);
}

GW_PY_INTRINSIC(option) {
    return vary(run, in, false);
}

GW_PY_INTRINSIC(needed_option) {
    return vary(run, in, true);
}

/* A rank that leaves alone is taken to end the job. Where all leave, what they did before still counts. */
GW_PY_INTRINSIC(exit_job) {
    if (gw_py_begin_failure(run)) {
        gw_guard alone = gw_on_path(GW_PY_SPACE(run), gw_rank_divergence(&run->sim, GW_PY_PATH(run)));
        gw_sim_abandon(&run->sim, run->sim.collectives->len ? alone : GW_PY_PATH(run));
        GW_PY_PATH(run) = GW_NEVER;
    }
    return GW_PY_NONE;
}

/* A script is started from its own folder about as often as from the project's. */
static char *find_in_project(gw_py_run *run, gw_value path) {
    gw_value method =
        path.kind == GW_VALUE_OBJECT ? gw_py_special(run, path, gw_py_intern("__fspath__")) : GW_PY_ABSENT;
    path = gw_py_is_absent(method) ? path : gw_py_call_values(run, method, NULL, 0);
    g_autofree char *own = g_path_get_dirname(run->setup.script);
    const char *const starts[] = {run->setup.current_folder, own, run->setup.root};
    for (size_t i = 0; path.kind == GW_VALUE_TEXT && *path.text && i < G_N_ELEMENTS(starts); i++) {
        g_autofree char *absolute = g_canonicalize_filename(path.text, starts[i]);
        if (gw_path_below(absolute, run->setup.root) &&
            gw_py_probe(run->setup.reader, absolute) != GW_PY_NO_SUCH_PATH) {
            return g_steal_pointer(&absolute);
        }
    }
    return NULL;
}

GW_PY_INTRINSIC(read_text) {
    g_autofree char *path = find_in_project(run, in[0]);
    size_t size = 0;
    g_autofree char *bytes = path ? gw_py_read_bytes(run->setup.reader, path, &size) : NULL;
    if (!bytes || size > LARGEST_TEXT || strlen(bytes) != size) {
        return gw_py_derive(run, gw_py_name.file, in[0], GW_PY_NONE);
    }
    g_autofree char *valid = g_utf8_make_valid(bytes + (g_str_has_prefix(bytes, "\xef\xbb\xbf") ? 3 : 0), -1);
    g_autoptr(GString) text = g_string_new(valid);
    g_string_replace(text, "\r\n", "\n", 0);
    return gw_py_new_text(text->str);
}

GW_PY_INTRINSIC(list_folder) {
    g_autofree char *path = find_in_project(run, in[0]);
    g_autoptr(GPtrArray) names = path ? gw_py_list_folder(run->setup.reader, path) : NULL;
    gw_py_object *list = gw_py_new(run, GW_PY_IS_LIST);
    for (guint i = 0; names && i < names->len; i++) {
        if (g_utf8_validate(names->pdata[i], -1, NULL)) {
            gw_py_append(run, list, gw_py_new_text(names->pdata[i]));
        }
    }
    return names ? gw_py_value(list) : GW_PY_NONE;
}

GW_PY_INTRINSIC(is_file) {
    g_autofree char *path = find_in_project(run, in[0]);
    return gw_py_bool(path && gw_py_probe(run->setup.reader, path) == GW_PY_A_FILE);
}

const gw_py_native gw_py_job_intrinsics[] = {
    {"rank", "", rank, 0, false},
    {"world_size", "", world_size, 0, false},
    {"unknown_for_each_rank", "", unknown_for_each_rank, 0, false},
    {"shard", "batches is_sharded is_parallel", shard, 1, false},
    {"received", "", received, 0, false},
    {"torch_version", "", torch_version, 0, false},
    {"oldest_torch_version", "", oldest_torch_version, 0, false},
    {"script_path", "", script_path, 0, false},
    {"current_folder", "", current_folder, 0, false},
    {"arguments", "", arguments, 0, false},
    {"option", "name default others", option, 1, false},
    {"needed_option", "name default others", needed_option, 1, false},
    {"exit", "", exit_job, 0, false},
    {"read_text", "path", read_text, 1, false},
    {"list_folder", "path", list_folder, 1, false},
    {"is_file", "path", is_file, 1, false},
    {0},
};
