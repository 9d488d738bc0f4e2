/* Judges each command and each verdict of the controller against the truth, and keeps the book. */
#include <string.h>

#include "policies/table.h"
#include "tests/faults/world.h"

/* By then a host has missed three reports, with one to spare. */
#define SURELY_SILENT_MS (4 * REPORT_MS)
#define TOGETHER_MS MINUTE_MS

static void excuse(World *world, int m)
{
    world->machines[m].relied_on_ms = NOT_YET;
    world->book.heard[m] = false;
}

static void take_request(World *world, const Event *event)
{
    Book *book = &world->book;

    if (event->type == EVENT_REPORT)
        book->heard[find_machine(world, event->host)] = true;
    if (event->type == EVENT_DRAIN || event->type == EVENT_UNDRAIN) {
        int m = find_machine(world, event->hosts[0]);

        book->drained[m] = event->type == EVENT_DRAIN;
        book->with_stopped[m] = event->with_stopped;
        excuse(world, m);
    }
    if (event->type == EVENT_PAUSE || event->type == EVENT_RESUME)
        book->paused = event->type == EVENT_PAUSE;
    for (int m = 0; event->accept_silence && m < world->machine_count; m++)
        excuse(world, m);
}

static void take_record(World *world, const Record *record)
{
    static const char prefix[] = "host/";
    const char *power = "on";

    if (!g_str_has_prefix(record->key, prefix) || record->local)
        return;

    int m = find_machine(world, record->key + strlen(prefix));
    bool was_off = world->book.remembered_off[m];

    if (record->value)
        g_variant_lookup(record->value, "power", "&s", &power);
    world->book.remembered_off[m] = !g_str_equal(power, "on");
    if (was_off || world->book.remembered_off[m])
        excuse(world, m);
}

/* The operator has taken it over, so the controller knows no more of it than the reports say. */
static void give_up(World *world, int t)
{
    Tenant *tenant = &world->tenants[t];

    note(world, "move given up", tenant->spec->name);
    tenant->untidy = true;
    if (tenant->call)
        tenant->call->foreign = true;
    for (int m = 0; m < world->machine_count; m++)
        libvirt_activate(world, m, t, world->machines[m].domains[t].state);
}

static void check_verdict(World *world, const OperationInfo *row, int t)
{
    Tenant *tenant = &world->tenants[t];
    bool done = row->stage == STAGE_DONE;

    if (tenant->disturbed) {
        tenant->untidy = true;
    } else if (is_called_for(world, t)) {
        fail(world, "guess", "the move of %s is said to be over while it goes on", row->vm);
    } else if (done != tenant->arrived) {
        fail(world, "guess", "%s %s, yet its move is %s", row->vm,
             tenant->arrived ? "arrived" : "did not arrive", stage_names[row->stage]);
    }

    /* It has raised an alarm about what it could not put in order. */
    tenant->untidy |= done && row->detail;
}

static void take_guests_row(World *world, const Event *event, const OperationInfo *row, int t)
{
    Book *book = &world->book;
    Tenant *tenant = &world->tenants[t];

    if (row->stage == STAGE_CHECKING) {
        book->ids[t] = row->id;
        book->causes[t] = row->cause;
        tenant->decided_turn = world->turn;
        tenant->for_drain = row->cause == CAUSE_DRAIN;
        tenant->arrived = false;
        tenant->disturbed = tenant->transfer || count_running(world, t) > 1;
    }
    if (row->id != book->ids[t])
        return;
    if (stage_is_final(row->stage) && book->stages[t] > STAGE_CHECKING) {
        if (event->type == EVENT_CANCEL)
            give_up(world, t);
        else
            check_verdict(world, row, t);
    }
    book->stages[t] = row->stage;
}

