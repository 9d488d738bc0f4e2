/* Turns readings into frames and writes them to the archive. It blocks; one thread at a time. */
#pragma once

#include "control/readings.h"
#include "daemon/load/archive.h"

typedef struct Scribe Scribe;

/* Nothing is written while the file system has less than `reserve_bytes` free. */
Scribe *scribe_new(const char *state_dir, int64_t reserve_bytes);
void scribe_free(Scribe *scribe);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scribe, scribe_free)

/* Writes all or nothing, and ages the archive. After a failure, the next call starts afresh. */
bool scribe_write(Scribe *scribe, const Readings *readings, int64_t start_ms, int64_t span_ms,
                  const Retention *retention, GError **error);
