/* Hosts going down and coming up, by request or by accident. */
#include <string.h>

#include "tests/faults/world.h"

/* Silence is the only sign of a suspend, so such a host must not linger for that long. */
#define MAX_LINGER_BEFORE_SUSPEND_MS (2 * REPORT_MS)

/* Enough for two of them to have come after the host's first report. */
#define FALSE_READINGS_FOR_ALARM 5

static void change_boot_id(Machine *machine)
{
    g_autoptr(HostFacts) before = machine->facts;

    machine->facts = host_facts_new();
    machine->facts->cpus = before->cpus;
    machine->facts->memory_bytes = before->memory_bytes;
    machine->facts->boot_id = g_strdup_printf("%d", ++machine->boots);
}

static void finish_booting(World *world, Job *job)
{
    Machine *machine = &world->machines[job->to];

    trace(world, "* %s is up", machine->name);
    if (!machine->suspends || !machine->put_to_sleep)
        change_boot_id(machine);
    machine->state = MACHINE_ON;
    machine->put_to_sleep = false;
    for (int t = 0; t < world->tenant_count; t++) {
        if (machine->domains[t].defined && machine->domains[t].autostart) {
            libvirt_activate(world, job->to, t, FAKE_RUNNING);
            world->tenants[t].disturbed = true;
        }
    }
}

void power_boot(World *world, Job *job)
{
    Machine *machine = &world->machines[job->to];

    if (machine->state != MACHINE_OFF)
        return;

    bool slow = strikes(world, 0.1, "host boots slowly", machine->name);

    machine->state = MACHINE_BOOTING;
    job_then(world, job, roll(world, 5 * SECOND_MS, (slow ? 150 : 30) * SECOND_MS), finish_booting);
}

void power_lose(World *world, int m)
{
    Machine *machine = &world->machines[m];

    machine->state = MACHINE_OFF;
    for (int t = 0; t < world->tenant_count; t++) {
        if (machine->domains[t].state == FAKE_INACTIVE)
            continue;
        world->tenants[t].disturbed = true;
        libvirt_activate(world, m, t, FAKE_INACTIVE);
    }
}

static void go_dark(World *world, Job *job)
{
    trace(world, "* %s is off", world->machines[job->to].name);
    world->machines[job->to].state = MACHINE_OFF;
}

static void halt(World *world, Job *job)
{
    Machine *machine = &world->machines[job->to];
    bool hangs = strikes(world, 0.1, "host hangs on its way down", machine->name);

    trace(world, "* %s stops answering", machine->name);
    power_lose(world, job->to);
    machine->state = MACHINE_HALTING;
    job_then(world, job, roll(world, 0, hangs ? 3 * MINUTE_MS : 10 * SECOND_MS), go_dark);
}

static void start_late_guest(World *world, Job *job)
{
    Machine *machine = &world->machines[job->to];
    int t = machine->state == MACHINE_LEAVING ? draw_tenant(world, NOBODY) : NOBODY;

    if (t == NOBODY)
        return;

    Tenant *tenant = &world->tenants[t];

    note(world, "guest started during a shutdown", machine->name);
    tenant->late = tenant->own_uuid = tenant->disturbed = tenant->untidy = true;
    libvirt_activate(world, job->to, t, FAKE_RUNNING);
}

static bool is_empty(const World *world, const Machine *machine)
{
    for (int t = 0; t < world->tenant_count; t++) {
        if (domain_exists(&machine->domains[t]))
            return false;
    }
    return true;
}

void power_off(World *world, Job *job)
{
    Machine *machine = &world->machines[job->to];
    int64_t linger_ms = 5 * SECOND_MS;

    if (!machine_answers(world, machine) || !is_empty(world, machine)) {
        daemon_result(world, job, RESULT_REFUSED);
        return;
    }
    daemon_result(world, job,
                  strikes(world, 0.1, "power request reported as an error", machine->name)
                      ? RESULT_FAILED
                      : RESULT_DONE);
    if (machine->state != MACHINE_ON || strikes(world, 0.1, "host stays on", machine->name))
        return;
    if (strikes(world, 0.2, "host slow to go down", machine->name)) {
        linger_ms = machine->suspends
                        ? MAX_LINGER_BEFORE_SUSPEND_MS - 5 * SECOND_MS
                        : world->config->settings->power.sleep_timeout_ms - 15 * SECOND_MS;
        if (!machine->suspends && chance(world, 0.4))
            job_add(world, roll(world, 0, REPORT_MS), start_late_guest)->to = job->to;
    }
    machine->state = MACHINE_LEAVING;
    machine->put_to_sleep = true;
    job_then(world, job, roll(world, 0, linger_ms), halt);
}

void power_on(World *world, Job *job)
{
    Machine *machine = &world->machines[job->to];

    if (world->now_ms < machine->cut_ms) {
        daemon_result(world, job, RESULT_FAILED);
        return;
    }
    daemon_result(world, job,
                  strikes(world, 0.1, "power request reported as an error", machine->name)
                      ? RESULT_FAILED
                      : RESULT_DONE);
    if (strikes(world, 0.1, "host fails to wake", machine->name))
        machine->deaf_ms = world->now_ms + roll(world, 0, 4 * MINUTE_MS);
    if (world->now_ms >= machine->deaf_ms)
        power_boot(world, job);
}

