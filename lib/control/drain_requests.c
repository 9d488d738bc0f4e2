#include "control/drain_requests.h"

#include "control/drain_return.h"
#include "control/inventory/host.h"
#include "control/inventory/pools.h"
#include "control/monitor/vm_checks.h"
#include "control/queue/batch.h"
#include "control/state/persist.h"

/* Finds all the hosts or none, so that a typo in the last name does not drain the first host. */
static GPtrArray *find_hosts(const Controller *controller, const char *const *names, GError **error)
{
    g_autoptr(GPtrArray) hosts = g_ptr_array_new();

    for (; *names; names++) {
        InventoryHost *host = inventory_find_host(controller, *names, error);

        if (!host)
            return NULL;
        g_ptr_array_add(hosts, host);
    }
    return g_steal_pointer(&hosts);
}

static bool already(Controller *controller, const char *const *hosts, const char *state)
{
    g_autofree char *names = g_strjoinv(", ", (GStrv)hosts);

    return effects_unchanged(controller->effects, "%s %s already %s", names,
                             hosts[1] ? "are" : "is", state);
}

static bool serves_no_drain(const Operation *op)
{
    const Operation *goal = batch_goal(op->batch);

    return goal->info.cause == CAUSE_DRAIN && operation_kind(goal)->has_source &&
           !host_is_drained(goal->from);
}

static void begin_drain(Controller *controller, InventoryHost *host, const OperatorRequest *drain)
{
    const char *reason = drain->reason;

    if (!host->drained) {
        effects_notice(controller->effects, LEVEL_INFO, "drain", host->name, NULL,
                       "%s is to be drained%s%s", host->name, reason ? ": " : "",
                       reason ? reason : "");
        drain_return_note_vms(host);
    }
    if (reason || host->maintenance.owns_drain)
        replace_text(&host->drain_reason, reason);
    if (drain->copy_storage && !host->drain_copies)
        pools_refresh_all(controller);
    vm_checks_repeat_on(host);
    host->drained = true;
    host->drain_stopped = drain->with_stopped;
    host->drain_copies = drain->copy_storage;
}

static void end_drain(Controller *controller, InventoryHost *host)
{
    HostMaintenance *maintenance = &host->maintenance;

    if (host->drained)
        effects_notice(controller->effects, LEVEL_INFO, "undrain", host->name, NULL,
                       "%s is back in service", host->name);
    host->drained = host->drain_stopped = host->drain_copies = false;
    g_clear_pointer(&host->drain_reason, g_free);
    batch_drop_where(controller, serves_no_drain, "the drain was cancelled");

    /* VMs may come back, so a maintenance that is resumed must begin this host's turn afresh. */
    if (maintenance_is_in_progress(maintenance)) {
        maintenance->stage = MAINTAIN_PENDING;
        maintenance->failed = false;
        g_clear_pointer(&maintenance->detail, g_free);
        g_clear_pointer(&maintenance->boot_id, g_free);
    }
}

static bool would_change(const InventoryHost *host, const OperatorRequest *drain)
{
    if (!drain)
        return host->drained;
    return !host->drained || host->maintenance.owns_drain ||
           drain->with_stopped != host->drain_stopped ||
           drain->copy_storage != host->drain_copies ||
           (drain->reason && g_strcmp0(drain->reason, host->drain_reason) != 0);
}

bool request_set_drain(Controller *controller, InventoryHost *host, const OperatorRequest *drain)
{
    bool changed = would_change(host, drain);

    if (drain)
        begin_drain(controller, host, drain);
    else
        end_drain(controller, host);
    host->maintenance.owns_drain = false;
    persist_mark_host(controller, host);
    return changed;
}

bool request_drain(Controller *controller, const Event *event, GError **error)
{
    g_autoptr(GPtrArray) hosts = find_hosts(controller, event->request.hosts, error);

    if (!hosts)
        return false;
    for (guint i = 0; i < hosts->len; i++) {
        const InventoryHost *host = hosts->pdata[i];

        if (host->config->state == HOST_EXCLUDED) {
            return error_set(error, ERROR_REFUSED,
                             "%s is excluded in the configuration, so placerd "
                             "leaves it alone",
                             host->name);
        }
    }

    bool changed = false;

    for (guint i = 0; i < hosts->len; i++)
        changed |= request_set_drain(controller, hosts->pdata[i], &event->request);
    discard_plan(controller);
    return changed || already(controller, event->request.hosts, "drained");
}

bool request_undrain(Controller *controller, const Event *event, GError **error)
{
    g_autoptr(GPtrArray) hosts = find_hosts(controller, event->request.hosts, error);

    if (!hosts)
        return false;
    for (guint i = 0; i < hosts->len; i++) {
        const InventoryHost *host = hosts->pdata[i];

        if (host->config->state == HOST_MAINTENANCE) {
            return error_set(error, ERROR_REFUSED,
                             "%s is in maintenance by the configuration; "
                             "change it there and reload",
                             host->name);
        }
    }
    if (event->request.restore && !drain_return_check(controller, hosts, error))
        return false;

    bool changed = false;

    for (guint i = 0; i < hosts->len; i++)
        changed |= request_set_drain(controller, hosts->pdata[i], NULL);
    discard_plan(controller);
    if (event->request.restore)
        changed |= drain_return_vms(controller, hosts);
    return changed || already(controller, event->request.hosts, "in service");
}
