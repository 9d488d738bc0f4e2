#include "control/inventory/rename.h"

#include "control/inventory/host.h"
#include "control/state/gate.h"
#include "control/state/persist.h"

typedef bool HostMatch(const InventoryHost *former, const InventoryHost *host);

/* The only host that has left the configuration and matches; NULL if none does, or several do. */
static InventoryHost *find_former(const Controller *controller, const InventoryHost *host,
                                  HostMatch *matches)
{
    InventoryHost *found = NULL;
    GHashTableIter iterator;
    void *value = NULL;

    if (g_hash_table_size(controller->hosts_by_name) == controller->hosts->len)
        return NULL;
    g_hash_table_iter_init(&iterator, controller->hosts_by_name);
    while (g_hash_table_iter_next(&iterator, NULL, &value)) {
        InventoryHost *other = value;

        if (other->config || !matches(other, host))
            continue;
        if (found)
            return NULL;
        found = other;
    }
    return found;
}

/* An open operation refers to its host, so it keeps that host's power state until it ends. */
static void take_over_power(InventoryHost *host, InventoryHost *former)
{
    if (host->power.operation || former->power.operation)
        return;

    Power unused = host->power;

    host->power = former->power;
    host->power.probe_id = 0;
    former->power = unused;
}

static void take_over_maintenance(InventoryHost *host, InventoryHost *former)
{
    HostMaintenance unused = host->maintenance;

    if (!host->drain_reason)
        host->drain_reason = g_steal_pointer(&former->drain_reason);
    if (!host->drained_vms)
        host->drained_vms = g_steal_pointer(&former->drained_vms);
    if (unused.stage != MAINTAIN_NONE)
        return;
    host->maintenance = former->maintenance;
    former->maintenance = unused;
}

static void take_over(Controller *controller, InventoryHost *host, InventoryHost *former)
{
    host->drain_stopped |= former->drain_stopped;
    host->drain_copies |= former->drain_copies;
    host->drained |= former->drained;
    host->expected |= former->expected;
    take_over_maintenance(host, former);
    replace_text(&host->uuid, former->uuid);
    strings_add_all(&host->former_names, former->former_names);
    strings_add(&host->former_names, former->name);
    if (!host->facts)
        host_set_facts(controller, host, former->facts);
    take_over_power(host, former);
    if (!host->recovery.operation && !former->recovery.operation) {
        HostRecovery unused = host->recovery;

        host->recovery = former->recovery;
        former->recovery = unused;
    }

    g_clear_pointer(&former->uuid, g_free);
    if (!former->power.operation && !former->recovery.operation)
        host_forget_stored(former);
    persist_mark_host(controller, host);
    persist_mark_host(controller, former);
    effects_notice(controller->effects, LEVEL_INFO, "host_renamed", host->name, NULL,
                   "%s is the host that was named %s, and keeps its state and history", host->name,
                   former->name);
    replan_soon(controller);
}

static bool has_same_uuid(const InventoryHost *former, const InventoryHost *host)
{
    return g_strcmp0(former->uuid, host->facts->uuid) == 0;
}

/* A drain follows its machine, even when the machine's old name has been given to another. */
static void take_over_drain(Controller *controller, InventoryHost *host)
{
    for (guint i = 0; i < controller->hosts->len; i++) {
        const InventoryHost *other = controller->hosts->pdata[i];

        if (!other->drained || !has_same_uuid(other, host))
            continue;
        host->drained = true;
        host->drain_stopped |= other->drain_stopped;
        host->drain_copies |= other->drain_copies;
        replace_text(&host->drain_reason, other->drain_reason);
        effects_notice(controller->effects, LEVEL_WARNING, "host_renamed", host->name, NULL,
                       "%s is the machine that was drained as %s; both stay drained", host->name,
                       other->name);
        replan_soon(controller);
        return;
    }
}

void rename_check_report(Controller *controller, InventoryHost *host)
{
    const char *uuid = host->facts ? host->facts->uuid : NULL;

    if (!uuid || g_strcmp0(uuid, host->uuid) == 0 || !gate_check(controller, GATE_LEAD, NULL))
        return;

    InventoryHost *former = find_former(controller, host, has_same_uuid);

    if (former)
        take_over(controller, host, former);
    else if (host->drained && host->uuid)
        return; /* The name keeps the UUID of the machine that was drained, for take_over_drain().
                 */
    else
        take_over_drain(controller, host);
    replace_text(&host->uuid, uuid);
    persist_mark_host(controller, host);
}

static bool is_off_by_same_driver(const InventoryHost *former, const InventoryHost *host)
{
    return former->power.state != POWER_ON && !former->power.operation &&
           g_strcmp0(former->power.off_path, host->config->wake_path) == 0;
}

static bool shares_driver_settings(const Controller *controller, const InventoryHost *host)
{
    for (guint i = 0; i < controller->hosts->len; i++) {
        const InventoryHost *other = controller->hosts->pdata[i];

        if (other != host && g_strcmp0(other->config->wake_path, host->config->wake_path) == 0)
            return true;
    }
    return false;
}

void rename_check_silent(Controller *controller, InventoryHost *host)
{
    if (host->expected || host->uuid || host->power.state != POWER_ON || host->power.operation ||
        !host->config->wake_path)
        return;

    InventoryHost *former = find_former(controller, host, is_off_by_same_driver);

    if (former && !shares_driver_settings(controller, host))
        take_over(controller, host, former);
}

GStrv rename_former_names(const Controller *controller, const InventoryHost *host)
{
    GStrv names = NULL;

    for (char **name = host->former_names; name && *name; name++) {
        const InventoryHost *holder = g_hash_table_lookup(controller->hosts_by_name, *name);

        if (!holder || !holder->config)
            strings_add(&names, *name);
    }
    return names;
}

GStrv controller_former_names(const Controller *controller, const char *host)
{
    const InventoryHost *found = g_hash_table_lookup(controller->hosts_by_name, host);

    return found ? rename_former_names(controller, found) : NULL;
}
