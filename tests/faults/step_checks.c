/* Checks the controller's commands and outcomes against the true state, and updates Expected. */
#include <string.h>

#include "policies/policies.h"
#include "tests/faults/world.h"

/* By then a host has missed three reports, with one to spare. */
#define SURELY_SILENT_MS (4 * REPORT_MS)
#define PARTITION_WINDOW_MS MINUTE_MS

static void exempt_from_heartbeat(FakeWorld *world, int h)
{
    world->hosts[h].heartbeat_ms = NOT_YET;
    world->expected.reporting[h] = false;
}

static void handle_request(FakeWorld *world, const Event *event)
{
    Expected *expected = &world->expected;

    if (event->type == EVENT_REPORT)
        expected->reporting[find_host(world, event->reported.host)] = true;
    if (event->type == EVENT_DRAIN || event->type == EVENT_UNDRAIN) {
        int h = find_host(world, event->request.hosts[0]);

        expected->drained[h] = event->type == EVENT_DRAIN;
        expected->with_stopped[h] = event->request.with_stopped;
        exempt_from_heartbeat(world, h);
    }
    if (event->type == EVENT_PAUSE || event->type == EVENT_RESUME)
        expected->paused = event->type == EVENT_PAUSE;
    for (int h = 0;
         event->type == EVENT_RESUME && event->request.accept_silence && h < world->host_count; h++)
        exempt_from_heartbeat(world, h);
}

/* A maintenance drains and undrains hosts by itself. */
static void handle_maintenance(FakeWorld *world, const Notice *notice)
{
    bool drains = g_str_equal(notice->kind, "drain");

    if (!drains && !g_str_equal(notice->kind, "undrain"))
        return;

    int h = find_host(world, notice->host);

    world->expected.drained[h] = drains;
    world->expected.with_stopped[h] = false;
    exempt_from_heartbeat(world, h);
}

static void handle_record(FakeWorld *world, const Record *record)
{
    static const char prefix[] = "host/";

    if (!g_str_has_prefix(record->key, prefix) || record->local)
        return;

    int h = find_host(world, record->key + strlen(prefix));
    bool was_off = world->expected.recorded_off[h];
    g_autoptr(GVariant) power =
        record->value ? g_variant_lookup_value(record->value, "power", NULL) : NULL;

    world->expected.recorded_off[h] =
        power && !g_str_equal(g_variant_get_string(power, NULL), "on");
    if (was_off || world->expected.recorded_off[h])
        exempt_from_heartbeat(world, h);
}

/* The operator has abandoned the operation, so the controller now knows only what is reported. */
static void abandon_operation(FakeWorld *world, int v)
{
    FakeVm *vm = &world->vms[v];

    count_event(world, "move abandoned", vm->spec->name);
    vm->tampered = true;
    vm->must_return = false;
    if (vm->call)
        vm->call->foreign = true;
    for (int h = 0; h < world->host_count; h++)
        libvirt_activate(world, h, v, world->hosts[h].domains[v].state);
}

static void check_outcome(FakeWorld *world, const OperationInfo *row, int v)
{
    FakeVm *vm = &world->vms[v];
    bool done = row->stage == STAGE_DONE;

    /* Only a successful call proves that a stopped VM's disk was sent, if both hosts define it. */
    bool unproved = vm->local_disks && row->from && !done && count_running(world, v) == 0 &&
                    world->hosts[find_host(world, row->from)].domains[v].defined &&
                    world->hosts[find_host(world, row->to)].domains[v].defined;

    if (vm->disturbed || unproved ||
        (!done && world->expected.recorded_off[find_host(world, row->to)])) {
        vm->tampered = true;
    } else if (has_pending_call(world, v)) {
        fail(world, "outcome", "the move of %s is said to be over while it goes on", row->vm);
    } else if (done != vm->arrived) {
        fail(world, "outcome", "%s %s, yet its move is %s", row->vm,
             vm->arrived ? "arrived" : "did not arrive", stage_names[row->stage]);
    }

    /* The controller has raised an alarm about the definitions that it could not clean up. */
    vm->tampered |= done && row->detail;
}

