/* Three steps turn stale saves into conflicts.
 *
 * 1. Each pair of a save and a write is judged. It *spoils* the gradient if the value changed and backward may read it,
 *    unless a measurement says otherwise. It is a conflict if it spoils, or if it bumped, since PyTorch then raises.
 * 2. The pairs of one tensor and rule fold into one conflict. Backward meets the newest save first, so that one gives
 *    the versions and the sites, and takes the worst harm of them all.
 * 3. The conflicts are sorted so that the first is the one to name.
 *
 * Say that batch norm runs in eval mode and then in train mode, and a third forward broadcasts its running_mean:
 *
 *     save                 write                  bumped  read  changed   result
 *     2nd forward (train)  3rd: broadcast         yes     no    yes       GW001, harmless
 *     1st forward (eval)   2nd: statistics update no      yes   yes       GW004, wrong gradient
 *     1st forward (eval)   2nd: broadcast         yes     yes   yes       GW001, wrong gradient
 *
 * The two GW001 fold into one that names the third forward, as PyTorch's error does, and has a wrong gradient. The
 * GW004 comes second, since PyTorch would not have raised on it. */
#include "rules/judge/judge.h"

#include <stdlib.h>

#include "rules/ignores.h"
#include "support/array.h"

struct gw_judge_entry {
    gw_conflict conflict;
    size_t place; /* in backward's order */
    bool raises;  /* PyTorch's own checks fail on it */
    bool fails;
    bool is_news;
};

/* The facts that hold for a conflict only if they hold for each of its saves. */
static const unsigned FACTS_OF_ALL = GW_FACT_NORM_STATISTIC | GW_FACT_NOT_BUMPED | GW_FACT_PROTECTED;

static bool spoils(const gw_stale_save *save, const gw_observed_write *write) {
    if (save->is_measured) {
        return write->changed != GW_NO && save->gradient_error != 0;
    }
    return write->changed == GW_YES && save->is_read != GW_NO;
}

static gw_harm harm_of(const gw_stale_save *save, const gw_observed_write *write) {
    if (save->is_measured) {
        return spoils(save, write) ? GW_HARM_WRONG_GRADIENT : GW_HARM_HARMLESS;
    }
    if (save->is_read == GW_NO || write->changed == GW_NO) {
        return GW_HARM_HARMLESS;
    }
    return save->is_read == GW_YES && write->changed == GW_YES ? GW_HARM_WRONG_GRADIENT : GW_HARM_UNKNOWN;
}

/* From 2.12 PyTorch hides the broadcast's bump. It stays a conflict, since the same code fails on earlier versions. */
static bool is_conflict(const gw_stale_save *save, const gw_observed_write *write) {
    const bool hides_its_bump = write->cause == GW_CAUSE_DDP_BUFFER_BROADCAST && !save->is_recomputed;
    return write->bumped || hides_its_bump || spoils(save, write);
}

static unsigned facts_of_save(const gw_conflict *save, const gw_observed_write *writes, size_t count) {
    unsigned facts = save->facts | (save->expected_version == save->actual_version ? GW_FACT_NOT_BUMPED : 0);
    for (size_t i = 0; i < count && (facts & GW_FACT_SAVED_IN_EVAL); i++) {
        facts |= writes[i].cause == GW_CAUSE_RUNNING_STATS_UPDATE ? GW_FACT_STATISTICS_UPDATED : 0;
    }
    return facts;
}

static gw_judge_entry judge_pair(const gw_judge *judge, const gw_stale_save *save, unsigned facts,
                                 const gw_observed_write *write) {
    gw_conflict conflict = save->description;
    conflict.rule = write->cause == GW_CAUSE_NONE ? GW_RULE_INPLACE_WRITE : gw_rule_of_cause(write->cause);
    conflict.cause = write->cause;
    conflict.harm = harm_of(save, write);
    conflict.facts = facts | write->facts;
    conflict.write = write->site;
    conflict.write_seq = write->seq;
    conflict.detail = write->detail ? write->detail : conflict.detail;
    conflict.is_measured = save->is_measured;
    conflict.gradient_error = write->changed == GW_NO ? 0 : save->gradient_error;
    if (write->changed == GW_NO) {
        conflict.facts |= save->is_read != GW_NO ? GW_FACT_VALUE_UNCHANGED : 0;
    }

    const bool is_protected = facts & GW_FACT_PROTECTED;
    const bool raises = !is_protected && judge->checks_versions && write->bumped;
    const bool fails = raises || (!is_protected && judge->stops_wrong_gradients && spoils(save, write) &&
                                  !gw_conflict_is_ignored(&conflict));
    return (gw_judge_entry){.conflict = conflict,
                            .raises = raises,
                            .fails = fails,
                            .is_news = fails || spoils(save, write) || (is_protected && write->bumped)};
}

