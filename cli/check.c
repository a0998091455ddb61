#include <getopt.h>
#include <string.h>

#include "analyzer/project/paths.h"
#include "analyzer/report/autofix.h"
#include "analyzer/report/changeset.h"
#include "analyzer/report/report.h"
#include "cli/cli.h"

static const char usage[] =
    "usage: gradwatch check [OPTION...] [PATH...] [-- ARGUMENTS]\n\n"
    "Finds faults in PyTorch and C training code without running it. A PATH is a file or a folder; the default is "
    "this\n"
    "folder. The ARGUMENTS are the script's own if the PATH is one Python file, and otherwise compiler flags for C.\n"
    "Exits with 0 when clean, 1 with findings, and 2 when something could not be analysed.\n\n"
    "  --changed          check the programs that the PATHs belong to; without PATHs, those of Git's changed files\n"
    "  -p BUILD_DIR       take flags, and without PATHs the files, from BUILD_DIR/compile_commands.json\n"
    "  --torch VERSION    the PyTorch that the job runs on; the default is what the project pins, or any from 1.13 on\n"
    "  --format FORMAT    text (the default), json or sarif\n"
    "  --diff             print the automatic fixes as a patch\n"
    "  --fix              apply them, and report what is left\n"
    "  --db FILE          also store the findings, for `gradwatch explain`\n"
    "  --select RULES     report only these rules, such as GW001,GW005\n"
    "  --ignore RULES     do not report these rules\n"
    "  --exclude PATTERN  skip the files and folders that match\n"
    "  --config FILE      the settings; the default is the nearest " GW_CONFIG_NAME " or pyproject.toml\n"
    "  --no-cache         neither read nor write the cache\n";

enum { FORMAT_TEXT, FORMAT_JSON, FORMAT_SARIF };
static const char *const formats[] = {"text", "json", "sarif", NULL};

typedef struct {
    gw_project_request request;
    int format;
    bool diff, fix, help;
    const char *db;
} check_options;

enum { PATH_OPERAND = 1, CHANGED = 256, FORMAT, DIFF, FIX, DB, SELECT, IGNORE, EXCLUDE, CONFIG, NO_CACHE, TORCH };

static const struct option long_options[] = {
    {"changed", no_argument, NULL, CHANGED},
    {"format", required_argument, NULL, FORMAT},
    {"diff", no_argument, NULL, DIFF},
    {"fix", no_argument, NULL, FIX},
    {"db", required_argument, NULL, DB},
    {"select", required_argument, NULL, SELECT},
    {"ignore", required_argument, NULL, IGNORE},
    {"exclude", required_argument, NULL, EXCLUDE},
    {"config", required_argument, NULL, CONFIG},
    {"no-cache", no_argument, NULL, NO_CACHE},
    {"torch", required_argument, NULL, TORCH},
    {"help", no_argument, NULL, 'h'},
    {0},
};

static bool add_rules(const char *list, unsigned *rules) {
    g_auto(GStrv) names = g_strsplit(list, ",", -1);
    g_autofree char *error = NULL;
    if (!gw_rules_parse((const char *const *)names, rules, &error)) {
        gw_cli_error("%s", error);
    }
    return !error;
}

static bool set_torch(const char *version, gw_project_request *request) {
    g_autofree char *error = NULL;
    request->torch = gw_torch_parse(version, &error);
    if (error) {
        gw_cli_error("--torch: %s", error);
    }
    return !error;
}

static bool take_option(check_options *options, int option, char **argv) {
    gw_project_request *request = &options->request;
    switch (option) {
    case PATH_OPERAND:
        g_ptr_array_add(request->paths, optarg);
        return true;
    case CHANGED:
        return request->changed = true;
    case 'p':
        request->build_dir = optarg;
        return true;
    case FORMAT:
        options->format = gw_cli_choice("--format", optarg, formats);
        return options->format >= 0;
    case DIFF:
        return options->diff = true;
    case FIX:
        return options->fix = true;
    case DB:
        options->db = optarg;
        return true;
    case SELECT:
        return add_rules(optarg, &request->selected);
    case IGNORE:
        return add_rules(optarg, &request->ignored);
    case EXCLUDE:
        g_ptr_array_add(request->excluded, optarg);
        return true;
    case CONFIG:
        request->config_path = optarg;
        return true;
    case NO_CACHE:
        request->use_cache = false;
        return true;
    case TORCH:
        return set_torch(optarg, request);
    case 'h':
        return options->help = true;
    default:
        gw_cli_bad_option(option, argv);
        return false;
    }
}

