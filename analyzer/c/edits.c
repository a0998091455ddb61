#include "analyzer/c/edits.h"

#include <string.h>

typedef struct {
    gw_results *results;
    const gw_patch *patch;
    const gw_ir_unit *unit;
    const gw_ir_call *form;
    const gw_ir_range *call;
    const char *file, *source;
    size_t size;
    GArray *edits;
} editor;

/* NULL unless it is in the call's file. */
static const gw_ir_range *range_at(const editor *e, uint32_t index) {
    const gw_ir_range *range = index == GW_IR_NONE ? NULL : &e->unit->ranges[index];
    return range && range->file == e->call->file && range->begin < range->end && range->end <= e->size ? range : NULL;
}

/* NULL unless it is written between the call's own parentheses, and is one argument. */
static const gw_ir_range *argument_at(const editor *e, uint32_t index) {
    const gw_ir_call *call = e->form;
    if (index >= call->argument_count) {
        return NULL;
    }
    const gw_ir_argument *arguments = &e->unit->arguments[call->first_argument];
    const gw_ir_range *range = range_at(e, arguments[index].range);
    for (uint32_t i = 0; range && i < call->argument_count; i++) {
        const gw_ir_range *other = range_at(e, arguments[i].range);
        range = i != index && other && other->begin == range->begin ? NULL : range;
    }
    return range && range->begin > e->call->begin && range->end < e->call->end ? range : NULL;
}

static char *text_of(const editor *e, const gw_ir_range *range) {
    return range ? g_strndup(e->source + range->begin, range->end - range->begin) : NULL;
}

static size_t line_start(const editor *e, size_t offset) {
    while (offset > 0 && e->source[offset - 1] != '\n') {
        offset--;
    }
    return offset;
}

static void replace(const editor *e, size_t begin, size_t end, const char *text) {
    gw_text_edit edit = gw_results_edit(e->results, e->file, begin, end, text);
    g_array_append_val(e->edits, edit);
}

static bool wrap_in_call(const editor *e, const gw_ir_range *range, const char *function) {
    if (range) {
        g_autofree char *opening = g_strconcat(function, "(", NULL);
        replace(e, range->begin, range->begin, opening);
        replace(e, range->end, range->end, ")");
    }
    return range != NULL;
}

/* What goes between two statements here: a line end and the indent, or a space where the statement shares its line. */
static char *separator(const editor *e, const gw_ir_range *statement) {
    size_t start = line_start(e, statement->begin);
    size_t indent = statement->begin - start;
    if (strspn(e->source + start, " \t") < indent) {
        return g_strdup(" ");
    }
    bool has_carriage_return = start >= 2 && e->source[start - 2] == '\r';
    return g_strdup_printf("%s%.*s", has_carriage_return ? "\r\n" : "\n", (int)indent, e->source + start);
}

static const gw_ir_range *free_standing_statement(const editor *e) {
    return e->form->flags & GW_IR_CALL_IN_BLOCK ? range_at(e, e->form->statement) : NULL;
}

/* Past a comment that ends the statement's line, so that the comment stays with it. */
static size_t end_with_comment(const editor *e, const gw_ir_range *statement) {
    const char *rest = e->source + statement->end;
    g_autofree char *line = g_strndup(rest, strcspn(rest, "\r\n"));
    size_t length = strlen(line);
    const char *comment = g_strstrip(line);
    const char *closing = strstr(comment, "*/");
    bool is_comment = (g_str_has_prefix(comment, "//") && !g_str_has_suffix(comment, "\\")) ||
                      (g_str_has_prefix(comment, "/*") && closing && !closing[2]);
    return statement->end + (is_comment ? length : 0);
}

/* Whether it can be evaluated again: names, members and subscripts only. */
static bool is_plain(const char *expression) {
    return expression && g_regex_match_simple("^[*&]*\\w+((\\.|->)\\w+|\\[\\w+\\])*$", expression, 0, 0);
}

static bool edit_no_sync(const editor *e) {
    const gw_ir_range *statement = free_standing_statement(e);
    g_autofree char *model = text_of(e, argument_at(e, e->patch->argument));
    if (!statement || !is_plain(model) || (e->form->flags & GW_IR_CALL_CONDITIONAL)) {
        return false;
    }
    g_autofree char *between = separator(e, statement);
    g_autofree char *before = g_strdup_printf("gw_ddp_set_grad_sync(%s, false);%s", model, between);
    g_autofree char *after = g_strdup_printf("%sgw_ddp_set_grad_sync(%s, true);", between, model);
    size_t end = g_str_equal(between, " ") ? statement->end : end_with_comment(e, statement);
    replace(e, statement->begin, statement->begin, before);
    replace(e, end, end, after);
    return true;
}

static bool is_null(const char *expression) {
    return expression && (g_str_equal(expression, "NULL") || g_str_equal(expression, "0"));
}

