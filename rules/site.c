#include "rules/site.h"

#include <stdlib.h>
#include <string.h>

#include "rules/build_folder.h"
#include "support/process_age.h"
#include "support/secrets.h"
#include "support/source_file.h"
#include "support/text.h"

typedef struct {
    const gw_site *site;
    gw_source_index *index;
    gw_indexed_source *best;
    int first_line;
} search;

static bool line_is_last(const gw_site *site) {
    return site->earliest_line != 0 && site->earliest_line != site->line;
}

/* 0 if the source has no such call there: it is another file, or a macro makes the call. */
static int first_line_of_call(gw_indexed_source *source, const gw_site *site) {
    if (!site->function) {
        return site->line;
    }
    int starting = gw_call_starting_on(source, site->function, site->line);
    int ending = gw_call_ending_on(source, site->function, site->line);
    return !starting || (ending && line_is_last(site)) ? ending : starting;
}

static int first_line_of_macro(gw_indexed_source *source, const gw_site *site) {
    int first = line_is_last(site) ? gw_macro_ending_on(source, site->line) : 0;
    return first ? first : site->line;
}

/* A file that has the call ends the search. Failing that, the first one that is long enough stays. */
static bool try_path(const char *path, search *found) {
    gw_indexed_source *source = gw_source_index_get(found->index, path);
    if (!source || (size_t)found->site->line > source->line_count) {
        return false;
    }
    int first_line = first_line_of_call(source, found->site);
    if (first_line || !found->best) {
        found->best = source;
        found->first_line = first_line ? first_line : first_line_of_macro(source, found->site);
    }
    return first_line != 0;
}

static bool try_folder(const char *folder, void *context) {
    search *found = context;
    char *path = gw_text_format("%s/%s", folder, found->site->file);
    bool done = path && try_path(path, found);
    free(path);
    return done;
}

static char *quote_line(const gw_indexed_source *source, int line) {
    char *text = line > 0 ? gw_source_line(source->line_starts[line - 1], 1) : NULL;
    char *quoted = text ? gw_secrets_mask_code(text + strspn(text, " ")) : NULL;
    free(text);
    return quoted;
}

/* C runs what was compiled, and Python what it read after it started. */
static bool is_edited_since(const gw_indexed_source *source, const gw_site *site) {
    return !source->is_pinned &&
           source->modified_at > (site->function ? gw_process_built_at() : gw_process_started_at());
}

gw_place gw_site_locate(const gw_site *site, gw_source_index *index) {
    if (!site->file) {
        return (gw_place){0};
    }
    gw_source_index temporary = {0};
    search found = {.site = site, .index = index ? index : &temporary};
    if (site->file[0] == '/' || !site->function) {
        try_path(site->file, &found);
    } else {
        gw_each_build_folder(try_folder, &found);
    }
    gw_place place = {.file = strdup(found.best ? found.best->real_path : site->file), .line = site->line};
    if (found.best) {
        place.line = found.first_line;
        place.text = quote_line(found.best, found.first_line);
        place.hash = found.best->hash;
        /* A macro can make the call under another name, but not on a line that calls nothing. */
        bool has_moved = site->function && !first_line_of_call(found.best, site) &&
                         (is_edited_since(found.best, site) || !gw_line_is_in_a_call(found.best, site->line));
        place.is_doubtful = has_moved || is_edited_since(found.best, site);
        if (has_moved) {
            free(place.text);
            place.text = NULL;
        }
    }
    gw_source_index_free(&temporary);
    return place;
}

bool gw_site_has_call(const gw_site *site, gw_source_index *index) {
    return try_path(site->file, &(search){.site = site, .index = index});
}

gw_place gw_place_read(const char *file, int line) {
    gw_place place = gw_site_locate(&(gw_site){.file = file, .line = line}, NULL);
    place.is_doubtful = false;
    return place;
}

void gw_place_free(gw_place *place) {
    free(place->file);
    free(place->text);
    *place = (gw_place){0};
}
