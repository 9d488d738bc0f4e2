#include "control/ops/power.h"

#include "base/strings.h"
#include "control/inventory/host.h"
#include "control/inventory/power_limits.h"
#include "control/inventory/vm.h"
#include "control/monitor/power_alarms.h"
#include "control/queue/operation.h"
#include "control/scheduler/planning.h"
#include "control/state/persist.h"

/* BMCs are slow, and some misbehave when asked more often. */
#define PROBE_GAP_MS (5 * SECOND_MS)
#define PROBE_WAIT_MS (2 * MINUTE_MS)
#define PROBES_PER_WAKE 2
#define GAPS_BETWEEN_RECHECKS 6

/* libvirt waits ten seconds before it suspends a host, so an earlier silence has another cause. */
#define SUSPEND_DELAY_MS (12 * SECOND_MS)

#define TO(state) (1U << POWER_##state)

static const unsigned next_states[POWER_STATE_COUNT] = {
    [POWER_ON] =
        TO(STOPPING) | TO(STARTING), /* the operator may wake a host that we did not stop */
    [POWER_STOPPING] = TO(OFF) | TO(ON),
    [POWER_OFF] = TO(STARTING) | TO(ON) | TO(STOPPING), /* it turns out not to have gone off yet */
    [POWER_STARTING] = TO(ON) | TO(OFF) | TO(STOPPING),
};

static int64_t probe_gap_ms(const Controller *controller)
{
    return MIN(PROBE_GAP_MS, controller->settings->interval_ms);
}

static void probe_in(Controller *controller, InventoryHost *node, int64_t delay_ms)
{
    node->power.probe_ms = controller->now.ms + delay_ms;
    controller_wake_at(controller, node->power.probe_ms);
}

/* A host that is on is probed only to learn when its driver stops reading "off". */
static void recheck_reading_later(Controller *controller, InventoryHost *node)
{
    node->power.probe_ms = NEVER;
    if (node->power.false_offs > 0 && node->spec->can_power)
        probe_in(controller, node, GAPS_BETWEEN_RECHECKS * probe_gap_ms(controller));
}

/* An operation goes by the configuration that it began with, even if its host has left since. */
static const HostConfig *config_of(const InventoryHost *node)
{
    return node->power.task ? node->power.task->to_config : node->config;
}

static bool has_booted_anew(const InventoryHost *node)
{
    return strings_known_to_differ(node->power.boot_id, node_boot_id(node));
}

/* Whether the boot that last reported may still act on the request to power off. */
static bool may_still_go_down(const Controller *controller, const InventoryHost *node)
{
    return node->power.boot_id && !has_booted_anew(node) && !config_of(node)->keeps_boot_id &&
           controller->now.ms < node->power.stop_timeout_ms;
}

static void enter(Controller *controller, InventoryHost *node, PowerState state)
{
    Power *power = &node->power;

    g_assert(next_states[power->state] >> state & 1);
    power->state = state;
    power->since_ms = controller->now.ms;
    power->command_id = 0;
    power->probe_id = 0;
    power->probe_ms = NEVER;
    power->libvirt_missed = false;
    if (state == POWER_OFF)
        power->false_offs = 0;
    if (state == POWER_ON) {
        power->slept_ms = LONG_AGO;
        g_clear_pointer(&power->boot_id, g_free);
        g_clear_pointer(&power->late_guests, g_strfreev);
        recheck_reading_later(controller, node);
    }
    node->surplus_since_ms = NEVER;
    node->silent_since_ms = NEVER;
    durable_mark_node(controller, node);
}

/* Ends the task, if there is one; it failed if there is a `failure`. */
static void come_to_rest(Controller *controller, InventoryHost *node, PowerState state,
                         const char *failure)
{
    Operation *task = g_steal_pointer(&node->power.task);

    enter(controller, node, state);
    if (state == POWER_ON)
        g_clear_pointer(&node->power.timeout_alarm, g_free);
    if (failure)
        power_limits_bar(controller, node, failure);
    if (task) {
        task_end(controller, task, failure ? STAGE_FAILED : STAGE_DONE, failure);
        planning_after_task(controller, task);
    } else {
        planning_hurry(controller);
    }
}

