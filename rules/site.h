/* A call in the user's code: as a running program knows it, and as a person wants to read it. */
#ifndef GRADWATCH_RULES_SITE_H
#define GRADWATCH_RULES_SITE_H

#include "rules/source_index.h"

/* The fields of gw_call_site. A site with no file is unknown. One with no function (from Python) is taken as exact. */
typedef struct {
    const char *file;     /* as the compiler was given it, so perhaps relative to a build folder */
    const char *function; /* the API function that is called */
    int line;             /* the call's first line, or its last */
    int earliest_line;    /* differs from `line` where that is the last; 0 means `line` */
} gw_site;

typedef struct {
    char *file;       /* absolute if it could be found; NULL for an unknown place */
    int line;         /* on which the call starts */
    char *text;       /* of that line, without its indent; NULL if the file could not be read */
    int64_t hash;     /* of the file, as by gw_source_hash */
    bool is_doubtful; /* the file was edited after this process was built or started, so `text` may not have run */
} gw_place;

/* For a site of this very process. Reads the disk, so keep it off hot paths. `index` may be NULL. */
gw_place gw_site_locate(const gw_site *site, gw_source_index *index);
/* Whether the file at the site's path, as it stands, has that call on that line. */
bool gw_site_has_call(const gw_site *site, gw_source_index *index);
/* A place whose file and line are already exact. */
gw_place gw_place_read(const char *file, int line);
void gw_place_free(gw_place *place);

#endif
