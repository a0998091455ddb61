#include "db/answers/outcome.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "support/text.h"

enum { EXIT_SIGNALLED = 128 };

gw_outcome gw_outcome_of(const gw_explained_run *explained) {
    const gw_job *job = &explained->job;
    bool saw_training = job->recorded_ranks > 0 && (!job->level || job->backwards > 0);
    gw_outcome outcome = job->status == GW_RUN_OK && saw_training ? GW_OUTCOME_CLEAN : GW_OUTCOME_UNKNOWN;
    for (size_t i = 0; i < explained->item_count && outcome != GW_OUTCOME_WRONG; i++) {
        const gw_explanation *explanation = &explained->items[i].explanation;
        if (explanation->observed) {
            outcome = gw_is_wrong(explanation->known.rule, explanation->harm) ? GW_OUTCOME_WRONG : GW_OUTCOME_CONFLICT;
        }
    }
    return outcome;
}

const char *gw_outcome_name(gw_outcome outcome) {
    static const char *const names[] = {"clean", "unknown", "conflict", "wrong"};
    return names[outcome];
}

/* Whether the job ended in the in-place error. A conflict that raised nothing may have done its harm before that. */
static bool has_raised(const gw_explained_run *explained) {
    gw_rule_set raised = 0;
    for (size_t i = 0; i < explained->job.errors.count; i++) {
        const char *text = explained->job.errors.items[i].text;
        raised |= text ? gw_rules_of_error(text) : 0;
    }
    for (size_t i = 0; i < explained->item_count; i++) {
        const gw_explanation *explanation = &explained->items[i].explanation;
        if (explanation->observed && explanation->harm == GW_HARM_WRONG_GRADIENT &&
            (explanation->known.any_facts & GW_FACT_NOT_BUMPED)) {
            return false;
        }
    }
    return raised & GW_RULE_BIT(GW_RULE_INPLACE_WRITE);
}

/* A recomputation may differ because of a write, too. */
static bool is_about_a_write(const gw_explanation *explanation) {
    return gw_rule_is_overwrite(explanation->known.rule) ||
           (explanation->known.cause != GW_CAUSE_NONE && explanation->harm != GW_HARM_NONE);
}

static const char *sentence_for_conflicts(const gw_explained_run *explained) {
    gw_harm worst = GW_HARM_NONE;
    bool breaks_training = false;
    bool is_all_protected = true;
    for (size_t i = 0; i < explained->item_count; i++) {
        const gw_explanation *explanation = &explained->items[i].explanation;
        if (explanation->observed && !is_about_a_write(explanation)) {
            breaks_training = true;
        } else if (explanation->observed) {
            worst = explanation->harm > worst ? explanation->harm : worst;
            is_all_protected &=
                explanation->harm == GW_HARM_HARMLESS || (explanation->known.all_facts & GW_FACT_PROTECTED);
        }
    }
    if (worst == GW_HARM_WRONG_GRADIENT && !is_all_protected) {
        return has_raised(explained) ? "The job failed on an overwritten tensor, which would have made gradients wrong."
                                     : "A write made gradients wrong.";
    }
    if (breaks_training) {
        return "The job did not train as it was meant to.";
    }
    if (worst == GW_HARM_WRONG_GRADIENT) {
        return "A write would have made gradients wrong; protection kept them right.";
    }
    if (has_raised(explained)) {
        return worst == GW_HARM_UNKNOWN
                   ? "The job failed on an overwritten tensor, and gradients may depend on it."
                   : "The job failed on an overwritten tensor, although no gradient depends on it.";
    }
    return worst == GW_HARM_UNKNOWN ? "A saved tensor was overwritten, and gradients may be wrong."
                                    : "A saved tensor was overwritten, but no gradient depends on that.";
}

/* Whoever stops a job that hangs leaves such an error, which says nothing about the hang. */
static bool is_interruption(const char *error) {
    return strstr(error, "KeyboardInterrupt") || strstr(error, "SystemExit") || strstr(error, "SignalException");
}

/* An error in a backward may come from a recomputation, whatever it says. And when one rank fails, the others fail in
 * their next collective, so such an error counts only if there is no other. */
