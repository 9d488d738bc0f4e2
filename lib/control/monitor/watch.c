#include "control/monitor/watch.h"

#include "control/inventory/host.h"
#include "control/inventory/vm.h"
#include "control/monitor/duplicates.h"
#include "control/scheduler/planning.h"
#include "control/state/persist.h"

/* Hosts that fall silent within this time of each other may have been cut off by one fault. */
#define TOGETHER_MS (2 * MINUTE_MS)

#define TRAFFIC_WINDOWS 12
#define SAVE_ENERGY_MS (10 * MINUTE_MS)
#define DIRTY_RATE_GOOD_MS HOUR_MS

static bool should_report(const InventoryHost *node)
{
    return node->power.state == POWER_ON && (node->reported_ms != LONG_AGO || node->expected);
}

static void note_silence(Controller *controller, InventoryHost *node)
{
    int64_t silent_ms = node_silent_ms(node);

    if (!should_report(node) || node->silent_since_ms != NEVER)
        return;
    if (controller->now.ms < silent_ms) {
        controller->watch_ms = MIN(controller->watch_ms, silent_ms);
        return;
    }
    /* An earlier process heard it, so a restart does not make a partition look like health. */
    if (node->reported_ms == LONG_AGO) {
        node->silent_since_ms = controller->now.ms;
        return;
    }
    node->silent_since_ms = silent_ms;
    controller->inventory_changed = controller->report_times_due = true;
    effects_notice(controller->effects, LEVEL_WARNING, "host_silent", node->name, NULL,
                   "%s has not reported for %s; it is unknown, and neither source nor target",
                   node->name, units_duration(controller->now.ms - node->reported_ms).text);
    planning_hurry(controller);
}

static bool is_relied_on(const InventoryHost *node)
{
    return should_report(node) && node->expected && !node_is_drained(node) &&
           node->config->state != HOST_EXCLUDED;
}

/* When more than a third go at once, the likelier fault is placerd's own view of the network. */
static char *find_suspicion(const Controller *controller)
{
    int64_t latest_ms = LONG_AGO;
    int relied_on = 0;
    int silent = 0;

    for (guint i = 0; i < controller->nodes->len; i++) {
        const InventoryHost *node = controller->nodes->pdata[i];

        relied_on += is_relied_on(node);
        if (is_relied_on(node) && node->silent_since_ms != NEVER)
            latest_ms = MAX(latest_ms, node->silent_since_ms);
    }
    for (guint i = 0; latest_ms != LONG_AGO && i < controller->nodes->len; i++) {
        const InventoryHost *node = controller->nodes->pdata[i];

        silent += is_relied_on(node) && node->silent_since_ms != NEVER &&
                  (controller->suspicion || node->silent_since_ms >= latest_ms - TOGETHER_MS);
    }
    if (silent < 2 || 3 * silent <= relied_on)
        return NULL;
    if (controller->now.ms < controller->muster_ms) {
        return g_strdup_printf("placerd has just started, and waits to hear from %d of %d hosts",
                               silent, relied_on);
    }
    return g_strdup_printf("%d of %d hosts fell silent together, so placerd may be the one that is "
                           "cut off; it acts again when they report, or on `placerctl resume "
                           "--accept-silence`",
                           silent, relied_on);
}

static void judge_suspicion(Controller *controller)
{
    char *suspicion = find_suspicion(controller);
    bool changed = !suspicion != !controller->suspicion;

    g_free(controller->suspicion);
    controller->suspicion = suspicion;
    if (changed)
        planning_start_over(controller);
    if (suspicion && controller->now.ms < controller->muster_ms) {
        controller->watch_ms = MIN(controller->watch_ms, controller->muster_ms);
        controller_wake_at(controller, controller->watch_ms);
        return;
    }
    if (suspicion && !controller->suspicion_raised)
        effects_notice(controller->effects, LEVEL_ERROR, "alarm", NULL, NULL, "%s", suspicion);
    if (!suspicion && controller->suspicion_raised)
        effects_notice(controller->effects, LEVEL_INFO, "hold_lifted", NULL, NULL,
                       "silent hosts no longer keep placerd from acting");
    controller->suspicion_raised = suspicion != NULL;
}

static void set_silence_accepted(Controller *controller, InventoryHost *node, bool accepted)
{
    if (node->expected != accepted && node->silence_accepted == accepted)
        return;
    durable_mark_node(controller, node);
    controller->inventory_changed = true;
    node->expected = !accepted;
    node->silence_accepted = accepted;
}

void watch_heard(Controller *controller, InventoryHost *node, int64_t sampled_ms)
{
    set_silence_accepted(controller, node, false);
    if (node->silent_since_ms == NEVER || controller->now.ms >= sampled_ms + node_patience_ms(node))
        return;
    node->silent_since_ms = NEVER;
    if (node->reported_ms != LONG_AGO) {
        effects_notice(controller->effects, LEVEL_INFO, "host_heard", node->name, NULL,
                       "%s is reporting again", node->name);
    }
    if (controller->suspicion)
        judge_suspicion(controller);
}

