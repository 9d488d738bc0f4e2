/*
 * Records and history rows on their way to the disk. Only the latest version of each is held, so
 * they do not pile up while the disk is full. Any thread may read while none adds.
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

/* Copies them, over any with the same key or id. */
void write_batch_add(WriteBatch *batch, const GArray *records, const GArray *history);
void write_batch_add_record(WriteBatch *batch, const Record *record);
void write_batch_add_row(WriteBatch *batch, const OperationInfo *row);

bool write_batch_is_empty(const WriteBatch *batch);

/* All zero matches everything. */
typedef struct {
    const char *vm;   /* a name or a UUID */
    const char *host; /* as source or target */
    int64_t batch_id;
    int64_t before_id; /* only lower ids, for paging back */
    int64_t since_wall_ms;
    int limit; /* the newest this many */
} HistoryFilter;

/* Makes `rows`, which are older and passed `filter`, reflect the changes. They lose their order. */
void write_batch_overlay(const WriteBatch *batch, const HistoryFilter *filter, GArray *rows);

/* An empty array that clears its operations. */
GArray *history_array_new(void);

/* Sets a row's enums from their stored names. False if a name is NULL or unknown. */
bool history_parse_enums(OperationInfo *row, const char *type, const char *cause,
                         const char *stage);
