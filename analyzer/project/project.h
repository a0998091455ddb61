/* What a command line comes to: the settings, and the files to check. */
#ifndef GRADWATCH_ANALYZER_PROJECT_PROJECT_H
#define GRADWATCH_ANALYZER_PROJECT_PROJECT_H

#include "analyzer/project/config.h"

/* The arrays hold strings, and may be empty but not NULL. */
typedef struct {
    GPtrArray *paths;
    bool changed;
    const char *config_path; /* NULL to look for one */
    const char *build_dir;   /* or NULL */
    unsigned selected;       /* 0 keeps the project's choice */
    unsigned ignored;
    GPtrArray *excluded;
    int torch;                /* from GW_TORCH; 0 keeps the project's choice */
    const char *const *words; /* after "--", and ending with NULL; NULL if there is no "--" */
    bool use_cache;
    /* A path relative to the folder of the command, for free(); NULL if there is nothing there. */
    char *(*installed_path)(const char *relative);
} gw_project_request;

typedef struct {
    const gw_project_request *request;
    gw_config config;
    char *root;
    GPtrArray *paths;      /* those that were named, as real paths */
    GPtrArray *files;      /* real paths, sorted and each once; also folders that cannot be read */
    GHashTable *languages; /* from each to its gw_evaluator, which goes by the name of a link and not of its target */
    GHashTable *changed;   /* the real paths whose programs are wanted; NULL if all are */
    bool lists_build;      /* the files are to come from compile_commands.json */
    bool takes_all;        /* the files are those of the whole project, as for --changed */
    /* The request's words, as one or the other. Each may be NULL. */
    const char *const *compiler_flags, *const *script_arguments;
} gw_project;

/* The request must outlive it. */
gw_project *gw_project_open(const gw_project_request *request, char **error);
void gw_project_free(gw_project *project);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gw_project, gw_project_free)

#endif
