/* Fake power control: hosts power off and on, by request or by a fault. Also checks the alarms. */
#include <string.h>

#include "tests/faults/world.h"

/* Missing reports are the only sign of a suspend, so such a host must go down within this time. */
#define MAX_LINGER_BEFORE_SUSPEND_MS (2 * REPORT_MS)

/* Enough false readings for two of them to have followed the host's first report. */
#define FALSE_READINGS_FOR_ALARM 5

static void change_boot_id(FakeHost *host)
{
    g_autoptr(HostFacts) before = host->facts;

    host->facts = host_facts_new();
    host->facts->cpus = before->cpus;
    host->facts->memory_bytes = before->memory_bytes;
    host->facts->boot_id = g_strdup_printf("%s-%d", host->name, ++host->boots);
}

static bool was_fenced_since(const FakeHost *host, const FakeJob *job)
{
    return host->cut_seq > job->seq;
}

static void finish_booting(FakeWorld *world, FakeJob *job)
{
    FakeHost *host = &world->hosts[job->to];

    if (was_fenced_since(host, job))
        return;
    trace(world, "* %s is up", host->name);
    if (!host->suspends || !host->powered_off || host->cut_seq > host->booted_seq)
        change_boot_id(host);
    host->state = FAKE_HOST_ON;
    host->booted_seq = world->seq;
    host->powered_off = false;
    for (int v = 0; v < world->vm_count; v++) {
        if (host->domains[v].defined && host->domains[v].autostart && hook_start(world, job->to, v))
            world->vms[v].disturbed = true;
    }
}

void power_boot(FakeWorld *world, FakeJob *job)
{
    FakeHost *host = &world->hosts[job->to];

    if (host->state != FAKE_HOST_OFF || was_fenced_since(host, job))
        return;

    bool slow = inject_fault(world, 0.1, "host boots slowly", host->name);

    host->state = FAKE_HOST_BOOTING;
    job_then(world, job, random_between(world, 5 * SECOND_MS, (slow ? 150 : 30) * SECOND_MS),
             finish_booting);
}

void power_lose(FakeWorld *world, int h)
{
    FakeHost *host = &world->hosts[h];

    if (world->options.recovery)
        recovery_note_loss(world, h);
    host->state = FAKE_HOST_OFF;
    for (int v = 0; v < world->vm_count; v++) {
        if (host->domains[v].state == FAKE_INACTIVE)
            continue;
        world->vms[v].disturbed = true;
        libvirt_activate(world, h, v, FAKE_INACTIVE);
    }
}

static void finish_power_off(FakeWorld *world, FakeJob *job)
{
    if (was_fenced_since(&world->hosts[job->to], job))
        return;
    trace(world, "* %s is off", world->hosts[job->to].name);
    world->hosts[job->to].state = FAKE_HOST_OFF;
}

static void halt(FakeWorld *world, FakeJob *job)
{
    FakeHost *host = &world->hosts[job->to];

    if (was_fenced_since(host, job))
        return;

    bool hangs = inject_fault(world, 0.1, "host hangs on its way down", host->name);

    trace(world, "* %s stops answering", host->name);
    power_lose(world, job->to);
    host->state = FAKE_HOST_HALTING;
    job_then(world, job, random_between(world, 0, hangs ? 3 * MINUTE_MS : 10 * SECOND_MS),
             finish_power_off);
}

static void start_vm_in_shutdown(FakeWorld *world, FakeJob *job)
{
    FakeHost *host = &world->hosts[job->to];
    int v = host->state == FAKE_HOST_STOPPING ? generate_vm(world, NO_INDEX) : NO_INDEX;

    if (v == NO_INDEX)
        return;

    FakeVm *vm = &world->vms[v];

    count_event(world, "guest started during a shutdown", host->name);
    vm->started_in_shutdown = vm->own_uuid = vm->disturbed = vm->tampered = true;
    libvirt_activate(world, job->to, v, FAKE_RUNNING);
}

