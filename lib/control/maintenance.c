#include "control/maintenance.h"

#include <inttypes.h>

#include "control/inventory/host.h"
#include "control/maintenance_host.h"
#include "control/maintenance_next.h"
#include "control/queue/batch.h"
#include "control/state/persist.h"

static bool is_open(const Maintenance *maintenance)
{
    return maintenance->info.state > MAINTENANCE_NONE && maintenance->info.state < MAINTENANCE_DONE;
}

static void set_state(Controller *controller, MaintenanceState state, const char *detail)
{
    static const char *const kinds[] = {
        [MAINTENANCE_RUNNING] = "maintenance_running",
        [MAINTENANCE_INTERRUPTED] = "maintenance_interrupted",
        [MAINTENANCE_FAILED] = "maintenance_failed",
        [MAINTENANCE_DONE] = "maintenance_done",
        [MAINTENANCE_CANCELLED] = "maintenance_cancelled",
    };
    MaintenanceInfo *info = &controller->maintenance.info;
    bool stopped = state == MAINTENANCE_INTERRUPTED || state == MAINTENANCE_FAILED;

    info->state = state;
    info->ended_wall_ms = state >= MAINTENANCE_DONE ? controller->now.wall_ms : 0;
    replace_text(&info->detail, detail);
    controller->unsaved = true;
    effects_notice(controller->effects, stopped ? LEVEL_WARNING : LEVEL_INFO, kinds[state], NULL,
                   NULL, "rolling maintenance %" PRId64 ": %s%s%s", info->id,
                   maintenance_state_names[state], detail ? ": " : "", detail ? detail : "");
    discard_plan(controller);
}

static void note_client(Controller *controller)
{
    Maintenance *maintenance = &controller->maintenance;

    maintenance->heard_ms = controller->now.ms;
    controller_wake_at(controller, maintenance->heard_ms + MAINTENANCE_CLIENT_TIMEOUT_MS);
    if (maintenance->info.state == MAINTENANCE_RUNNING)
        return;
    maintenance->retry_ms = LONG_AGO;
    maintenance->blocked_ms = NEVER;
    set_state(controller, MAINTENANCE_RUNNING, NULL);
}

void maintenance_tick(Controller *controller)
{
    const Maintenance *maintenance = &controller->maintenance;

    if (maintenance->info.state == MAINTENANCE_RUNNING &&
        controller_is_due(controller, maintenance->heard_ms + MAINTENANCE_CLIENT_TIMEOUT_MS))
        set_state(controller, MAINTENANCE_INTERRUPTED, "its placerctl has gone");
}

static bool check_not_running(const Controller *controller, GError **error)
{
    const MaintenanceInfo *info = &controller->maintenance.info;

    return info->state != MAINTENANCE_RUNNING ||
           error_set(error, ERROR_REFUSED,
                     "another placerctl is running rolling maintenance %" PRId64
                     "; wait for it to end, or stop it with Ctrl-C",
                     info->id);
}

/* An operator who forgets --resume would otherwise run the command on every host again. */
static bool check_none_left_drained(const Controller *controller, GError **error)
{
    for (guint i = 0; is_open(&controller->maintenance) && i < controller->hosts->len; i++) {
        const InventoryHost *host = controller->hosts->pdata[i];

        if (maintenance_is_in_progress(&host->maintenance))
            return error_set(error, ERROR_REFUSED,
                             "rolling maintenance %" PRId64
                             " has not finished with %s; add --resume to go on with it, or give "
                             "it up with `placerctl maintain --cancel`",
                             controller->maintenance.info.id, host->name);
    }
    return true;
}

static bool add_hosts(Controller *controller, const char *const *names, GError **error)
{
    GHashTableIter all;
    int count = (int)g_strv_length((GStrv)names);

    for (int i = 0; i < count; i++) {
        const InventoryHost *host = inventory_find_host(controller, names[i], error);

        if (!host || !maintenance_check_host(controller, host, error))
            return false;
    }
    g_hash_table_iter_init(&all, controller->hosts_by_name);
    for (void *each; g_hash_table_iter_next(&all, NULL, &each);) {
        InventoryHost *host = each;

        if (host->maintenance.stage != MAINTAIN_NONE)
            maintenance_host_enter(controller, host, MAINTAIN_NONE);
    }
    for (int i = count; i-- > 0;) {
        InventoryHost *host = inventory_find_host(controller, names[i], NULL);

        /* One that is off can then take the first guests. placerd's own may end this client. */
        int round = host->power.state != POWER_ON ? 0 : host_own_service(controller, host) ? 2 : 1;

        host->maintenance.position = round * count + i;
        maintenance_host_enter(controller, host, MAINTAIN_PENDING);
    }
    return true;
}

