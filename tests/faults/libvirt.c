/*
 * The fake libvirt, with the daemon's preflight checks. As with the real one, a migration outlives
 * the process that began it, autostart is not migrated, and the two hosts are inspected one after
 * the other. A VM dies if its migration is aborted during the switch-over, or if it switches over
 * with inactive disks, which it has after arriving paused.
 */
#include "tests/faults/world.h"

#include "virt/pause.h"

#define POLL_MS SECOND_MS
#define SWITCH_OVER_MS 500 /* at the end of a transfer */
#define READING_MS 250     /* between the readings of an abort */

/* The controller's second inspection allows this long for a committed call to take effect. */
#define MAX_CALL_DELAY_MS (2 * SECOND_MS)

static FakeDomain *domain_on(FakeWorld *world, int host, const FakeJob *job)
{
    return &world->hosts[host].domains[job->vm];
}

static bool answers(const FakeWorld *world, int host)
{
    return host == NO_INDEX || fake_host_answers(world, &world->hosts[host]);
}

void libvirt_activate(FakeWorld *world, int host, int vm, FakeDomainState state)
{
    FakeDomain *domain = &world->hosts[host].domains[vm];

    domain->state = state;
    domain->inactive_disks = false;
    domain->created_seq = world->seq;
    domain->known_seq = NOT_YET;
    domain->decided_seq = 0;
}

const char *libvirt_pause_blocker(const FakeDomain *domain)
{
    return domain->state == FAKE_PAUSED
               ? pause_blocker(VIR_DOMAIN_PAUSED, VIR_DOMAIN_PAUSED_USER, !domain->inactive_disks)
               : NULL;
}

static DomainStatus domain_status_on(FakeWorld *world, int host, const FakeJob *job)
{
    if (host == NO_INDEX)
        return (DomainStatus){.state = DOMAIN_ABSENT};
    if (!answers(world, host))
        return (DomainStatus){.state = DOMAIN_UNREACHABLE};

    const FakeDomain *domain = domain_on(world, host, job);
    const FakeJob *transfer = world->vms[job->vm].transfer;
    DomainStatus status = {DOMAIN_PAUSED, .persistent = domain->defined,
                           .autostart = domain->autostart, .has_snapshots = domain->snapshots};

    if (domain->state == FAKE_INACTIVE)
        status.state = domain->defined ? DOMAIN_STOPPED : DOMAIN_ABSENT;
    else if (domain->state == FAKE_RUNNING)
        status.state = DOMAIN_RUNNING;
    status.busy = domain->state == FAKE_INCOMING ||
                  (domain->state != FAKE_INACTIVE && transfer && transfer->from == host);
    return status;
}

static void inspect_target(FakeWorld *world, FakeJob *job)
{
    job->event.inspected.target = domain_status_on(world, job->to, job);
    daemon_answer(world, job, job->event);
}

void libvirt_inspect(FakeWorld *world, FakeJob *job)
{
    bool slow = inject_fault(world, 0.04, "command slow", NULL);

    job->event = (Event){.type = EVENT_INSPECTED,
                         .inspected.source = domain_status_on(world, job->from, job)};
    job_then(world, job, random_between(world, 0, slow ? 12 * SECOND_MS : 300), inspect_target);
}

void libvirt_measure(FakeWorld *world, FakeJob *job)
{
    if (!answers(world, job->from) || domain_on(world, job->from, job)->state != FAKE_RUNNING)
        return;
    count_event(world, "dirty rate measured", NULL);
    daemon_answer(
        world, job,
        (Event){.type = EVENT_MEASURED,
                .measured.vm = world->vms[job->vm].spec->uuid,
                .measured.dirty_bytes_per_s = (double)(MIB << random_between(world, 0, 10))});
}

void libvirt_check(FakeWorld *world, FakeJob *job)
{
    Event event = {.type = EVENT_CHECKED, .checked.vm = world->vms[job->vm].spec->uuid};

    if (!answers(world, job->from))
        event.error = "no answer";
    else if (inject_fault(world, 0.3, "guest refused for a while", fake_vm_name(world, job->vm)))
        event.checked.refusal = "libvirt: domain has active block job";
    daemon_answer(world, job, event);
}

