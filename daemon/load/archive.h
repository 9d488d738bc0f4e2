/*
 * load.db, the SQLite file of the load history's frames. Nothing else depends on it, and it is not
 * shared with a standby. Every call may block. A connection belongs to one thread at a time.
 */
#pragma once

#include "daemon/load/frame.h"
#include "daemon/runtime/sqlite.h"

typedef struct {
    int64_t keep_ms;         /* for the frames of hosts and VMs */
    int64_t keep_cluster_ms; /* for the frames of the cluster */
    int64_t max_tier_bytes;  /* For one kind at one resolution. Above it, frames age early. */
} Retention;

char *archive_path(const char *state_dir);

/* Creates or upgrades the file. One that is damaged is set aside, and one too new is refused. */
sqlite3 *archive_open(const char *path, GError **error);

/* A file that does not exist yet reads as an empty archive. */
sqlite3 *archive_open_reader(const char *path, GError **error);

bool archive_put(sqlite3 *archive, const Frame *frame, GError **error);

/*
 * Merges a few old frames into longer ones and deletes the oldest. Call it for each new frame. A
 * frame ages only while others are recorded, so neither downtime nor a wrong clock erases any.
 */
bool archive_age(sqlite3 *archive, int64_t now_ms, const Retention *retention, GError **error);

typedef struct {
    FrameKind kind;
    int64_t since_ms; /* Selects frames that start at or after this time, */
    int64_t until_ms; /* and before this one. */
    int64_t step_ms;  /* Shorter frames merge into spans of this, aligned to the epoch. */
    int64_t only_id;  /* or 0 for every row */
} ArchiveQuery;

/* Reads the first non-empty span into `frame`, or NULL at the end. Advances `since_ms` past it. */
bool archive_next(sqlite3 *archive, ArchiveQuery *query, Frame **frame, GError **error);

typedef struct {
    int64_t first_ms; /* all are 0 if there is no frame */
    int64_t end_ms;
    int64_t longest_span_ms;
} ArchiveExtent;

bool archive_extent(sqlite3 *archive, const ArchiveQuery *query, ArchiveExtent *extent,
                    GError **error);