static bool start(Controller *controller, const OperatorRequest *request, GError **error)
{
    MaintenanceInfo *info = &controller->maintenance.info;

    if (!request->hosts || !request->hosts[0])
        return error_set(error, ERROR_INVALID, "hosts: expected one or more strings");
    if (!check_none_left_drained(controller, error) ||
        !add_hosts(controller, request->hosts, error))
        return false;
    info->id = persist_next_id(controller);
    info->started_wall_ms = controller->now.wall_ms;
    g_clear_pointer(&info->reason, g_free);
    return true;
}

static bool check_same_hosts(const Controller *controller, const char *const *names, GError **error)
{
    for (const char *const *name = names; name && *name; name++) {
        const InventoryHost *host = inventory_find_host(controller, *name, error);

        if (!host)
            return false;
        if (host->maintenance.stage == MAINTAIN_NONE)
            return error_set(error, ERROR_REFUSED, "%s is not part of rolling maintenance %" PRId64,
                             host->name, controller->maintenance.info.id);
    }
    for (guint i = 0; names && names[0] && i < controller->hosts->len; i++) {
        const InventoryHost *host = controller->hosts->pdata[i];

        if (maintenance_is_unfinished(&host->maintenance) && strings_index(names, host->name) < 0)
            return error_set(error, ERROR_REFUSED,
                             "rolling maintenance %" PRId64
                             " has yet to do %s; name it too, or leave it out by beginning afresh "
                             "after `placerctl maintain --cancel`",
                             controller->maintenance.info.id, host->name);
    }
    return true;
}

static bool reboot_never_came(const Controller *controller)
{
    for (guint i = 0; i < controller->hosts->len; i++) {
        const InventoryHost *host = controller->hosts->pdata[i];

        if (host->maintenance.stage == MAINTAIN_REPORTING && host->maintenance.failed &&
            host_is_reporting(host, controller->now.ms))
            return true;
    }
    return false;
}

/* A forgotten option would send VMs to a host that is unhealthy, or has yet to reboot. */
static bool check_same_options(const Controller *controller, const MaintenanceOptions *given,
                               GError **error)
{
    const MaintenanceInfo *info = &controller->maintenance.info;

    if (info->options.health && !given->health)
        return error_set(error, ERROR_REFUSED,
                         "rolling maintenance %" PRId64 " has a health command, so give --health "
                         "again; to go on without a check, give `--health true`",
                         info->id);
    if (info->options.reboot && !given->reboot && !reboot_never_came(controller))
        return error_set(error, ERROR_REFUSED,
                         "rolling maintenance %" PRId64 " waits for each host to reboot, so give "
                         "--reboot again, or begin afresh after `placerctl maintain --cancel`",
                         info->id);
    return true;
}

static bool resume(Controller *controller, const OperatorRequest *request, GError **error)
{
    if (!is_open(&controller->maintenance))
        return error_set(error, ERROR_REFUSED, "there is no unfinished maintenance to resume");
    if (!check_same_hosts(controller, request->hosts, error) ||
        !check_same_options(controller, &request->maintenance, error))
        return false;
    for (guint i = 0; i < controller->hosts->len; i++) {
        InventoryHost *host = controller->hosts->pdata[i];

        if (maintenance_is_in_progress(&host->maintenance))
            maintenance_host_repeat(controller, host);
    }
    return true;
}

bool maintenance_begin(Controller *controller, const Event *event, GError **error)
{
    const OperatorRequest *request = &event->request;
    Maintenance *maintenance = &controller->maintenance;

    if (!gate_check(controller, GATE_BEGIN_REQUESTED, error) ||
        !check_not_running(controller, error) ||
        !(request->resume ? resume : start)(controller, request, error))
        return false;
    maintenance->info.options = request->maintenance;
    replace_text(&maintenance->info.user, event->order ? event->order->user : NULL);
    if (request->reason)
        replace_text(&maintenance->info.reason, request->reason);
    controller->effects->id = maintenance->session = persist_next_id(controller);
    note_client(controller);
    return true;
}

bool maintenance_cancel(Controller *controller, G_GNUC_UNUSED const Event *event, GError **error)
{
    if (!check_not_running(controller, error))
        return false;
    if (!is_open(&controller->maintenance))
        return effects_unchanged(controller->effects, "there is no unfinished maintenance");
    set_state(controller, MAINTENANCE_CANCELLED, NULL);
    return true;
}

/* What the hosts of the maintenance add up to. */
typedef struct {
    int pending;
    int active; /* in progress, and not failed */
    const InventoryHost *failed;
} Tally;

