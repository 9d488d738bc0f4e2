#include "control/maintenance_next.h"

#include "control/inventory/host.h"
#include "control/inventory/snapshot.h"
#include "control/maintenance_host.h"
#include "control/state/gate.h"

/* Each try takes a snapshot, and may plan a drain, on the thread that serves the agents. */
#define RETRY_MS (5 * SECOND_MS)
#define MAX_TAKEN_PER_STEP 8

static int compare_positions(const void *a, const void *b)
{
    return (*(InventoryHost *const *)a)->maintenance.position -
           (*(InventoryHost *const *)b)->maintenance.position;
}

GPtrArray *maintenance_list_hosts(const Controller *controller)
{
    GPtrArray *hosts = g_ptr_array_new();

    for (guint i = 0; i < controller->hosts->len; i++) {
        InventoryHost *host = controller->hosts->pdata[i];

        if (host->maintenance.stage != MAINTAIN_NONE)
            g_ptr_array_add(hosts, host);
    }
    g_ptr_array_sort(hosts, compare_positions);
    return hosts;
}

bool maintenance_check_host(const Controller *controller, const InventoryHost *host, GError **error)
{
    const char *why = NULL;

    if (host->config->state == HOST_EXCLUDED)
        why = "is excluded in the configuration, so placerd leaves it alone";
    else if (host->recovery.fenced)
        why = "has been fenced; power it on first, or leave it out";
    else if (host->power.state != POWER_ON && host_is_drained(host))
        why = "is drained and off; power it on first, or leave it out";
    else if (host_current_state(host, controller->now.ms) == HOST_UNKNOWN)
        why = "is not reporting, so its VMs can be neither seen nor moved";
    return why ? error_set(error, ERROR_REFUSED, "%s %s", host->name, why)
               : maintenance_host_check_definitions(controller, host, error);
}

/* The command may be what has taken such a host down, so it is not run on any other. */
static bool check_done_hosts(const Controller *controller, const GPtrArray *hosts, GError **error)
{
    for (guint i = 0; i < hosts->len; i++) {
        const InventoryHost *host = hosts->pdata[i];

        if (host->maintenance.stage == MAINTAIN_DONE && host->expected && !host_is_drained(host) &&
            host_current_state(host, controller->now.ms) == HOST_UNKNOWN)
            return error_set(
                error, ERROR_REFUSED,
                "%s has stopped reporting since its turn; drain it to go on without it",
                host->name);
    }
    return true;
}

static bool check_etcd(const GPtrArray *hosts, const InventoryHost *host, GError **error)
{
    for (guint i = 0; host->config->runs_etcd && i < hosts->len; i++) {
        const InventoryHost *other = hosts->pdata[i];

        if (maintenance_is_in_progress(&other->maintenance) && other->config->runs_etcd)
            return error_set(error, ERROR_REFUSED, "%s and %s both run a member of etcd",
                             host->name, other->name);
    }
    return true;
}

static bool check_power(const InventoryHost *host, GError **error)
{
    return host->power.state != POWER_STOPPING ||
           error_set(error, ERROR_REFUSED, "%s is being powered off", host->name);
}

/* The first pending host that may be taken. Otherwise `error` says why the first may not. */
static InventoryHost *find_candidate(const Controller *controller, const GPtrArray *hosts,
                                     const Snapshot *snapshot, GError **error)
{
    g_autoptr(GError) first = NULL;

    for (guint i = 0; i < hosts->len; i++) {
        InventoryHost *host = hosts->pdata[i];
        GError **why = first ? NULL : &first;

        if (host->maintenance.stage == MAINTAIN_PENDING &&
            maintenance_check_host(controller, host, why) && check_power(host, why) &&
            check_etcd(hosts, host, why) &&
            planner_keeps_group_minimums(snapshot, host->index, why))
            return host;
    }
    g_propagate_error(error, g_steal_pointer(&first));
    return NULL;
}

static InventoryHost *find_next(const Controller *controller, bool further, GError **error)
{
    const MaintenanceOptions *options = &controller->maintenance.info.options;
    g_autoptr(GPtrArray) hosts = maintenance_list_hosts(controller);

    if (!check_done_hosts(controller, hosts, error))
        return NULL;

    g_autoptr(Snapshot) snapshot = snapshot_for_planning(controller, controller->now);
    InventoryHost *host = find_candidate(controller, hosts, snapshot, error);
    Host *planned = host ? &snapshot->hosts[host->index] : NULL;

    if (!host || !further || planned->state != HOST_UP)
        return host;
    planned->state = HOST_MAINTENANCE;
    planned->drain_stopped = options->with_stopped;
    planned->drain_copies = options->copy_storage;
    if (planner_drains_leave_room(snapshot, controller->config->policy, error))
        return host;
    g_prefix_error(error, "%s waits, because with it drained too ", host->name);
    return NULL;
}

/* Returns how many it took. They are drained together, so that none gets another's VMs. */
static int take_some(Controller *controller, int wanted, bool further, GError **error)
{
    int taken = 0;

    while (taken < MIN(wanted, MAX_TAKEN_PER_STEP)) {
        InventoryHost *host = find_next(controller, further || taken > 0, error);

        if (!host)
            break;
        maintenance_host_take(controller, host);
        taken++;
        if (host->maintenance.failed)
            break;
    }
    return taken;
}

bool maintenance_take_next(Controller *controller, int wanted, bool further, GError **error)
{
    Maintenance *maintenance = &controller->maintenance;
    int64_t now_ms = controller->now.ms;
    g_autoptr(GError) why = NULL;

    if (now_ms < maintenance->retry_ms)
        return true;

    bool open = gate_check(controller, GATE_BEGIN_PLANNED, &why);
    bool blocked = open && take_some(controller, wanted, further, &why) == 0 && !further;

    replace_text(&maintenance->info.detail, why ? why->message : NULL);
    maintenance->blocked_ms = blocked ? MIN(maintenance->blocked_ms, now_ms) : NEVER;
    if (open && why)
        maintenance->retry_ms = now_ms + RETRY_MS;
    return !blocked || now_ms - maintenance->blocked_ms < maintenance->info.options.timeout_ms ||
           error_set(error, ERROR_REFUSED, "%s", maintenance->info.detail);
}
