/*
 * Records and history rows that are waiting to be written. Only the latest version of each is held,
 * so they do not accumulate while the disk is full. Any thread may read while none is adding.
 */
#pragma once

#include "control/interface/effects.h"

typedef struct {
    GArray *records;          /* of Record */
    GArray *history;          /* of OperationInfo */
    GHashTable *record_index; /* key to index */
    GHashTable *row_index;    /* id to index */
} WriteBatch;

WriteBatch *write_batch_new(void);
void write_batch_free(WriteBatch *batch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WriteBatch, write_batch_free)

/* These add copies, replacing any with the same key or id. */
void write_batch_add(WriteBatch *batch, const GArray *records, const GArray *history);
void write_batch_add_record(WriteBatch *batch, const Record *record);
void write_batch_add_row(WriteBatch *batch, const OperationInfo *row);

bool write_batch_is_empty(const WriteBatch *batch);

/* Selects history rows. A member that is zero matches everything. */
typedef struct {
    const char *vm;     /* a name or a UUID */
    const char *host;   /* as source, as target, or named in an order */
    GStrv former_names; /* of `host`, or NULL */
    int64_t batch_id;
    int64_t before_id; /* only lower ids, for paging back */
    int64_t since_wall_ms;
    int64_t until_wall_ms; /* only rows that were created before this */
    const char *user;
    GStrv kinds; /* any of these, each a kind or a category */
    GStrv outcomes;
    bool only_operations;
    bool hide_expired;
    int limit; /* the newest this many */
} HistoryFilter;

/* Applies the batch to `rows`, which are older and match `filter`. Their order is lost. */
void write_batch_overlay(const WriteBatch *batch, const HistoryFilter *filter, GArray *rows);

/* Returns an empty array of OperationInfo that clears its items. */
GArray *history_array_new(void);

/* Reads a row's stored kind, cause and outcome, by its category. False if one is unknown. */
bool history_parse_enums(OperationInfo *row, const char *kind, const char *cause,
                         const char *outcome);
