/* Places in the user's code, and the trail of calls that led there. A model's own lines are never among them. */
#ifndef GRADWATCH_ANALYZER_PYTHON_EVALUATOR_SITES_H
#define GRADWATCH_ANALYZER_PYTHON_EVALUATOR_SITES_H

#include "analyzer/python/evaluator/evaluate.h"

/* A trail's first argument is the subject: the `x` of `x.f(...)`, or else what is called. Then come the positional
 * arguments or the operands, and the keywords. */
typedef struct {
    gw_call_site site;
    const gw_py_node *node, *statement;
    const char *callee;
    bool has_receiver, is_reflected;
} gw_py_site;

gw_source_span gw_py_span(const gw_py_file *file, const gw_py_node *node);
/* If the user's code is running, its current node joins the trail. Returns the trail to put back afterwards. */
const gw_trail *gw_py_enter_site(gw_py_run *run);
/* gw_py_call, from the user's code. */
gw_value gw_py_call_from_site(gw_py_run *run, gw_value callee, const gw_py_arguments *arguments);
/* At the user's current node. */
void gw_py_note(gw_py_run *run, const char *message);

#endif
