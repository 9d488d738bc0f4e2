#include "control/switching.h"

#include "control/durable.h"
#include "control/guest.h"
#include "control/node.h"
#include "control/planning.h"
#include "control/task.h"

/* BMCs are slow, and some misbehave when asked more often. */
#define PROBE_GAP_MS (5 * SECOND_MS)
#define PROBE_WAIT_MS (2 * MINUTE_MS)
#define PROBES_PER_WAKE 2

#define TO(state) (1U << POWER_##state)

static const unsigned next_states[POWER_STATE_COUNT] = {
    [POWER_ON] = TO(STOPPING) | TO(WAKING), /* the operator may wake a host that we did not stop */
    [POWER_STOPPING] = TO(OFF) | TO(ON),
    [POWER_OFF] = TO(WAKING) | TO(ON),
    [POWER_WAKING] = TO(ON) | TO(OFF),
};

bool switching_wake_is_proved(const Controller *controller, const Node *node)
{
    const HostConfig *config = node->config;

    return !controller->settings->power.require_test || config->wake_trusted ||
           (node->power.proved_path && g_strcmp0(node->power.proved_path, config->wake_path) == 0);
}

static bool is_this_machine(const Controller *controller, const Node *node)
{
    const char *boot_id = controller->config->boot_id;

    return boot_id && !node->config->nested && node->facts &&
           g_strcmp0(node->facts->boot_id, boot_id) == 0;
}

/* A snapshot lists a guest once, so the planner cannot see these; with autostart they are a hazard.
 */
static const Guest *find_second_definition(const Node *node)
{
    for (guint i = 0; i < node->guests->len; i++) {
        const Guest *guest = node->guests->pdata[i];
        const Task *task = guest->task;
        bool second = task ? task->from != node && task->to != node : guest->sightings->len > 1;

        if (second && guest_sighting(guest, node)->state == VM_STOPPED)
            return guest;
    }
    return NULL;
}

/* Its libvirt is needed to learn what became of the move. */
static const Task *find_unknown_outcome(const Controller *controller, const Node *node)
{
    for (guint i = 0; i < controller->active->len; i++) {
        const Task *task = controller->active->pdata[i];

        if (task->stuck && (task->from == node || task->to == node))
            return task;
    }
    return NULL;
}

static int cycles_today(const Power *power, int64_t now_ms)
{
    int count = 0;

    for (guint i = 0; i < power->off_times_ms->len; i++)
        count += g_array_index(power->off_times_ms, int64_t, i) > now_ms - DAY_MS;
    return count;
}

static char *why_too_soon(const Power *power, const char *state, int64_t least_ms, int64_t now_ms)
{
    if (now_ms < power->barred_ms) {
        return g_strdup_printf("%s; not tried again for %s", power->barred_because,
                               units_duration(power->barred_ms - now_ms).text);
    }
    if (now_ms < power->since_ms + least_ms) {
        return g_strdup_printf("it has been %s for %s, less than power.min_%s_time of %s", state,
                               units_duration(now_ms - power->since_ms).text, state,
                               units_duration(least_ms).text);
    }
    return NULL;
}

char *switching_why_stay_on(const Controller *controller, const Node *node, Cause cause, bool test,
                            int64_t now_ms)
{
    const PowerSettings *settings = &controller->settings->power;
    const Guest *twice_defined = find_second_definition(node);
    const Task *unknown = find_unknown_outcome(controller, node);

    if (!node->spec->can_power)
        return g_strdup("it has no power driver");
    if (node->power.state != POWER_ON)
        return g_strdup_printf("it is %s", power_state_name(node->power.state));
    if (is_this_machine(controller, node))
        return g_strdup("placerd runs on it");
    if (twice_defined) {
        return g_strdup_printf("it holds a second definition of %s, which another host also has",
                               twice_defined->spec->name);
    }
    if (unknown)
        return g_strdup_printf("what became of the move of %s is not known", unknown->op.vm);
    if (!test && !switching_wake_is_proved(controller, node))
        return g_strdup("it has not been shown to wake; run `placerctl power test` on it");
    if (cause == CAUSE_OPERATOR)
        return NULL;
    if (settings->max_cycles_per_day != NO_LIMIT &&
        cycles_today(&node->power, now_ms) >= settings->max_cycles_per_day) {
        return g_strdup_printf(
            "it has been switched off %d times in a day (power.max_cycles_per_day)",
            cycles_today(&node->power, now_ms));
    }
    return why_too_soon(&node->power, "on", settings->min_on_ms, now_ms);
}