static void handle_vm_row(FakeWorld *world, const Event *event, const OperationInfo *row, int v)
{
    Expected *expected = &world->expected;
    FakeVm *vm = &world->vms[v];

    if (row->stage == STAGE_CHECKING) {
        expected->ids[v] = row->id;
        expected->causes[v] = row->cause;
        vm->decided_seq = world->seq;
        vm->for_drain = row->cause == CAUSE_DRAIN;
        vm->arrived = false;
        vm->disturbed = vm->transfer || count_running(world, v) > 1;
    }
    if (row->id != expected->ids[v])
        return;
    if (stage_is_final(row->stage) && expected->stages[v] > STAGE_CHECKING) {
        if (event->type == EVENT_CANCEL)
            abandon_operation(world, v);
        else
            check_outcome(world, row, v);
    }
    expected->stages[v] = row->stage;
}

static void handle_row(FakeWorld *world, const Event *event, const OperationInfo *row)
{
    static const char *const by_auto[CAUSE_COUNT] = {
        [CAUSE_OVERLOAD] = "auto acts on overload",
        [CAUSE_BALANCE] = "auto acts for balance",
        [CAUSE_ENERGY] = "auto acts for energy",
    };
    bool asked = event->type == EVENT_APPROVE || event->type == EVENT_MIGRATE ||
                 event->type == EVENT_POWER_ON || event->type == EVENT_POWER_OFF ||
                 event->type == EVENT_POWER_TEST || event->type == EVENT_RECOVER ||
                 event->type == EVENT_FENCE_TEST || event->type == EVENT_START ||
                 event->type == EVENT_UNDRAIN || event->type == EVENT_MAINTAIN_STEP;
    bool fences = row->type == ACTION_FENCE || row->type == ACTION_FENCE_TEST;
    bool restarts = row->cause == CAUSE_RECOVERY && !fences;
    bool *approved = &world->expected.approved[row->id % MAX_IDS];
    bool *begun = &world->expected.begun[row->id % MAX_IDS];
    bool begins = row->stage == STAGE_RUNNING && !*begun;

    world->acted_ms = world->now_ms;
    *begun = row->stage > STAGE_CHECKING;
    /* An order that is given another target goes back to the queue. */
    if (row->stage == STAGE_QUEUED && event->type != EVENT_INSPECTED)
        *approved = asked || restarts || world->config->mode == MODE_ACTIVE;
    if (begins && !*approved)
        fail(world, "unapproved", "operation %d began without approval", (int)row->id);
    if (begins && world->expected.paused && row->cause != CAUSE_OPERATOR && !restarts)
        fail(world, "paused", "operation %d began during a pause", (int)row->id);
    if (row->stage == STAGE_DONE) {
        g_autofree char *label = g_strconcat(action_kinds[row->type].verb, " done", NULL);

        count_event(world, g_intern_string(label), NULL);
    }
    if (row->stage == STAGE_DONE && row->cause == CAUSE_RECOVERY &&
        (fences || row->type == ACTION_START))
        count_event(world, fences ? "host fenced automatically" : "guest restarted", NULL);
    if (begins && by_auto[row->cause] && world->config->policy == policies_find("auto", NULL))
        count_event(world, by_auto[row->cause], NULL);
    if (action_kinds[row->type].has_vm)
        handle_vm_row(world, event, row, find_vm(world, row->vm_key));
    else if (fences && row->stage > STAGE_QUEUED && row->started_wall_ms != 0)
        world->expected.fencing[find_host(world, row->to)] = row->stage == STAGE_RUNNING;
    else if (action_kinds[row->type].power != POWER_CHANGE_NONE && row->stage > STAGE_QUEUED &&
             row->started_wall_ms != 0)
        world->expected.changing_power[find_host(world, row->to)] = row->stage == STAGE_RUNNING;
}

static void check_notice(FakeWorld *world, const Notice *notice)
{
    if (strstr(notice->text, "placerd may be the one that is cut off"))
        count_event(world, "partition suspected", NULL);
    if (!strstr(notice->text, "more than one host") && !strstr(notice->text, "on both hosts"))
        return;
    count_event(world, "alarm about a duplicate", NULL);
    for (int v = 0; v < world->vm_count; v++) {
        const FakeVm *vm = &world->vms[v];

        if (g_str_equal(vm->spec->name, notice->vm) &&
            (vm->was_duplicate || vm->disturbed || (vm->local_disks && vm->tampered)))
            return;
    }
    fail(world, "false alarm", "%s", notice->text);
}