static void end_call(FakeWorld *world, FakeJob *job, Result result)
{
    FakeVm *vm = &world->vms[job->vm];

    if (vm->transfer == job)
        vm->transfer = NULL;
    if (vm->call == job)
        vm->call = NULL;
    daemon_result(world, job, result);
}

static void confirm(FakeWorld *world, FakeJob *job)
{
    const char *name = fake_vm_name(world, job->vm);
    FakeDomain *source = job->from == NO_INDEX ? NULL : domain_on(world, job->from, job);

    if (source && fake_host_is_up(&world->hosts[job->from]) && !domain_is_live(source)) {
        source->state = FAKE_INACTIVE;
        if (job->foreign || !inject_fault(world, 0.05, "definition left on the source", name))
            *source = (FakeDomain){0};
    }
    if (job->command && inject_fault(world, 0.08, "success with the reply lost", name))
        job->answered = true;
    end_call(world, job,
             job->command && inject_fault(world, 0.08, "success reported as an error", name)
                 ? RESULT_FAILED
                 : RESULT_DONE);
}

/* The hook changes only the stamp of the running domain, so a definition keeps its source's. */
static const char *stamp_of(FakeWorld *world, const FakeJob *job)
{
    if (job->from != NO_INDEX)
        return domain_on(world, job->from, job)->stamp;
    return job->command->boot_id || job->command->start.xml ? g_intern_string(job->command->boot_id)
                                                            : domain_on(world, job->to, job)->stamp;
}

static void switch_over(FakeWorld *world, FakeJob *job)
{
    FakeVm *vm = &world->vms[job->vm];
    FakeDomain *target = domain_on(world, job->to, job);

    trace(world, "* %s runs on %s", vm->spec->name, world->hosts[job->to].name);
    target->state = FAKE_RUNNING;
    if (job->from != NO_INDEX) {
        FakeDomain *source = domain_on(world, job->from, job);

        if (source->inactive_disks && !job->foreign)
            fail(world, "killed guest", "%s was moved with inactive disks", vm->spec->name);
        target->inactive_disks = source->state == FAKE_PAUSED;
        if (target->inactive_disks)
            count_event(world, "paused guest moved", vm->spec->name);
        target->state = source->state;
        target->defined |= source->defined;
        target->left_unguarded = false;
        source->left_unguarded = !source->stamp || !world->hosts[job->from].has_hook;
        source->state = FAKE_OUTGOING;
        storage_switch_over(world, job);
    }
    target->stamp = stamp_of(world, job);
    vm->arrived |= vm->call == job;
    vm->disturbed |= job->foreign;
    if (job->from == NO_INDEX)
        confirm(world, job);
    else
        job_then(world, job, random_between(world, 1, 800), confirm);
}

static void copy_memory(FakeWorld *world, FakeJob *job)
{
    FakeDomain *target = domain_on(world, job->to, job);
    const char *name = fake_vm_name(world, job->vm);
    bool intact = target->state == FAKE_INCOMING &&
                  (job->from == NO_INDEX || domain_is_live(domain_on(world, job->from, job)));

    /* The operator who abandoned a hung migration is assumed to abort it. */
    if (job->foreign && job->end_ms == NOT_YET)
        job->aborted = true;
    if (intact && !job->aborted && world->now_ms < job->end_ms) {
        if (job->command && inject_fault(world, 0.005, "error while the call goes on", name))
            daemon_result(world, job, RESULT_FAILED);
        job_then(world, job, MIN(POLL_MS, job->end_ms - world->now_ms), copy_memory);
    } else if (intact && !job->aborted &&
               !inject_fault(world, 0.1, "migration or start fails", name)) {
        switch_over(world, job);
    } else {
        if (target->state == FAKE_INCOMING)
            libvirt_activate(world, job->to, job->vm, FAKE_INACTIVE);
        end_call(world, job, RESULT_FAILED);
    }
}