static Tally tally(const Controller *controller)
{
    Tally sums = {0};

    for (guint i = 0; i < controller->hosts->len; i++) {
        const InventoryHost *host = controller->hosts->pdata[i];

        sums.pending += host->maintenance.stage == MAINTAIN_PENDING;
        sums.active += maintenance_is_in_progress(&host->maintenance) && !host->maintenance.failed;
        if (host->maintenance.failed && !sums.failed)
            sums.failed = host;
    }
    return sums;
}

/* After a failure no command begins but the health command of a host that has had its own. */
static void advance_hosts(Controller *controller, const char *const *running)
{
    for (guint i = 0; i < controller->hosts->len; i++) {
        InventoryHost *host = controller->hosts->pdata[i];
        const HostMaintenance *own = &host->maintenance;

        if (!maintenance_is_in_progress(own) || own->failed)
            continue;
        if (own->stage == MAINTAIN_DRAINING && tally(controller).failed)
            maintenance_host_put_back(controller, host);
        else
            maintenance_host_advance(controller, host, strings_index(running, host->name) >= 0);
    }
}

static void advance(Controller *controller, const char *const *running)
{
    g_autoptr(GError) error = NULL;

    advance_hosts(controller, running);

    Tally sums = tally(controller);
    int wanted = MIN(sums.pending, controller->maintenance.info.options.parallel - sums.active);

    if (sums.failed && sums.active == 0) {
        g_autofree char *why =
            g_strdup_printf("%s: %s", sums.failed->name, sums.failed->maintenance.detail);

        set_state(controller, MAINTENANCE_FAILED, why);
    } else if (sums.pending == 0 && sums.active == 0) {
        set_state(controller, MAINTENANCE_DONE, NULL);
    } else if (sums.failed || wanted <= 0) {
        g_clear_pointer(&controller->maintenance.info.detail, g_free);
    } else if (!maintenance_take_next(controller, wanted, sums.active > 0, &error)) {
        set_state(controller, MAINTENANCE_FAILED, error->message);
    }
}

bool maintenance_step(Controller *controller, const Event *event, GError **error)
{
    const OperatorRequest *request = &event->request;
    Maintenance *maintenance = &controller->maintenance;

    if (event->id == 0 || event->id != maintenance->session)
        return error_set(error, ERROR_NOT_FOUND,
                         "another placerctl has taken the maintenance over");
    if (maintenance->info.state > MAINTENANCE_INTERRUPTED)
        return true;

    InventoryHost *host =
        request->host ? g_hash_table_lookup(controller->hosts_by_name, request->host) : NULL;

    note_client(controller);
    /* An outcome advances nothing else, so one that is sent twice never counts for a later stage.
     */
    if (host && host->config)
        maintenance_host_take_outcome(controller, host, event->error);
    else if (request->interrupted)
        set_state(controller, MAINTENANCE_INTERRUPTED, "its placerctl was stopped");
    else if (!request->host && !request->stopping)
        advance(controller, request->hosts);
    return true;
}

static bool check_free(const Controller *controller, const char *name, GError **error)
{
    const InventoryHost *host = name ? g_hash_table_lookup(controller->hosts_by_name, name) : NULL;

    return !host || !maintenance_is_in_progress(&host->maintenance) ||
           error_set(error, ERROR_REFUSED,
                     "rolling maintenance %" PRId64
                     " is at work on %s; stop its placerctl with Ctrl-C first",
                     controller->maintenance.info.id, name);
}

bool maintenance_allows(const Controller *controller, const Event *event, GError **error)
{
    if (controller->maintenance.info.state != MAINTENANCE_RUNNING)
        return true;
    if (event->type == EVENT_RECOVER || event->type == EVENT_FENCE_TEST)
        return check_free(controller, event->request.host, error);
    for (int i = 0; event->type == EVENT_UNDRAIN && event->request.hosts[i]; i++) {
        if (!check_free(controller, event->request.hosts[i], error))
            return false;
    }
    return true;
}

const MaintenanceInfo *controller_maintenance(const Controller *controller)
{
    return &controller->maintenance.info;
}

GArray *controller_maintenance_hosts(const Controller *controller)
{
    g_autoptr(GPtrArray) hosts = maintenance_list_hosts(controller);
    GArray *list = g_array_sized_new(false, false, sizeof(MaintenanceHost), hosts->len);

    for (guint i = 0; i < hosts->len; i++) {
        const InventoryHost *host = hosts->pdata[i];
        const HostMaintenance *own = &host->maintenance;
        MaintenanceHost entry = {host->name, host->config->uri, own->stage, own->failed,
                                 own->detail};

        g_array_append_val(list, entry);
    }
    return list;
}
