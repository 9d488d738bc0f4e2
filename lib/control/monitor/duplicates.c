#include "control/monitor/duplicates.h"

#include "base/strings.h"
#include "control/inventory/host.h"
#include "control/inventory/restartable.h"
#include "control/inventory/vm.h"
#include "control/inventory/walk.h"
#include "control/state/persist.h"

/* A conflict over a name, a disk or autostart. One UUID running twice is noted in InventoryVm. */
typedef struct {
    char *key; /* stays the same while the conflict lasts, wherever the VMs move */
    char *vm;
    char *text;
    int64_t since_ms;
    bool confirmed;
} Conflict;

/* One search through all VMs. Tables are by name or by disk, and hold the first VM found. */
typedef struct {
    Controller *controller;
    GHashTable *earlier; /* of Conflict, by key */
    GHashTable *names;
    GHashTable *disks; /* each value is a list, as VMs may share a disk or a local path */
} Search;

static bool runs_there(const Observation *observation)
{
    return observation->state == VM_RUNNING && !observation->incoming;
}

static char *describe_copies(const InventoryVm *vm)
{
    GString *text = g_string_new(NULL);
    const char *separator = "";

    g_string_printf(text, "%s is running on more than one host (", vm->spec->name);
    for (guint i = 0; i < vm->observations->len; i++) {
        const Observation *observation = &g_array_index(vm->observations, Observation, i);

        if (runs_there(observation)) {
            g_string_append_printf(text, "%s%s", separator, observation->host->name);
            separator = ", ";
        }
    }
    g_string_append(text, "), which can ruin its disks; placerd leaves it alone, so destroy one "
                          "copy and check the disks");
    return g_string_free(text, false);
}

/*
 * Two hosts' reports can both show a VM that has just migrated. A duplicate is therefore confirmed
 * only when each host's next report shows it too.
 */
void duplicates_check_copies(Controller *controller, InventoryVm *vm)
{
    int running = 0;
    int confirmed = 0;

    for (guint i = 0; vm->observations->len > 1 && i < vm->observations->len; i++) {
        const Observation *observation = &g_array_index(vm->observations, Observation, i);

        if (runs_there(observation) && vm_trusts(vm, observation, controller->now.ms)) {
            running++;
            confirmed += observation->sampled_ms > vm->duplicate_since_ms;
        }
    }
    if (running < 2) {
        if (vm->duplicate_confirmed)
            persist_mark_vm(controller, vm);
        vm->duplicate_since_ms = NEVER;
        vm->duplicate_confirmed = false;
        return;
    }
    vm->duplicate_since_ms = MIN(vm->duplicate_since_ms, controller->now.ms);
    if (confirmed >= 2 && !vm->duplicate_confirmed) {
        g_autofree char *text = describe_copies(vm);

        vm->duplicate_confirmed = true;
        persist_mark_vm(controller, vm);
        effects_notice(controller->effects, LEVEL_ERROR, "alarm", NULL, vm->spec->name, "%s", text);
    }
}

static void conflict_free(void *data)
{
    Conflict *conflict = data;

    g_free(conflict->key);
    g_free(conflict->vm);
    g_free(conflict->text);
    g_free(conflict);
}

GPtrArray *duplicates_conflict_array_new(void)
{
    return g_ptr_array_new_with_free_func(conflict_free);
}

/* A silent host sends no next report, so its last report counts as the confirmation. */
static bool is_confirmed_by(const Observation *observation, int64_t since_ms, int64_t now_ms)
{
    return observation->sampled_ms > since_ms || observation->host->recovery.fenced ||
           (observation->host->silent_since_ms != NEVER &&
            !host_is_reporting(observation->host, now_ms));
}

/* Takes over `key` and `text`. Each host's next report must confirm the conflict. */
static void add_conflict(Search *search, char *key, const InventoryVm *vm, const Observation *a,
                         const Observation *b, char *text)
{
    Controller *controller = search->controller;
    int64_t now_ms = controller->now.ms;
    const Conflict *earlier = g_hash_table_lookup(search->earlier, key);
    Conflict conflict = {
        .key = key,
        .vm = g_strdup(vm->spec->name),
        .text = text,
        .since_ms = earlier ? earlier->since_ms : now_ms,
        .confirmed = earlier && earlier->confirmed,
    };

    if (!conflict.confirmed && is_confirmed_by(a, conflict.since_ms, now_ms) &&
        is_confirmed_by(b, conflict.since_ms, now_ms)) {
        conflict.confirmed = true;
        effects_notice(controller->effects, LEVEL_ERROR, "alarm", NULL, conflict.vm, "%s", text);
    }
    g_ptr_array_add(controller->conflicts, g_memdup2(&conflict, sizeof conflict));
}

/* The observation where the VM is active or, failing that, has autostart; or NULL. */
static const Observation *find_active_or_autostart(const InventoryVm *vm, int64_t now_ms)
{
    const Observation *active = vm_observation(vm, vm_locate_by_reports(vm, now_ms).host);

    if (observation_is_active(active) && !active->host->silence_accepted)
        return active;
    for (guint i = 0; i < vm->observations->len; i++) {
        const Observation *observation = &g_array_index(vm->observations, Observation, i);

        if (observation->autostart && !restartable_is_guarded(vm, observation))
            return observation;
    }
    return NULL;
}

