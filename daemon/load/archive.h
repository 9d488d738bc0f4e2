/*
 * load.db: the frames of load history. It is a file of its own, which nothing else depends on and
 * no other daemon shares. Every call may block; a connection belongs to one thread at a time.
 */
#pragma once

#include "daemon/load/frame.h"
#include "daemon/runtime/sqlite.h"

typedef struct {
    int64_t keep_ms;         /* for the frames of hosts and guests */
    int64_t keep_cluster_ms; /* and for the cluster's */
    int64_t max_tier_bytes;  /* of one kind at one resolution; past it, frames age early */
} Retention;

char *archive_path(const char *state_dir);

/* Creates or upgrades the file. One that is damaged or too new is left as it is. */
sqlite3 *archive_open(const char *path, GError **error);

/* An archive that is not there yet reads as an empty one. */
sqlite3 *archive_open_reader(const char *path, GError **error);

bool archive_put(sqlite3 *archive, const Frame *frame, GError **error);

/*
 * Merges old frames into longer ones and deletes the oldest, a few at a time: call it for each
 * frame that is put. Thus neither a long stop nor a wrong clock brings one long, sweeping change.
 */
bool archive_age(sqlite3 *archive, int64_t now_ms, const Retention *retention, GError **error);

typedef struct {
    FrameKind kind;
    int64_t since_ms; /* frames that start from then */
    int64_t until_ms; /* and before then */
    int64_t step_ms;  /* shorter ones are merged into spans of this, counted from the epoch */
    int64_t only_id;  /* or 0 for every row */
} ArchiveQuery;

/* Reads the first span that has anything, or NULL, into `frame`, and moves `since_ms` past it. */
bool archive_next(sqlite3 *archive, ArchiveQuery *query, Frame **frame, GError **error);

typedef struct {
    int64_t first_ms; /* all are 0 if there is no frame */
    int64_t end_ms;
    int64_t longest_span_ms;
} ArchiveExtent;

/* Of the frames that a query covers. */
bool archive_extent(sqlite3 *archive, const ArchiveQuery *query, ArchiveExtent *extent,
                    GError **error);
