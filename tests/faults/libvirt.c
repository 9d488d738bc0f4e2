/*
 * What libvirt and the daemon's last checks make of the commands about guests. As in the real
 * thing, a migration outlives the process that began it, autostart does not travel, and the two
 * hosts are inspected one after the other. A guest dies of an abort during its switch-over, or
 * of a switch-over with inactive disks, which it has after arriving paused.
 */
#include "tests/faults/world.h"

#include "virt/pause.h"

#define POLL_MS SECOND_MS
#define SWITCH_OVER_MS 500 /* at the end of a transfer */
#define READING_MS 250     /* between the readings of an abort */

/* The controller's second look allows for this much between committing a call and its showing. */
#define MAX_LANDING_MS (2 * SECOND_MS)

static Domain *domain_on(World *world, int machine, const Job *job)
{
    return &world->machines[machine].domains[job->tenant];
}

static bool answers(const World *world, int machine)
{
    return machine == NOBODY || machine_answers(world, &world->machines[machine]);
}

void libvirt_activate(World *world, int machine, int tenant, FakeDomainState state)
{
    Domain *domain = &world->machines[machine].domains[tenant];

    domain->state = state;
    domain->inactive_disks = false;
    domain->born_turn = world->turn;
    domain->known_turn = NOT_YET;
    domain->decided_turn = 0;
}

const char *libvirt_pause_blocker(const Domain *domain)
{
    return domain->state == FAKE_PAUSED
               ? pause_blocker(VIR_DOMAIN_PAUSED, VIR_DOMAIN_PAUSED_USER, !domain->inactive_disks)
               : NULL;
}

static DomainStatus presence_on(World *world, int machine, const Job *job)
{
    if (machine == NOBODY)
        return (DomainStatus){.state = DOMAIN_ABSENT};
    if (!answers(world, machine))
        return (DomainStatus){.state = DOMAIN_UNREACHABLE};

    const Domain *domain = domain_on(world, machine, job);
    const Job *transfer = world->tenants[job->tenant].transfer;
    DomainStatus presence = {DOMAIN_PAUSED, false, domain->defined, domain->autostart};

    if (domain->state == FAKE_INACTIVE)
        presence.state = domain->defined ? DOMAIN_STOPPED : DOMAIN_ABSENT;
    else if (domain->state == FAKE_RUNNING)
        presence.state = DOMAIN_RUNNING;
    presence.busy = domain->state == FAKE_INCOMING ||
                    (domain->state != FAKE_INACTIVE && transfer && transfer->from == machine);
    return presence;
}

static void inspect_target(World *world, Job *job)
{
    job->event.target = presence_on(world, job->to, job);
    daemon_answer(world, job, job->event);
}

void libvirt_inspect(World *world, Job *job)
{
    bool slow = strikes(world, 0.04, "command slow", NULL);

    job->event = (Event){.type = EVENT_INSPECTED, .source = presence_on(world, job->from, job)};
    job_then(world, job, roll(world, 0, slow ? 12 * SECOND_MS : 300), inspect_target);
}

void libvirt_measure(World *world, Job *job)
{
    if (!answers(world, job->from) || domain_on(world, job->from, job)->state != FAKE_RUNNING)
        return;
    note(world, "dirty rate measured", NULL);
    daemon_answer(world, job,
                  (Event){.type = EVENT_MEASURED,
                          .vm = world->tenants[job->tenant].spec->uuid,
                          .dirty_bytes_per_s = (double)(MIB << roll(world, 0, 10))});
}

static void end_call(World *world, Job *job, Result result)
{
    Tenant *tenant = &world->tenants[job->tenant];

    if (tenant->transfer == job)
        tenant->transfer = NULL;
    if (tenant->call == job)
        tenant->call = NULL;
    daemon_result(world, job, result);
}

static void confirm(World *world, Job *job)
{
    const char *name = tenant_name(world, job->tenant);
    Domain *source = job->from == NOBODY ? NULL : domain_on(world, job->from, job);

    if (source && machine_is_up(&world->machines[job->from]) && !domain_is_live(source)) {
        source->state = FAKE_INACTIVE;
        if (job->foreign || !strikes(world, 0.05, "definition left on the source", name))
            *source = (Domain){0};
    }
    if (job->command && strikes(world, 0.08, "success with the reply lost", name))
        job->answered = true;
    end_call(world, job,
             job->command && strikes(world, 0.08, "success reported as an error", name)
                 ? RESULT_FAILED
                 : RESULT_DONE);
}

