/* A secret is known by the name before it, by its place in a URL, or by the prefix that its issuer gives it:
 *
 *   HF_TOKEN=abc   --api-key abc   {"password": "abc"}   Bearer abc   postgres://me:abc@host   ghp_16C7e42F292c69
 *
 * A name is judged by its last word, so --api-key is secret and --key-dim is not. In doubt, the value is masked. */
#include "support/secrets.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "support/text.h"

#define MASK "***"
#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

enum { LONGEST_NAME = 128, SHORTEST_TOKEN = 20 };

static const char name_characters[] = LETTERS_AND_DIGITS "_-.";

static bool ends_with(const char *text, const char *end) {
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

static bool ends_with_any(const char *text, const char *const *ends) {
    while (*ends && !ends_with(text, *ends)) {
        ends++;
    }
    return *ends != NULL;
}

/* "--wandbApiKey2" becomes " wandb api key". */
static void split_name(const char *name, size_t length, char words[2 * LONGEST_NAME + 2]) {
    size_t used = 0;
    bool starts_word = true;
    for (size_t i = length > LONGEST_NAME ? length - LONGEST_NAME : 0; i < length; i++) {
        unsigned char letter = (unsigned char)name[i];
        if (isalpha(letter)) {
            if (starts_word || (isupper(letter) && islower((unsigned char)name[i - 1]))) {
                words[used++] = ' ';
            }
            words[used++] = (char)tolower(letter);
        }
        starts_word = !isalpha(letter);
    }
    words[used] = '\0';
}

static bool is_secret_name(const char *name, size_t length) {
    static const char *const secret[] = {
        "token",        "secret",         "password", "passwd",      "passphrase", "apikey", "accesskey",
        "secretkey",    "privatekey",     " key",     " pass",       " pwd",       " pw",    " pat",
        " auth",        " authorization", " cookie",  " credential", " creds",     " sig",   " key id",
        " credentials", " signature",     " dsn",     " webhook",    " bearer",    NULL};
    static const char *const harmless[] = {
        " pad token", " eos token", " bos token",  " unk token",   " mask token",   " sep token",     " cls token",
        " per token", " label key", " text key",   " sort key",    " input key",    " metric key",    " image key",
        " two pass",  " one pass",  " multi pass", " single pass", " forward pass", " backward pass", NULL};
    char words[2 * LONGEST_NAME + 2];
    split_name(name, length, words);
    return ends_with_any(words, secret) && !ends_with_any(words, harmless);
}

static bool is_issued_token(const char *name, size_t length) {
    static const char *const prefixes[] = {"hf_", "ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-", "sk-",
                                           "xox", "AKIA", "ASIA", "AIza", "eyJ",  "wandb_v1_",   "pypi-",  NULL};
    for (const char *const *prefix = prefixes; length >= SHORTEST_TOKEN && *prefix; prefix++) {
        if (strncmp(name, *prefix, strlen(*prefix)) == 0) {
            /* hf_model_checkpoint_path is a name: its words are short. */
            size_t longest = 0;
            for (size_t at = 0, run; at < length; at += run + 1) {
                run = strspn(name + at, LETTERS_AND_DIGITS);
                longest = run > longest ? run : longest;
            }
            return longest >= SHORTEST_TOKEN - strlen("hf_") - 1;
        }
    }
    return false;
}

typedef struct {
    const char *start, *end; /* equal where there is nothing to mask */
} span;

static bool is_quote(char character) {
    return character == '"' || character == '\'';
}

static span value_at(const char *at, bool only_literals) {
    if (is_quote(*at)) {
        return (span){at + 1, strchrnul(at + 1, *at)};
    }
    return (span){at, only_literals ? at : at + strcspn(at, " \t\n\"'&")};
}

/* NAME=value, "NAME": "value", --NAME value, or Authorization: Basic value. */
static span value_after(const char *name, const char *end, bool only_literals) {
    const char *at = end + is_quote(*end);
    at += at[0] == ']';
    at += strspn(at, " ");
    if ((*at == '=' || *at == ':') && at[1] != *at) {
        at += 1 + strspn(at + 1, " ");
        bool has_scheme = strncasecmp(at, "bearer ", strlen("bearer ")) == 0 ||
                          strncasecmp(at, "basic ", strlen("basic ")) == 0 ||
                          strncasecmp(at, "token ", strlen("token ")) == 0;
        return value_at(has_scheme ? strchr(at, ' ') + 1 : at, only_literals);
    }
    bool is_bearer = strncasecmp(name, "bearer ", strlen("bearer ")) == 0;
    bool takes_next_word = *end == ' ' && (is_bearer || (*name == '-' && strncmp(at, "--", 2) != 0));
    return takes_next_word ? value_at(at, only_literals) : (span){end, end};
}

/* The password of scheme://user:password@host, or the user if that stands alone, as a token does. */
static span password_after(const char *scheme_end) {
    const char *user = scheme_end + strlen("://");
    const char *url_end = user + strcspn(user, " \t\n\"'");
    const char *colon = user + strcspn(user, ":/ ");
    bool has_port =
        *colon == ':' && isdigit((unsigned char)colon[1]) && colon[1 + strspn(colon + 1, "0123456789")] == '/';
    /* A password may hold a slash. */
    const char *limit = *colon == ':' && !has_port ? url_end : user + strcspn(user, "/ \t\n\"'");
    const char *at_sign = memrchr(user, '@', (size_t)(limit - user));
    return at_sign ? (span){colon < at_sign ? colon + 1 : user, at_sign} : (span){scheme_end, scheme_end};
}

static span secret_at(const char *name, size_t length, bool only_literals) {
    const char *end = name + length;
    if (is_issued_token(name, length)) {
        return (span){name, end};
    }
    if (strncmp(end, "://", strlen("://")) == 0) {
        return password_after(end);
    }
    return is_secret_name(name, length) ? value_after(name, end, only_literals) : (span){end, end};
}

static char *mask(const char *text, bool only_literals) {
    char *masked = NULL;
    size_t size;
    FILE *out = text ? open_memstream(&masked, &size) : NULL;
    if (!out) {
        return NULL;
    }
    for (const char *at = text; *at;) {
        size_t length = strspn(at, name_characters);
        span secret = length ? secret_at(at, length, only_literals) : (span){at + 1, at + 1};
        fwrite(at, 1, (size_t)(secret.start - at), out);
        fputs(secret.end > secret.start ? MASK : "", out);
        at = secret.end;
    }
    return gw_text_finish(out, &masked);
}

char *gw_secrets_mask_text(const char *text) {
    return mask(text, false);
}

char *gw_secrets_mask_code(const char *line) {
    return mask(line, true);
}

static bool follows_secret_option(const char *previous, const char *word) {
    if (strcmp(previous, "login") == 0) {
        return *word != '-' && strlen(word) >= SHORTEST_TOKEN;
    }
    if (strcmp(previous, "-u") == 0 || strcmp(previous, "--user") == 0) {
        return strchr(word, ':') != NULL;
    }
    size_t length = strspn(previous, name_characters);
    return *previous == '-' && !previous[length] && is_secret_name(previous, length) && strncmp(word, "--", 2) != 0;
}

char *gw_secrets_mask_word(const char *previous, const char *word) {
    if (follows_secret_option(previous, word)) {
        return strdup(MASK);
    }
    size_t length = strspn(word, LETTERS_AND_DIGITS "_-.+");
    bool is_script = *previous == '-' && previous[1] != '-' && ends_with(previous, "c");
    if (!is_script && word[length] == '=' && word[length + 1] && is_secret_name(word, length)) {
        return gw_text_format("%.*s=" MASK, (int)length, word);
    }
    return mask(word, false);
}
