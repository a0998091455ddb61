/* A project's settings: gradwatch.json, and what the command line adds to it. */
#ifndef GRADWATCH_ANALYZER_PROJECT_CONFIG_H
#define GRADWATCH_ANALYZER_PROJECT_CONFIG_H

#include "rules/catalogue.h"
#include "rules/effects/effects.h"

#include <glib.h>
#include <stdbool.h>

#define GW_CONFIG_NAME "gradwatch.json"

typedef struct {
    unsigned selected, ignored; /* a bit for each gw_rule */
    GPtrArray *excluded;        /* see gw_config_exclude */
    GPtrArray *flags;           /* for the compiler, as they are written */
    char *folder;               /* of the settings, where paths in the flags start; or NULL */
    int torch;                  /* from GW_TORCH, or 0 if none was chosen */
    char *build_dir;            /* holds compile_commands.json; or NULL */
    double time_limit;          /* seconds for parsing one file */
    gw_effects *effects;
} gw_config;

gw_config gw_config_defaults(void);
void gw_config_clear(gw_config *config);
bool gw_config_read(gw_config *config, const char *path, char **error);

/* Adds the rules that `names` gives by code or name to `rules`. */
bool gw_rules_parse(const char *const *names, unsigned *rules, char **error);
bool gw_config_reports(const gw_config *config, gw_rule rule);

/* From a version such as "2.4" or "2.4.1+cu121", as GW_TORCH gives it. 0, with a message, if it is none from 1.13 on.
 */
int gw_torch_parse(const char *text, char **error);

/* As in .gitignore: a pattern with a slash inside it starts at `folder`, and one without matches at any depth. */
void gw_config_exclude(gw_config *config, const char *pattern, const char *folder);
bool gw_config_excludes(const gw_config *config, const char *path);

#endif