/* `delay_ms` is how much longer the request may take to be passed on. */
static void start_stop_timeout(Controller *controller, InventoryHost *node, int64_t delay_ms)
{
    Power *power = &node->power;

    power->timeout_ms = power->stop_timeout_ms =
        controller->now.ms + delay_ms + controller->settings->power.sleep_timeout_ms;
    power->hushed_ms =
        controller->now.ms +
        MAX(node_patience_ms(node), config_of(node)->keeps_boot_id ? SUSPEND_DELAY_MS : 0);
    durable_mark_node(controller, node);
}

void switching_begin(Controller *controller, Operation *task)
{
    const PowerSettings *settings = &controller->settings->power;
    InventoryHost *node = task->to;
    Power *power = &node->power;
    int64_t now_ms = controller->now.ms;
    bool off = task->op.type == ACTION_POWER_OFF;

    task_keep_config(controller, task);
    /* Whatever happens to the configuration, a test must wake the host again. */
    if (task->test)
        task_keep_config(controller, batch_goal(task->batch));
    power->task = task;
    enter(controller, node, off ? POWER_STOPPING : POWER_STARTING);
    if (off) {
        power->slept_ms = now_ms;
        replace_text(&power->boot_id, node_boot_id(node));
        replace_text(&power->off_path, config_of(node)->wake_path);
        g_clear_pointer(&power->timeout_alarm, g_free);
        start_stop_timeout(controller, node, config_of(node)->request_ms);
        if (task->op.cause != CAUSE_OPERATOR)
            power_limits_note_cycle(power, now_ms);
    } else {
        power->timeout_ms = MAX(now_ms, power->slept_ms + config_of(node)->timer_wake_ms) +
                            settings->wake_timeout_ms;
        power->resend_ms = now_ms + PROBES_PER_WAKE * probe_gap_ms(controller);
    }
    task_enter(controller, task, STAGE_RUNNING, NULL);

    Command *command = task_command(controller, task, off ? COMMAND_POWER_OFF : COMMAND_POWER_ON);

    command->must_identify = off && !task->force && power_limits_must_identify(controller, node);
    power->command_id = command->id;
    probe_in(controller, node, PROBE_WAIT_MS);
    controller_wake_at(controller, power->timeout_ms);
}

void switching_inherit(Controller *controller, Operation *task)
{
    task_keep_config(controller, task);
    task->to->power.task = task;
}

void switching_restore(Controller *controller, InventoryHost *node)
{
    Power *power = &node->power;
    int64_t now_ms = controller->now.ms;

    /* The clock may have been set forward, and a host that is going down must get no guest. */
    power->stop_timeout_ms = now_ms + MAX(controller->settings->power.sleep_timeout_ms, MINUTE_MS);
    power->hushed_ms = controller->muster_ms;
    if (power->state == POWER_STOPPING)
        power->timeout_ms = power->stop_timeout_ms = MAX(power->timeout_ms, power->stop_timeout_ms);
    if (power->state == POWER_STARTING)
        power->timeout_ms = MAX(power->timeout_ms, now_ms + MINUTE_MS);
    if (power->state == POWER_STOPPING || power->state == POWER_STARTING || power->false_offs > 0)
        power->probe_ms = now_ms;
}

static void fail_to_wake(Controller *controller, InventoryHost *node, const char *why)
{
    g_autofree char *failure = g_strdup_printf("it did not wake: %s", why);

    come_to_rest(controller, node, node->power.slept_ms == LONG_AGO ? POWER_ON : POWER_OFF,
                 failure);
}

static void time_out_waking(Controller *controller, InventoryHost *node)
{
    g_autofree char *why =
        g_strdup_printf("its agent and libvirt did not both answer within %s",
                        units_duration(controller->settings->power.wake_timeout_ms).text);

    g_clear_pointer(&node->power.proved_path, g_free);
    fail_to_wake(controller, node, why);
    power_alarms_note_timeout(controller, node, node->power.barred_because,
                              "look at its console and start it by hand, or drain it if it is to "
                              "stay down");
}