static const char *sentence_for_failure(const gw_job *job) {
    gw_rule_set suspected = 0;
    bool has_other_reason = false;
    for (size_t i = 0; i < job->errors.count; i++) {
        const gw_statement *error = &job->errors.items[i];
        const char *text = error->text ? error->text : "";
        gw_rule_set rules = gw_rules_of_error(text);
        /* A process that is alone waits for nobody. */
        rules &= job->world_size > 1 ? ~0U : ~GW_RULE_BIT(GW_RULE_RANK_DIVERGENT_COLLECTIVE);
        suspected |= rules;
        has_other_reason |= *text && !rules && !is_interruption(text) && !error->is_at_backward;
    }
    if (suspected & ~GW_RULE_BIT(GW_RULE_RANK_DIVERGENT_COLLECTIVE)) {
        return "The job's error is of the kind that gradwatch explains, but its cause was not observed.";
    }
    if (has_other_reason) {
        return "No conflict was recorded: the job failed for another reason.";
    }
    return suspected ? "A rank may have failed while it waited for the others, and gradwatch did not see why."
                     : "The job failed, and gradwatch cannot tell why. It had recorded no conflict by then.";
}

const char *gw_outcome_sentence(const gw_explained_run *explained) {
    const gw_job *job = &explained->job;
    if (!job->run) {
        return explained->item_count ? "The database holds findings, and no run."
                                     : "The database holds no run and no finding.";
    }
    if (gw_outcome_of(explained) >= GW_OUTCOME_CONFLICT) {
        return sentence_for_conflicts(explained);
    }
    if (job->status == GW_RUN_INCOMPLETE) {
        return job->recorded_ranks
                   ? "It is not known whether this run had a conflict: the part that was recorded has none."
                   : "It is not known whether this run had a conflict: its trace was lost.";
    }
    if (job->status == GW_RUN_RUNNING) {
        return "The job has had no conflict so far.";
    }
    if (job->recorded_ranks == 0) {
        return "The job recorded nothing, so nothing was checked: it did not get as far as training with PyTorch or "
               "gw_init, or it ran where gradwatch could not reach it.";
    }
    if (explained->ignored_count) {
        return "Every conflict that was recorded is ignored.";
    }
    if (job->status == GW_RUN_FAILED) {
        return sentence_for_failure(job);
    }
    return job->level && job->backwards == 0 ? "No conflict was recorded, but no backward ran."
                                             : "No conflict was recorded.";
}

static const char *plural(int64_t count) {
    return count == 1 ? "" : "s";
}

bool gw_print_observed(FILE *out, const gw_job *job) {
    if (job->recorded_ranks == 0) {
        return false;
    }
    if (job->level) {
        fprintf(out, "%" PRId64 " step%s and %" PRId64 " backward call%s on ", job->steps, plural(job->steps),
                job->backwards, plural(job->backwards));
    }
    if (job->recorded_ranks < job->world_size) {
        fprintf(out, "%d of %d ranks", job->recorded_ranks, job->world_size);
    } else {
        fprintf(out, "%d rank%s", job->recorded_ranks, plural(job->recorded_ranks));
    }
    if (!job->level) {
        fputs(", by an earlier release, which did not record how much it saw", out);
    } else if (job->framework.pytorch) {
        /* The report prints this too, so it holds only what a level can be spelt with. */
        fprintf(out, ", at the level %.*s, with %" PRId64 " audit%s", (int)strspn(job->level, "cheapful:-0123456789"),
                job->level, job->audits, plural(job->audits));
    } else {
        fputs(", with every write", out);
    }
    fputc('.', out);
    return true;
}

const char *gw_blind_spot(const gw_job *job) {
    bool audits_all = job->level && strcmp(job->level, "full") == 0;
    return job->framework.pytorch && job->level && !audits_all && job->audits < job->backwards
               ? "Writes that bypass PyTorch, as from NumPy or a raw kernel, show only in audits. `gradwatch run "
                 "--record full` audits every step."
               : NULL;
}

const char *gw_run_caveat(const gw_job *job) {
    if (job->status == GW_RUN_RUNNING) {
        return "The job is still running; this is what it has recorded so far.";
    }
    if (job->status != GW_RUN_INCOMPLETE) {
        return NULL;
    }
    return job->losses.count
               ? "Part of the trace is missing."
               : "Part of the trace is missing: a rank was killed, or could not write, or its file is not merged yet.";
}

char *gw_exit_sentence(const gw_job *job) {
    int signal = job->exit_status - EXIT_SIGNALLED;
    if (signal > 0 && signal < NSIG) {
        return gw_text_format("The job ended with status %d, as after signal %d (%s).", job->exit_status, signal,
                              strsignal(signal));
    }
    return job->exit_status > 0 ? gw_text_format("The job ended with status %d.", job->exit_status) : NULL;
}
