/* The functions of the C library on strings. */
#include "analyzer/c/control/library.h"

#include <string.h>

static const gw_access pointer_access = {.type = GW_TYPE_ADDRESS};

/* Without the text, only its first byte is forgotten: its length is unknown, and other fields may follow it. */
static void put_text(gw_space *space, gw_value address, const char *text, const gw_trend *trend) {
    if (text) {
        gw_write_text(space, address, text, trend);
    } else {
        gw_forget(space, address, 1);
    }
}

static gw_value copy_text(gw_machine *machine, const gw_invocation *call) {
    put_text(&machine->sim.space, call->arguments[0], gw_read_text(&machine->sim.space, call->arguments[1]), NULL);
    return call->arguments[0];
}

static gw_value append_text(gw_machine *machine, const gw_invocation *call) {
    const char *start = gw_read_text(&machine->sim.space, call->arguments[0]);
    const char *end = gw_read_text(&machine->sim.space, call->arguments[1]);
    g_autofree char *text = start && end ? g_strconcat(start, end, NULL) : NULL;
    put_text(&machine->sim.space, call->arguments[0], text, NULL);
    return call->arguments[0];
}

static gw_value duplicate_text(gw_machine *machine, const gw_invocation *call) {
    gw_value block = gw_reference(GW_VALUE_ADDRESS, gw_object_new(&machine->sim.space, 0));
    put_text(&machine->sim.space, block, gw_read_text(&machine->sim.space, call->arguments[0]), NULL);
    return block;
}

static gw_value print_from(gw_machine *machine, const gw_invocation *call, size_t format) {
    const gw_trend *trend = NULL;
    g_autofree char *text =
        gw_library_format(&machine->sim.space, call->arguments + format, call->count - format, &trend);
    put_text(&machine->sim.space, call->arguments[0], text, trend);
    if (!text && gw_arguments_depend_on_rank(machine, call)) {
        gw_fill_numbers(&machine->sim.space, call->arguments[0], 1, gw_shard_content(&machine->sim.space));
    }
    return text ? gw_int((int64_t)strlen(text)) : gw_unknown(&machine->sim.space);
}

static gw_value print_to_text(gw_machine *machine, const gw_invocation *call) {
    return print_from(machine, call, 1);
}

static gw_value print_to_bounded_text(gw_machine *machine, const gw_invocation *call) {
    return print_from(machine, call, 2);
}

/* A number that is equal for equal strings, so that a string cannot equal two different ones. */
static gw_value identify_text(void *space, gw_value address) {
    const char *text = gw_read_text(space, address);
    return text ? gw_int(g_str_hash(text)) : gw_opaque_result(space, GW_TERM_TEXT, address, gw_int(0));
}

static gw_value compare_texts(gw_machine *machine, const gw_invocation *call) {
    gw_space *space = &machine->sim.space;
    const char *a = gw_read_text(space, call->arguments[0]);
    const char *b = gw_read_text(space, call->arguments[1]);
    if (a && b) {
        return gw_int(strcmp(a, b));
    }
    gw_value left = gw_for_each(space, call->arguments[0], identify_text, space);
    gw_value right = gw_for_each(space, call->arguments[1], identify_text, space);
    return gw_binary(space, GW_OP_NOT_EQUAL, GW_TYPE_I64, left, right);
}

typedef struct {
    gw_space *space;
    gw_value chain;
} pure_call;

static gw_value chain_argument(void *context, gw_value argument) {
    const pure_call *pure = context;
    bool is_text = argument.kind == GW_VALUE_TEXT || argument.kind == GW_VALUE_ADDRESS;
    argument = is_text ? identify_text(pure->space, argument) : argument;
    return gw_opaque_result(pure->space, GW_TERM_FUNCTION, pure->chain, argument);
}

gw_value gw_library_pure(gw_machine *machine, const gw_invocation *call) {
    pure_call result = {&machine->sim.space, gw_reference(GW_VALUE_FUNCTION, call->callee->library_function)};
    for (size_t i = 0; i < call->count; i++) {
        result.chain = gw_for_each(result.space, call->arguments[i], chain_argument, &result);
    }
    return result.chain;
}

/* For the variants of strcmp that ignore case or take a length. */
static gw_value compare_with(gw_machine *machine, const gw_invocation *call,
                             int (*compare)(const char *a, const char *b, size_t length)) {
    const char *a = gw_read_text(&machine->sim.space, call->arguments[0]);
    const char *b = gw_read_text(&machine->sim.space, call->arguments[1]);
    gw_value length = call->count > 2 ? call->arguments[2] : gw_int(INT64_MAX);
    bool known = a && b && length.kind == GW_VALUE_INT;
    return known ? gw_int(compare(a, b, (size_t)length.number)) : gw_library_pure(machine, call);
}

static gw_value compare_prefixes(gw_machine *machine, const gw_invocation *call) {
    return compare_with(machine, call, strncmp);
}

static gw_value compare_without_case(gw_machine *machine, const gw_invocation *call) {
    return compare_with(machine, call, g_ascii_strncasecmp);
}

/* `found` is in `text`, which is the call's first argument, or is NULL. */
static gw_value place_in_text(gw_machine *machine, const gw_invocation *call, const char *text, const char *found) {
    return found ? gw_offset(&machine->sim.space, call->arguments[0], found - text) : gw_int(0);
}