static void switch_over(World *world, Job *job)
{
    Tenant *tenant = &world->tenants[job->tenant];
    Domain *target = domain_on(world, job->to, job);

    trace(world, "* %s runs on %s", tenant->spec->name, world->machines[job->to].name);
    target->state = FAKE_RUNNING;
    if (job->from != NOBODY) {
        Domain *source = domain_on(world, job->from, job);

        if (source->inactive_disks && !job->foreign)
            fail(world, "killed guest", "%s was moved with inactive disks", tenant->spec->name);
        target->inactive_disks = source->state == FAKE_PAUSED;
        if (target->inactive_disks)
            note(world, "paused guest moved", tenant->spec->name);
        target->state = source->state;
        target->defined |= source->defined;
        source->state = FAKE_OUTGOING;
    }
    tenant->arrived |= tenant->call == job;
    tenant->disturbed |= job->foreign;
    if (job->from == NOBODY)
        confirm(world, job);
    else
        job_then(world, job, roll(world, 1, 800), confirm);
}

static void copy_memory(World *world, Job *job)
{
    Domain *target = domain_on(world, job->to, job);
    const char *name = tenant_name(world, job->tenant);
    bool whole = target->state == FAKE_INCOMING &&
                 (job->from == NOBODY || domain_is_live(domain_on(world, job->from, job)));

    /* Whoever gave up a migration that hangs is taken to deal with it. */
    if (job->foreign && job->end_ms == NOT_YET)
        job->aborted = true;
    if (whole && !job->aborted && world->now_ms < job->end_ms) {
        if (job->command && strikes(world, 0.005, "error while the call goes on", name))
            daemon_result(world, job, RESULT_FAILED);
        job_then(world, job, MIN(POLL_MS, job->end_ms - world->now_ms), copy_memory);
    } else if (whole && !job->aborted && !strikes(world, 0.1, "migration or start fails", name)) {
        switch_over(world, job);
    } else {
        if (target->state == FAKE_INCOMING)
            libvirt_activate(world, job->to, job->tenant, FAKE_INACTIVE);
        end_call(world, job, RESULT_FAILED);
    }
}

static bool is_possible(World *world, const Job *job)
{
    const Domain *target = domain_on(world, job->to, job);

    if (world->tenants[job->tenant].transfer || !machine_is_up(&world->machines[job->to]) ||
        target->state != FAKE_INACTIVE || is_name_taken(world, job->to, job->tenant))
        return false;
    if (job->from == NOBODY)
        return !target->defined;

    const Domain *source = domain_on(world, job->from, job);

    if (job->command && job->command->persistent != source->defined)
        return false;
    if (job->command && job->command->offline)
        return machine_is_up(&world->machines[job->from]) && source->state == FAKE_INACTIVE;
    return domain_is_live(source);
}

void libvirt_migrate(World *world, Job *job)
{
    Tenant *tenant = &world->tenants[job->tenant];
    Domain *target = domain_on(world, job->to, job);
    bool offline = job->command && job->command->offline;

    if (!is_possible(world, job) || (job->foreign && world->machines[job->to].put_to_sleep)) {
        end_call(world, job, RESULT_FAILED);
        return;
    }
    libvirt_activate(world, job->to, job->tenant, offline ? FAKE_INACTIVE : FAKE_INCOMING);
    tenant->disturbed |= job->foreign;
    if (!job->foreign) {
        target->known_turn = target->decided_turn = tenant->decided_turn;
        target->for_drain = tenant->for_drain;
        target->repaired_from = job->from != NOBODY && world->book.causes[job->tenant] == CAUSE_RULE
                                    ? 1U << job->from
                                    : 0;
        target->from_same_rack =
            job->from != NOBODY && world->machines[job->from].rack == world->machines[job->to].rack;
    }
    if (offline) {
        target->defined = tenant->arrived = true;
        confirm(world, job);
        return;
    }
    tenant->transfer = job;
    job->end_ms = world->now_ms + roll(world, 200, (job->from == NOBODY ? 4 : 18) * SECOND_MS);
    if (!job->foreign && job->from != NOBODY &&
        strikes(world, 0.07, "migration hangs", tenant->spec->name))
        job->end_ms = NOT_YET;
    else if (!job->foreign && job->from != NOBODY &&
             strikes(world, 0.1, "cancel near the switch-over", tenant->spec->name))
        job_add(world, MAX(0, job->end_ms - world->now_ms - roll(world, 0, 4 * SECOND_MS)),
                operator_cancel_move)
            ->tenant = job->tenant;
    job->wedged = job->end_ms == NOT_YET && chance(world, 0.3);
    job_then(world, job, 0, copy_memory);
}