/* A host that has fallen silent since the request, which may have reached it instead; or NULL. */
static const InventoryHost *find_silenced(const Controller *controller, const InventoryHost *node)
{
    for (guint i = 0; i < controller->nodes->len; i++) {
        const InventoryHost *other = controller->nodes->pdata[i];

        if (other->silent_since_ms != NEVER && other->silent_since_ms >= node->power.slept_ms)
            return other;
    }
    return NULL;
}

static char *advise_on_staying_on(const Controller *controller, const InventoryHost *node)
{
    const InventoryHost *silenced = find_silenced(controller, node);

    if (silenced) {
        return g_strdup_printf("%s fell silent meanwhile, so check that the `power:` of %s does "
                               "not lead to %s",
                               silenced->name, node->name, silenced->name);
    }
    return g_strdup("it takes guests again, so make sure that no shutdown is pending on it, and "
                    "check its `power:`");
}

/* One that hangs on its way down may yet go off, so it stays remembered as ours to wake. */
static void time_out_stopping(Controller *controller, InventoryHost *node)
{
    const char *error = node->power.task ? node->power.task->error : NULL;
    bool heard = node_is_heard(node, controller->now.ms);
    g_autofree char *failure = g_strdup_printf(
        "it did not switch off within %s%s%s%s",
        units_duration(controller->settings->power.sleep_timeout_ms).text,
        heard ? "" : ", and no longer reports", error ? ": " : "", error ? error : "");
    g_autofree char *advice =
        heard ? advise_on_staying_on(controller, node)
              : g_strdup("look at its console, and then power it on, or drain it if it is to stay "
                         "down");

    /* The driver accepted a request that had no effect here, so it may lead elsewhere by now. */
    if (heard && !error)
        g_clear_pointer(&node->power.proved_path, g_free);
    come_to_rest(controller, node, heard ? POWER_ON : POWER_OFF, failure);
    power_alarms_note_timeout(controller, node, failure, advice);
}

static bool has_timed_out(Controller *controller, const InventoryHost *node)
{
    const Power *power = &node->power;

    if (power->state == POWER_ON || power->state == POWER_OFF ||
        !controller_is_due(controller, power->timeout_ms))
        return false;

    /* It may have gone down since its last report, so wait for another, or for silence. */
    return power->state == POWER_STARTING || node->reported_ms >= power->timeout_ms ||
           controller_is_due(controller, node_silent_ms(node));
}

static void tick_node(Controller *controller, InventoryHost *node)
{
    Power *power = &node->power;

    if (has_timed_out(controller, node)) {
        if (power->state == POWER_STARTING)
            time_out_waking(controller, node);
        else
            time_out_stopping(controller, node);
    } else if (controller_is_due(controller, power->probe_ms)) {
        Command *probe = controller_command(controller, COMMAND_PROBE);

        probe->to = g_strdup(node->name);
        probe->config = power->task ? control_config_ref(power->task->config) : NULL;
        power->probe_id = probe->id;
        probe_in(controller, node, PROBE_WAIT_MS);
    }
}

/* A restart has left the host out of the configuration, and its power driver with it. */
static void abandon(Controller *controller, InventoryHost *node)
{
    Operation *task = g_steal_pointer(&node->power.task);

    task_end(controller, task, STAGE_FAILED, "its host is no longer in the configuration");
    task_notice(controller, task, LEVEL_ERROR, "alarm", "needs attention",
                "placerd can no longer reach the host's power driver; see by hand whether the host "
                "is on or off");
}

static void tick_removed_hosts(Controller *controller)
{
    GHashTableIter iterator;
    void *value = NULL;

    g_hash_table_iter_init(&iterator, controller->node_index);
    while (g_hash_table_iter_next(&iterator, NULL, &value)) {
        InventoryHost *node = value;

        if (node->config || !node->power.task)
            continue;
        if (config_of(node))
            tick_node(controller, node);
        else
            abandon(controller, node);
    }
}