double watch_watts(const InventoryHost *node, int64_t now_ms)
{
    if (node->power.state == POWER_OFF)
        return 0;
    if (node->power.state != POWER_ON)
        return host_watts(node->spec, 0);
    return node_is_heard(node, now_ms) ? host_watts(node->spec, node->cpu_load) : 0;
}

static void meter_energy(Controller *controller)
{
    Energy *energy = &controller->energy;
    int64_t now_ms = controller->now.ms;
    double elapsed_s = (double)(now_ms - energy->metered_ms) / SECOND_MS;

    energy->used_joules += energy->watts * elapsed_s;
    energy->saved_joules += energy->saved_watts * elapsed_s;
    energy->metered_ms = now_ms;
    energy->watts = 0;
    energy->saved_watts = 0;
    for (guint i = 0; i < controller->nodes->len; i++) {
        const InventoryHost *node = controller->nodes->pdata[i];

        energy->watts += watch_watts(node, now_ms);
        if (node->power.state == POWER_OFF)
            energy->saved_watts += host_watts(node->spec, 0);
    }
    controller->unsaved |= now_ms >= energy->saved_ms + SAVE_ENERGY_MS;
}

void watch_hosts(Controller *controller)
{
    controller->watch_ms = NEVER;
    for (guint i = 0; i < controller->nodes->len; i++)
        note_silence(controller, controller->nodes->pdata[i]);
    controller_wake_at(controller, controller->watch_ms);
    judge_suspicion(controller);
    meter_energy(controller);
}

bool watch_awaits_reports(const Controller *controller, int64_t since_ms)
{
    for (guint i = 0; i < controller->nodes->len; i++) {
        const InventoryHost *node = controller->nodes->pdata[i];

        if (should_report(node) && node_is_heard(node, controller->now.ms) &&
            node->reported_ms < since_ms)
            return true;
    }
    return false;
}

void watch_accept_silence(Controller *controller)
{
    for (guint i = 0; i < controller->nodes->len; i++) {
        InventoryHost *node = controller->nodes->pdata[i];

        if (node->silent_since_ms != NEVER || node->reported_ms == LONG_AGO)
            set_silence_accepted(controller, node, true);
    }
    judge_suspicion(controller);
}

static void watch_home(Controller *controller, InventoryVm *guest)
{
    Location location = guest_locate(guest, controller->now.ms);
    InventoryHost *home = location.state == VM_STOPPED ? NULL : location.host;

    if (home)
        turnover_meter_count(controller->turnover, guest->spec->template_name);
    if (home == guest->home || guest->task)
        return;
    if (!home) {
        turnover_meter_depart(controller->turnover, guest->spec->template_name);
        controller->planning.departures++;
        if (location.host)
            window_clear(&guest->window);
    } else if (guest->home) {
        /* Somebody wanted it there, so do not move it straight back. */
        guest_note_move(controller, guest, guest->home);
    } else if (!guest->ticket &&
               guest->seen_ms > home->watched_since_ms + home->report_interval_ms &&
               !node_is_warming(home, controller->settings)) {
        turnover_meter_arrive(controller->turnover, guest->spec->template_name);
    }
    guest->home = home;
}

static bool knows_all_guests(const Controller *controller)
{
    for (guint i = 0; i < controller->nodes->len; i++) {
        if (node_guests_were_lost(controller->nodes->pdata[i]))
            return false;
    }
    return true;
}

void watch_guests(Controller *controller)
{
    GPtrArray *guests = controller->guests;
    int64_t now_ms = controller->now.ms;
    guint kept = 0;

    duplicates_watch(controller);
    for (guint i = 0; i < guests->len; i++) {
        InventoryVm *guest = guests->pdata[i];

        if (guest->paused_by_id != 0 && !guest_paused_on(guest) && knows_all_guests(controller)) {
            guest->paused_by_id = 0;
            durable_mark_guest(controller, guest);
        }
        /* A trial guest lives for seconds, which says nothing of how fast VMs come and go. */
        if (!g_str_equal(guest->key, TRIAL_GUEST_UUID))
            watch_home(controller, guest);
        if (now_ms >= guest->measured_ms + DIRTY_RATE_GOOD_MS)
            guest->dirty_bytes_per_s = NAN;
        if (guest_lapse(controller, guest)) {
            durable_forget_guest(controller, guest);
            g_hash_table_remove(controller->guest_index, guest->key);
            continue;
        }
        if (now_ms >= guest->forecast_saved_ms + HOUR_MS)
            durable_save_forecast(controller, guest);
        guests->pdata[kept++] = guest;
    }
    g_ptr_array_set_size(guests, (int)kept);
    turnover_meter_close_census(controller->turnover, now_ms,
                                TRAFFIC_WINDOWS * controller->settings->window_ms);
}
