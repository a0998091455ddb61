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
    if (item->tensor_count > 1 && gw_rule_is_overwrite(item->explanation.known.rule)) {
        size_t others = item->tensor_count - 1;
        fprintf(out, "; %zu more tensor%s alike", others, others == 1 ? "" : "s");
    }
    fputc('.', out);
}

void gw_print_job(FILE *out, const gw_explained_run *explained) {
    fprintf(out, "%d rank%s", explained->world_size, explained->world_size == 1 ? "" : "s");
    if (explained->framework.pytorch) {
        fprintf(out, ", PyTorch %d.%d", explained->framework.major, explained->framework.minor);
    }
}

const char *gw_join_sentence(const gw_explained_item *item) {
    switch (item->status) {
    case GW_CONFIRMED:
        return "Predicted by `gradwatch check`";
    case GW_NOT_OBSERVED:
        return "`gradwatch check` predicts this, but these lines ran cleanly";
    case GW_NOT_RUN:
        return "`gradwatch check` predicts this, but these lines did not run";
    default:
        if (item->explanation.known.framework.pytorch) {
            return "Seen at run time; `gradwatch check` reads only C";
        }
        return item->is_checked ? "`gradwatch check` did not predict this"
                                : "Seen at run time; no check of this source is stored";
    }
}

const char *gw_run_caveat(const gw_explained_run *explained) {
    if (!explained->status) {
        return NULL;
    }
    if (strcmp(explained->status, "running") == 0) {
        return "The job is still running; this is what it has recorded so far.";
    }
    if (strcmp(explained->status, "incomplete") == 0) {
        return "Part of the trace is missing: a rank was killed, or could not write, or its file is not merged yet.";
    }
    return NULL;
}

bool gw_found_nothing(const gw_explained_run *explained) {
    return explained->item_count == 0 || (explained->run && !explained->items[0].explanation.observed);
}

const char *gw_nothing_found_sentence(const gw_explained_run *explained) {
    if (!explained->run) {
        return "The database holds no run and no finding.";
    }
    if (explained->recorded_ranks == 0) {
        return "The job recorded nothing: it did not get as far as gw_init, or as training with PyTorch.";
    }
    return strcmp(explained->status, "failed") == 0 ? "No conflict was recorded: the job failed for another reason."
                                                    : "No conflict was recorded.";
}

const char *gw_change_phrase(const gw_changed_source *source) {
    if (source->is_missing) {
        return "can no longer be read.";
    }
    if (source->since_run && source->since_check) {
        return "has changed since the run and since the check, so its line numbers may be out of date.";
    }
    return source->since_run ? "has changed since the run, so its line numbers may be out of date."
                             : "has changed since the check; run `gradwatch check --db` again.";
}