static gw_value find_text(gw_machine *machine, const gw_invocation *call) {
    const char *text = gw_read_text(&machine->sim.space, call->arguments[0]);
    const char *wanted = gw_read_text(&machine->sim.space, call->arguments[1]);
    return text && wanted ? place_in_text(machine, call, text, strstr(text, wanted)) : gw_library_pure(machine, call);
}

static gw_value find_with(gw_machine *machine, const gw_invocation *call, char *(*find)(const char *text, int wanted)) {
    const char *text = gw_read_text(&machine->sim.space, call->arguments[0]);
    gw_value wanted = call->arguments[1];
    bool known = text && wanted.kind == GW_VALUE_INT && !wanted.trend;
    return known ? place_in_text(machine, call, text, find(text, (int)wanted.number)) : gw_library_pure(machine, call);
}

static gw_value find_first(gw_machine *machine, const gw_invocation *call) {
    return find_with(machine, call, strchr);
}

static gw_value find_last(gw_machine *machine, const gw_invocation *call) {
    return find_with(machine, call, strrchr);
}

static gw_value measure_text(gw_machine *machine, const gw_invocation *call) {
    const char *text = gw_read_text(&machine->sim.space, call->arguments[0]);
    return text ? gw_int((int64_t)strlen(text)) : gw_library_pure(machine, call);
}

/* `cursor` is the address of the pointer to the rest of the text. */
static gw_value next_token(gw_machine *machine, const gw_invocation *call, gw_value cursor) {
    gw_space *space = &machine->sim.space;
    bool goes_on = gw_same_value(call->arguments[0], gw_int(0));
    gw_value rest = goes_on ? gw_load(space, cursor, pointer_access) : call->arguments[0];
    const char *text = gw_read_text(space, rest);
    const char *separators = gw_read_text(space, call->arguments[1]);
    if (!text || !separators) {
        gw_store(space, cursor, pointer_access, gw_unknown(space));
        return gw_unknown(space);
    }
    int64_t start = (int64_t)strspn(text, separators);
    int64_t end = start + (int64_t)strcspn(text + start, separators);
    gw_write_text(space, gw_offset(space, rest, end), "", NULL);
    gw_store(space, cursor, pointer_access, gw_offset(space, rest, text[end] ? end + 1 : end));
    return start == end ? gw_int(0) : gw_offset(space, rest, start);
}

static gw_value split_text(gw_machine *machine, const gw_invocation *call) {
    gw_object **hidden = &call->callee->state.object;
    if (!*hidden) {
        *hidden = gw_object_new(&machine->sim.space, 0);
        (*hidden)->alive = GW_ALWAYS;
        (*hidden)->serial = 0;
    }
    return next_token(machine, call, gw_reference(GW_VALUE_ADDRESS, *hidden));
}

static gw_value split_text_reentrantly(gw_machine *machine, const gw_invocation *call) {
    return next_token(machine, call, call->arguments[2]);
}

/* Fills the `end` argument of strtol and its like. Where that points has no bearing on the result. */
static gw_value parsed(gw_machine *machine, const gw_invocation *call, const char *text, const char *end,
                       gw_value number) {
    gw_invocation of_text = *call;
    of_text.count = 1;
    if (call->count > 1) {
        gw_value rest = text ? place_in_text(machine, call, text, end) : gw_unknown(&machine->sim.space);
        gw_store(&machine->sim.space, call->arguments[1], pointer_access, rest);
    }
    return text ? number : gw_library_pure(machine, &of_text);
}

static gw_value parse_integer(gw_machine *machine, const gw_invocation *call) {
    gw_value base = call->count > 2 ? call->arguments[2] : gw_int(10);
    bool has_base = base.kind == GW_VALUE_INT && (base.number == 0 || (base.number >= 2 && base.number <= 36));
    const char *text = has_base ? gw_read_text(&machine->sim.space, call->arguments[0]) : NULL;
    char *end = NULL;
    int64_t number = text ? g_ascii_strtoll(text, &end, (guint)base.number) : 0;
    return parsed(machine, call, text, end, gw_int(number));
}

static gw_value parse_real(gw_machine *machine, const gw_invocation *call) {
    const char *text = gw_read_text(&machine->sim.space, call->arguments[0]);
    char *end = NULL;
    double number = text ? g_ascii_strtod(text, &end) : 0;
    return parsed(machine, call, text, end, gw_real(number));
}

static const gw_library_function functions[] = {
    {"atof", parse_real, 1},
    {"atoi", parse_integer, 1},
    {"atol", parse_integer, 1},
    {"atoll", parse_integer, 1},
    {"getenv", gw_library_pure, 1},
    {"snprintf", print_to_bounded_text, 3},
    {"sprintf", print_to_text, 2},
    {"strcasecmp", compare_without_case, 2},
    {"strcat", append_text, 2},
    {"strchr", find_first, 2},
    {"strcmp", compare_texts, 2},
    {"strcpy", copy_text, 2},
    {"strdup", duplicate_text, 1},
    {"strlen", measure_text, 1},
    {"strncasecmp", compare_without_case, 3},
    {"strncmp", compare_prefixes, 3},
    {"strncpy", copy_text, 3},
    {"strrchr", find_last, 2},
    {"strstr", find_text, 2},
    {"strtod", parse_real, 2},
    {"strtof", parse_real, 2},
    {"strtok", split_text, 2},
    {"strtok_r", split_text_reentrantly, 3},
    {"strtol", parse_integer, 3},
    {"strtoll", parse_integer, 3},
    {"strtoul", parse_integer, 3},
    {"strtoull", parse_integer, 3},
};

const gw_library_part gw_library_texts = {functions, G_N_ELEMENTS(functions)};
