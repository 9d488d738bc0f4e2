/*
 * Logs one line per message: to the journal if standard error is connected to it, otherwise to
 * standard error. Control characters are escaped, so names need no escaping. Thread-safe.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum {
    LEVEL_ERROR,
    LEVEL_WARNING,
    LEVEL_INFO,
    LEVEL_DEBUG,
} LogLevel;

/* Call once, before any thread starts. Debug messages are dropped unless `verbose`. */
void log_init(const char *program, bool verbose);

/* `host` and `vm` may be NULL; they become the journal fields PLACERD_HOST and PLACERD_VM. */
void log_about(LogLevel level, const char *host, const char *vm, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

#define log_error(...) log_about(LEVEL_ERROR, NULL, NULL, __VA_ARGS__)
#define log_warning(...) log_about(LEVEL_WARNING, NULL, NULL, __VA_ARGS__)
#define log_info(...) log_about(LEVEL_INFO, NULL, NULL, __VA_ARGS__)
#define log_debug(...) log_about(LEVEL_DEBUG, NULL, NULL, __VA_ARGS__)