/* A frozen libvirtd takes up the request when it thaws. */
static void land(World *world, Job *job)
{
    const Machine *machine = &world->machines[job->from == NOBODY ? job->to : job->from];

    if (machine_is_up(machine) && world->now_ms < machine->frozen_ms)
        job_then(world, job, POLL_MS, land);
    else
        libvirt_migrate(world, job);
}

static bool is_paused(World *world, const Job *job)
{
    return job->from != NOBODY && domain_on(world, job->from, job)->state == FAKE_PAUSED;
}

static bool passes_pause_check(World *world, const Job *job)
{
    return !is_paused(world, job) ||
           (!job->command->optional && !libvirt_pause_blocker(domain_on(world, job->from, job)));
}

void libvirt_call(World *world, Job *job)
{
    if (!daemon_sent(world, job) || job->aborted || !answers(world, job->from) ||
        !answers(world, job->to) || !is_possible(world, job) || !passes_pause_check(world, job)) {
        end_call(world, job, RESULT_REFUSED);
        return;
    }
    if (is_paused(world, job) && !job->pressing)
        fail(world, "paused guest", "%s is moved for an optional reason",
             tenant_name(world, job->tenant));
    job->committed = true;
    job_then(world, job, roll(world, 0, MAX_LANDING_MS), land);
}

/* The migration that an abort concerns, or NULL. */
static Job *transfer_to_abort(World *world, const Job *job)
{
    Job *transfer = world->tenants[job->tenant].transfer;

    return transfer && transfer->from == job->from && answers(world, job->from) ? transfer : NULL;
}

static void cancel_transfer(World *world, Job *job)
{
    Job *transfer = transfer_to_abort(world, job);
    Domain *source = domain_on(world, job->from, job);

    if (!transfer || transfer->wedged ||
        strikes(world, 0.1, "abort ignored", tenant_name(world, job->tenant)))
        return;
    transfer->aborted = true;
    if (domain_is_live(source) && world->now_ms >= transfer->end_ms - SWITCH_OVER_MS)
        fail(world, "killed guest", "the move of %s was aborted during its switch-over",
             tenant_name(world, job->tenant));
}

/* Slowed down, a migration sends 1 KiB in a millisecond. One that hangs sends nothing. */
static DomainJob read_transfer(const World *world, const Job *transfer)
{
    if (transfer->end_ms == NOT_YET)
        return (DomainJob){DOMAIN_JOB_LEAVING, MIGRATION_COPYING, {.remaining_bytes = GIB}, 0};

    int64_t left_ms = transfer->end_ms - SWITCH_OVER_MS - world->now_ms;

    return (DomainJob){DOMAIN_JOB_LEAVING,
                       left_ms > 0 ? MIGRATION_COPYING : MIGRATION_SWITCHING,
                       {.remaining_bytes = MAX(left_ms, 0) * KIB},
                       world->now_ms * KIB};
}

/* The daemon's own rule decides when, and the request may take a second to reach QEMU. */
void libvirt_abort(World *world, Job *job)
{
    const Job *transfer = transfer_to_abort(world, job);

    if (!transfer || !daemon_sent(world, job))
        return;

    DomainJob reading = read_transfer(world, transfer);

    if (abort_is_safe(&job->watch, &reading)) {
        job_then(world, job, roll(world, 0, SECOND_MS), cancel_transfer);
        return;
    }
    if (reading.phase == MIGRATION_SWITCHING)
        note(world, "abort during a switch-over", NULL);
    job_then(world, job, READING_MS, libvirt_abort);
}

static void undefine_on_source(World *world, Job *job)
{
    Domain *source = domain_on(world, job->from, job);

    if (!daemon_sent(world, job))
        return;
    if (!answers(world, job->from) || source->state != FAKE_INACTIVE) {
        daemon_result(world, job, RESULT_FAILED);
        return;
    }
    *source = (Domain){0};
    daemon_result(world, job, RESULT_DONE);
}

void libvirt_finish(World *world, Job *job)
{
    Domain *target = domain_on(world, job->to, job);

    if (!answers(world, job->to) || (!domain_exists(target) && !job->command->xml) ||
        strikes(world, 0.05, "bookkeeping fails", tenant_name(world, job->tenant))) {
        daemon_result(world, job, RESULT_FAILED);
        return;
    }
    target->defined = world->tenants[job->tenant].persistent = true;
    target->autostart = job->command->autostart;
    if (job->from == NOBODY)
        daemon_result(world, job, RESULT_DONE);
    else
        job_then(world, job, roll(world, 0, 300), undefine_on_source);
}