static void take_row(World *world, const Event *event, const OperationInfo *row)
{
    static const char *const done[] = {
        [ACTION_MIGRATE] = "migration done",
        [ACTION_START] = "start done",
        [ACTION_POWER_ON] = "wake done",
        [ACTION_POWER_OFF] = "switching off done",
    };
    static const char *const by_auto[CAUSE_OPERATOR + 1] = {
        [CAUSE_OVERLOAD] = "auto acts on overload",
        [CAUSE_BALANCE] = "auto acts for balance",
        [CAUSE_ENERGY] = "auto acts for energy",
    };
    bool asked = event->type == EVENT_APPROVE || event->type == EVENT_MIGRATE ||
                 event->type == EVENT_POWER_ON || event->type == EVENT_POWER_OFF ||
                 event->type == EVENT_POWER_TEST;
    bool *sanctioned = &world->book.sanctioned[row->id % MAX_IDS];
    bool begins = row->stage == STAGE_RUNNING && event->type != EVENT_RESULT;

    world->acted_ms = world->now_ms;
    if (row->stage == STAGE_QUEUED)
        *sanctioned = asked || world->config->mode == MODE_ACTIVE;
    if (begins && !*sanctioned)
        fail(world, "unapproved", "operation %d began without approval", (int)row->id);
    if (begins && world->book.paused && row->cause != CAUSE_OPERATOR)
        fail(world, "paused", "operation %d began during a pause", (int)row->id);
    if (row->stage == STAGE_DONE)
        note(world, done[row->type], NULL);
    if (begins && by_auto[row->cause] && world->config->policy == &POLICY_AUTO)
        note(world, by_auto[row->cause], NULL);
    if (row->vm_key)
        take_guests_row(world, event, row, find_tenant(world, row->vm_key));
    else if (row->stage > STAGE_QUEUED && row->started_wall_ms != 0)
        world->book.switching[find_machine(world, row->to)] = row->stage == STAGE_RUNNING;
}

static void check_notice(World *world, const Notice *notice)
{
    if (strstr(notice->text, "placerd may be the one that is cut off"))
        note(world, "suspects itself", NULL);
    if (!strstr(notice->text, "more than one host") && !strstr(notice->text, "on both hosts"))
        return;
    note(world, "alarm about two copies", NULL);
    for (int t = 0; t < world->tenant_count; t++) {
        const Tenant *tenant = &world->tenants[t];

        if (g_str_equal(tenant->spec->name, notice->vm) && (tenant->was_twin || tenant->disturbed))
            return;
    }
    fail(world, "false alarm", "%s", notice->text);
}

void check_step(World *world, const Event *event, bool taken)
{
    const Effects *effects = world->daemon.effects;

    if (event->type == EVENT_RESTORE && !taken)
        fail(world, "restart", "its own records were refused");
    if (taken)
        take_request(world, event);
    for (guint i = 0; i < effects->records->len; i++)
        take_record(world, &g_array_index(effects->records, Record, i));
    for (guint i = 0; i < effects->history->len; i++)
        take_row(world, event, &g_array_index(effects->history, OperationInfo, i));
    for (guint i = 0; i < effects->notices->len; i++)
        check_notice(world, &g_array_index(effects->notices, Notice, i));
    identity_check_step(world, event);
    power_check_step(world, event);
}

static bool is_surely_silent(const World *world, int m)
{
    return world->book.heard[m] && !world->book.drained[m] && !world->book.remembered_off[m] &&
           world->machines[m].relied_on_ms < world->now_ms - SURELY_SILENT_MS;
}

static void check_not_cut_off(World *world)
{
    for (int m = 0; m < world->machine_count; m++) {
        int64_t first_ms = world->machines[m].relied_on_ms;
        int silent = 0;

        for (int n = 0; is_surely_silent(world, m) && n < world->machine_count; n++) {
            int64_t ms = world->machines[n].relied_on_ms;

            silent += is_surely_silent(world, n) && ms >= first_ms && ms <= first_ms + TOGETHER_MS;
        }
        if (silent >= 2 && 3 * silent > world->machine_count)
            fail(world, "cut off", "it acts though %d hosts fell silent together", silent);
    }
}

static void check_limits(World *world, int from, int to)
{
    const MigrationSettings *limits = &world->config->settings->migration;
    int at_source = 1;
    int at_target = 1;

    for (int t = 0; t < world->tenant_count; t++) {
        const Job *call = world->tenants[t].call;

        if (!is_called_for(world, t) || call->from == NOBODY)
            continue;
        at_source += call->from == from || call->to == from;
        at_target += call->from == to || call->to == to;
    }
    if (MAX(at_source, at_target) > limits->per_host)
        fail(world, "limit", "more than %d migrations use one host", limits->per_host);
}