void switching_tick(Controller *controller)
{
    if (g_hash_table_size(controller->node_index) > controller->nodes->len)
        tick_removed_hosts(controller);
    for (guint i = 0; i < controller->nodes->len; i++)
        tick_node(controller, controller->nodes->pdata[i]);
}

static void heard_stopping(Controller *controller, InventoryHost *node)
{
    Power *power = &node->power;

    if (has_booted_anew(node) && power->libvirt_missed) {
        come_to_rest(controller, node, POWER_ON, "it booted again before it was seen to be off");
        return;
    }
    /* It may have rebooted just before the request, which then reached this boot. */
    if (g_strcmp0(power->boot_id, node_boot_id(node)) != 0) {
        replace_text(&power->boot_id, node_boot_id(node));
        durable_mark_node(controller, node);
    }
    power_alarms_note_guests(controller, node);
    if (node->reported_ms >= power->timeout_ms)
        controller_wake_at(controller, controller->now.ms);
}

/* It was taken for off, but the boot that was asked to power off is still running. */
static void resume_stopping(Controller *controller, InventoryHost *node)
{
    Power *power = &node->power;

    come_to_rest(controller, node, POWER_STOPPING,
                 power->task ? "it has not gone off yet: it reports with the same boot id" : NULL);
    power->timeout_ms = power->stop_timeout_ms;
    probe_in(controller, node, 0);
    power_alarms_note_guests(controller, node);
}

void switching_heard(Controller *controller, InventoryHost *node)
{
    const Power *power = &node->power;

    if (controller->holds[HOLD_STANDBY])
        return;
    if (power->state == POWER_ON)
        power_alarms_note_report(controller, node);
    else if (power->state == POWER_STOPPING)
        heard_stopping(controller, node);
    else if (node->reported_ms >= power->since_ms && may_still_go_down(controller, node))
        resume_stopping(controller, node);
    else if (node->reported_ms >= power->since_ms && power->probe_id == 0)
        probe_in(controller, node, 0);
}

static void take_result(Controller *controller, InventoryHost *node, const Event *event)
{
    Operation *task = node->power.task;
    const char *text = event->text ? event->text : "no reason was given";

    node->power.command_id = 0;
    if (node->power.state == POWER_STOPPING)
        start_stop_timeout(controller, node, 0);
    if (event->result == RESULT_DONE) {
        probe_in(controller, node, 0);
    } else if (node->power.state == POWER_STARTING) {
        fail_to_wake(controller, node, text);
    } else if (event->result == RESULT_REFUSED) {
        g_autofree char *failure = g_strdup_printf("it was not switched off: %s", text);

        come_to_rest(controller, node, POWER_ON, failure);
    } else {
        /* The request may have got through, so the host takes no guest until the time is up. */
        replace_text(&task->error, text);
        task_enter(controller, task, STAGE_RUNNING, text);
        probe_in(controller, node, 0);
    }
}

void switching_take_result(Controller *controller, const Event *event)
{
    GHashTableIter iterator;
    void *value = NULL;

    g_hash_table_iter_init(&iterator, controller->node_index);
    while (event->id != 0 && g_hash_table_iter_next(&iterator, NULL, &value)) {
        InventoryHost *node = value;

        if (node->power.command_id == event->id)
            take_result(controller, node, event);
    }
}

static bool is_back(const Controller *controller, const InventoryHost *node, const Event *probe)
{
    return probe->libvirt_answers && node->reported_ms >= node->power.since_ms &&
           node_is_heard(node, controller->now.ms) && !may_still_go_down(controller, node);
}

static bool has_gone_off(const Controller *controller, const InventoryHost *node,
                         const Event *probe)
{
    bool silent = controller->now.ms >= MAX(node_silent_ms(node), node->power.hushed_ms);

    /* When its BMC is out of reach too, the fault is likelier to be the network's. */
    if (probe->libvirt_answers || probe->text || probe->reading == POWER_READING_ON)
        return false;

    /* A reading is enough only if the boot id can show it to be false, and has not done so. */
    return silent || (probe->reading == POWER_READING_OFF && node->power.task &&
                      !config_of(node)->keeps_boot_id);
}

