/*
 * One daemon's copy of the shared state. state.db holds it too, with a bookmark that identifies the
 * state and its last entry, so that a different or older state never replaces it. For one thread at
 * a time.
 */
#pragma once

#include "daemon/store/write_batch.h"

/* The key of the bookmark, a local record that the controller never sees. */
#define REPLICA_BOOKMARK_KEY "bookmark"

#define REPLICA_MAX_ROWS 1000

typedef struct {
    char *id;         /* of the shared state; NULL if this has never been shared */
    int64_t entry;    /* the last journal entry that it includes */
    bool wrote;       /* This daemon wrote that entry. */
    char *lineage;    /* up to that entry; see lineage.h */
    int64_t paged_id; /* It has the pages of history below this id; see history_pages.h. */

    GTree *records;      /* key to GVariant */
    GTree *rows;         /* id to OperationInfo, for the newest history rows */
    WriteBatch *unsaved; /* changes not yet passed to state.db */
    bool advanced;       /* Set by replica_apply(), and cleared by the caller. */
} Replica;

/* `records` are all those in state.db. */
Replica *replica_new(const GArray *records);
void replica_free(Replica *replica);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Replica, replica_free)

/* Adds history rows that state.db already has. */
void replica_add_saved_rows(Replica *replica, const GArray *rows);

/* If `whole`, the batch is the entire state, and any record that it lacks is deleted. */
void replica_apply(Replica *replica, const WriteBatch *batch, bool whole);

/* Returns the entire state as a new batch. */
WriteBatch *replica_copy(const Replica *replica);

/* Returns the changes since the last call, and the bookmark. */
WriteBatch *replica_take_unsaved(Replica *replica);
