#include <getopt.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>

#include "cli/cli.h"
#include "rules/explanation.h"

static const char usage[] = "usage: gradwatch rules [--language python|c] [CODE]\n\n"
                            "Lists the rules, or prints the page of the one with this code or name.\n"
                            "Examples and fixes are in the language of the sources in this folder.\n";

enum { PYTHON, C, BOTH };
static const char *const languages[] = {"python", "c", NULL};

static size_t count_files(const char *pattern) {
    glob_t found;
    size_t count = glob(pattern, GLOB_BRACE | GLOB_NOSORT, NULL, &found) == 0 ? found.gl_pathc : 0;
    globfree(&found);
    return count;
}

static int language_of_this_folder(void) {
    size_t python = count_files("{,*/}*.{py,ipynb}");
    size_t c = count_files("{,*/}*.c");
    return python == c ? BOTH : python > c ? PYTHON : C;
}

/* Leaves out the code blocks in the other language, each with the blank line before it. */
static void print_page(const char *page, int language) {
    const char *opening = language == PYTHON ? "\n```c\n" : "\n```python\n";
    static const char closing[] = "\n```\n";
    for (const char *block; language != BOTH && (block = strstr(page, opening));) {
        fwrite(page, 1, (size_t)(block - page), stdout);
        page = strstr(block, closing) + strlen(closing);
    }
    fputs(page, stdout);
}

static void print_remedies(gw_rule rule, int language) {
    puts("\n## All fixes, best first\n");
    for (gw_remedy remedy = GW_REMEDY_NONE + 1; remedy < GW_REMEDY_END; remedy++) {
        if (gw_remedy_applies(remedy, &(gw_remedy_case){.rule = rule})) {
            gw_explanation_print_fix(stdout, remedy, (gw_framework){.pytorch = language != C}, gw_remedy_id(remedy));
        }
    }
}

static int print_rule(const char *name, int language) {
    gw_rule rule = gw_rule_find(name);
    if (rule == GW_RULE_NONE) {
        return gw_cli_error("there is no rule '%s'; `gradwatch rules` lists them", name);
    }
    if (gw_rule_of(rule)->is_pytorch_only || gw_rule_of(rule)->is_c_only) {
        language = gw_rule_of(rule)->is_c_only ? C : PYTHON;
    }
    print_page(gw_rule_page(rule), language);
    print_remedies(rule, language);
    return GW_EXIT_OK;
}

int gw_cli_rules(int argc, char **argv) {
    static const struct option options[] = {
        {"language", required_argument, NULL, 'l'}, {"help", no_argument, NULL, 'h'}, {0}};
    int language = BOTH;
    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (option == 'h') {
            fputs(usage, stdout);
            return GW_EXIT_OK;
        }
        if (option != 'l') {
            return gw_cli_bad_option(option, argv);
        }
        language = gw_cli_choice("--language", optarg, languages);
        if (language < 0) {
            return GW_EXIT_TROUBLE;
        }
    }
    if (argc - optind > 1) {
        return gw_cli_error("`gradwatch rules` takes one code at most");
    }
    if (optind < argc) {
        return print_rule(argv[optind], language == BOTH ? language_of_this_folder() : language);
    }
    for (gw_rule rule = GW_RULE_NONE + 1; rule < GW_RULE_END; rule++) {
        printf("%s  %-26s %s\n", gw_rule_code(rule), gw_rule_name(rule), gw_rule_summary(rule));
    }
    return GW_EXIT_OK;
}