static bool is_possible(FakeWorld *world, const FakeJob *job)
{
    const FakeDomain *target = domain_on(world, job->to, job);

    if (world->vms[job->vm].transfer || !fake_host_is_up(&world->hosts[job->to]) ||
        target->state != FAKE_INACTIVE || is_name_taken(world, job->to, job->vm))
        return false;
    if (job->from == NO_INDEX)
        return target->defined == !job->command->start.xml &&
               hook_allows(world, &world->hosts[job->to], stamp_of(world, job));

    const FakeDomain *source = domain_on(world, job->from, job);

    if (job->command && job->command->migrate.persistent != source->defined)
        return false;
    if (job->command && job->command->migrate.offline)
        return fake_host_is_up(&world->hosts[job->from]) && source->state == FAKE_INACTIVE;
    return domain_is_live(source);
}

void libvirt_migrate(FakeWorld *world, FakeJob *job)
{
    FakeVm *vm = &world->vms[job->vm];
    FakeDomain *target = domain_on(world, job->to, job);
    bool offline =
        job->command && job->command->type == COMMAND_MIGRATE && job->command->migrate.offline;

    if (job->from == NO_INDEX && job->command->boot_id &&
        inject_fault(world, 0.3, "disk locked", vm->spec->name))
        job->error = DISK_LOCKED;
    if (job->error || !is_possible(world, job) ||
        (job->foreign && world->hosts[job->to].powered_off) || !storage_begin_copy(world, job)) {
        end_call(world, job, RESULT_FAILED);
        return;
    }
    libvirt_activate(world, job->to, job->vm, offline ? FAKE_INACTIVE : FAKE_INCOMING);
    target->moved_by_hand = job->foreign;
    vm->disturbed |= job->foreign;
    if (!job->foreign) {
        target->known_seq = target->decided_seq = vm->decided_seq;
        target->for_drain = vm->for_drain;
        target->repaired_from =
            job->from != NO_INDEX && world->expected.causes[job->vm] == CAUSE_RULE ? 1U << job->from
                                                                                   : 0;
        target->from_same_rack =
            job->from != NO_INDEX && world->hosts[job->from].rack == world->hosts[job->to].rack;
    }
    if (offline) {
        FakeDomain *source = domain_on(world, job->from, job);

        source->left_unguarded = !source->stamp || !world->hosts[job->from].has_hook;
        target->stamp = source->stamp;
        target->defined = vm->arrived = true;
        confirm(world, job);
        return;
    }
    vm->transfer = job;
    job->end_ms =
        world->now_ms + random_between(world, 200, (job->from == NO_INDEX ? 4 : 18) * SECOND_MS);
    if (!job->foreign && job->from != NO_INDEX &&
        inject_fault(world, 0.07, "migration hangs", vm->spec->name))
        job->end_ms = NOT_YET;
    else if (!job->foreign && job->from != NO_INDEX &&
             inject_fault(world, 0.1, "cancel near the switch-over", vm->spec->name))
        job_add(world,
                MAX(0, job->end_ms - world->now_ms - random_between(world, 0, 4 * SECOND_MS)),
                operator_cancel_move)
            ->vm = job->vm;
    job->wedged = job->end_ms == NOT_YET && chance(world, 0.3);
    job_then(world, job, 0, copy_memory);
}

/* A frozen libvirtd handles the request when it recovers. */
static void reach_libvirt(FakeWorld *world, FakeJob *job)
{
    const FakeHost *host = &world->hosts[job->from == NO_INDEX ? job->to : job->from];

    if (fake_host_is_up(host) && world->now_ms < host->frozen_ms)
        job_then(world, job, POLL_MS, reach_libvirt);
    else
        libvirt_migrate(world, job);
}

static bool is_paused(FakeWorld *world, const FakeJob *job)
{
    return job->from != NO_INDEX && domain_on(world, job->from, job)->state == FAKE_PAUSED;
}

static bool passes_pause_check(FakeWorld *world, const FakeJob *job)
{
    return !is_paused(world, job) || (!job->command->migrate.optional &&
                                      !libvirt_pause_blocker(domain_on(world, job->from, job)));
}

