#include "daemon/store/etcd/replica.h"

#include "control/state/record.h"

static const Field bookmark_fields[] = {
    {FIELD("id", FIELD_STRING, Replica, id)},
    {FIELD("entry", FIELD_INT64, Replica, entry)},
    {FIELD("wrote", FIELD_BOOL, Replica, wrote)},
    {FIELD("lineage", FIELD_STRING, Replica, lineage)},
    {FIELD("paged", FIELD_INT64, Replica, paged_id)},
    {0},
};

static int compare_keys(const void *a, const void *b, void *data G_GNUC_UNUSED)
{
    return strcmp(a, b);
}

static int compare_ids(const void *left, const void *right, void *data G_GNUC_UNUSED)
{
    const int64_t *a = left, *b = right;
    return (*a > *b) - (*a < *b);
}

static void row_free(void *row)
{
    operation_info_clear(row);
    g_free(row);
}

Replica *replica_new(const GArray *records)
{
    Replica *replica = g_new(Replica, 1);
    *replica = (Replica){
        .records = g_tree_new_full(compare_keys, NULL, g_free, (GDestroyNotify)g_variant_unref),
        .rows = g_tree_new_full(compare_ids, NULL, NULL, row_free),
        .unsaved = write_batch_new(),
    };
    for (unsigned i = 0; i < records->len; i++) {
        const Record *record = &g_array_index(records, Record, i);
        if (g_str_equal(record->key, REPLICA_BOOKMARK_KEY))
            record_read(bookmark_fields, record->value, replica, (Instant){0}, NULL);
        else if (!record->local)
            g_tree_insert(replica->records, g_strdup(record->key), g_variant_ref(record->value));
    }
    return replica;
}

void replica_free(Replica *replica)
{
    field_clear(bookmark_fields, replica);
    g_tree_unref(replica->records);
    g_tree_unref(replica->rows);
    write_batch_free(replica->unsaved);
    g_free(replica);
}

static void apply_record(Replica *replica, const Record *record)
{
    GVariant *held = g_tree_lookup(replica->records, record->key);
    if (held && record->value && g_variant_equal(held, record->value))
        return;
    write_batch_add_record(replica->unsaved, record);
    if (record->value)
        g_tree_insert(replica->records, g_strdup(record->key), g_variant_ref(record->value));
    else
        g_tree_remove(replica->records, record->key);
}

static void keep_row(Replica *replica, const OperationInfo *row)
{
    OperationInfo *copy = g_new(OperationInfo, 1);
    *copy = operation_info_copy(row);
    g_tree_replace(replica->rows, &copy->id, copy);
    if (g_tree_nnodes(replica->rows) > REPLICA_MAX_ROWS)
        g_tree_remove(replica->rows, g_tree_node_key(g_tree_node_first(replica->rows)));
}

void replica_add_saved_rows(Replica *replica, const GArray *rows)
{
    for (unsigned i = 0; i < rows->len; i++)
        keep_row(replica, &g_array_index(rows, OperationInfo, i));
}

static void delete_all_but(Replica *replica, const WriteBatch *kept)
{
    g_autoptr(GArray) deletions = record_array_new();
    for (GTreeNode *at = g_tree_node_first(replica->records); at; at = g_tree_node_next(at)) {
        if (!g_hash_table_contains(kept->record_index, g_tree_node_key(at)))
            g_array_append_vals(deletions, &(Record){.key = g_strdup(g_tree_node_key(at))}, 1);
    }
    for (unsigned i = 0; i < deletions->len; i++)
        apply_record(replica, &g_array_index(deletions, Record, i));
}

void replica_apply(Replica *replica, const WriteBatch *batch, bool whole)
{
    replica->advanced = true;
    if (whole)
        delete_all_but(replica, batch);
    for (unsigned i = 0; i < batch->records->len; i++)
        apply_record(replica, &g_array_index(batch->records, Record, i));
    for (unsigned i = 0; i < batch->history->len; i++) {
        const OperationInfo *row = &g_array_index(batch->history, OperationInfo, i);
        write_batch_add_row(replica->unsaved, row);
        keep_row(replica, row);
    }
}

WriteBatch *replica_copy(const Replica *replica)
{
    WriteBatch *copy = write_batch_new();
    for (GTreeNode *at = g_tree_node_first(replica->records); at; at = g_tree_node_next(at))
        write_batch_add_record(
            copy, &(Record){.key = g_tree_node_key(at), .value = g_tree_node_value(at)});
    for (GTreeNode *at = g_tree_node_first(replica->rows); at; at = g_tree_node_next(at))
        write_batch_add_row(copy, g_tree_node_value(at));
    return copy;
}

WriteBatch *replica_take_unsaved(Replica *replica)
{
    WriteBatch *unsaved = replica->unsaved;
    replica->unsaved = write_batch_new();
    replica->advanced = false;
    g_autofree char *key = g_strdup(REPLICA_BOOKMARK_KEY);
    g_autoptr(GVariant) bookmark =
        g_variant_ref_sink(record_end(record_write(bookmark_fields, replica, (Instant){0})));
    write_batch_add_record(unsaved, &(Record){.key = key, .value = bookmark, .local = true});
    return unsaved;
}
