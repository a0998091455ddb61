/* Reads TOML documents from stdin, each ended by a NUL, and prints a line for each: its JSON, or the line of its error.
 */
#include <stdlib.h>

#include "rules/toml.h"

int main(void) {
    char *text = NULL;
    size_t capacity = 0;
    while (getdelim(&text, &capacity, '\0', stdin) > 0) {
        gw_toml_error error;
        json_t *document = gw_toml_parse(text, &error);
        if (document) {
            json_dumpf(document, stdout, JSON_ENSURE_ASCII);
        } else {
            printf("%d", error.line);
        }
        putchar('\n');
        json_decref(document);
    }
    free(text);
    return 0;
}
