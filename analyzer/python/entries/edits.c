/* A node's columns count bytes of UTF-8 in the decoded line, while an edit replaces bytes of the file as it is on disk.
 * Edits insert only ASCII, and the file's own line ends and indents, so its encoding and layout stay as they are. */
#include "analyzer/python/entries/edits.h"

#include "analyzer/python/entries/program.h"
#include "analyzer/python/evaluator/sites.h"

#include <string.h>

enum { LAST_POSITIONAL_BEFORE_OPTIONS = 4 }; /* DistributedDataParallel(module, device_ids, output_device, dim, ...) */

typedef struct {
    gw_results *results;
    const gw_py_site *site;
    const gw_py_node *tree, *saved_by; /* only for an edit out of place */
    const char *file, *source;
    size_t size;
    GArray *edits;
} editor;

typedef struct {
    size_t begin, end;
} extent;

bool gw_py_propose(gw_sim *sim, const gw_sim_finding *finding, gw_remedy remedy, unsigned level, gw_patch *patch) {
    sim->reads_world_size = true; /* a script has many ways to ask, so every edit is also tried on one process */
    bool is_proposed = gw_propose_patch(sim, finding, remedy, level, patch);
    if (is_proposed && remedy == GW_REMEDY_OUT_OF_PLACE && finding->saved) {
        patch->other = finding->saved->site;
    }
    return is_proposed;
}

static const char *line_start(const editor *e, uint32_t line) {
    const char *at = e->source + (g_str_has_prefix(e->source, "\xEF\xBB\xBF") ? 3 : 0);
    for (; at && line > 1; line--) {
        at = strchr(at, '\n');
        at = at ? at + 1 : NULL;
    }
    return at ? at : e->source + e->size;
}

