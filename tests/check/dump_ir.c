/* Lists the IR of a C file: dump_ir FILE [CFLAG...] */
#include "analyzer/c/frontend/flags.h"
#include "analyzer/c/frontend/frontend.h"
#include "analyzer/c/ir/image.h"

#include <stdlib.h>

int main(int argc, char **argv) {
    if (argc < 2) {
        fputs("usage: dump_ir FILE [CFLAG...]\n", stderr);
        return EXIT_FAILURE;
    }
    g_autofree char *folder = g_get_current_dir();
    g_autofree char *path = g_canonicalize_filename(argv[1], folder);
    g_autoptr(GPtrArray) sources = g_ptr_array_new_with_free_func((GDestroyNotify)gw_source_free);
    gw_source *source = gw_source_new(path);
    g_ptr_array_add(sources, source);
    gw_flags_add(source->flags, (const char *const *)argv + 2, folder);
    gw_parse_sources(sources,
                     &(gw_frontend_options){.parser = PARSER, .include_folder = INCLUDE_FOLDER, .time_limit = 60});
    if (source->failure) {
        fprintf(stderr, "%s\n", source->failure);
        return EXIT_FAILURE;
    }
    gw_ir_print(&source->unit, stdout);
    return EXIT_SUCCESS;
}
