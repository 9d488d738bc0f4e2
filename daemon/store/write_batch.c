#include "daemon/store/write_batch.h"

GArray *history_array_new(void)
{
    GArray *rows = g_array_new(false, false, sizeof(OperationInfo));
    g_array_set_clear_func(rows, (GDestroyNotify)operation_info_clear);
    return rows;
}

Changes *changes_new(void)
{
    Changes *changes = g_new(Changes, 1);
    changes->records = record_array_new();
    changes->history = history_array_new();
    changes->record_index = g_hash_table_new(g_str_hash, g_str_equal);
    changes->row_index = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    return changes;
}

void changes_free(Changes *changes)
{
    g_hash_table_unref(changes->record_index);
    g_hash_table_unref(changes->row_index);
    g_array_unref(changes->records);
    g_array_unref(changes->history);
    g_free(changes);
}

void changes_add_record(Changes *changes, const Record *record)
{
    void *index;
    if (!g_hash_table_lookup_extended(changes->record_index, record->key, NULL, &index)) {
        index = GUINT_TO_POINTER(changes->records->len);
        Record blank = {.key = g_strdup(record->key)};
        g_array_append_val(changes->records, blank);
        g_hash_table_insert(changes->record_index, blank.key, index);
    }
    Record *held = &g_array_index(changes->records, Record, GPOINTER_TO_UINT(index));
    g_clear_pointer(&held->value, g_variant_unref);
    held->value = record->value ? g_variant_ref(record->value) : NULL;
    held->local = record->local;
}

void changes_add_row(Changes *changes, const OperationInfo *row)
{
    void *index;
    if (!g_hash_table_lookup_extended(changes->row_index, &row->id, NULL, &index)) {
        index = GUINT_TO_POINTER(changes->history->len);
        OperationInfo blank = {0};
        g_array_append_val(changes->history, blank);
        g_hash_table_insert(changes->row_index, g_memdup2(&row->id, sizeof row->id), index);
    }
    OperationInfo *held = &g_array_index(changes->history, OperationInfo, GPOINTER_TO_UINT(index));
    operation_info_clear(held);
    *held = operation_info_copy(row);
}

void changes_add(Changes *changes, const GArray *records, const GArray *history)
{
    for (unsigned i = 0; i < records->len; i++)
        changes_add_record(changes, &g_array_index(records, Record, i));
    for (unsigned i = 0; i < history->len; i++)
        changes_add_row(changes, &g_array_index(history, OperationInfo, i));
}

bool changes_are_empty(const Changes *changes)
{
    return changes->records->len == 0 && changes->history->len == 0;
}

static bool is_about_vm(const OperationInfo *row, const char *vm)
{
    return g_strcmp0(row->vm, vm) == 0 || (row->vm_key && g_ascii_strcasecmp(row->vm_key, vm) == 0);
}

static bool is_about_host(const OperationInfo *row, const char *host)
{
    return g_strcmp0(row->from, host) == 0 || g_strcmp0(row->to, host) == 0;
}

static bool passes(const HistoryFilter *filter, const OperationInfo *row)
{
    int64_t latest_ms = MAX(row->created_wall_ms, MAX(row->started_wall_ms, row->ended_wall_ms));
    return (!filter->vm || is_about_vm(row, filter->vm)) &&
           (!filter->host || is_about_host(row, filter->host)) &&
           (!filter->batch_id || row->batch_id == filter->batch_id) &&
           (!filter->before_id || row->id < filter->before_id) &&
           latest_ms >= filter->since_wall_ms &&
           (!filter->types || filter->types & 1U << row->type) &&
           (!filter->stages || filter->stages & 1U << row->stage);
}

void changes_overlay(const Changes *changes, const HistoryFilter *filter, GArray *rows)
{
    for (unsigned i = rows->len; i-- > 0;) {
        if (g_hash_table_contains(changes->row_index, &g_array_index(rows, OperationInfo, i).id))
            g_array_remove_index_fast(rows, i);
    }
    for (unsigned i = 0; i < changes->history->len; i++) {
        const OperationInfo *row = &g_array_index(changes->history, OperationInfo, i);
        if (passes(filter, row)) {
            OperationInfo copy = operation_info_copy(row);
            g_array_append_val(rows, copy);
        }
    }
}