/* pre-commit puts the changed files last, so after any CFLAGS that the hook's `args` hold. */
static void take_paths_among_flags(gw_project_request *request) {
    const char *previous = "";
    for (const char *const *word = request->words; *word; previous = *word++) {
        bool is_value = g_str_equal(previous, "-include") || g_str_equal(previous, "-imacros");
        if (**word != '-' && !is_value && g_file_test(*word, G_FILE_TEST_IS_REGULAR)) {
            g_ptr_array_add(request->paths, (char *)*word);
        }
    }
}

static bool parse_options(check_options *options, int argc, char **argv) {
    /* The leading "-" keeps the operands in place, so that what follows "--" can be told from them. */
    for (int option; (option = getopt_long(argc, argv, "-:hp:", long_options, NULL)) != -1;) {
        if (!take_option(options, option, argv)) {
            return false;
        }
    }
    bool has_words = g_str_equal(argv[optind - 1], "--");
    options->request.words = has_words ? (const char *const *)argv + optind : NULL;
    if (options->request.changed && has_words) {
        take_paths_among_flags(&options->request);
    }
    if (options->diff && (options->fix || options->format != FORMAT_TEXT)) {
        gw_cli_error("--diff prints a patch and changes nothing, so it does not go with --fix or --format");
        return false;
    }
    return true;
}

static void print_result(const gw_results *result, const check_options *options) {
    if (options->diff) {
        g_autoptr(gw_changeset) patch = gw_changeset_new(result->findings, G_MAXUINT);
        g_autofree char *folder = gw_changeset_folder(patch);
        g_autofree char *current = gw_real_path(".", NULL);
        gw_changeset_print(patch, stdout);
        if (!g_str_equal(folder, current)) {
            fprintf(stderr, "The patch changes a file outside this folder: apply it in %s\n", folder);
        }
    } else if (options->format == FORMAT_JSON) {
        gw_report_json(result, stdout);
    } else if (options->format == FORMAT_SARIF) {
        gw_report_sarif(result, stdout);
    } else {
        gw_report_text(result, stdout);
    }
    fflush(stdout);
    gw_report_omissions(result, stderr);
    if (options->format == FORMAT_TEXT) {
        gw_report_summary(result, options->diff ? stderr : stdout);
    }
}

static int check(const check_options *options) {
    g_autofree char *error = NULL;
    g_autoptr(gw_project) project = gw_project_open(&options->request, &error);
    if (!project) {
        return gw_cli_error("%s", error);
    }
    g_autoptr(gw_results) result = gw_check_project(project, &error);
    if (!result || (options->fix && !gw_autofix(project, &result, stderr, &error))) {
        return gw_cli_error("%s", error);
    }
    print_result(result, options);

    gw_db_error db_error;
    if (options->db && !gw_report_to_database(result, options->db, &db_error)) {
        fflush(stdout);
        return gw_cli_error("%s", db_error.text);
    }
    if (result->omissions->len > 0) {
        return GW_EXIT_TROUBLE;
    }
    return result->findings->len > 0 ? GW_EXIT_FINDINGS : GW_EXIT_OK;
}

int gw_cli_check(int argc, char **argv) {
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    g_autoptr(GPtrArray) excluded = g_ptr_array_new();
    check_options options = {
        .request = {.paths = paths, .excluded = excluded, .use_cache = true, .installed_path = gw_cli_installed_path}};
    if (!parse_options(&options, argc, argv)) {
        return GW_EXIT_TROUBLE;
    }
    if (options.help) {
        fputs(usage, stdout);
        return GW_EXIT_OK;
    }
    return check(&options);
}