static bool is_empty(const FakeWorld *world, const FakeHost *host)
{
    for (int v = 0; v < world->vm_count; v++) {
        if (domain_exists(&host->domains[v]))
            return false;
    }
    return true;
}

void power_off(FakeWorld *world, FakeJob *job)
{
    FakeHost *host = &world->hosts[job->to];
    int64_t linger_ms = 5 * SECOND_MS;

    if (!fake_host_answers(world, host) || !is_empty(world, host)) {
        daemon_result(world, job, RESULT_REFUSED);
        return;
    }
    daemon_result(world, job,
                  inject_fault(world, 0.1, "power request reported as an error", host->name)
                      ? RESULT_FAILED
                      : RESULT_DONE);
    if (host->state != FAKE_HOST_ON || inject_fault(world, 0.1, "host stays on", host->name))
        return;
    if (inject_fault(world, 0.2, "host slow to go down", host->name)) {
        linger_ms = host->suspends
                        ? MAX_LINGER_BEFORE_SUSPEND_MS - 5 * SECOND_MS
                        : world->config->settings->power.sleep_timeout_ms - 15 * SECOND_MS;
        if (!host->suspends && !world->options.recovery && chance(world, 0.4))
            job_add(world, random_between(world, 0, REPORT_MS), start_vm_in_shutdown)->to = job->to;
    }
    host->state = FAKE_HOST_STOPPING;
    host->powered_off = true;
    job_then(world, job, random_between(world, 0, linger_ms), halt);
}

void power_on(FakeWorld *world, FakeJob *job)
{
    FakeHost *host = &world->hosts[job->to];

    if (world->now_ms < host->cut_off_ms) {
        daemon_result(world, job, RESULT_FAILED);
        return;
    }
    daemon_result(world, job,
                  inject_fault(world, 0.1, "power request reported as an error", host->name)
                      ? RESULT_FAILED
                      : RESULT_DONE);
    if (inject_fault(world, 0.1, "host fails to power on", host->name))
        host->no_power_on_ms = world->now_ms + random_between(world, 0, 4 * MINUTE_MS);
    job->seq = world->seq;
    if (world->now_ms >= host->no_power_on_ms)
        power_boot(world, job);
}

static PowerReading read_bmc(FakeWorld *world, FakeHost *host)
{
    if (host->state == FAKE_HOST_OFF) {
        host->bmc_stuck |= inject_fault(world, 0.15, "BMC sticks at off", host->name);
        host->false_readings = 0;
        return POWER_READING_OFF;
    }
    host->false_readings += host->bmc_stuck && world->faults_stopped && host->state == FAKE_HOST_ON;
    return host->bmc_stuck || inject_fault(world, 0.05, "BMC reads off falsely", host->name)
               ? POWER_READING_OFF
               : POWER_READING_ON;
}

void power_probe(FakeWorld *world, FakeJob *job)
{
    FakeHost *host = &world->hosts[job->to];
    Event event = {.type = EVENT_PROBED,
                   .probed.host = host->name,
                   .probed.libvirt_answers = fake_host_answers(world, host)};

    if (host->has_bmc && world->now_ms < host->cut_off_ms)
        event.error = "the BMC does not answer";
    else if (host->has_bmc)
        event.probed.reading = read_bmc(world, host);
    daemon_answer(world, job, event);
}

/* Counts the alarms that contain the formatted text. */
G_GNUC_PRINTF(2, 3)
static guint count_alarms(const Status *status, const char *format, ...)
{
    va_list arguments;
    guint count = 0;

    va_start(arguments, format);
    g_autofree char *fragment = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    for (guint i = 0; i < status->alarms->len; i++)
        count += strstr(status->alarms->pdata[i], fragment) != NULL;
    return count;
}