/* The options are copied, since the old ones may be constant or shared with another wrapper. */
static bool edit_option(const editor *e, const char *assignment) {
    const gw_ir_range *statement = free_standing_statement(e);
    const gw_ir_range *argument = argument_at(e, 1);
    g_autofree char *options = text_of(e, argument);
    if (!statement || !argument || !(is_null(options) || (is_plain(options) && options[0] == '&'))) {
        return false;
    }
    bool may_clash = g_regex_match_simple("\\bddp_options\\b|\\bgw_ddp\\s*\\(.*\\bgw_ddp\\s*\\(", e->source,
                                          G_REGEX_DOTALL | G_REGEX_RAW, 0);
    g_autofree char *name =
        may_clash ? g_strdup_printf("ddp_options_%u", e->call->first_line) : g_strdup("ddp_options");
    g_autofree char *between = separator(e, statement);
    g_autofree char *setup =
        g_strdup_printf("gw_ddp_options %s = %s;%s%s.%s;%s", name, is_null(options) ? "gw_ddp_defaults()" : options + 1,
                        between, name, assignment, between);
    g_autofree char *address = g_strconcat("&", name, NULL);
    replace(e, statement->begin, statement->begin, setup);
    replace(e, argument->begin, argument->end, address);
    return true;
}

static bool edit_unwrap(const editor *e) {
    const gw_ir_range *module = argument_at(e, 0);
    g_autofree char *text = text_of(e, module);
    g_autofree char *options = text_of(e, argument_at(e, 1));
    if (!module || strpbrk(text, "?=") || !is_null(options)) {
        return false;
    }
    replace(e, e->call->begin, module->begin, "");
    replace(e, module->end, e->call->end, "");
    return true;
}

static bool edit_call_wrapper(const editor *e) {
    static const char unwrapping[] = "gw_ddp_module(";
    const gw_ir_range *argument = argument_at(e, e->patch->argument);
    g_autofree char *text = text_of(e, argument);
    if (!argument || !g_str_has_prefix(text, unwrapping) || !g_str_has_suffix(text, ")")) {
        return false;
    }
    text[strlen(text) - 1] = '\0';
    const char *wrapper = text + sizeof unwrapping - 1;
    replace(e, argument->begin, argument->end, wrapper);
    return is_plain(wrapper);
}

static bool edit_retain(const editor *e) {
    const gw_ir_range *flags = argument_at(e, e->form->argument_count - 1);
    g_autofree char *text = text_of(e, flags);
    if (!is_plain(text)) {
        return false;
    }
    g_autofree char *retained =
        is_null(text) ? g_strdup("GW_RETAIN_GRAPH") : g_strconcat(text, " | GW_RETAIN_GRAPH", NULL);
    replace(e, flags->begin, flags->end, retained);
    return true;
}

bool gw_c_edit(G_GNUC_UNUSED void *program, gw_results *results, const gw_patch *patch, GArray *edits) {
    const gw_c_site *site = gw_c_site_of(patch->site);
    const gw_ir_unit *unit = site->caller->unit;
    editor e = {.results = results,
                .patch = patch,
                .unit = unit,
                .form = site->form,
                .call = &unit->ranges[site->form->range],
                .file = site->site.span.file,
                .edits = edits};
    e.source = gw_results_source(results, e.file, &e.size);
    const gw_symbol *function = patch->function;
    bool is_built_in = function && function->declaration && function->declaration->built_in;
    if (!is_built_in || patch->within || (e.form->flags & GW_IR_CALL_FROM_MACRO) || !range_at(&e, e.form->range)) {
        return false;
    }
    switch (patch->remedy) {
    case GW_REMEDY_UNWRAP_FROZEN:
        return edit_unwrap(&e);
    case GW_REMEDY_NO_SYNC_FIRST:
        return edit_no_sync(&e);
    case GW_REMEDY_INNER_MODULE:
    case GW_REMEDY_LOCAL_FORWARD:
        return wrap_in_call(&e, argument_at(&e, patch->argument), "gw_ddp_module");
    case GW_REMEDY_CLONE_SAVED:
        return wrap_in_call(&e, patch->argument == GW_NO_ARGUMENT ? e.call : argument_at(&e, patch->argument),
                            "gw_clone");
    case GW_REMEDY_BROADCAST_OFF:
        return edit_option(&e, "broadcast_buffers = false");
    case GW_REMEDY_FIND_UNUSED:
        return edit_option(&e, "find_unused_parameters = true");
    case GW_REMEDY_SYNC_BATCH_NORM:
        return wrap_in_call(&e, argument_at(&e, patch->argument), "gw_convert_sync_batch_norm");
    case GW_REMEDY_RETAIN_GRAPH:
        return edit_retain(&e);
    case GW_REMEDY_CALL_WRAPPER:
        return edit_call_wrapper(&e);
    default:
        return false;
    }
}
