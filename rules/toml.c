/* Recursive descent over this grammar. After the first error every function returns at once.
 *
 *   document = ("[" key "]" | "[[" key "]]" | pair)*        each on a line of its own
 *   pair     = key "=" value
 *   key      = (bare | string) ("." key)?
 *   value    = string | "[" value,* "]" | "{" pair,* "}" | word */
#include "rules/toml.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "support/text.h"

#define BARE "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

enum { DEEPEST = 200 };

typedef struct {
    const char *at;
    const char *error;
    int depth;
} parser;

static void *fail(parser *in, const char *error) {
    in->error = in->error ? in->error : error;
    return NULL;
}

static bool take(parser *in, const char *text) {
    bool is_there = !in->error && strncmp(in->at, text, strlen(text)) == 0;
    in->at += is_there ? strlen(text) : 0;
    return is_there;
}

static void skip_spaces(parser *in) {
    in->at += strspn(in->at, " \t");
}

static void skip_blank_lines(parser *in) {
    for (in->at += strspn(in->at, " \t\r\n"); *in->at == '#'; in->at += strspn(in->at, " \t\r\n")) {
        in->at = strchrnul(in->at, '\n');
    }
}

static void put_utf8(FILE *out, unsigned long code) {
    static const int leads[] = {0x00, 0xC0, 0xE0, 0xF0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    fputc(leads[more] | (int)(code >> 6 * more), out);
    while (more-- > 0) {
        fputc(0x80 | (int)(code >> 6 * more & 0x3F), out);
    }
}

/* After the backslash. */
static void read_escape(parser *in, FILE *out, bool is_long) {
    static const char letters[] = "btnfre\"\\";
    static const char meanings[] = "\b\t\n\f\r\033\"\\";
    const char *letter = *in->at ? strchr(letters, *in->at) : NULL;
    size_t digits = *in->at == 'u' ? 4 : *in->at == 'U' ? 8 : 0;
    if (letter) {
        fputc(meanings[letter - letters], out);
        in->at++;
    } else if (digits && strspn(in->at + 1, "0123456789abcdefABCDEF") >= digits) {
        char number[9] = "";
        put_utf8(out, strtoul(memcpy(number, in->at + 1, digits), NULL, 16) & 0x1FFFFF);
        in->at += 1 + digits;
    } else if (is_long && isspace((unsigned char)*in->at)) {
        in->at += strspn(in->at, " \t\r\n");
    } else {
        fail(in, "a string has an unknown escape");
    }
}

static json_t *read_string(parser *in) {
    const char quote[] = {*in->at, '\0'};
    bool is_long = strspn(in->at, quote) >= 3;
    size_t fence = is_long ? 3 : 1;
    in->at += fence;
    if (is_long && !take(in, "\r\n")) {
        take(in, "\n");
    }
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    /* A long string may end with quotes of its own, right before the closing three. */
    while (out && !in->error && (is_long ? strspn(in->at, quote) != fence : *in->at != *quote)) {
        if (!*in->at || (!is_long && *in->at == '\n')) {
            fail(in, "a string is not closed");
        } else if (*quote == '"' && take(in, "\\")) {
            read_escape(in, out, is_long);
        } else {
            fputc(take(in, "\r\n") ? '\n' : *in->at++, out);
        }
    }
    json_t *string = out && gw_text_finish(out, &text) && !in->error ? json_stringn(text, size) : NULL;
    in->at += string ? fence : 0;
    free(text);
    return string ? string : fail(in, "a string is not UTF-8");
}

static json_t *read_name(parser *in) {
    skip_spaces(in);
    size_t length = strspn(in->at, BARE);
    json_t *name = length ? json_stringn(in->at, length) : NULL;
    in->at += length;
    if (!length) {
        name = *in->at == '"' || *in->at == '\'' ? read_string(in) : fail(in, "a key is missing");
    }
    skip_spaces(in);
    return name;
}

/* The table under `name`, made if need be. Of an array of tables, it is the last. */
static json_t *enter_table(parser *in, json_t *table, const json_t *name) {
    if (!json_object_get(table, json_string_value(name))) {
        json_object_set_new(table, json_string_value(name), json_object());
    }
    json_t *inner = json_object_get(table, json_string_value(name));
    inner = json_is_array(inner) ? json_array_get(inner, json_array_size(inner) - 1) : inner;
    return json_is_object(inner) ? inner : fail(in, "a key is used for both a value and a table");
}

/* Moves `*table` down a dotted key, and returns its last name. */
static json_t *read_key(parser *in, json_t **table) {
    json_t *name = read_name(in);
    for (int depth = 0; take(in, "."); depth++) {
        *table = depth < DEEPEST ? enter_table(in, *table, name) : fail(in, "tables are nested too deeply");
        json_decref(name);
        name = read_name(in);
    }
    return name;
}

static json_t *number_of(const char *word, size_t length) {
    char digits[80] = "";
    for (size_t from = 0, to = 0; from < length && to + 1 < sizeof digits; from++) {
        if (word[from] != '_') {
            digits[to++] = word[from];
        }
    }
    int base = digits[0] != '0' ? 10 : digits[1] == 'x' ? 16 : digits[1] == 'o' ? 8 : digits[1] == 'b' ? 2 : 10;
    char *end;
    long long integer = strtoll(digits + (base == 10 ? 0 : 2), &end, base);
    if (!*end && end > digits) {
        return json_integer(integer);
    }
    /* Unlike strtod, this does not depend on the job's locale. */
    json_t *real = json_loads(digits + (digits[0] == '+'), JSON_DECODE_ANY, NULL);
    return real ? real : json_stringn(word, length);
}

static json_t *read_word(parser *in) {
    const char *word = in->at;
    if (take(in, "true") || take(in, "false")) {
        return json_boolean(*word == 't');
    }
    const char *unsigned_word = word + (*word == '+' || *word == '-');
    if (!isdigit((unsigned char)*unsigned_word) && strncmp(unsigned_word, "inf", 3) != 0 &&
        strncmp(unsigned_word, "nan", 3) != 0) {
        return fail(in, "a value is missing; strings need quotes");
    }
    in->at += strspn(in->at, BARE "+.:");
    if (in->at - word == (int)strlen("1979-05-27") && in->at[0] == ' ' &&
        isdigit((unsigned char)in->at[1])) { /* between a date and its time */
        in->at += 1 + strspn(in->at + 1, BARE "+.:");
    }
    return number_of(word, (size_t)(in->at - word));
}

static json_t *read_value(parser *in);

static void read_pair(parser *in, json_t *table) {
    json_t *name = read_key(in, &table);
    json_t *value = take(in, "=") ? read_value(in) : fail(in, "a key lacks its =");
    if (value && json_object_get(table, json_string_value(name))) {
        fail(in, "a key is given twice");
    }
    if (!in->error) {
        json_object_set(table, json_string_value(name), value);
    }
    json_decref(value);
    json_decref(name);
}

/* An array or an inline table, after its opening bracket. */
static json_t *read_items(parser *in, json_t *items, const char *closing) {
    for (skip_blank_lines(in); !in->error && !take(in, closing); skip_blank_lines(in)) {
        if (json_is_array(items)) {
            json_array_append_new(items, read_value(in));
        } else {
            read_pair(in, items);
        }
        if (!in->error) {
            skip_blank_lines(in);
        }
        if (!take(in, ",") && *in->at != *closing) {
            fail(in, "a comma or a closing bracket is missing");
        }
    }
    return items;
}

static json_t *read_value(parser *in) {
    skip_spaces(in);
    json_t *value;
    if (++in->depth > DEEPEST) {
        value = fail(in, "values are nested too deeply");
    } else if (take(in, "[")) {
        value = read_items(in, json_array(), "]");
    } else if (take(in, "{")) {
        value = read_items(in, json_object(), "}");
    } else {
        value = *in->at == '"' || *in->at == '\'' ? read_string(in) : read_word(in);
    }
    in->depth--;
    return value;
}

/* After the first bracket. */
static json_t *read_header(parser *in, json_t *table) {
    bool is_array = take(in, "[");
    json_t *name = read_key(in, &table);
    if (!take(in, is_array ? "]]" : "]")) {
        fail(in, "a table's name lacks its closing bracket");
    } else if (is_array) {
        if (!json_object_get(table, json_string_value(name))) {
            json_object_set_new(table, json_string_value(name), json_array());
        }
        json_array_append_new(json_object_get(table, json_string_value(name)), json_object());
    }
    table = in->error ? NULL : enter_table(in, table, name);
    json_decref(name);
    return table;
}

json_t *gw_toml_parse(const char *text, gw_toml_error *error) {
    parser in = {.at = text};
    json_t *document = json_object();
    json_t *table = document;
    skip_blank_lines(&in);
    while (*in.at && !in.error) {
        if (take(&in, "[")) {
            table = read_header(&in, document);
        } else {
            read_pair(&in, table);
        }
        skip_spaces(&in);
        if (!strchr("#\r\n", *in.at)) {
            fail(&in, "a line goes on after its value");
        }
        if (!in.error) {
            skip_blank_lines(&in);
        }
    }
    *error = (gw_toml_error){1, in.error ? in.error : "out of memory"};
    for (const char *at = text; at < in.at; at++) {
        error->line += *at == '\n';
    }
    if (in.error) {
        json_decref(document);
        return NULL;
    }
    return document;
}
