#include "control/inventory/namesakes.h"

typedef struct {
    int vm; /* both are indices in the snapshot */
    int host;
} OtherDefinition;

GHashTable *namesakes_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref);
}

void namesakes_note(GHashTable *namesakes, const Snapshot *snapshot, const InventoryVm *vm)
{
    const Vm *shown = &snapshot->vms[vm->slot];

    for (guint i = 0; i < vm->observations->len; i++) {
        OtherDefinition definition = {vm->slot,
                                      g_array_index(vm->observations, Observation, i).host->index};

        if (definition.host == shown->host || definition.host == shown->migrating_to)
            continue;

        GArray *definitions = g_hash_table_lookup(namesakes, shown->spec->name);

        if (!definitions) {
            definitions = g_array_new(false, false, sizeof definition);
            g_hash_table_insert(namesakes, shown->spec->name, definitions);
        }
        g_array_append_val(definitions, definition);
    }
}

void namesakes_exclude(GHashTable *namesakes, Snapshot *snapshot)
{
    if (g_hash_table_size(namesakes) == 0)
        return;
    for (int v = 0; v < snapshot->vm_count; v++) {
        Vm *vm = &snapshot->vms[v];
        const GArray *definitions = g_hash_table_lookup(namesakes, vm->spec->name);

        for (guint i = 0; definitions && i < definitions->len; i++) {
            OtherDefinition other = g_array_index(definitions, OtherDefinition, i);

            if (other.vm != v && other.host != vm->host)
                vm_exclude_host(vm, other.host, "that host defines a different VM of that name");
        }
    }
}
