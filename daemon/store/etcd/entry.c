#include "daemon/store/etcd/entry.h"

#include "control/state/record.h"

/* The records by key, where `nothing` is a deletion, and then the history rows. */
#define ENTRY_TYPE "(a{sma{sv}}aa{sv})"

/*
 * Version 2 added keys beside the journal, and version 3 rows that are not operations. Both left
 * the earlier entries as they were.
 */
const EntryUpgrade entry_upgrades[] = {g_variant_ref, g_variant_ref, NULL};

static const Field row_fields[] = {
    {FIELD("id", FIELD_INT64, OperationInfo, id)},
    {FIELD("batch", FIELD_INT64, OperationInfo, batch_id)},
    {FIELD("plan", FIELD_INT64, OperationInfo, plan_id)},
    {FIELD("vm", FIELD_STRING, OperationInfo, vm)},
    {FIELD("vm_key", FIELD_STRING, OperationInfo, vm_key)},
    {FIELD("from", FIELD_STRING, OperationInfo, from)},
    {FIELD("to", FIELD_STRING, OperationInfo, to)},
    {FIELD("reason", FIELD_STRING, OperationInfo, reason)},
    {FIELD("detail", FIELD_STRING, OperationInfo, detail)},
    {FIELD("created", FIELD_INT64, OperationInfo, created_wall_ms)},
    {FIELD("started", FIELD_INT64, OperationInfo, started_wall_ms)},
    {FIELD("ended", FIELD_INT64, OperationInfo, ended_wall_ms)},
    {FIELD("category", FIELD_ENUM, OperationInfo, category), .names = category_names},
    {FIELD("summary", FIELD_STRING, OperationInfo, summary)},
    {FIELD("user", FIELD_STRING, OperationInfo, user)},
    {FIELD("hosts", FIELD_STRINGS, OperationInfo, hosts)},
    {0},
};

int entry_version(const EntryUpgrade *upgrades)
{
    int version = 1;
    while (upgrades[version - 1])
        version++;
    return version;
}

static GVariant *write_row(const OperationInfo *row)
{
    GVariantBuilder *dictionary = record_write(row_fields, row, (Instant){0});
    record_add(dictionary, "type", g_variant_new_string(operation_info_kind(row)));
    record_add(dictionary, "cause", g_variant_new_string(cause_names[row->cause]));
    record_add(dictionary, "stage", g_variant_new_string(operation_info_outcome(row)));
    return record_end(dictionary);
}

char *entry_print(const WriteBatch *batch)
{
    GVariantBuilder records = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a{sma{sv}}"));
    GVariantBuilder rows = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("aa{sv}"));
    for (unsigned i = 0; i < batch->records->len; i++) {
        const Record *record = &g_array_index(batch->records, Record, i);
        g_variant_builder_add(&records, "{sm@a{sv}}", record->key, record->value);
    }
    for (unsigned i = 0; i < batch->history->len; i++)
        g_variant_builder_add_value(&rows,
                                    write_row(&g_array_index(batch->history, OperationInfo, i)));
    g_autoptr(GVariant) entry = g_variant_ref_sink(g_variant_new(ENTRY_TYPE, &records, &rows));
    return g_variant_print(entry, false);
}

static void read_records(GVariant *entry, WriteBatch *batch)
{
    g_autoptr(GVariant) records = g_variant_get_child_value(entry, 0);
    GVariantIter each;
    g_variant_iter_init(&each, records);
    for (Record record = {0}; g_variant_iter_loop(&each, "{sm@a{sv}}", &record.key, &record.value);)
        write_batch_add_record(batch, &record);
}

static const char *name_at(GVariant *dictionary, const char *key)
{
    const char *name = NULL;
    g_variant_lookup(dictionary, key, "&s", &name);
    return name;
}

static bool read_rows(GVariant *entry, WriteBatch *batch, GError **error)
{
    g_autoptr(GVariant) rows = g_variant_get_child_value(entry, 1);
    bool read = true;
    for (size_t i = 0; read && i < g_variant_n_children(rows); i++) {
        g_autoptr(GVariant) stored = g_variant_get_child_value(rows, i);
        OperationInfo row = {0};
        read = record_read(row_fields, stored, &row, (Instant){0}, NULL) &&
               (row.category == CATEGORY_ORDER ? row.summary : row.to) &&
               history_parse_enums(&row, name_at(stored, "type"), name_at(stored, "cause"),
                                   name_at(stored, "stage"));
        if (read)
            write_batch_add_row(batch, &row);
        operation_info_clear(&row);
    }
    return read || error_set(error, ERROR_INVALID, "a row of its history cannot be read");
}

WriteBatch *entry_parse(const char *text, const EntryUpgrade *upgrades, GError **error)
{
    g_autoptr(GVariant) entry =
        g_utf8_validate(text, -1, NULL)
            ? g_variant_parse(G_VARIANT_TYPE(ENTRY_TYPE), text, NULL, NULL, NULL)
            : NULL;
    if (!entry) {
        error_set(error, ERROR_INVALID, "it is cut short or garbled");
        return NULL;
    }
    for (; *upgrades; upgrades++) {
        g_autoptr(GVariant) older = entry;
        entry = (*upgrades)(older);
    }
    g_autoptr(WriteBatch) batch = write_batch_new();
    read_records(entry, batch);
    return read_rows(entry, batch, error) ? g_steal_pointer(&batch) : NULL;
}
