#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/witness.h"
#include "support/array.h"
#include "support/descriptors.h"

#ifndef GRADWATCH_HAS_ANALYZER
int gw_cli_check(int argc, char **argv) {
    (void)argc;
    (void)argv;
    return gw_cli_error("this build has no analyzer: install libclang 17 or later (libclang-19-dev) and GLib "
                        "(libglib2.0-dev), then build gradwatch again");
}
#endif

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} commands[] = {
    {"check", gw_cli_check, "predict conflicts in PyTorch and C sources, without running them"},
    {"run", gw_cli_run, "run a C or PyTorch training job, and record its writes"},
    {"explain", gw_cli_explain, "explain the conflicts of the latest run, and offer fixes"},
    {"query", gw_cli_query, "ask the trace a named question, or SQL"},
    {"report", gw_cli_report, "write the explanation as one HTML file, with timelines"},
    {"merge", gw_cli_merge, "add traces that were copied from other hosts"},
    {"remove", gw_cli_remove, "remove runs from the database"},
    {"rules", gw_cli_rules, "list the rules, or print the page of one"},
};

static void print_usage(FILE *out) {
    fputs("usage: gradwatch COMMAND [OPTION...]\n\n"
          "Predicts, records and explains \"modified by an inplace operation\" and its silent relatives.\n\n",
          out);
    for (size_t i = 0; i < GW_COUNT_OF(commands); i++) {
        fprintf(out, "  %-8s %s\n", commands[i].name, commands[i].summary);
    }
    fputs("\n`gradwatch COMMAND --help` gives a command's options, and `gradwatch --version` the version.\n"
          "`python -m gradwatch prepare` builds the PyTorch recorder ahead of its first run.\n",
          out);
}

static int dispatch(int argc, char **argv) {
    const char *name = argv[0];
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        print_usage(stdout);
        return GW_EXIT_OK;
    }
    if (strcmp(name, "--version") == 0) {
        puts("gradwatch " GRADWATCH_VERSION);
        return GW_EXIT_OK;
    }
    for (size_t i = 0; i < GW_COUNT_OF(commands); i++) {
        if (strcmp(name, commands[i].name) == 0) {
            return commands[i].run(argc, argv);
        }
    }
    return gw_cli_error("unknown command '%s'; see `gradwatch --help`", name);
}

/* A stream remembers that a write failed, but not why. So one more is tried, with a byte that does no harm. */
static bool flush_output(void) {
    if (ferror(stdout)) {
        fputc('\n', stdout);
    }
    errno = EIO;
    return fflush(stdout) == 0 && !ferror(stdout);
}

int main(int argc, char **argv) {
    if (argc > 0 && strcmp(argv[0], GW_WITNESS_NAME) == 0) {
        return gw_witness_main();
    }
    gw_fill_standard_descriptors();
    if (argc < 2) {
        print_usage(stderr);
        return GW_EXIT_TROUBLE;
    }
    opterr = 0;
    int status = dispatch(argc - 1, argv + 1);
    return flush_output() ? status : gw_cli_error("cannot write the output: %s", strerror(errno));
}
