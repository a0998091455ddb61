#include "analyzer/python/entries/hints.h"

#include <glib.h>
#include <string.h>

static const char NAME_LETTERS[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.";

static bool mentions(const char *text, size_t size, const char *word) {
    return memmem(text, size, word, strlen(word)) != NULL;
}

static bool mentions_any(const char *text, size_t size, const char *const *words) {
    while (*words && !mentions(text, size, *words)) {
        words++;
    }
    return *words != NULL;
}

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* "pretrained", "constraint" and `self.training` say nothing. */
static bool speaks_of_training(const char *text, size_t size) {
    for (const char *at = text; (at = memmem(at, size - (size_t)(at - text), "rain", strlen("rain"))); at++) {
        bool is_word =
            at > text && g_ascii_tolower(at[-1]) == 't' && (at - text < 2 || !g_ascii_islower(at[-2]) || at[-1] == 'T');
        if (is_word && !g_str_has_prefix(at, "rained") &&
            !(at - text >= 2 && at[-2] == '.' && g_str_has_prefix(at, "raining"))) {
            return true;
        }
    }
    return mentions_any(text, size,
                        WORDS(".backward(", ".fit(", ".learn(", "distributed", "finetun", "fine_tun", "optim"));
}

/* A command inside a package imports most of that package, so it takes more than a word to run one. */
static bool starts_training(const char *text, size_t size, const char *path) {
    const char *folder = g_strrstr_len(path, strrchr(path, '/') - path, "/");
    const char *name = folder ? folder : path;
    return mentions_any(text, size,
                        WORDS(".fit(", "train(", "training(", "Trainer", "DistributedDataParallel",
                              "init_process_group", "spawn(")) ||
           (mentions_any(name, strlen(name), WORDS("train", "tune", "run", "/main", "/cli.")) &&
            speaks_of_training(text, size));
}

/* A line at the top level that is a call, a loop or a test, unlike the imports and definitions of a library's file. */
static bool has_top_level_code(const char *text, size_t size) {
    for (const char *line = text; line && line < text + size; line = memchr(line, '\n', size - (size_t)(line - text))) {
        line += *line == '\n';
        size_t name = strspn(line, NAME_LETTERS);
        if (line[name] == '(' || g_str_has_prefix(line, "for ") || g_str_has_prefix(line, "while ") ||
            g_str_has_prefix(line, "with ")) {
            return true;
        }
    }
    return false;
}

static const char *after_blanks(const char *at) {
    return at + strspn(at, " \t");
}

static bool is_in_name(char letter) {
    return g_ascii_isalnum(letter) || letter == '_';
}

static bool starts_with_any(const char *text, const char *const *words) {
    while (*words && strncmp(text, *words, strlen(*words)) != 0) {
        words++;
    }
    return *words != NULL;
}

/* As in `mask: Optional[Tensor] = None`. */
static bool is_annotation(const char *line) {
    const char *end = line + strspn(line, NAME_LETTERS);
    return starts_with_any(line, WORDS("def ")) ||
           (*end == ':' && !starts_with_any(line, WORDS("else:", "try:", "finally:", "except:")));
}

/* `sign` is an `=` in the line. */
static bool may_assign_in_place(const char *line, const char *sign) {
    const char *value = after_blanks(sign + 1);
    if (sign == line || sign[1] == '=') {
        return false;
    }
    if (strchr("+-*/%@&|^", sign[-1])) {
        return !strchr("\"'", *value) && !(sign[-1] == '+' && starts_with_any(value, WORDS("1\n", "1\r")));
    }
    const char *end = sign;
    while (end > line + 1 && end[-1] == ' ') {
        end--;
    }
    if (end[-1] == ']') {
        return (end == line + 1 || !strchr("\"'", end[-2])) && !is_annotation(line);
    }
    const char *name = end;
    while (name > line && is_in_name(name[-1])) {
        name--;
    }
    return starts_with_any(name, WORDS("out=", "out =", "inplace")) && (name > line || end == sign);
}

/* `bracket` is a `(` in the line: as in `x.mul_(2)` or `nn.ReLU(True)`, but not `nn.init.zeros_(bias)`. */
static bool may_call_in_place(const char *line, const char *bracket) {
    const char *name = bracket;
    while (name > line && is_in_name(name[-1])) {
        name--;
    }
    size_t length = (size_t)(bracket - name);
    if (length > 1 && bracket[-1] == '_') {
        return bracket[-2] != '_' && !(name - line >= 5 && starts_with_any(name - 5, WORDS("init.")));
    }
    size_t first_arguments = strcspn(bracket, ")");
    return (mentions(bracket, first_arguments, "True") || mentions(bracket + 1, first_arguments - 1, "(")) &&
           mentions_any(name, length, WORDS("LU", "lu", "ropout")) &&
           mentions(bracket, first_arguments + strcspn(bracket + first_arguments, "\n"), "True");
}

/* Whether a class with a forward may pass the test of survey.c, which needs the tree. */
static bool may_overwrite_in_a_layer(const char *text) {
    bool has_forward = false;
    bool overwrites = false;
    for (const char *start = text; start && !(has_forward && overwrites); start = strchr(start, '\n')) {
        start += *start == '\n';
        if (*start == 'c' && starts_with_any(start, WORDS("class "))) {
            has_forward = overwrites = false;
        }
        const char *line = after_blanks(start);
        has_forward |= *line == 'd' && starts_with_any(line, WORDS("def forward"));
        for (const char *at = line; !overwrites && *line != '#' && (at = strpbrk(at, "=(\n")) && *at != '\n'; at++) {
            overwrites = *at == '=' ? may_assign_in_place(line, at) : may_call_in_place(line, at);
        }
    }
    return has_forward && overwrites;
}

gw_py_hints gw_py_hints_in(const char *text, size_t size, const char *path, bool is_in_package) {
    bool uses_torch = mentions_any(text, size, WORDS("torch", "lightning", "accelerate", "transformers"));
    bool may_train = mentions_any(text, size, WORDS(".backward(", "manual_backward(", "def training_step"));
    bool has_main = mentions_any(text, size, WORDS("__main__", "\ndef main()"));
    bool can_start = has_main || ((may_train || !is_in_package) && has_top_level_code(text, size));
    return (gw_py_hints){.uses_torch = uses_torch,
                         .may_be_script = can_start && (may_train || (is_in_package ? starts_training(text, size, path)
                                                                                    : speaks_of_training(text, size))),
                         .may_train = may_train,
                         .may_overwrite =
                             uses_torch && mentions(text, size, "def forward") && may_overwrite_in_a_layer(text)};
}