char *switching_why_stay_off(const Controller *controller, const Node *node, Cause cause,
                             int64_t now_ms)
{
    const Power *power = &node->power;
    int64_t timer_ms = power->slept_ms + node->config->timer_wake_ms;
    bool silent_by_itself = power->state == POWER_ON && !node_is_heard(node, now_ms);

    if (!node->spec->can_power)
        return g_strdup("it has no power driver");
    if (power->state != POWER_OFF && !(silent_by_itself && cause == CAUSE_OPERATOR))
        return g_strdup_printf("it is %s", power_state_name(power->state));
    if (cause == CAUSE_OPERATOR)
        return NULL;
    if (node_is_drained(node) || node->config->state == HOST_EXCLUDED)
        return g_strdup_printf("it is %s", node_is_drained(node) ? "in maintenance" : "excluded");
    if (now_ms < timer_ms) {
        return g_strdup_printf("only its timer wakes it, in %s",
                               units_duration(timer_ms - now_ms).text);
    }
    return why_too_soon(power, "off", controller->settings->power.min_off_ms, now_ms);
}

void switching_bar(Controller *controller, Node *node, const char *because)
{
    node->power.barred_ms = controller->now.ms + controller->settings->power.backoff_ms;
    replace_text(&node->power.barred_because, because);
    durable_mark_node(controller, node);
}

static int64_t probe_gap_ms(const Controller *controller)
{
    return MIN(PROBE_GAP_MS, controller->settings->interval_ms);
}

static void probe_in(Controller *controller, Node *node, int64_t delay_ms)
{
    node->power.probe_ms = controller->now.ms + delay_ms;
    controller_wake_at(controller, node->power.probe_ms);
}

static void enter(Controller *controller, Node *node, PowerState state)
{
    Power *power = &node->power;

    g_assert(next_states[power->state] >> state & 1);
    power->state = state;
    power->since_ms = controller->now.ms;
    power->command_id = 0;
    power->probe_id = 0;
    power->probe_ms = NEVER;
    if (state == POWER_ON)
        power->slept_ms = LONG_AGO;
    node->surplus_since_ms = NEVER;
    node->silent_since_ms = NEVER;
    durable_mark_node(controller, node);
}

/* Ends the task, if there is one; it failed if there is a `failure`. */
static void come_to_rest(Controller *controller, Node *node, PowerState state, const char *failure)
{
    Task *task = g_steal_pointer(&node->power.task);

    enter(controller, node, state);
    if (failure)
        switching_bar(controller, node, failure);
    if (task) {
        task_end(controller, task, failure ? STAGE_FAILED : STAGE_DONE, failure);
        planning_after_task(controller, task);
    } else {
        planning_hurry(controller);
    }
}

static void note_cycle(Power *power, int64_t now_ms)
{
    while (power->off_times_ms->len > 0 &&
           g_array_index(power->off_times_ms, int64_t, 0) <= now_ms - DAY_MS)
        g_array_remove_index(power->off_times_ms, 0);
    g_array_append_val(power->off_times_ms, now_ms);
}

void switching_begin(Controller *controller, Task *task)
{
    const PowerSettings *settings = &controller->settings->power;
    Node *node = task->to;
    Power *power = &node->power;
    int64_t now_ms = controller->now.ms;
    bool off = task->op.type == ACTION_POWER_OFF;

    enter(controller, node, off ? POWER_STOPPING : POWER_WAKING);
    if (off) {
        power->slept_ms = now_ms;
        power->timeout_ms = now_ms + settings->sleep_timeout_ms;
        power->hushed_ms = now_ms + node_patience_ms(node);
        if (task->op.cause != CAUSE_OPERATOR)
            note_cycle(power, now_ms);
    } else {
        power->timeout_ms =
            MAX(now_ms, power->slept_ms + node->config->timer_wake_ms) + settings->wake_timeout_ms;
        power->resend_ms = now_ms + PROBES_PER_WAKE * probe_gap_ms(controller);
    }
    power->task = task;
    task_enter(controller, task, STAGE_RUNNING, NULL);
    power->command_id =
        task_command(controller, task, off ? COMMAND_POWER_OFF : COMMAND_POWER_ON)->id;
    probe_in(controller, node, PROBE_WAIT_MS);
    controller_wake_at(controller, power->timeout_ms);
}

static void fail_to_wake(Controller *controller, Node *node, const char *why)
{
    g_autofree char *failure = g_strdup_printf("it did not wake: %s", why);

    come_to_rest(controller, node, node->power.slept_ms == LONG_AGO ? POWER_ON : POWER_OFF,
                 failure);
}