/* A guest also changes its host without placerd when the first of two copies ends. */
static bool may_move_by_hand(const FakeVm *vm)
{
    return vm->touched || vm->was_duplicate;
}

void check_step(FakeWorld *world, const Event *event, bool taken)
{
    const Effects *effects = world->daemon.effects;

    if (event->type == EVENT_RESTORE && !taken)
        fail(world, "restart", "its own records were refused");
    if (taken)
        handle_request(world, event);
    for (guint i = 0; i < effects->records->len; i++)
        handle_record(world, &g_array_index(effects->records, Record, i));
    for (guint i = 0; i < effects->history->len; i++) {
        const OperationInfo *row = &g_array_index(effects->history, OperationInfo, i);

        if (row->category == CATEGORY_OPERATION)
            handle_row(world, event, row);
        else if (row->category == CATEGORY_MANUAL &&
                 !may_move_by_hand(&world->vms[find_vm(world, row->vm_key)]))
            fail(world, "history", "%s is said to have been moved by hand", row->vm);
    }
    for (guint i = 0; i < effects->notices->len; i++)
        check_notice(world, &g_array_index(effects->notices, Notice, i));
    for (guint i = 0; (event->type == EVENT_MAINTAIN || event->type == EVENT_MAINTAIN_STEP) &&
                      i < effects->notices->len;
         i++)
        handle_maintenance(world, &g_array_index(effects->notices, Notice, i));
    identity_check_step(world, event);
    power_check_step(world, event);
}

static bool is_surely_silent(const FakeWorld *world, int h)
{
    return world->expected.reporting[h] && !world->expected.drained[h] &&
           !world->expected.recorded_off[h] &&
           world->hosts[h].heartbeat_ms < world->now_ms - SURELY_SILENT_MS;
}

static void check_no_partition(FakeWorld *world)
{
    for (int h = 0; h < world->host_count; h++) {
        int64_t first_ms = world->hosts[h].heartbeat_ms;
        int silent = 0;

        for (int n = 0; is_surely_silent(world, h) && n < world->host_count; n++) {
            int64_t ms = world->hosts[n].heartbeat_ms;

            silent += is_surely_silent(world, n) && ms >= first_ms &&
                      ms <= first_ms + PARTITION_WINDOW_MS;
        }
        if (silent >= 2 && 3 * silent > world->host_count)
            fail(world, "partition", "placerd acts although %d hosts fell silent together", silent);
    }
}

static void check_limits(FakeWorld *world, int from, int to)
{
    const MigrationSettings *limits = &world->config->settings->migration;
    int at_source = 1;
    int at_target = 1;

    for (int v = 0; v < world->vm_count; v++) {
        const FakeJob *call = world->vms[v].call;

        if (!has_pending_call(world, v) || call->from == NO_INDEX)
            continue;
        at_source += call->from == from || call->to == from;
        at_target += call->from == to || call->to == to;
    }
    if (MAX(at_source, at_target) > limits->per_host)
        fail(world, "limit", "more than %d migrations use one host", limits->per_host);
}

static void check_no_duplicate(FakeWorld *world, int v)
{
    int seen = 0;

    for (int h = 0; h < world->host_count; h++) {
        const FakeHost *host = &world->hosts[h];
        const FakeDomain *domain = &host->domains[v];

        seen += domain->state == FAKE_RUNNING && fake_host_is_reporting(world, host) &&
                MAX(domain->known_seq, host->first_report_seq) < world->seq;
    }
    if (seen > 1)
        fail(world, "duplicate moved", "%s runs on two hosts, yet is moved",
             fake_vm_name(world, v));
}