static PowerReading read_bmc(World *world, Machine *machine)
{
    if (machine->state == MACHINE_OFF) {
        machine->bmc_stuck |= strikes(world, 0.15, "BMC sticks at off", machine->name);
        machine->false_readings = 0;
        return POWER_READING_OFF;
    }
    machine->false_readings += machine->bmc_stuck && world->calm && machine->state == MACHINE_ON;
    return machine->bmc_stuck || strikes(world, 0.05, "BMC reads off falsely", machine->name)
               ? POWER_READING_OFF
               : POWER_READING_ON;
}

void power_probe(World *world, Job *job)
{
    Machine *machine = &world->machines[job->to];
    Event event = {.type = EVENT_PROBED,
                   .host = machine->name,
                   .libvirt_answers = machine_answers(world, machine)};

    if (machine->has_bmc && world->now_ms < machine->cut_ms)
        event.text = "the BMC does not answer";
    else if (machine->has_bmc)
        event.reading = read_bmc(world, machine);
    daemon_answer(world, job, event);
}

/* Counts the alarms that have the words of `format`, with the name in it. */
G_GNUC_PRINTF(2, 3)
static guint count_alarms(const Status *status, const char *format, ...)
{
    va_list arguments;
    guint count = 0;

    va_start(arguments, format);
    g_autofree char *words = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    for (guint i = 0; i < status->alarms->len; i++)
        count += strstr(status->alarms->pdata[i], words) != NULL;
    return count;
}

static void check_late_guests(World *world, const Event *report)
{
    const Machine *machine = &world->machines[find_machine(world, report->host)];
    int64_t sampled_ms = report->report->sampled_ms - world->daemon.clock_ms;

    for (int t = 0; sampled_ms == machine->heard_sample_ms && t < world->tenant_count; t++) {
        const Domain *domain = &machine->domains[t];

        if (!world->tenants[t].late || !machine->put_to_sleep || !domain_is_live(domain) ||
            domain->known_turn != world->turn)
            continue;

        g_autoptr(Status) status = controller_status(world->daemon.controller, daemon_now(world));

        if (count_alarms(status, "%s was started on %s", tenant_name(world, t), machine->name) > 0)
            note(world, "alarm about a guest started during a shutdown", NULL);
        else if (count_running(world, t) == 1)
            fail(world, "alarm", "%s is about to go down with %s, and nothing says so",
                 tenant_name(world, t), machine->name);
    }
}

static bool raises_alarm(const Effects *effects, const char *host)
{
    for (guint i = 0; i < effects->notices->len; i++) {
        const Notice *notice = &g_array_index(effects->notices, Notice, i);

        if (g_str_equal(notice->kind, "alarm") && g_strcmp0(notice->host, host) == 0)
            return true;
    }
    return false;
}

static void check_outcome(World *world, const OperationInfo *row)
{
    int m = find_machine(world, row->to);

    if (row->stage == STAGE_FAILED && strstr(row->detail, " within ")) {
        note(world, "alarm about a power time-out", NULL);
        if (!raises_alarm(world->daemon.effects, row->to))
            fail(world, "alarm", "there is none though %s: %s", row->to, row->detail);
    }
    if (row->stage == STAGE_DONE && row->type == ACTION_POWER_OFF && world->machines[m].has_bmc &&
        !world->machines[m].removed) {
        g_autoptr(Status) status = controller_status(world->daemon.controller, daemon_now(world));

        if (g_array_index(status->hosts, HostStatus, m).active_vms > 0)
            fail(world, "wrong view", "%s is off, and is said to run a guest", row->to);
    }
}

static void check_proof(World *world, const Record *record)
{
    static const char prefix[] = "host/";
    const char *path = NULL;

    if (!g_str_has_prefix(record->key, prefix) || !record->value ||
        !g_variant_lookup(record->value, "proved_path", "&s", &path))
        return;

    const Machine *machine = &world->machines[find_machine(world, record->key + strlen(prefix))];

    if (!machine->suspends && machine->boots == 0)
        fail(world, "proof", "%s has passed the power test, and has never been off", machine->name);
}

void power_check_step(World *world, const Event *event)
{
    const Effects *effects = world->daemon.effects;

    if (event->type == EVENT_REPORT)
        check_late_guests(world, event);
    for (int m = 0; m < world->machine_count; m++) {
        if (raises_alarm(effects, world->machines[m].name))
            world->acted_ms = world->now_ms;
    }
    for (guint i = 0; i < effects->history->len; i++) {
        const OperationInfo *row = &g_array_index(effects->history, OperationInfo, i);

        if (!row->vm_key)
            check_outcome(world, row);
    }
    for (guint i = 0; i < effects->records->len; i++)
        check_proof(world, &g_array_index(effects->records, Record, i));
}

guint power_check_alarms(World *world, const Status *status)
{
    guint count = 0;

    for (int m = 0; m < world->machine_count; m++) {
        const Machine *machine = &world->machines[m];
        guint stuck = count_alarms(status, "driver of %s reads off", machine->name);
        guint while_off = count_alarms(status, "%s: it did not", machine->name) +
                          count_alarms(status, "started on %s after", machine->name);

        if (stuck ? !machine->bmc_stuck : machine->false_readings >= FALSE_READINGS_FOR_ALARM)
            fail(world, "alarm", "there are %u about the BMC of %s", stuck, machine->name);
        if (while_off > 0 && !machine->put_to_sleep)
            fail(world, "alarm", "%s is back, and its alarm stays", machine->name);
        count += stuck + while_off;
    }
    return count;
}
