#include "db/answers/phrases.h"

#include <inttypes.h>
#include <string.h>

const char *gw_join_status_name(gw_join_status status) {
    static const char *const names[] = {"confirmed", "runtime_only", "not_observed", "not_run"};
    return names[status];
}

/* "ranks 0-3, 6": those whose harm is at least `harm`. */
static void print_ranks(FILE *out, const gw_explained_item *item, gw_harm harm, size_t count) {
    const gw_affected_rank *ranks = item->ranks;
    const char *separator = count == 1 ? "rank " : "ranks ";
    for (size_t first = 0, last; first < item->rank_count; first = last + 1) {
        last = first;
        if (ranks[first].harm < harm) {
            continue;
        }
        while (last + 1 < item->rank_count && ranks[last + 1].rank == ranks[last].rank + 1 &&
               ranks[last + 1].harm >= harm) {
            last++;
        }
        fprintf(out, "%s%d", separator, ranks[first].rank);
        if (last > first) {
            fprintf(out, "-%d", ranks[last].rank);
        }
        separator = ", ";
    }
}

void gw_print_extent(FILE *out, const gw_explained_item *item) {
    if (item->last_step > item->first_step) {
        fprintf(out, "steps %" PRId64 "-%" PRId64 ", ", item->first_step, item->last_step);
    } else {
        fprintf(out, "step %" PRId64 ", ", item->first_step);
    }
    print_ranks(out, item, GW_HARM_NONE, item->rank_count);
    size_t worst_count = 0;
    for (size_t i = 0; i < item->rank_count; i++) {
        worst_count += item->ranks[i].harm == item->explanation.harm;
    }
    if (worst_count < item->rank_count) {
        fputs(" (worst on ", out);
        print_ranks(out, item, item->explanation.harm, worst_count);
        fputc(')', out);
    }
    if (item->tensor_count > 1 && (item->explanation.tensor || gw_rule_is_overwrite(item->explanation.known.rule))) {
        size_t others = item->tensor_count - 1;
        fprintf(out, "; %zu more tensor%s alike", others, others == 1 ? "" : "s");
    }
    fputc('.', out);
}

void gw_print_job(FILE *out, const gw_job *job) {
    fprintf(out, "%d rank%s", job->world_size, job->world_size == 1 ? "" : "s");
    if (job->framework.pytorch) {
        fprintf(out, ", PyTorch %d.%d", job->framework.major, job->framework.minor);
    }
}

void gw_print_speakers(FILE *out, const gw_statement *statement) {
    if (statement->rank >= 0) {
        fprintf(out, ", on rank %d", statement->rank);
    }
    if (statement->rank_count > 1) {
        fprintf(out, " and %d more", statement->rank_count - 1);
    }
}

void gw_print_ignored(FILE *out, const gw_explained_run *explained) {
    fprintf(out, "Comments or settings leave out %zu conflict%s", explained->ignored_count,
            explained->ignored_count == 1 ? "" : "s");
    fputs("; `gradwatch query conflicts` lists all.", out);
}

bool gw_shows_whereabouts(const gw_explained_run *explained) {
    bool explains = explained->job.status != GW_RUN_OK;
    for (size_t i = 0; i < explained->item_count; i++) {
        const gw_explanation *explanation = &explained->items[i].explanation;
        explains |= explanation->observed && explanation->known.rule == GW_RULE_RANK_DIVERGENT_COLLECTIVE;
    }
    return explains && explained->job.whereabouts.count > 0;
}

const char *gw_call_phrase(const gw_statement *whereabouts) {
    return whereabouts->text ? whereabouts->text : "in no collective";
}

static bool starts_explanation(const char *line) {
    for (gw_rule rule = GW_RULE_NONE + 1; rule < GW_RULE_END; rule++) {
        char opening[64];
        int length = snprintf(opening, sizeof opening, "%s %s:", gw_rule_code(rule), gw_rule_name(rule));
        const char *found = strstr(line, opening);
        if (found && found + length <= strchrnul(line, '\n')) {
            return true;
        }
    }
    return false;
}

char *gw_own_error_text(const gw_statement *error) {
    const char *text = error->text ? error->text : "";
    const char *end = strchrnul(text, '\n');
    while (*end && !starts_explanation(end + 1) && !starts_explanation(text)) {
        end = strchrnul(end + 1, '\n');
    }
    return strndup(text, (size_t)(end - text));
}

const char *gw_join_sentence(const gw_explained_item *item) {
    if (item->has_moved && item->is_checked && item->status != GW_CONFIRMED) {
        return item->explanation.observed
                   ? "Seen at run time; the stored check may be of another version of this source"
                   : "`gradwatch check` predicts this, but may have read another version of this source than ran";
    }
    switch (item->status) {
    case GW_CONFIRMED:
        return "Predicted by `gradwatch check`";
    case GW_NOT_OBSERVED:
        return "`gradwatch check` predicts this, but these lines ran cleanly";
    case GW_NOT_RUN:
        return "`gradwatch check` predicts this, but these lines did not run";
    default:
        if (!gw_rule_of(item->explanation.known.rule)->is_predicted) {
            return "Only a run can show this";
        }
        return item->is_checked ? "`gradwatch check` did not predict this"
                                : "Seen at run time; no check of this source is stored";
    }
}

const char *gw_change_phrase(const gw_changed_source *source) {
    if (source->is_doubtful) {
        return "may have changed since the program was built or started, so the lines quoted from it may not be the "
               "ones that ran.";
    }
    if (source->is_missing) {
        return "can no longer be read.";
    }
    if (source->since_run && source->since_check) {
        return "has changed since the run and since the check, so its line numbers may be out of date.";
    }
    return source->since_run ? "has changed since the run, so its line numbers may be out of date."
                             : "has changed since the check; run `gradwatch check --db` again.";
}
