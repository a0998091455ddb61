/* Which of a project's sources matter when some files have changed. */
#ifndef GRADWATCH_ANALYZER_C_PROJECT_CHANGES_H
#define GRADWATCH_ANALYZER_C_PROJECT_CHANGES_H

#include "analyzer/c/frontend/frontend.h"
#include "rules/effects/effects.h"

/* Whether the source is, or includes, a file that is in `changed` or below a folder in it. */
bool gw_source_is_touched(const gw_source *source, GHashTable *changed);

/* Returns, without owning them, the parsed sources that may share a program with a touched one. A source that failed to
 * parse is among them if its text suggests that it uses a touched one, or supplies something that the others lack.
 * A function with declared effects relates nothing, since its source is not used. */
GPtrArray *gw_sources_related(const GPtrArray *sources, GHashTable *changed, const gw_effects *effects);

#endif
