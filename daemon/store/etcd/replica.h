/*
 * One daemon's copy of the shared state. It is kept in the state file too, with a bookmark that
 * says what it is a copy of, so that it is never replaced by another state or by an older one. One
 * thread at a time may call.
 */
#pragma once

#include "daemon/store/write_batch.h"

/* Of a local record, which is not the controller's. */
#define REPLICA_BOOKMARK_KEY "bookmark"

#define REPLICA_MAX_ROWS 1000

typedef struct {
    char *id;      /* of the shared state; NULL if this has never been shared */
    int64_t entry; /* the last of the journal's that it includes */
    bool wrote;    /* this daemon wrote that one */

    GTree *records;      /* key to GVariant */
    GTree *rows;         /* id to OperationInfo: the latest of the history */
    WriteBatch *unsaved; /* what the state file has yet to be told */
    bool advanced;       /* set by replica_apply(), and cleared by whoever takes note */
} Replica;

/* From all the records of the state file. */
Replica *replica_new(const GArray *records);
void replica_free(Replica *replica);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Replica, replica_free)

/* If they are `whole`, any record that they lack is deleted. */
void replica_apply(Replica *replica, const WriteBatch *batch, bool whole);

/* All that it holds, as new changes to nothing. */
WriteBatch *replica_copy(const Replica *replica);

/* What has changed since the last call, with the bookmark. */
WriteBatch *replica_take_unsaved(Replica *replica);
