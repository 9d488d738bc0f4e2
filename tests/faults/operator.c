/* The fake operator, who makes random requests until the faults stop, and then only approves. */
#include <string.h>

#include "tests/faults/world.h"

static const char *random_host_name(FakeWorld *world)
{
    return world->hosts[random_between(world, 0, world->host_count - 1)].name;
}

static void send_request(FakeWorld *world, const char *what, const char *subject, Event event)
{
    trace(world, "> %s %s", what, subject);
    if (daemon_step(world, event))
        count_event(world, what, NULL);
}

static bool asks_for_copy(FakeWorld *world)
{
    return world->options.storage && chance(world, 0.8);
}

static void drain(FakeWorld *world)
{
    const char *hosts[] = {random_host_name(world), NULL};

    send_request(world, "drain", hosts[0],
                 (Event){.type = EVENT_DRAIN,
                         .request.hosts = hosts,
                         .request.copy_storage = asks_for_copy(world),
                         .request.with_stopped = chance(world, 0.5)});
}

static void undrain(FakeWorld *world)
{
    for (int h = 0; h < world->host_count; h++) {
        const char *hosts[] = {world->hosts[h].name, NULL};

        if (world->expected.drained[h]) {
            send_request(world, "undrain", hosts[0],
                         (Event){.type = EVENT_UNDRAIN, .request.hosts = hosts});
            return;
        }
    }
}

static void pause_or_resume(FakeWorld *world)
{
    if (!world->expected.paused && chance(world, 0.5))
        send_request(world, "pause", "", (Event){.type = EVENT_PAUSE});
    else if (chance(world, 0.5) && !world->options.recovery)
        send_request(world, "accept silence", "",
                     (Event){.type = EVENT_RESUME, .request.accept_silence = true});
    else
        send_request(world, "resume", "", (Event){.type = EVENT_RESUME});
}

static void migrate(FakeWorld *world)
{
    const VmSpec *vm = world->vms[random_between(world, 0, world->vm_count - 1)].spec;
    const char *host = chance(world, 0.5) ? random_host_name(world) : NULL;

    send_request(world, "migrate", vm->name,
                 (Event){.type = EVENT_MIGRATE,
                         .request.vm = vm->uuid,
                         .request.host = host,
                         .request.copy_storage = asks_for_copy(world)});
}

/* The id of an open operation that is, or is not, a proposal; or 0. */
static int64_t random_operation(FakeWorld *world, bool proposed)
{
    g_autoptr(GPtrArray) operations = controller_operations(world->daemon.controller);
    guint first = (guint)random_between(world, 0, operations->len);

    for (guint i = 0; i < operations->len; i++) {
        const OperationInfo *operation = operations->pdata[(first + i) % operations->len];

        if ((operation->stage == STAGE_PROPOSED) == proposed)
            return operation->id;
    }
    return 0;
}

static void decide(FakeWorld *world, const char *what, EventType type)
{
    int64_t id = random_operation(world, type != EVENT_CANCEL);

    if (id != 0)
        send_request(world, what, "", (Event){.type = type, .id = id});
}

static void cancel(FakeWorld *world)
{
    decide(world, "cancel", EVENT_CANCEL);
}

void operator_cancel_move(FakeWorld *world, FakeJob *job)
{
    if (daemon_is_listening(world))
        send_request(world, "cancel", fake_vm_name(world, job->vm),
                     (Event){.type = EVENT_CANCEL, .id = world->expected.ids[job->vm]});
}

static void reject(FakeWorld *world)
{
    decide(world, "reject", EVENT_REJECT);
}

static void change_power(FakeWorld *world)
{
    static const char *const names[] = {"power on", "power off", "power test"};
    static const EventType types[] = {EVENT_POWER_ON, EVENT_POWER_OFF, EVENT_POWER_TEST};
    int64_t which = random_between(world, 0, G_N_ELEMENTS(types) - 1);
    const char *host = random_host_name(world);

    send_request(world, names[which], host, (Event){.type = types[which], .request.host = host});
}

static void request_fence_test(FakeWorld *world, const char *host)
{
    send_request(world, "fence test", host,
                 (Event){.type = EVENT_FENCE_TEST, .request.host = host, .request.force = true});
}

void operator_test_fence(FakeWorld *world, FakeJob *job)
{
    if (daemon_is_listening(world))
        request_fence_test(world, world->hosts[job->to].name);
}

static void test_fence(FakeWorld *world)
{
    request_fence_test(world, random_host_name(world));
}

/* The operator may be wrong that a host is dead, but confirms only what is true. */
static void recover(FakeWorld *world, const FakeHost *host)
{
    bool confirm_down = host->state == FAKE_HOST_OFF && chance(world, 0.3);

    send_request(world, confirm_down ? "recover, confirmed down" : "recover", host->name,
                 (Event){.type = EVENT_RECOVER,
                         .request.host = host->name,
                         .request.confirm_down = confirm_down});
}

