/* Logs refused peers at a limited rate, because an agent retries forever and anyone can connect. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    GHashTable *messages; /* those logged in this period, or NULL */
    int64_t began_ms;
} RefusalLog; /* All zeros is an empty one. */

/* `host` is NULL unless the peer had been accepted as that host's agent. */
void refusal_log_add(RefusalLog *log, const char *host, const char *address, const char *reason,
                     int64_t now_ms);

/* Begins a new period, in which each refusal is logged again. It also frees the memory. */
void refusal_log_clear(RefusalLog *log);