/* The guests that were started during the shutdown. */
static void mark_guests_stopped(Controller *controller, InventoryHost *node)
{
    for (guint i = 0; i < node->guests->len; i++) {
        InventoryVm *guest = node->guests->pdata[i];
        Observation sighting = *guest_sighting(guest, node);

        sighting.state = VM_STOPPED;
        sighting.incoming = false;
        guest_sight(controller, guest, sighting);
    }
}

static void probed_on(Controller *controller, InventoryHost *node, G_GNUC_UNUSED const Event *probe)
{
    recheck_reading_later(controller, node);
}

static void probed_stopping(Controller *controller, InventoryHost *node, const Event *probe)
{
    if (!has_gone_off(controller, node, probe)) {
        node->power.libvirt_missed |= !probe->libvirt_answers;
        probe_in(controller, node, probe_gap_ms(controller));
        return;
    }
    if (probe->reading == POWER_READING_OFF && !config_of(node)->keeps_boot_id)
        mark_guests_stopped(controller, node);
    come_to_rest(controller, node, POWER_OFF, NULL);
}

static void probed_off(Controller *controller, InventoryHost *node, const Event *probe)
{
    node->power.probe_ms = NEVER;
    if (!is_back(controller, node, probe))
        return;
    effects_notice(controller->effects, LEVEL_INFO, "host_woke", node->name, NULL,
                   "%s is on again without having been woken by placerd", node->name);
    come_to_rest(controller, node, POWER_ON, NULL);
}

/* Only a host that placerd powered off, and that really went down, proves its power driver. */
static void finish_waking(Controller *controller, InventoryHost *node)
{
    Power *power = &node->power;
    bool proved =
        node_was_put_to_sleep(node) && (config_of(node)->keeps_boot_id || has_booted_anew(node));

    if (!proved && power->task && power->task->test) {
        g_clear_pointer(&power->proved_path, g_free);
        come_to_rest(controller, node, POWER_ON,
                     "it came back without a new boot id, so it was not seen to power off");
        return;
    }
    /* A reload may have changed the driver since the host was powered off with it. */
    if (proved && g_strcmp0(power->off_path, config_of(node)->wake_path) == 0)
        power_limits_note_proof(node);
    power->barred_ms = LONG_AGO;
    come_to_rest(controller, node, POWER_ON, NULL);
}

static void probed_waking(Controller *controller, InventoryHost *node, const Event *probe)
{
    Power *power = &node->power;

    /* The reports of a host that has left the configuration are refused, so none can be awaited. */
    if (!node->config && probe->libvirt_answers) {
        come_to_rest(controller, node, POWER_ON,
                     power->task->test
                         ? "it is on again, but left the configuration during the test"
                         : NULL);
        return;
    }
    if (is_back(controller, node, probe)) {
        finish_waking(controller, node);
        return;
    }

    /* A magic packet may be lost, and a BMC ignores "on" while the host is still going down. */
    if (probe->reading != POWER_READING_ON && controller->now.ms >= power->resend_ms &&
        power->task && controller->config->mode != MODE_DRY_RUN) {
        task_command(controller, power->task, COMMAND_POWER_ON);
        power->resend_ms = controller->now.ms + PROBES_PER_WAKE * probe_gap_ms(controller);
    }
    probe_in(controller, node, probe_gap_ms(controller));
}

void switching_take_probe(Controller *controller, const Event *event)
{
    static void (*const on_probe[POWER_STATE_COUNT])(Controller *, InventoryHost *,
                                                     const Event *) = {
        [POWER_ON] = probed_on,
        [POWER_STOPPING] = probed_stopping,
        [POWER_OFF] = probed_off,
        [POWER_STARTING] = probed_waking,
    };
    InventoryHost *node = g_hash_table_lookup(controller->node_index, event->host);

    if (!node || !config_of(node) || event->id == 0 || node->power.probe_id != event->id)
        return;
    node->power.probe_id = 0;
    power_alarms_note_probe(controller, node, event);
    on_probe[node->power.state](controller, node, event);
}
