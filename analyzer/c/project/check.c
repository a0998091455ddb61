/* One check of a project's C files: find their flags, parse, link, analyse. */
#include "analyzer/c/analyze.h"
#include "analyzer/c/project/changes.h"
#include "analyzer/c/project/sources.h"
#include "analyzer/project/evaluator.h"
#include "analyzer/project/paths.h"

static bool defines_main(const gw_ir_unit *unit) {
    for (uint32_t i = 0; i < unit->function_count; i++) {
        if (g_str_equal(unit->strings + unit->symbols[unit->functions[i].symbol].name, "main")) {
            return true;
        }
    }
    return false;
}

/* The .c files that others include. They are parts of those, and often do not compile alone. */
static GHashTable *included_sources(const GPtrArray *sources) {
    GHashTable *included = gw_string_set_new();
    for (guint i = 0; i < sources->len; i++) {
        const gw_source *source = sources->pdata[i];
        for (char **file = source->includes; !source->failure && *file; file++) {
            if (g_str_has_suffix(*file, ".c") && !g_str_equal(*file, source->path)) {
                g_hash_table_add(included, gw_real_path(*file, NULL));
            }
        }
    }
    return included;
}

/* A `main` that is built in several ways is several programs. For any other file, the first way stands for all. */
static GPtrArray *distinct_sources(const GPtrArray *sources) {
    g_autoptr(GHashTable) included = included_sources(sources);
    GPtrArray *kept = g_ptr_array_new();
    const char *previous = "";
    for (guint i = 0; i < sources->len; i++) {
        gw_source *source = sources->pdata[i];
        bool is_repeat = g_str_equal(source->path, previous);
        previous = source->path;
        if (source->failure ? !g_hash_table_contains(included, source->path)
                            : !is_repeat || defines_main(&source->unit)) {
            g_ptr_array_add(kept, source);
        }
    }
    return kept;
}

static GPtrArray *relevant_sources(const gw_project *project, const GPtrArray *sources) {
    g_autoptr(GPtrArray) distinct = distinct_sources(sources);
    return project->changed ? gw_sources_related(distinct, project->changed, project->config.effects)
                            : g_steal_pointer(&distinct);
}

/* Returns a flag for each program, and lists the files of the chosen ones. `linked` has the source of each unit. */
static bool *choose_programs(gw_results *results, const gw_programs *programs, const GPtrArray *linked,
                             GHashTable *changed) {
    g_autofree bool *touched = g_new(bool, linked->len);
    g_autofree bool *listed = g_new0(bool, linked->len);
    for (guint i = 0; i < linked->len; i++) {
        touched[i] = !changed || gw_source_is_touched(linked->pdata[i], changed);
    }
    bool *chosen = g_new0(bool, gw_programs_count(programs) + 1);
    for (size_t program = 0; program < gw_programs_count(programs); program++) {
        size_t count = 0;
        const uint32_t *units = gw_program_units(programs, program, &count);
        for (size_t i = 0; i < count; i++) {
            chosen[program] |= touched[units[i]];
        }
        for (size_t i = 0; chosen[program] && i < count; i++) {
            if (!listed[units[i]]) {
                listed[units[i]] = true;
                gw_results_analysed(results, ((const gw_source *)linked->pdata[units[i]])->path);
            }
        }
    }
    return chosen;
}

static bool may_train(const gw_source *source, const gw_effects *effects) {
    bool trains = source->failure && gw_file_names_the_runtime(source->path);
    for (uint32_t i = 0; !source->failure && !trains && i < source->unit.symbol_count; i++) {
        trains = gw_effects_find(effects, source->unit.strings + source->unit.symbols[i].name) != NULL;
    }
    return trains;
}

/* The C files of a Python project are mostly extensions, which need headers that `check` was not given. */
static bool only_serves_python(const gw_project *project, const GPtrArray *sources) {
    bool has_python = false;
    for (guint i = 0; !has_python && i < project->files->len; i++) {
        has_python = g_str_has_suffix(project->files->pdata[i], ".py");
    }
    for (guint i = 0; has_python && i < sources->len; i++) {
        if (may_train(sources->pdata[i], project->config.effects)) {
            return false;
        }
    }
    return has_python;
}

static void analyze_sources(const gw_project *project, const GPtrArray *sources, gw_results *results) {
    g_autoptr(GPtrArray) relevant = relevant_sources(project, sources);
    g_autoptr(GPtrArray) linked = g_ptr_array_new();
    g_autoptr(GArray) units = g_array_new(FALSE, FALSE, sizeof(gw_ir_unit));
    bool failures_matter = !only_serves_python(project, sources);
    for (guint i = 0; i < relevant->len; i++) {
        gw_source *source = relevant->pdata[i];
        if (!source->failure) {
            g_array_append_val(units, source->unit);
            g_ptr_array_add(linked, source);
        } else if (failures_matter) {
            gw_results_omit(results, (gw_source_span){.file = source->path}, source->failure);
        } else {
            gw_results_skip(results, source->path, "C");
        }
    }
    gw_programs *programs = gw_programs_link((const gw_ir_unit *)units->data, units->len);
    g_autofree bool *chosen = choose_programs(results, programs, linked, project->changed);
    gw_analyze(programs, project->config.effects, chosen, results);
    gw_programs_free(programs);
}

gw_check_fn gw_check_c;

bool gw_check_c(const gw_project *project, const GPtrArray *files, gw_results *results, char **error) {
    const gw_project_request *request = project->request;
    g_autofree char *parser = request->installed_path(GRADWATCH_HELPER_FOLDER "/gradwatch-parse");
    g_autofree char *include_folder = request->installed_path(GRADWATCH_INCLUDE_PATH);
    if (!parser) {
        *error = g_strdup("this installation lacks its helper, " GRADWATCH_HELPER_FOLDER
                          "/gradwatch-parse from the command; install gradwatch again");
        return false;
    }
    g_autoptr(GPtrArray) sources = gw_list_sources(project, files, error);
    if (!sources) {
        return false;
    }
    gw_parse_sources(sources,
                     &(gw_frontend_options){parser, include_folder, project->config.time_limit, request->use_cache});
    analyze_sources(project, sources, results);
    return true;
}
