#include "daemon/store/etcd/entry.h"

#include "control/state/record.h"
#include "daemon/store/vocabulary.h"

/* Records by key, with nothing for one that is deleted, and then rows. */
#define ENTRY_TYPE "(a{sma{sv}}aa{sv})"

const EntryUpgrade entry_upgrades[] = {NULL};

static const Field row_fields[] = {
    {"id", FIELD_INT64, offsetof(OperationInfo, id), NULL},
    {"batch", FIELD_INT64, offsetof(OperationInfo, batch_id), NULL},
    {"plan", FIELD_INT64, offsetof(OperationInfo, plan_id), NULL},
    {"vm", FIELD_STRING, offsetof(OperationInfo, vm), NULL},
    {"vm_key", FIELD_STRING, offsetof(OperationInfo, vm_key), NULL},
    {"from", FIELD_STRING, offsetof(OperationInfo, from), NULL},
    {"to", FIELD_STRING, offsetof(OperationInfo, to), NULL},
    {"reason", FIELD_STRING, offsetof(OperationInfo, reason), NULL},
    {"detail", FIELD_STRING, offsetof(OperationInfo, detail), NULL},
    {"created", FIELD_INT64, offsetof(OperationInfo, created_wall_ms), NULL},
    {"started", FIELD_INT64, offsetof(OperationInfo, started_wall_ms), NULL},
    {"ended", FIELD_INT64, offsetof(OperationInfo, ended_wall_ms), NULL},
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
    record_add(dictionary, "type", g_variant_new_string(action_kinds[row->type].name));
    record_add(dictionary, "cause", g_variant_new_string(cause_names[row->cause]));
    record_add(dictionary, "stage", g_variant_new_string(stage_names[row->stage]));
    return record_end(dictionary);
}

char *entry_print(const Changes *changes)
{
    GVariantBuilder records = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a{sma{sv}}"));
    GVariantBuilder rows = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("aa{sv}"));
    for (unsigned i = 0; i < changes->records->len; i++) {
        const Record *record = &g_array_index(changes->records, Record, i);
        g_variant_builder_add(&records, "{sm@a{sv}}", record->key, record->value);
    }
    for (unsigned i = 0; i < changes->history->len; i++)
        g_variant_builder_add_value(&rows,
                                    write_row(&g_array_index(changes->history, OperationInfo, i)));
    g_autoptr(GVariant) entry = g_variant_ref_sink(g_variant_new(ENTRY_TYPE, &records, &rows));
    return g_variant_print(entry, false);
}

static void read_records(GVariant *entry, Changes *changes)
{
    g_autoptr(GVariant) records = g_variant_get_child_value(entry, 0);
    GVariantIter each;
    g_variant_iter_init(&each, records);
    for (Record record = {0}; g_variant_iter_loop(&each, "{sm@a{sv}}", &record.key, &record.value);)
        changes_add_record(changes, &record);
}

static const char *name_at(GVariant *dictionary, const char *key)
{
    const char *name = NULL;
    g_variant_lookup(dictionary, key, "&s", &name);
    return name;
}

static bool read_rows(GVariant *entry, Changes *changes, GError **error)
{
    g_autoptr(GVariant) rows = g_variant_get_child_value(entry, 1);
    Vocabulary words = vocabulary_get();
    bool read = true;
    for (size_t i = 0; read && i < g_variant_n_children(rows); i++) {
        g_autoptr(GVariant) stored = g_variant_get_child_value(rows, i);
        OperationInfo row = {0};
        read = record_read(row_fields, stored, &row, (Instant){0}, NULL) && row.to &&
               vocabulary_read(&words, name_at(stored, "type"), name_at(stored, "cause"),
                               name_at(stored, "stage"), &row);
        if (read)
            changes_add_row(changes, &row);
        operation_info_clear(&row);
    }
    return read || error_set(error, ERROR_INVALID, "a row of its history cannot be read");
}

Changes *entry_parse(const char *text, const EntryUpgrade *upgrades, GError **error)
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
    g_autoptr(Changes) changes = changes_new();
    read_records(entry, changes);
    return read_rows(entry, changes, error) ? g_steal_pointer(&changes) : NULL;
}