static void check_vms_started_in_shutdown(FakeWorld *world, const Event *report)
{
    const FakeHost *host = &world->hosts[find_host(world, report->reported.host)];
    int64_t sampled_ms = report->reported.report->sampled_ms - world->daemon.clock_ms;

    for (int v = 0; sampled_ms == host->last_sample_ms && v < world->vm_count; v++) {
        const FakeDomain *domain = &host->domains[v];

        if (!world->vms[v].started_in_shutdown || !host->powered_off || !domain_is_live(domain) ||
            domain->known_seq != world->seq)
            continue;

        g_autoptr(Status) status = controller_status(world->daemon.controller, daemon_now(world));

        if (count_alarms(status, "%s was started on %s", fake_vm_name(world, v), host->name) > 0)
            count_event(world, "alarm about a guest started during a shutdown", NULL);
        else if (count_running(world, v) == 1)
            fail(world, "alarm", "%s is about to go down with %s, and nothing says so",
                 fake_vm_name(world, v), host->name);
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

static void check_outcome(FakeWorld *world, const OperationInfo *row)
{
    int h = find_host(world, row->to);

    if (row->stage == STAGE_FAILED && strstr(row->detail, " within ")) {
        count_event(world, "alarm about a power time-out", NULL);
        if (!raises_alarm(world->daemon.effects, row->to))
            fail(world, "alarm", "no alarm was raised for %s: %s", row->to, row->detail);
    }
    if (row->stage == STAGE_DONE && row->type == ACTION_POWER_OFF && world->hosts[h].has_bmc &&
        !world->hosts[h].removed) {
        g_autoptr(Status) status = controller_status(world->daemon.controller, daemon_now(world));

        if (g_array_index(status->hosts, HostStatus, h).active_vms > 0)
            fail(world, "wrong status", "%s is off, and is said to run a guest", row->to);
    }
}

static void check_proof(FakeWorld *world, const Record *record)
{
    static const char prefix[] = "host/";

    if (!g_str_has_prefix(record->key, prefix) || record->local || !record->value)
        return;

    const FakeHost *host = &world->hosts[find_host(world, record->key + strlen(prefix))];
    g_autoptr(GVariant) proof = g_variant_lookup_value(record->value, "proved_path", NULL);

    if (proof && !host->suspends && host->boots == 0)
        fail(world, "proof", "%s has passed the power test, and has never been off", host->name);
}

void power_check_step(FakeWorld *world, const Event *event)
{
    const Effects *effects = world->daemon.effects;

    if (event->type == EVENT_REPORT)
        check_vms_started_in_shutdown(world, event);
    for (int h = 0; h < world->host_count; h++) {
        if (raises_alarm(effects, world->hosts[h].name))
            world->acted_ms = world->now_ms;
    }
    for (guint i = 0; i < effects->history->len; i++) {
        const OperationInfo *row = &g_array_index(effects->history, OperationInfo, i);

        if (action_kinds[row->type].power != POWER_CHANGE_NONE)
            check_outcome(world, row);
    }
    for (guint i = 0; i < effects->records->len; i++)
        check_proof(world, &g_array_index(effects->records, Record, i));
}

guint power_check_alarms(FakeWorld *world, const Status *status)
{
    guint count = 0;

    for (int h = 0; h < world->host_count; h++) {
        const FakeHost *host = &world->hosts[h];
        guint stuck = count_alarms(status, "driver of %s reads off", host->name);
        guint distrusted = count_alarms(status, "a fence device of %s", host->name);
        guint while_off = count_alarms(status, "%s: it did not", host->name) +
                          count_alarms(status, "%s could not be fenced", host->name) +
                          count_alarms(status, "started on %s after", host->name);

        if (stuck ? !host->bmc_stuck : host->false_readings >= FALSE_READINGS_FOR_ALARM)
            fail(world, "alarm", "there are %u alarms about the BMC of %s", stuck, host->name);
        if (while_off > 0 && !host->powered_off)
            fail(world, "alarm", "%s is back, and its alarm stays", host->name);
        if (distrusted > 0 && host->bmc_swapped_ms == 0)
            fail(world, "alarm", "a sound fence device of %s is no longer used", host->name);
        count += stuck + while_off + distrusted;
    }
    return count;
}