static void time_out(Controller *controller, Node *node)
{
    const PowerSettings *settings = &controller->settings->power;
    const Task *task = node->power.task;

    if (node->power.state == POWER_WAKING) {
        g_autofree char *why =
            g_strdup_printf("its agent and libvirt did not both answer within %s",
                            units_duration(settings->wake_timeout_ms).text);

        g_clear_pointer(&node->power.proved_path, g_free);
        fail_to_wake(controller, node, why);
        return;
    }

    /* One that hangs on its way down may yet go off, so it stays remembered as ours to wake. */
    bool heard = node_is_heard(node, controller->now.ms);
    g_autofree char *failure = g_strdup_printf(
        "it did not switch off within %s%s%s%s", units_duration(settings->sleep_timeout_ms).text,
        heard ? "" : ", and no longer reports", task && task->error ? ": " : "",
        task && task->error ? task->error : "");

    come_to_rest(controller, node, heard ? POWER_ON : POWER_OFF, failure);
}

static bool has_timed_out(Controller *controller, const Node *node)
{
    const Power *power = &node->power;

    if (power->state == POWER_OFF || !controller_is_due(controller, power->timeout_ms))
        return false;

    /* It may have gone down since its last report, so wait for another, or for silence. */
    return power->state == POWER_WAKING || node->reported_ms >= power->timeout_ms ||
           controller_is_due(controller, node_silent_ms(node));
}

static void tick_node(Controller *controller, Node *node)
{
    Power *power = &node->power;

    if (has_timed_out(controller, node)) {
        time_out(controller, node);
    } else if (controller_is_due(controller, power->probe_ms)) {
        Command *probe = controller_command(controller, COMMAND_PROBE);

        probe->to = g_strdup(node->name);
        power->probe_id = probe->id;
        probe_in(controller, node, PROBE_WAIT_MS);
    }
}

void switching_tick(Controller *controller)
{
    for (guint i = 0; i < controller->nodes->len; i++) {
        Node *node = controller->nodes->pdata[i];

        if (node->power.state != POWER_ON)
            tick_node(controller, node);
    }
}

void switching_heard(Controller *controller, Node *node)
{
    const Power *power = &node->power;
    bool asleep = power->state == POWER_OFF || power->state == POWER_WAKING;

    if (asleep && node->reported_ms >= power->since_ms && power->probe_id == 0)
        probe_in(controller, node, 0);
    if (power->state == POWER_STOPPING && node->reported_ms >= power->timeout_ms)
        controller_wake_at(controller, controller->now.ms);
}

static void take_result(Controller *controller, Node *node, const Event *event)
{
    Task *task = node->power.task;
    const char *text = event->text ? event->text : "no reason was given";

    node->power.command_id = 0;
    node->power.hushed_ms = controller->now.ms + node_patience_ms(node);
    if (event->result == RESULT_DONE) {
        probe_in(controller, node, 0);
    } else if (node->power.state == POWER_WAKING) {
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
    for (guint i = 0; event->id != 0 && i < controller->nodes->len; i++) {
        Node *node = controller->nodes->pdata[i];

        if (node->power.command_id == event->id)
            take_result(controller, node, event);
    }
}

static bool answers(const Controller *controller, const Node *node, const Event *probe)
{
    return probe->libvirt_answers && probe->reading != POWER_READING_OFF &&
           node->reported_ms >= node->power.since_ms && node_is_heard(node, controller->now.ms);
}

static void probed_stopping(Controller *controller, Node *node, const Event *probe)
{
    /* When its BMC is out of reach too, the fault is likelier to be the network's. */
    bool gone = !probe->text && !probe->libvirt_answers &&
                controller->now.ms >= MAX(node_silent_ms(node), node->power.hushed_ms);

    if (probe->reading == POWER_READING_OFF || (probe->reading == POWER_READING_UNKNOWN && gone))
        come_to_rest(controller, node, POWER_OFF, NULL);
    else
        probe_in(controller, node, probe_gap_ms(controller));
}

static void probed_off(Controller *controller, Node *node, const Event *probe)
{
    node->power.probe_ms = NEVER;
    if (!answers(controller, node, probe))
        return;
    effects_notice(controller->effects, LEVEL_INFO, "host_woke", node->name, NULL,
                   "%s is on again without having been woken by placerd", node->name);
    come_to_rest(controller, node, POWER_ON, NULL);
}

static void probed_waking(Controller *controller, Node *node, const Event *probe)
{
    Power *power = &node->power;

    if (answers(controller, node, probe)) {
        if (power->slept_ms != LONG_AGO)
            replace_text(&power->proved_path, node->config->wake_path);
        power->barred_ms = LONG_AGO;
        come_to_rest(controller, node, POWER_ON, NULL);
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
    static void (*const on_probe[POWER_STATE_COUNT])(Controller *, Node *, const Event *) = {
        [POWER_STOPPING] = probed_stopping,
        [POWER_OFF] = probed_off,
        [POWER_WAKING] = probed_waking,
    };
    Node *node = g_hash_table_lookup(controller->node_index, event->host);

    if (!node || !node->config || event->id == 0 || node->power.probe_id != event->id)
        return;
    node->power.probe_id = 0;
    on_probe[node->power.state](controller, node, event);
}