static void check_autostart(Search *search, const InventoryVm *vm, const Observation *active_copy)
{
    const Operation *op = vm->operation;

    for (guint i = 0; i < vm->observations->len; i++) {
        const Observation *other = &g_array_index(vm->observations, Observation, i);
        const char *name = other->host->name;
        bool moving = op && (other->host == op->from || other->host == op->to);
        bool active =
            other->state != VM_STOPPED && vm_trusts(vm, other, search->controller->now.ms);

        if (other == active_copy || !other->autostart || moving || active ||
            restartable_is_guarded(vm, other))
            continue;
        add_conflict(search, g_strconcat("autostart ", vm->key, " ", name, NULL), vm, active_copy,
                     other,
                     g_strdup_printf("%s %s on %s and has autostart on %s, which will start a "
                                     "second copy when it boots; undefine the guest on %s, or "
                                     "disable its autostart there",
                                     vm->spec->name,
                                     active_copy->state == VM_STOPPED ? "has autostart" : "runs",
                                     active_copy->host->name, name, name));
    }
}

static void check_name(Search *search, InventoryVm *vm, const Observation *active_copy)
{
    const InventoryVm *first = g_hash_table_lookup(search->names, vm->spec->name);

    if (!first) {
        g_hash_table_insert(search->names, vm->spec->name, vm);
        return;
    }

    const Observation *other = find_active_or_autostart(first, search->controller->now.ms);

    add_conflict(search, g_strconcat("name ", vm->key, NULL), vm, active_copy, other,
                 g_strdup_printf("two guests are called %s (%s on %s, and %s on %s); if one is a "
                                 "second copy, stop and undefine it, and otherwise rename it",
                                 vm->spec->name, first->key, other->host->name, vm->key,
                                 active_copy->host->name));
}

static bool check_disk(Search *search, InventoryVm *vm, const Observation *active_copy, char *disk)
{
    GSList *writers = g_hash_table_lookup(search->disks, disk);
    bool shareable = !strings_contain(vm->spec->exclusive_disks, disk);
    bool everywhere = writers && settings_shares_disk(search->controller->settings, disk);

    for (const GSList *each = writers; each; each = each->next) {
        const InventoryVm *writer = each->data;
        const Observation *other = find_active_or_autostart(writer, search->controller->now.ms);

        if (writer == vm || (!everywhere && other->host != active_copy->host) ||
            (shareable && !strings_contain(writer->spec->exclusive_disks, disk)))
            continue;
        add_conflict(search, g_strconcat("disk ", vm->key, NULL), vm, active_copy, other,
                     g_strdup_printf("%s on %s and %s on %s can both write to %s, which can ruin "
                                     "it; stop one of them, or mark the disk <shareable/> in both",
                                     writer->spec->name, other->host->name, vm->spec->name,
                                     active_copy->host->name, disk));
        return false;
    }
    g_hash_table_steal(search->disks, disk);
    g_hash_table_insert(search->disks, disk, g_slist_prepend(writers, vm));
    return true;
}

/* One alarm for a VM is enough, and one disk may be listed under several names. */
static void check_disks(Search *search, InventoryVm *vm, const Observation *active_copy)
{
    const GStrv lists[] = {vm->spec->exclusive_disks, vm->spec->shareable_disks};

    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        for (char **disk = lists[i]; disk && *disk; disk++) {
            if (!check_disk(search, vm, active_copy, *disk))
                return;
        }
    }
}

static void find_conflicts(Controller *controller)
{
    g_autoptr(GPtrArray) before = g_steal_pointer(&controller->conflicts);
    g_autoptr(GHashTable) earlier = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) disks =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_slist_free);
    Search search = {controller, earlier, names, disks};

    controller->conflicts = duplicates_conflict_array_new();
    for (guint i = 0; i < before->len; i++)
        g_hash_table_insert(earlier, ((Conflict *)before->pdata[i])->key, before->pdata[i]);
    for (guint i = 0; i < controller->vms->len; i++) {
        InventoryVm *vm = walk_vm(controller, i);
        const Observation *active_copy = find_active_or_autostart(vm, controller->now.ms);

        if (!active_copy)
            continue;
        check_autostart(&search, vm, active_copy);
        check_name(&search, vm, active_copy);
        check_disks(&search, vm, active_copy);
    }
}

void duplicates_check_conflicts(Controller *controller)
{
    if (controller->inventory_changed || controller->conflicts->len > 0)
        find_conflicts(controller);
    controller->inventory_changed = false;
}

void duplicates_list_copies(const InventoryVm *vm, GPtrArray *alarms)
{
    if (vm->duplicate_confirmed && vm->observations->len > 1)
        g_ptr_array_add(alarms, describe_copies(vm));
}

void duplicates_list_conflicts(const Controller *controller, GPtrArray *alarms)
{
    for (guint i = 0; i < controller->conflicts->len; i++) {
        const Conflict *conflict = controller->conflicts->pdata[i];

        if (conflict->confirmed)
            g_ptr_array_add(alarms, g_strdup(conflict->text));
    }
}
