/* gradwatch-parse: the helper that turns C files into IR for `gradwatch check`, one request after another. */
#include "analyzer/c/frontend/clang/cursors.h"
#include "analyzer/c/frontend/clang/dependencies.h"
#include "analyzer/c/frontend/clang/lower.h"
#include "analyzer/c/frontend/protocol.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

/* Clang and our lowering both recurse as deeply as the code nests. Pages that stay unused cost nothing. */
enum { LARGEST_STACK = 1 << 30, SMALLEST_STACK = 8 << 20, MAX_ERRORS = 5 };

static bool refuses_machine_flag(CXDiagnostic diagnostic) {
    g_autofree char *text = gw_take_string(clang_getDiagnosticSpelling(diagnostic));
    return clang_equalLocations(clang_getDiagnosticLocation(diagnostic), clang_getNullLocation()) &&
           strstr(text, "'-m");
}

/* Clang would name the line of the macro's body, which for an API call is in gradwatch.h. */
static void append_error(GString *errors, CXDiagnostic diagnostic) {
    CXFile file = NULL;
    unsigned line = 0;
    unsigned column = 0;
    clang_getFileLocation(clang_getDiagnosticLocation(diagnostic), &file, &line, &column, NULL);
    if (file) {
        g_autofree char *path = gw_take_string(clang_getFileName(file));
        g_string_append_printf(errors, "%s:%u:%u: ", path, line, column);
    }
    g_autofree char *message = gw_take_string(clang_formatDiagnostic(diagnostic, CXDiagnostic_DisplayOption));
    g_string_append(errors, message);
}

/* The first errors, one a line; or NULL. After an error, calls vanish from the tree, so nothing in it can be used. */
static char *errors_of(CXTranslationUnit unit) {
    GString *errors = g_string_new(NULL);
    unsigned count = 0;
    for (unsigned i = 0; i < clang_getNumDiagnostics(unit) && count < MAX_ERRORS; i++) {
        CXDiagnostic diagnostic = clang_getDiagnostic(unit, i);
        if (clang_getDiagnosticSeverity(diagnostic) >= CXDiagnostic_Error && !refuses_machine_flag(diagnostic)) {
            g_string_append(errors, count++ ? "\n" : "");
            append_error(errors, diagnostic);
        }
        clang_disposeDiagnostic(diagnostic);
    }
    return g_string_free(errors, count == 0);
}

/* A processor that only GCC knows stops libclang before it starts, so such flags can be left out. */
static CXTranslationUnit parse_with(CXIndex index, const char *path, const char *const *flags, bool machine_flags) {
    static const char *const own_flags[] = {"-xc", "-w", "-fno-spell-checking", "-resource-dir",
                                            GRADWATCH_CLANG_RESOURCES};
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(own_flags); i++) {
        g_ptr_array_add(words, (char *)own_flags[i]);
    }
    for (; *flags; flags++) {
        if (machine_flags || !g_str_has_prefix(*flags, "-m")) {
            g_ptr_array_add(words, (char *)*flags);
        }
    }
    return clang_parseTranslationUnit(index, path, (const char *const *)words->pdata, (int)words->len, NULL, 0,
                                      CXTranslationUnit_DetailedPreprocessingRecord);
}

static gw_reply parse(CXIndex index, GHashTable *digest_memory, const char *path, const char *const *flags) {
    gw_reply reply = {0};
    CXTranslationUnit unit = parse_with(index, path, flags, true);
    unit = unit ? unit : parse_with(index, path, flags, false);
    if (!unit) {
        g_autofree char *joined = g_strjoinv(" ", (char **)flags);
        reply.errors = g_strdup_printf("error: libclang cannot parse it with the flags %s", joined);
        return reply;
    }
    reply.inputs = gw_dependencies_of(unit, flags, digest_memory);
    reply.errors = errors_of(unit);
    if (!reply.errors) {
        reply.unit = gw_lower_unit(unit, path, &reply.errors);
    }
    clang_disposeTranslationUnit(unit);
    return reply;
}

static bool answer(CXIndex index, GHashTable *digest_memory) {
    g_autoptr(GBytes) message = gw_message_receive(GW_PARSER_SOCKET);
    if (!message) {
        return false;
    }
    g_autoptr(GVariant) request =
        g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(GW_REQUEST_TYPE), message, FALSE));
    const char *path = NULL;
    g_autofree const char **flags = NULL;
    g_variant_get(request, "(^&ay^a&ay)", &path, &flags);
    g_auto(gw_reply) reply = parse(index, digest_memory, path, flags);
    g_autoptr(GBytes) encoded = gw_reply_encode(&reply);
    return gw_message_send(GW_PARSER_SOCKET, encoded);
}

static void *serve(G_GNUC_UNUSED void *unused) {
    CXIndex index = clang_createIndex(0, 0);
    g_autoptr(GHashTable) digest_memory = gw_digest_memory_new();
    while (answer(index, digest_memory)) {
    }
    clang_disposeIndex(index);
    return NULL;
}

static bool serve_with_stack(size_t size) {
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, size);
    bool started = pthread_create(&thread, &attributes, serve, NULL) == 0;
    pthread_attr_destroy(&attributes);
    return started && pthread_join(thread, NULL) == 0;
}

int main(void) {
    struct stat socket;
    if (fstat(GW_PARSER_SOCKET, &socket) != 0 || !S_ISSOCK(socket.st_mode)) {
        fputs("gradwatch-parse is a helper of `gradwatch check`, and is not run by hand\n", stderr);
        return EXIT_FAILURE;
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    /* Otherwise libclang parses on a thread of its own with a small stack, and limps on after a crash. */
    g_setenv("LIBCLANG_NOTHREADS", "1", TRUE);
    g_setenv("LIBCLANG_DISABLE_CRASH_RECOVERY", "1", TRUE);
    for (size_t size = LARGEST_STACK; size >= SMALLEST_STACK; size /= 2) {
        if (serve_with_stack(size)) {
            return EXIT_SUCCESS;
        }
    }
    return EXIT_FAILURE;
}