/* Recovers a host that is silent, or brings back one that is down. */
static void attend_to_host(FakeWorld *world)
{
    int h = (int)random_between(world, 0, world->host_count - 1);

    for (int i = 0; i < world->host_count && fake_host_is_reporting(world, &world->hosts[h]); i++)
        h = (h + 1) % world->host_count;

    const FakeHost *host = &world->hosts[h];
    bool down = host->state == FAKE_HOST_OFF && !host->powered_off;
    bool is_left_alone =
        world->expected.recorded_off[h] || world->config->recovery.mode == RECOVERY_AUTO;

    if (down && chance(world, world->faults_stopped ? 0.3 : 0.05))
        job_add(world, 0, power_boot)->to = h;
    else if (down && chance(world, 0.1))
        send_request(world, "power on", host->name,
                     (Event){.type = EVENT_POWER_ON, .request.host = host->name});
    else if ((down || (!world->faults_stopped && !fake_host_is_reporting(world, host))) &&
             chance(world, is_left_alone ? 0.1 : 1))
        recover(world, host);
}

static void submit_vm(FakeWorld *world, const char *what, int v)
{
    if (v == NO_INDEX)
        return;

    FakeVm *vm = &world->vms[v];
    Submission submission = {
        .spec = vm->spec,
        .xml = "<domain/>",
        .token = vm->spec->name,
        .own_uuid = vm->own_uuid,
        .cpu_used = vm->cpu_used,
        .max_wait_ms = chance(world, 0.5) ? INT64_MAX : random_between(world, 0, 2 * MINUTE_MS),
    };

    const FakeHost *last = &world->hosts[world->host_count - 1];

    vm->tampered |= last->removed && domain_exists(&last->domains[v]);
    vm->submitted = true;
    send_request(world, what, vm->spec->name,
                 (Event){.type = EVENT_SUBMIT, .submission = &submission});
}

static void submit(FakeWorld *world)
{
    int v = generate_vm(world, NO_INDEX);

    if (v != NO_INDEX)
        world->vms[v].own_uuid = chance(world, 0.5);
    if (v != NO_INDEX && !world->options.recovery && chance(world, 0.25))
        generate_disk_conflict(world, v);
    submit_vm(world, "submit", v);
}

/* Resubmits a VM, which may exist by now. The daemon gives a new UUID to XML that has none. */
static void submit_again(FakeWorld *world)
{
    int v = world->vm_count - 1 - (int)random_between(world, 0, MIN(world->vm_count - 1, 3));
    const FakeVm *vm = &world->vms[v];

    if (!vm->local_disks && !vm->has_snapshots)
        submit_vm(world, "submit again", vm->own_uuid ? v : generate_vm(world, vm->original));
}

static void withdraw(FakeWorld *world)
{
    const char *name = fake_vm_name(world, world->vm_count - 1);

    send_request(world, "withdraw", name, (Event){.type = EVENT_WITHDRAW, .request.vm = name});
}

static void change_mode(FakeWorld *world)
{
    Mode mode = world->config->mode == world->usual_mode && !world->faults_stopped
                    ? (Mode)random_between(world, MODE_DRY_RUN, MODE_ACTIVE)
                    : world->usual_mode;

    count_event(world, "mode reloaded", mode_names[mode]);
    set_mode(world, mode);
}

/* Only the operator can end a wedged migration, so without the alarm the cluster never settles. */
static void handle_alarm(FakeWorld *world, FakeJob *transfer)
{
    g_autoptr(Status) status = controller_status(world->daemon.controller, daemon_now(world));
    g_autofree char *fragment =
        g_strdup_printf("migrate %s from", fake_vm_name(world, transfer->vm));

    for (guint i = 0; i < status->alarms->len; i++) {
        if (strstr(status->alarms->pdata[i], fragment) &&
            g_regex_match_simple("should have ended|has been paused", status->alarms->pdata[i], 0,
                                 0)) {
            count_event(world, "alarm about a wedged migration", "libvirt is restarted");
            transfer->aborted = true;
        }
    }
}

void operator_act(FakeWorld *world, FakeJob *job)
{
    static void (*const requests[])(FakeWorld *) = {
        drain,  drain,  undrain,      undrain,      pause_or_resume, migrate,      migrate,
        cancel, cancel, reject,       change_power, change_power,    change_power, submit,
        submit, submit, submit_again, submit_again, withdraw,        change_mode,
    };
    static void (*const recovery_requests[])(FakeWorld *) = {
        drain,   undrain, undrain, pause_or_resume, migrate,    migrate, migrate,
        migrate, cancel,  reject,  change_power,    test_fence, submit,  change_mode,
    };
    bool recovery = world->options.recovery;
    bool back_to_normal = world->faults_stopped || chance(world, 0.1);

    job_then(world, job, random_between(world, 1, 12 * SECOND_MS), operator_act);
    if (!daemon_is_listening(world))
        return;
    for (int v = 0; v < world->vm_count; v++) {
        if (world->vms[v].transfer && world->vms[v].transfer->wedged)
            handle_alarm(world, world->vms[v].transfer);
    }
    if (back_to_normal && world->config->mode != world->usual_mode)
        change_mode(world);
    else if (back_to_normal && world->expected.paused)
        pause_or_resume(world);
    else if (recovery && chance(world, 0.6))
        attend_to_host(world);
    else if (recovery && !world->faults_stopped && chance(world, 0.4))
        recovery_requests[random_between(world, 0, G_N_ELEMENTS(recovery_requests) - 1)](world);
    else if (!recovery && !world->faults_stopped && chance(world, 0.3))
        requests[random_between(world, 0, G_N_ELEMENTS(requests) - 1)](world);
    else if (world->config->mode == MODE_APPROVE)
        decide(world, "approve", EVENT_APPROVE);
}