/* NULL unless one of the first two lines names an encoding. */
static char *declared_encoding(const editor *e) {
    g_autofree char *head = g_strndup(e->source, (size_t)(line_start(e, 3) - e->source));
    g_autoptr(GRegex) coding =
        g_regex_new("^[ \\t\\f]*#.*?coding[:=][ \\t]*([-\\w.]+)", G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *name = g_regex_match(coding, head, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
    if (!name || g_ascii_strncasecmp(name, "utf", 3) == 0) {
        return NULL;
    }
    return g_ascii_strncasecmp(name, "latin", strlen("latin")) == 0 ? g_strdup("ISO-8859-1")
                                                                    : g_strdelimit(g_strdup(name), "_", '-');
}

/* Past the end of the file if there is no such place. */
static size_t offset_of(const editor *e, uint32_t line, uint32_t column) {
    const char *start = line_start(e, line);
    size_t length = strcspn(start, "\n");
    size_t ascii = 0;
    while (ascii < length && (unsigned char)start[ascii] <= INT8_MAX) {
        ascii++;
    }
    g_autofree char *encoding = ascii < column ? declared_encoding(e) : NULL;
    for (size_t bytes = encoding ? ascii : column; bytes <= length; bytes++) {
        gsize decoded = bytes;
        g_autofree char *text =
            encoding ? g_convert(start, (gssize)bytes, "UTF-8", encoding, NULL, &decoded, NULL) : NULL;
        if (decoded == column && (text || !encoding)) {
            return (size_t)(start - e->source) + bytes;
        }
    }
    return e->size + 1;
}

/* Empty if the node is not to be found in the file. */
static extent extent_of(const editor *e, const gw_py_node *node) {
    if (!node || node->line == 0) {
        return (extent){0, 0};
    }
    extent found = {offset_of(e, node->line, node->column), offset_of(e, node->last_line, node->end_column)};
    return found.begin < found.end && found.end <= e->size ? found : (extent){0, 0};
}

static char *text_of(const editor *e, extent range) {
    return g_strndup(e->source + range.begin, range.end - range.begin);
}

static bool replace(const editor *e, size_t begin, size_t end, const char *text) {
    gw_text_edit edit = gw_results_edit(e->results, e->file, begin, end, text);
    g_array_append_val(e->edits, edit);
    return true;
}

static bool unpacks(const gw_py_node *argument) {
    return argument->kind == GW_PY_STARRED || (argument->kind == GW_PY_KEYWORD && !argument->has_text);
}

/* What a trail's argument was written as, or NULL. */
static const gw_py_node *argument_at(const editor *e, uint32_t index) {
    const gw_py_node *call = e->site->node;
    for (uint32_t i = 1; i <= index && i < call->count; i++) {
        if (unpacks(gw_py_child(call, i))) {
            return NULL;
        }
    }
    const gw_py_node *node = index < call->count ? gw_py_child(call, index) : NULL;
    bool is_wrapped =
        node && (index == 0 ? e->site->has_receiver && node->kind == GW_PY_ATTRIBUTE : node->kind == GW_PY_KEYWORD);
    return is_wrapped ? gw_py_child(node, 0) : node;
}

static bool is_primary(const gw_py_node *node) {
    return node->kind == GW_PY_NAME || node->kind == GW_PY_ATTRIBUTE || node->kind == GW_PY_SUBSCRIPT ||
           node->kind == GW_PY_CALL;
}

static bool append_to(const editor *e, const gw_py_node *node, const char *suffix) {
    extent range = extent_of(e, node);
    return range.end && is_primary(node) && replace(e, range.end, range.end, suffix);
}

static bool set_keyword(const editor *e, const char *name, const char *value) {
    const gw_py_node *call = e->site->node;
    extent whole = extent_of(e, call);
    size_t last_end = 0;
    for (uint32_t i = 1; i < call->count; i++) {
        const gw_py_node *argument = gw_py_child(call, i);
        if (argument->kind == GW_PY_KEYWORD && !argument->has_text) {
            return false;
        }
        extent range = extent_of(e, argument->kind == GW_PY_KEYWORD ? gw_py_child(argument, 0) : argument);
        if (argument->kind == GW_PY_KEYWORD && g_str_equal(argument->text, name)) {
            return range.end && replace(e, range.begin, range.end, value);
        }
        last_end = MAX(last_end, range.end);
    }
    if (!whole.end || (call->count > 1 && (!last_end || last_end >= whole.end))) {
        return false;
    }
    size_t at = call->count > 1 ? last_end : whole.end - 1;
    g_autofree char *text = g_strdup_printf("%s%s=%s", call->count > 1 ? ", " : "", name, value);
    bool is_in_parentheses = memchr(e->source + at, ')', whole.end - 1 - at) != NULL;
    return !is_in_parentheses && replace(e, at, at, text);
}

static uint32_t positional_count(const gw_py_node *call) {
    uint32_t count = 0;
    for (uint32_t i = 1; i < call->count; i++) {
        count += gw_py_child(call, i)->kind != GW_PY_KEYWORD;
    }
    return count;
}

/* Other calls that wrap, such as accelerator.prepare, take other options. */
static bool calls_ddp(const editor *e) {
    return (g_str_equal(e->site->callee, "DistributedDataParallel") || g_str_equal(e->site->callee, "DDP")) &&
           positional_count(e->site->node) <= LAST_POSITIONAL_BEFORE_OPTIONS;
}

/* Whether it can be evaluated again: names, attributes and constant subscripts only. */
static bool is_plain(const char *expression) {
    return g_regex_match_simple("^\\w+(\\.\\w+|\\[[\\w'\"]+\\])*$", expression, G_REGEX_RAW, 0);
}

static bool edit_no_sync(const editor *e, uint32_t argument) {
    const gw_py_node *statement = e->site->statement;
    extent range = extent_of(e, statement);
    bool is_simple = range.end && (statement->kind == GW_PY_ASSIGN || statement->kind == GW_PY_AUGMENT ||
                                   statement->kind == GW_PY_ANNOTATE || statement->kind == GW_PY_EXPRESSION ||
                                   statement->kind == GW_PY_RETURN);
    if (!is_simple) {
        return false;
    }
    const char *start = line_start(e, statement->line);
    const char *after = e->source + range.end + strspn(e->source + range.end, " \t");
    g_autofree char *indent = g_strndup(start, strspn(start, " \t"));
    g_autofree char *model = text_of(e, extent_of(e, argument_at(e, argument)));
    g_autofree char *text = text_of(e, range);
    bool has_own_scope = g_regex_match_simple("\\b(for|lambda|yield)\\b", text, G_REGEX_RAW, 0);
    bool may_span_a_string = strstr(text, "\"\"\"") || strstr(text, "'''") || strchr(text, '\\');
    if (start + strlen(indent) != e->source + range.begin || *after == ';' || !is_plain(model) || has_own_scope ||
        (may_span_a_string && strchr(text, '\n'))) {
        return false;
    }
    const char *line_end = strchr(start, '\n');
    bool has_carriage_return = line_end ? line_end[-1] == '\r' : strstr(e->source, "\r\n") != NULL;
    const char *step = strchr(indent, '\t') || (!*indent && strstr(e->source, "\n\t")) ? "\t" : "    ";
    g_autofree char *opening =
        g_strdup_printf("with %s.no_sync():%s%s%s", model, has_carriage_return ? "\r\n" : "\n", indent, step);
    replace(e, range.begin, range.begin, opening);
    for (uint32_t line = statement->line + 1; line <= statement->last_line; line++) {
        size_t at = (size_t)(line_start(e, line) - e->source);
        replace(e, at, at, step);
    }
    return true;
}

static bool edit_call_wrapper(const editor *e, uint32_t argument) {
    static const char unwrapping[] = ".module";
    extent range = extent_of(e, argument_at(e, argument));
    g_autofree char *text = text_of(e, range);
    return g_str_has_suffix(text, unwrapping) && replace(e, range.end - strlen(unwrapping), range.end, "");
}

/* Code that asks any model for what only a wrapper has might be asking this one. */
static bool edit_unwrap(const editor *e) {
    extent call = extent_of(e, e->site->node);
    g_autofree char *module = text_of(e, extent_of(e, argument_at(e, 1)));
    bool needs_wrapper = g_regex_match_simple("\\.(module|no_sync)\\b", e->source, G_REGEX_RAW, 0);
    const gw_py_node *node = argument_at(e, 1);
    return calls_ddp(e) && call.end && *module && !needs_wrapper && (is_plain(module) || node->kind == GW_PY_CALL) &&
           positional_count(e->site->node) > 0 && replace(e, call.begin, call.end, module);
}

/* NULL for the first of its block. */
static const gw_py_node *statement_before(const gw_py_node *node, const gw_py_node *statement) {
    const gw_py_node *found = NULL;
    for (uint32_t i = 0; i < node->count && !found; i++) {
        if (gw_py_child(node, i) == statement) {
            return i ? gw_py_child(node, i - 1) : NULL;
        }
        found = statement_before(gw_py_child(node, i), statement);
    }
    return found;
}

static bool assigns_only(const gw_py_node *statement, const gw_py_node *name) {
    const gw_py_node *target =
        statement->kind == GW_PY_ASSIGN && statement->count == 2 ? gw_py_child(statement, 1) : NULL;
    return target && target->kind == GW_PY_NAME && name->kind == GW_PY_NAME && target->text == name->text;
}

/* Whether the statement before has just computed this variable, by the very call that saved it. No other name is then
 * waiting for the write. */
static bool is_fresh(const editor *e, const gw_py_node *name) {
    const gw_py_node *before = e->tree ? statement_before(e->tree, e->site->statement) : NULL;
    if (!before || !assigns_only(before, name)) {
        return false;
    }
    return gw_py_child(before, 0) == e->saved_by;
}

/* `x += y` becomes `x = x + y`, and `x = f(x, inplace=True)` loses its flag. */
static bool edit_out_of_place(const editor *e) {
    const gw_py_node *write = e->site->node;
    if (write->kind == GW_PY_CALL) {
        g_autofree char *call = text_of(e, extent_of(e, write));
        return write->count > 1 && strstr(call, "inplace=True") && gw_py_child(e->site->statement, 0) == write &&
               assigns_only(e->site->statement, gw_py_child(write, 1)) && is_fresh(e, gw_py_child(write, 1)) &&
               set_keyword(e, "inplace", "False");
    }
    if (write->kind != GW_PY_AUGMENT || !is_fresh(e, gw_py_child(write, 0))) {
        return false;
    }
    extent target = extent_of(e, gw_py_child(write, 0));
    extent whole = extent_of(e, write);
    const char *equals = target.end && whole.end ? memchr(e->source + target.end, '=', whole.end - target.end) : NULL;
    if (!equals || target.begin != whole.begin) {
        return false;
    }
    size_t after = (size_t)(equals - e->source) + 1;
    g_autofree char *name = text_of(e, target);
    g_autofree char *sign = g_strstrip(text_of(e, (extent){target.end, after - 1}));
    const gw_py_node *operand = gw_py_child(write, 1);
    bool is_bare = is_primary(operand) || operand->kind == GW_PY_INTEGER || operand->kind == GW_PY_REAL;
    g_autofree char *text = g_strdup_printf(" = %s %s %s", name, sign, is_bare ? "" : "(");
    return g_str_is_ascii(name) && replace(e, target.end, after + strspn(e->source + after, " \t"), text) &&
           (is_bare || replace(e, whole.end, whole.end, ")"));
}

bool gw_py_edit(void *program, gw_results *results, const gw_patch *patch, GArray *edits) {
    editor e = {
        .results = results, .site = (const gw_py_site *)patch->site, .file = patch->site->span.file, .edits = edits};
    e.source = gw_results_source(results, e.file, &e.size);
    const gw_py_node *call = e.site->node;
    if (patch->remedy == GW_REMEDY_OUT_OF_PLACE && patch->other && !patch->within) {
        e.tree = gw_py_read_source(((gw_py_program *)program)->setup.reader, e.file)->tree;
        e.saved_by = ((const gw_py_site *)patch->other)->node;
        return edit_out_of_place(&e);
    }
    if (patch->within || call->kind != GW_PY_CALL) {
        return false;
    }
    switch (patch->remedy) {
    case GW_REMEDY_UNWRAP_FROZEN:
        return edit_unwrap(&e);
    case GW_REMEDY_NO_SYNC_FIRST:
        return edit_no_sync(&e, patch->argument);
    case GW_REMEDY_INNER_MODULE:
    case GW_REMEDY_LOCAL_FORWARD:
        return append_to(&e, argument_at(&e, patch->argument), ".module");
    case GW_REMEDY_CALL_WRAPPER:
        return edit_call_wrapper(&e, patch->argument);
    case GW_REMEDY_CLONE_SAVED:
        return append_to(&e, patch->argument == GW_NO_ARGUMENT ? call : argument_at(&e, patch->argument), ".clone()");
    case GW_REMEDY_RETAIN_GRAPH:
        return g_str_equal(e.site->callee, "backward") && positional_count(call) < 2 &&
               set_keyword(&e, "retain_graph", "True");
    case GW_REMEDY_BROADCAST_OFF:
        return calls_ddp(&e) && set_keyword(&e, "broadcast_buffers", "False");
    case GW_REMEDY_FIND_UNUSED:
        return calls_ddp(&e) && set_keyword(&e, "find_unused_parameters", "True");
    case GW_REMEDY_NON_REENTRANT:
        return g_str_equal(e.site->callee, "checkpoint") && set_keyword(&e, "use_reentrant", "False");
    default:
        return false;
    }
}