static bool is_heard(const World *world, const Machine *machine)
{
    return machine->first_heard_turn != NOT_YET &&
           machine->heard_sample_ms > world->now_ms - 3 * REPORT_MS;
}

static void check_no_twin(World *world, int t)
{
    int seen = 0;

    for (int m = 0; m < world->machine_count; m++) {
        const Machine *machine = &world->machines[m];
        const Domain *domain = &machine->domains[t];

        seen += domain->state == FAKE_RUNNING && is_heard(world, machine) &&
                MAX(domain->known_turn, machine->first_heard_turn) < world->turn;
    }
    if (seen > 1)
        fail(world, "twin moved", "%s runs on two hosts, yet is moved", tenant_name(world, t));
}

static void check_call(World *world, const Command *command, int t, int to)
{
    const Tenant *tenant = &world->tenants[t];
    const Machine *target = &world->machines[to];

    if (world->stored_book.stages[t] != STAGE_RUNNING)
        fail(world, "intent", "%s is sent to %s with no record", command->vm_name, command->to);
    if (is_called_for(world, t))
        fail(world, "guess", "%s is sent to %s in mid-move", command->vm_name, command->to);
    if (world->book.drained[to] || target->put_to_sleep || !is_heard(world, target))
        fail(world, "target", "%s is sent to %s, which is drained, switched off or silent",
             command->vm_name, command->to);
    if (command->type == COMMAND_START)
        return;
    if (tenant->spec->movable == MOVABLE_NEVER)
        fail(world, "rule", "%s must never move", command->vm_name);
    check_limits(world, find_machine(world, command->from), to);
    check_no_twin(world, t);
}

/* libvirt is asked too, but that is the last defence and not the first. */
static void check_power_off(World *world, int m)
{
    const Machine *machine = &world->machines[m];

    if (world->book.drained[m] || !is_heard(world, machine))
        fail(world, "switched off", "%s is drained or silent", machine->name);
    for (int t = 0; t < world->tenant_count; t++) {
        const Domain *domain = &machine->domains[t];
        const Job *call = world->tenants[t].call;

        if ((domain_exists(domain) && domain->known_turn != NOT_YET) ||
            (is_called_for(world, t) && call->to == m))
            fail(world, "switched off", "%s is told to switch off, and has %s", machine->name,
                 tenant_name(world, t));
    }
}

void check_command(World *world, const Command *command)
{
    static const char *const verbs[] = {
        [COMMAND_INSPECT] = "inspect",    [COMMAND_MIGRATE] = "migrate",
        [COMMAND_ABORT] = "abort",        [COMMAND_START] = "start",
        [COMMAND_FINISH] = "finish",      [COMMAND_POWER_OFF] = "switch off",
        [COMMAND_POWER_ON] = "switch on", [COMMAND_PROBE] = "probe",
    };
    int t = find_tenant(world, command->vm);
    int to = find_machine(world, command->to);

    if (command->type == COMMAND_PLAN || command->type == COMMAND_MEASURE)
        return;
    trace(world, "  %s %s %s", verbs[command->type], command->vm ? command->vm_name : "host",
          command->to);
    reload_check_command(world, command);
    if (command->type == COMMAND_FINISH && !world->tenants[t].arrived &&
        !world->tenants[t].disturbed)
        fail(world, "guess", "the move of %s is finished before it has arrived", command->vm_name);
    if (!command_needs_intent(command))
        return;
    if (world->config->mode == MODE_DRY_RUN)
        fail(world, "dry-run", "it acts on %s", command->to);
    if (t == NOBODY && !world->stored_book.switching[to])
        fail(world, "intent", "%s is switched with no record", command->to);
    if (command->type == COMMAND_POWER_ON)
        return;
    check_not_cut_off(world);
    if (t == NOBODY)
        check_power_off(world, to);
    else
        check_call(world, command, t, to);
}
