/*
 * Who the ids in the archive's frames stand for. A guest's entry has enough to simulate it after it
 * has gone. Every call may block, and is on the thread that has the connection.
 */
#pragma once

#include "daemon/load/archive.h"
#include "model/vm.h"

#include <jansson.h>

typedef struct SeriesIndex SeriesIndex;

/* For the writer. It remembers the ids that it gives, so free it after a rollback. */
SeriesIndex *series_index_new(sqlite3 *archive, GError **error);
void series_index_free(SeriesIndex *series);

/* Call before each frame's ids are asked for. Drops the names that no frame refers to any more. */
bool series_index_begin(SeriesIndex *series, int64_t start_ms, GError **error);

/* These return 0 on failure. */
int64_t series_index_host_id(SeriesIndex *series, const char *name, GError **error);
int64_t series_index_vm_id(SeriesIndex *series, VmSpec *spec, GError **error);

/* For readers. By UUID or by name, which stands for its latest bearer; or 0 and ERROR_NOT_FOUND. */
int64_t series_index_find(sqlite3 *archive, FrameKind kind, const char *name, GError **error);

/* At least all those in the frames that start from `since_ms` and before `until_ms`. */
json_t *series_index_list(sqlite3 *archive, FrameKind kind, int64_t since_ms, int64_t until_ms,
                          GError **error);
