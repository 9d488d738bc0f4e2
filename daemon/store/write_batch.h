/*
 * Records and history rows on their way to the disk. Only the latest version of each is held, so
 * they do not pile up while the disk is full. Any thread may read while none adds.
 */
#pragma once

#include "daemon/store/store.h"

typedef struct {
    GArray *records;          /* of Record */
    GArray *history;          /* of OperationInfo */
    GHashTable *record_index; /* key to index */
    GHashTable *row_index;    /* id to index */
} Changes;

Changes *changes_new(void);
void changes_free(Changes *changes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Changes, changes_free)

/* Copies them, over any with the same key or id. */
void changes_add(Changes *changes, const GArray *records, const GArray *history);
void changes_add_record(Changes *changes, const Record *record);
void changes_add_row(Changes *changes, const OperationInfo *row);

bool changes_are_empty(const Changes *changes);

/* Makes `rows`, which are older and passed `filter`, reflect the changes. They lose their order. */
void changes_overlay(const Changes *changes, const HistoryFilter *filter, GArray *rows);

/* An empty array that clears its operations. */
GArray *history_array_new(void);