static bool add(gw_judge *judge, gw_judge_entry entry) {
    if (!GW_RESERVE(judge->entries, judge->entry_capacity, judge->entry_count + 1)) {
        return false;
    }
    entry.place = judge->entry_count;
    judge->entries[judge->entry_count++] = entry;
    return true;
}

/* Writes that bumped come first, since they are what PyTorch's error is about. */
bool gw_judge_save(gw_judge *judge, const gw_stale_save *save, const gw_observed_write *writes, size_t count) {
    const unsigned facts = facts_of_save(&save->description, writes, count);
    for (int bumped = 1; bumped >= 0; bumped--) {
        for (size_t i = 0; i < count; i++) {
            if (writes[i].bumped == bumped && is_conflict(save, &writes[i]) &&
                !add(judge, judge_pair(judge, save, facts, &writes[i]))) {
                return false;
            }
        }
    }
    return true;
}

bool gw_judge_failure(gw_judge *judge, const gw_conflict *conflict) {
    return add(judge, (gw_judge_entry){.conflict = *conflict, .raises = true, .fails = true, .is_news = true});
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int by_tensor_and_rule(const void *left, const void *right) {
    const gw_judge_entry *a = left;
    const gw_judge_entry *b = right;
    int order = COMPARE(a->conflict.tensor_id, b->conflict.tensor_id);
    order = order ? order : COMPARE(a->conflict.rule, b->conflict.rule);
    return order ? order : COMPARE(a->place, b->place);
}

/* Keeps the largest error. A measured 0 cannot speak for a save that was not measured and may do harm. */
static void fold_measurements(gw_conflict *newest, const gw_conflict *older) {
    if (older->is_measured && (!newest->is_measured || older->gradient_error > newest->gradient_error)) {
        newest->is_measured = true;
        newest->gradient_error = older->gradient_error;
    }
    if (newest->harm != GW_HARM_HARMLESS && newest->gradient_error == 0) {
        newest->is_measured = false;
    }
}

static void fold(gw_judge_entry *into, const gw_judge_entry *from) {
    gw_conflict *newest = &into->conflict;
    const gw_conflict *older = &from->conflict;
    newest->harm = older->harm > newest->harm ? older->harm : newest->harm;
    newest->facts = ((newest->facts | older->facts) & ~FACTS_OF_ALL) | (newest->facts & older->facts);
    if (newest->harm != GW_HARM_HARMLESS) {
        newest->facts &= ~(unsigned)GW_FACT_VALUE_UNCHANGED;
    }
    fold_measurements(newest, older);
    into->raises |= from->raises;
    into->fails |= from->fails;
    into->is_news |= from->is_news;
}

static void fold_saves_of_each_tensor(gw_judge *judge) {
    qsort(judge->entries, judge->entry_count, sizeof *judge->entries, by_tensor_and_rule);
    size_t kept = 1;
    for (size_t i = 1; i < judge->entry_count; i++) {
        gw_judge_entry *last = &judge->entries[kept - 1];
        const gw_judge_entry *next = &judge->entries[i];
        if (next->conflict.tensor_id == last->conflict.tensor_id && next->conflict.rule == last->conflict.rule) {
            fold(last, next);
        } else {
            judge->entries[kept++] = *next;
        }
    }
    judge->entry_count = kept;
}

/* An error names what PyTorch raises on, whatever its harm. A warning names a wrong gradient if there is one. */
static int urgency(const gw_judge_entry *entry) {
    if (entry->fails) {
        return entry->raises ? 4 : 3;
    }
    return entry->conflict.harm == GW_HARM_WRONG_GRADIENT ? 2 : entry->is_news;
}

static int by_precedence(const void *left, const void *right) {
    const gw_judge_entry *a = left;
    const gw_judge_entry *b = right;
    const int order = COMPARE(urgency(b), urgency(a));
    return order ? order : COMPARE(a->place, b->place);
}

bool gw_judge_conclude(gw_judge *judge) {
    judge->is_quiet = true;
    if (judge->entry_count == 0) {
        return true;
    }
    fold_saves_of_each_tensor(judge);
    qsort(judge->entries, judge->entry_count, sizeof *judge->entries, by_precedence);
    judge->conflicts = calloc(judge->entry_count, sizeof *judge->conflicts);
    if (!judge->conflicts) {
        return false;
    }
    for (judge->count = 0; judge->count < judge->entry_count; judge->count++) {
        judge->conflicts[judge->count] = judge->entries[judge->count].conflict;
    }
    judge->fails = judge->entries[0].fails;
    judge->is_quiet = !judge->entries[0].is_news;
    return true;
}

void gw_judge_free(gw_judge *judge) {
    free(judge->entries);
    free(judge->conflicts);
}
