#include "daemon/store/write_batch.h"

#include "base/strings.h"

GArray *history_array_new(void)
{
    GArray *rows = g_array_new(false, false, sizeof(OperationInfo));
    g_array_set_clear_func(rows, (GDestroyNotify)operation_info_clear);
    return rows;
}

bool history_parse_enums(OperationInfo *row, const char *kind, const char *cause,
                         const char *outcome)
{
    bool is_order = row->category == CATEGORY_ORDER;
    int cause_index = strings_index(cause_names, cause);
    int outcome_index = strings_index(is_order ? order_outcome_names : stage_names, outcome);
    if (cause_index < 0 || outcome_index < 0)
        return false;
    row->cause = cause_index;
    if (!is_order) {
        row->stage = outcome_index;
        return action_type_parse(kind, &row->type);
    }
    row->stage = STAGE_DONE;
    row->outcome = outcome_index;
    row->order = g_strdup(kind);
    return kind != NULL;
}

WriteBatch *write_batch_new(void)
{
    WriteBatch *batch = g_new(WriteBatch, 1);
    batch->records = record_array_new();
    batch->history = history_array_new();
    batch->record_index = g_hash_table_new(g_str_hash, g_str_equal);
    batch->row_index = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    return batch;
}

void write_batch_free(WriteBatch *batch)
{
    g_hash_table_unref(batch->record_index);
    g_hash_table_unref(batch->row_index);
    g_array_unref(batch->records);
    g_array_unref(batch->history);
    g_free(batch);
}

void write_batch_add_record(WriteBatch *batch, const Record *record)
{
    void *index;
    if (!g_hash_table_lookup_extended(batch->record_index, record->key, NULL, &index)) {
        index = GUINT_TO_POINTER(batch->records->len);
        Record blank = {.key = g_strdup(record->key)};
        g_array_append_val(batch->records, blank);
        g_hash_table_insert(batch->record_index, blank.key, index);
    }
    Record *held = &g_array_index(batch->records, Record, GPOINTER_TO_UINT(index));
    g_clear_pointer(&held->value, g_variant_unref);
    held->value = record->value ? g_variant_ref(record->value) : NULL;
    held->local = record->local;
}

void write_batch_add_row(WriteBatch *batch, const OperationInfo *row)
{
    void *index;
    if (!g_hash_table_lookup_extended(batch->row_index, &row->id, NULL, &index)) {
        index = GUINT_TO_POINTER(batch->history->len);
        OperationInfo blank = {0};
        g_array_append_val(batch->history, blank);
        g_hash_table_insert(batch->row_index, g_memdup2(&row->id, sizeof row->id), index);
    }
    OperationInfo *held = &g_array_index(batch->history, OperationInfo, GPOINTER_TO_UINT(index));
    operation_info_clear(held);
    *held = operation_info_copy(row);
}

void write_batch_add(WriteBatch *batch, const GArray *records, const GArray *history)
{
    for (unsigned i = 0; i < records->len; i++)
        write_batch_add_record(batch, &g_array_index(records, Record, i));
    for (unsigned i = 0; i < history->len; i++)
        write_batch_add_row(batch, &g_array_index(history, OperationInfo, i));
}

bool write_batch_is_empty(const WriteBatch *batch)
{
    return batch->records->len == 0 && batch->history->len == 0;
}

static bool is_about_vm(const OperationInfo *row, const char *vm)
{
    return g_strcmp0(row->vm, vm) == 0 || (row->vm_key && g_ascii_strcasecmp(row->vm_key, vm) == 0);
}

static bool names_host(const HistoryFilter *filter, const char *name)
{
    return name && (g_str_equal(name, filter->host) || strings_contain(filter->former_names, name));
}

static bool is_about_host(const OperationInfo *row, const HistoryFilter *filter)
{
    for (GStrv host = row->hosts; host && *host; host++) {
        if (names_host(filter, *host))
            return true;
    }
    return names_host(filter, row->from) || names_host(filter, row->to);
}

/* state_db_history() has the same conditions in SQL. */
static bool passes(const HistoryFilter *filter, const OperationInfo *row)
{
    int64_t latest_ms = MAX(row->created_wall_ms, MAX(row->started_wall_ms, row->ended_wall_ms));
    return (!filter->vm || is_about_vm(row, filter->vm)) &&
           (!filter->host || is_about_host(row, filter)) &&
           (!filter->batch_id || row->batch_id == filter->batch_id) &&
           (!filter->before_id || row->id < filter->before_id) &&
           latest_ms >= filter->since_wall_ms &&
           (!filter->until_wall_ms || row->created_wall_ms < filter->until_wall_ms) &&
           (!filter->user || g_strcmp0(row->user, filter->user) == 0) &&
           (!filter->kinds || strings_contain(filter->kinds, operation_info_kind(row)) ||
            strings_contain(filter->kinds, category_names[row->category])) &&
           (!filter->outcomes || strings_contain(filter->outcomes, operation_info_outcome(row))) &&
           (!filter->only_operations || row->category == CATEGORY_OPERATION) &&
           (!filter->hide_expired || row->stage != STAGE_EXPIRED);
}

void write_batch_overlay(const WriteBatch *batch, const HistoryFilter *filter, GArray *rows)
{
    for (unsigned i = rows->len; i-- > 0;) {
        if (g_hash_table_contains(batch->row_index, &g_array_index(rows, OperationInfo, i).id))
            g_array_remove_index_fast(rows, i);
    }
    for (unsigned i = 0; i < batch->history->len; i++) {
        const OperationInfo *row = &g_array_index(batch->history, OperationInfo, i);
        if (passes(filter, row)) {
            OperationInfo copy = operation_info_copy(row);
            g_array_append_val(rows, copy);
        }
    }
}