static void check_call(FakeWorld *world, const Command *command, int v, int to)
{
    const FakeVm *vm = &world->vms[v];
    const FakeHost *target = &world->hosts[to];

    if (world->stored_expected.stages[v] != STAGE_RUNNING)
        fail(world, "intent", "%s is sent to %s with no record", command->vm_name, command->to);
    if (has_pending_call(world, v))
        fail(world, "outcome", "%s is sent to %s in mid-move", command->vm_name, command->to);
    if (world->expected.drained[to] || target->powered_off ||
        !fake_host_is_reporting(world, target))
        fail(world, "target", "%s is sent to %s, which is drained, powered off or silent",
             command->vm_name, command->to);
    if (command->type == COMMAND_START) {
        recovery_note_start(world, v);
        if (!command->start.xml)
            orders_check_start(world, v, to);
        return;
    }
    if (vm->spec->movable == MOVABLE_NEVER)
        fail(world, "rule", "%s must never move", command->vm_name);
    check_limits(world, find_host(world, command->from), to);
    check_no_duplicate(world, v);
}

/* The runner also checks that the host is empty, but the controller must not rely on that. */
static void check_power_off(FakeWorld *world, int h)
{
    const FakeHost *host = &world->hosts[h];

    if (world->expected.drained[h] || !fake_host_is_reporting(world, host))
        fail(world, "powered off", "%s is drained or silent", host->name);
    for (int v = 0; v < world->vm_count; v++) {
        const FakeDomain *domain = &host->domains[v];
        const FakeJob *call = world->vms[v].call;

        if ((domain_exists(domain) && domain->known_seq != NOT_YET) ||
            (has_pending_call(world, v) && call->to == h))
            fail(world, "powered off", "%s is told to power off, and has %s", host->name,
                 fake_vm_name(world, v));
    }
}

void check_command(FakeWorld *world, const Command *command)
{
    static const char *const verbs[COMMAND_COUNT] = {
        [COMMAND_INSPECT] = "inspect",
        [COMMAND_MIGRATE] = "migrate",
        [COMMAND_ABORT] = "abort",
        [COMMAND_START] = "start",
        [COMMAND_FINISH] = "finish",
        [COMMAND_POWER_OFF] = "power off",
        [COMMAND_POWER_ON] = "power on",
        [COMMAND_PROBE] = "probe",
        [COMMAND_CHECK] = "check",
        [COMMAND_PING] = "ping",
        [COMMAND_READ_FENCE] = "read fence",
        [COMMAND_FENCE] = "fence",
        [COMMAND_PROTECT] = "protect",
        [COMMAND_UNDEFINE] = "undefine",
        [COMMAND_PREFLIGHT] = "preflight",
        [COMMAND_CREATE_VOLUMES] = "create volumes",
        [COMMAND_DEFINE_SNAPSHOTS] = "define snapshots",
        [COMMAND_REMOVE_VOLUME] = "remove volume",
        [COMMAND_REFRESH_POOLS] = "refresh pools",
    };
    int v = find_vm(world, command->vm);
    int to = find_host(world, command->to);

    if (command->type == COMMAND_PLAN || command->type == COMMAND_MEASURE)
        return;
    trace(world, "  %s %s %s", verbs[command->type], command->vm ? command->vm_name : "host",
          command->to ? command->to : command->from);
    reload_check_command(world, command);
    if (command->type == COMMAND_FINISH && !world->vms[v].arrived && !world->vms[v].disturbed)
        fail(world, "outcome", "the move of %s is finished before it has arrived",
             command->vm_name);
    if (!command_needs_intent(command))
        return;
    if (world->config->mode == MODE_DRY_RUN)
        fail(world, "dry-run", "it acts on %s", command->to);
    if (command->type == COMMAND_FENCE)
        recovery_check_fence(world, command, to);
    if (command->type == COMMAND_FENCE || command->type == COMMAND_PROTECT ||
        command->type == COMMAND_UNDEFINE || command->fence_path)
        return;
    if (command->type == COMMAND_CREATE_VOLUMES)
        storage_check_intent(world, command);
    if (command->type == COMMAND_CREATE_VOLUMES || command->type == COMMAND_REMOVE_VOLUME ||
        command->type == COMMAND_DEFINE_SNAPSHOTS)
        return;
    if (v == NO_INDEX && !world->stored_expected.changing_power[to])
        fail(world, "intent", "%s is powered on or off with no record", command->to);
    if (command->type == COMMAND_POWER_ON)
        return;
    check_no_partition(world);
    if (v == NO_INDEX)
        check_power_off(world, to);
    else
        check_call(world, command, v, to);
}