void libvirt_call(FakeWorld *world, FakeJob *job)
{
    if (!daemon_sent(world, job) || job->aborted || !answers(world, job->from) ||
        !answers(world, job->to) || !is_possible(world, job) || !passes_pause_check(world, job) ||
        (job->from != NO_INDEX && !storage_matches_manifest(world, job))) {
        end_call(world, job, RESULT_REFUSED);
        return;
    }
    if (job->from != NO_INDEX && storage_stream(world, job))
        return;
    if (job->from != NO_INDEX)
        domain_on(world, job->from, job)->snapshots = false;
    if (is_paused(world, job) && !job->mandatory)
        fail(world, "paused guest", "%s is moved for an optional reason",
             fake_vm_name(world, job->vm));
    job->committed = true;
    job_then(world, job, random_between(world, 0, MAX_CALL_DELAY_MS), reach_libvirt);
}

/* The migration that an abort concerns, or NULL. */
static FakeJob *transfer_to_abort(FakeWorld *world, const FakeJob *job)
{
    FakeJob *transfer = world->vms[job->vm].transfer;

    return transfer && transfer->from == job->from && answers(world, job->from) ? transfer : NULL;
}

static void cancel_transfer(FakeWorld *world, FakeJob *job)
{
    FakeJob *transfer = transfer_to_abort(world, job);
    FakeDomain *source = domain_on(world, job->from, job);

    if (!transfer || transfer->wedged ||
        inject_fault(world, 0.1, "abort ignored", fake_vm_name(world, job->vm)))
        return;
    transfer->aborted = true;
    if (domain_is_live(source) && world->now_ms >= transfer->end_ms - SWITCH_OVER_MS)
        fail(world, "killed guest", "the move of %s was aborted during its switch-over",
             fake_vm_name(world, job->vm));
}

/* Slowed down, a migration sends 1 KiB in a millisecond. One that hangs sends nothing. */
static DomainJob read_transfer(const FakeWorld *world, const FakeJob *transfer)
{
    if (transfer->end_ms == NOT_YET)
        return (DomainJob){DOMAIN_JOB_LEAVING, MIGRATION_COPYING, {.remaining_bytes = GIB}, 0};

    int64_t left_ms = transfer->end_ms - SWITCH_OVER_MS - world->now_ms;

    return (DomainJob){DOMAIN_JOB_LEAVING,
                       left_ms > 0 ? MIGRATION_COPYING : MIGRATION_SWITCHING,
                       {.remaining_bytes = MAX(left_ms, 0) * KIB},
                       world->now_ms * KIB};
}

/* The real abort_is_safe() decides when to abort. The request may take a second to reach QEMU. */
void libvirt_abort(FakeWorld *world, FakeJob *job)
{
    const FakeJob *transfer = transfer_to_abort(world, job);

    if (!transfer || !daemon_sent(world, job))
        return;

    DomainJob reading = read_transfer(world, transfer);

    if (abort_is_safe(&job->watch, &reading)) {
        job_then(world, job, random_between(world, 0, SECOND_MS), cancel_transfer);
        return;
    }
    if (reading.phase == MIGRATION_SWITCHING)
        count_event(world, "abort during a switch-over", NULL);
    job_then(world, job, READING_MS, libvirt_abort);
}

static void undefine_on_source(FakeWorld *world, FakeJob *job)
{
    FakeDomain *source = domain_on(world, job->from, job);

    if (!daemon_sent(world, job))
        return;
    if (!answers(world, job->from) || source->state != FAKE_INACTIVE) {
        daemon_result(world, job, RESULT_FAILED);
        return;
    }
    *source = (FakeDomain){0};
    daemon_result(world, job, RESULT_DONE);
}

void libvirt_finish(FakeWorld *world, FakeJob *job)
{
    FakeDomain *target = domain_on(world, job->to, job);

    if (!answers(world, job->to) || (!domain_exists(target) && !job->command->finish.xml) ||
        inject_fault(world, 0.05, "finish fails", fake_vm_name(world, job->vm))) {
        daemon_result(world, job, RESULT_FAILED);
        return;
    }
    target->defined = world->vms[job->vm].persistent = true;
    target->autostart = job->command->finish.autostart;
    if (job->command->finish.xml)
        target->stamp = g_intern_string(job->command->boot_id);
    if (job->from == NO_INDEX)
        daemon_result(world, job, RESULT_DONE);
    else
        job_then(world, job, random_between(world, 0, 300), undefine_on_source);
}
