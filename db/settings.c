#include "db/settings.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

enum { MOST_LINKS = 40 };

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static int index_of(const char *value, const char *const *choices) {
    for (int i = 0; choices[i]; i++) {
        if (strcasecmp(value, choices[i]) == 0) {
            return i;
        }
    }
    return -1;
}

/* Reads a whole number, and moves `text` past it. */
static bool read_count(const char **text, int64_t *count) {
    if (!isdigit((unsigned char)**text)) {
        return false;
    }
    char *end;
    errno = 0;
    *count = strtoll(*text, &end, 10);
    *text = end;
    return errno == 0;
}

static bool follow_link(char path[PATH_MAX]) {
    char target[PATH_MAX];
    ssize_t length = readlink(path, target, sizeof target);
    char *name = length > 0 && target[0] != '/' ? strrchr(path, '/') + 1 : path;
    if (length <= 0 || name + length >= path + PATH_MAX) {
        return false;
    }
    memcpy(name, target, (size_t)length);
    name[length] = '\0';
    return true;
}

bool gw_db_absolute_path(const char *path, char absolute[PATH_MAX], gw_db_error *error) {
    char folder[PATH_MAX] = "";
    if (!*path) {
        return gw_db_fail(error, "the database's path is empty");
    }
    if (path[0] != '/' && !getcwd(folder, sizeof folder)) {
        return gw_db_fail(error, "cannot find the working folder, for the database %s: %s", path, strerror(errno));
    }
    if (snprintf(absolute, PATH_MAX, "%s%s%s", folder, folder[0] && folder[1] ? "/" : "", path) >= PATH_MAX) {
        return gw_db_fail(error, "the database's path is too long");
    }
    for (int links = 0; links < MOST_LINKS && follow_link(absolute); links++) {
    }
    return true;
}

static bool read_run_id(gw_settings *settings, gw_db_error *error) {
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    const char *value = variable("GRADWATCH_RUN_ID");
    if (value && (value[strspn(value, allowed)] || strlen(value) >= GW_RUN_ID_SIZE)) {
        return gw_db_fail(error, "GRADWATCH_RUN_ID must be at most %d letters, digits, '.', '_' or '-', not '%s'",
                          GW_RUN_ID_SIZE - 1, value);
    }
    snprintf(settings->run_id, sizeof settings->run_id, "%s", value ? value : "");
    return true;
}

static bool read_device(gw_settings *settings, gw_db_error *error) {
    static const char *const devices[] = {"cpu", "cuda", NULL};
    const char *value = variable("GRADWATCH_DEVICE");
    int index = value ? index_of(value, devices) : -1;
    settings->device = index >= 0 ? devices[index] : NULL;
    return !value || index >= 0 ||
           gw_db_fail(error, "--device (GRADWATCH_DEVICE) must be cpu or cuda, not '%s'", value);
}

static bool read_on_conflict(gw_settings *settings, gw_db_error *error) {
    static const char *const policies[] = {"stop", "warn", "protect", NULL};
    const char *value = variable("GRADWATCH_ON_CONFLICT");
    int index = value ? index_of(value, policies) : -1;
    settings->on_conflict = index >= 0 ? GW_ON_CONFLICT_STOP + index : GW_ON_CONFLICT_DEFAULT;
    return !value || index >= 0 ||
           gw_db_fail(error, "--on-conflict (GRADWATCH_ON_CONFLICT) must be stop, warn or protect, not '%s'", value);
}

static bool read_no_trace(gw_settings *settings, gw_db_error *error) {
    static const char *const false_then_true[] = {"0", "1", "false", "true", "no", "yes", "off", "on", NULL};
    const char *value = variable("GRADWATCH_NO_TRACE");
    int index = value ? index_of(value, false_then_true) : 0;
    settings->no_trace = index % 2 == 1;
    return index >= 0 || gw_db_fail(error, "GRADWATCH_NO_TRACE must be 0 or 1, not '%s'", value);
}

static bool read_keep_steps(gw_settings *settings, gw_db_error *error) {
    const char *value = variable("GRADWATCH_KEEP_STEPS");
    const char *rest = value;
    return !value || (read_count(&rest, &settings->keep_steps) && !*rest && settings->keep_steps > 0) ||
           gw_db_fail(error, "--keep-steps (GRADWATCH_KEEP_STEPS) must be a whole number above 0, not '%s'", value);
}

static bool read_timeout(gw_settings *settings, gw_db_error *error) {
    const char *value = variable("GRADWATCH_TIMEOUT");
    char *end = NULL;
    settings->timeout_seconds = value ? strtod(value, &end) : 0;
    return !value || (!*end && isfinite(settings->timeout_seconds) && settings->timeout_seconds > 0) ||
           gw_db_fail(error, "--timeout (GRADWATCH_TIMEOUT) must be a number of seconds above 0, not '%s'", value);
}

/* FIRST-LAST */
static bool read_window(const char *text, gw_settings *settings) {
    if (!read_count(&text, &settings->full_first_step) || *text != '-') {
        return false;
    }
    text++;
    return read_count(&text, &settings->full_last_step) && !*text &&
           settings->full_first_step <= settings->full_last_step;
}

static bool read_record(gw_settings *settings, gw_db_error *error) {
    static const char window_prefix[] = "full:";
    const char *value = variable("GRADWATCH_RECORD");
    settings->full_last_step = INT64_MAX;
    settings->record_full = value && strcasecmp(value, "cheap") != 0;
    if (!settings->record_full || strcasecmp(value, "full") == 0) {
        return true;
    }
    size_t length = strlen(window_prefix);
    return (strncasecmp(value, window_prefix, length) == 0 && read_window(value + length, settings)) ||
           gw_db_fail(error, "--record (GRADWATCH_RECORD) must be cheap, full or full:FIRST-LAST, not '%s'", value);
}

bool gw_settings_read(gw_settings *settings, gw_db_error *error) {
    *settings = (gw_settings){0};
    const char *db = variable("GRADWATCH_DB");
    return gw_db_absolute_path(db ? db : "gradwatch.db", settings->db, error) && read_run_id(settings, error) &&
           read_device(settings, error) && read_on_conflict(settings, error) && read_no_trace(settings, error) &&
           read_keep_steps(settings, error) && read_record(settings, error) && read_timeout(settings, error);
}

/* 20260131-154502-123abcdef: the date, the time, its milliseconds, and six random digits. */
void gw_run_id_new(char id[GW_RUN_ID_SIZE]) {
    struct timespec now;
    struct tm parts;
    clock_gettime(CLOCK_REALTIME, &now);
    unsigned random;
    if (getrandom(&random, sizeof random, GRND_NONBLOCK) != sizeof random) {
        random = (unsigned)now.tv_nsec ^ (unsigned)getpid() << 8;
    }
    size_t length = strftime(id, GW_RUN_ID_SIZE, "%Y%m%d-%H%M%S", gmtime_r(&now.tv_sec, &parts));
    snprintf(id + length, GW_RUN_ID_SIZE - length, "-%03d%06x", (int)(now.tv_nsec / 1000000), random & 0xFFFFFF);
}
