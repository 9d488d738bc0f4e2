/*
 * Maps the series ids in frames to hosts and VMs. A VM's entry is enough to simulate it after it
 * has been deleted. Every call may block, and must be on the thread that owns the connection.
 */
#pragma once

#include "daemon/load/archive.h"
#include "model/vm.h"

#include <jansson.h>

typedef struct SeriesIndex SeriesIndex;

/* For the writer. The index caches the ids that it assigns, so free it after a rollback. */
SeriesIndex *series_index_new(sqlite3 *archive, GError **error);
void series_index_free(SeriesIndex *series);

/* Call before asking for a frame's ids. Deletes the entries that no frame refers to any more. */
bool series_index_begin(SeriesIndex *series, int64_t start_ms, GError **error);

/*
 * Gives the series of the host `former` the name `name`, unless that has an older one. A newer one,
 * recorded before the host was recognized, gets the former name. Repeating the call changes
 * nothing.
 */
bool series_index_rename_host(SeriesIndex *series, const char *former, const char *name,
                              GError **error);

/* These return 0 on failure. */
int64_t series_index_host_id(SeriesIndex *series, const char *name, GError **error);
int64_t series_index_vm_id(SeriesIndex *series, VmSpec *spec, GError **error);

/* For readers. Finds an id by UUID, or by its latest holder's name; or 0 and ERROR_NOT_FOUND. */
int64_t series_index_find(sqlite3 *archive, FrameKind kind, const char *name, GError **error);

/* Lists at least every series in the frames that start from `since_ms` and before `until_ms`. */
json_t *series_index_list(sqlite3 *archive, FrameKind kind, int64_t since_ms, int64_t until_ms,
                          GError **error);
