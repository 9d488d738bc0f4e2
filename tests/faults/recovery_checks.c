/* The checks of the runs with recovery. */
#include "control/interface/recovery_status.h"
#include "tests/faults/world.h"

/* A domain that is being started has opened its disks, and one that is arriving has not. */
static bool writes(const FakeWorld *world, const FakeHost *host, int v)
{
    const FakeJob *transfer = world->vms[v].transfer;

    return domain_is_live(&host->domains[v]) ||
           (host->domains[v].state == FAKE_INCOMING && transfer && transfer->from == NO_INDEX);
}

void recovery_check_copies(FakeWorld *world, int v)
{
    const FakeHost *first = NULL;

    for (int h = 0; !world->vms[v].may_run_twice && h < world->host_count; h++) {
        const FakeHost *host = &world->hosts[h];

        if (!writes(world, host, v))
            continue;
        if (first)
            fail(world, "two copies", "%s runs on %s and on %s", fake_vm_name(world, v),
                 first->name, host->name);
        first = host;
    }
}

/* See "What can still go wrong" in docs/recovery.md. */
void recovery_note_start(FakeWorld *world, int v)
{
    for (int h = 0; h < world->host_count; h++) {
        const FakeDomain *domain = &world->hosts[h].domains[v];
        bool awaited = world->expected.reporting[h] && !world->expected.drained[h] &&
                       !world->expected.recorded_off[h];

        if (awaited || !domain->moved_by_hand || domain->state == FAKE_INACTIVE ||
            domain->known_seq != NOT_YET)
            continue;
        count_event(world, "guest started after a move by hand to a host that is not awaited",
                    fake_vm_name(world, v));
        world->vms[v].may_run_twice = true;
    }
}

void recovery_check_fence(FakeWorld *world, const Command *command, int h)
{
    const FakeHost *host = &world->hosts[h];

    if (!world->stored_expected.fencing[h])
        fail(world, "intent", "%s is fenced with no record", host->name);
    if (!command->fence.test && fake_host_is_reporting(world, host))
        fail(world, "fence", "%s is fenced while it reports", host->name);
}

/* If its host then merely reboots, the guest cannot be told from one that was shut down. */
static bool is_also_on_source(const FakeWorld *world, int v)
{
    for (int h = 0; !stage_is_final(world->expected.stages[v]) && h < world->host_count; h++) {
        const FakeDomain *domain = &world->hosts[h].domains[v];

        if (world->vms[v].arrived && domain->defined && !domain_is_live(domain))
            return true;
    }
    return false;
}

/* placerd is held to its word only if it has seen the guest as it is now, and could store that. */
void recovery_note_loss(FakeWorld *world, int h)
{
    const FakeHost *host = &world->hosts[h];

    if (!daemon_is_listening(world) || world->daemon.store_failing)
        return;

    g_autoptr(GArray) vms =
        controller_recovery_vms(world->daemon.controller, daemon_now(world), host->name, NULL);

    for (guint i = 0; i < vms->len; i++) {
        const VmRecovery *seen = &g_array_index(vms, VmRecovery, i);
        int v = find_vm(world, seen->spec->uuid);
        const FakeDomain *domain = &host->domains[v];

        world->vms[v].must_return |= seen->protected && domain->state == FAKE_RUNNING &&
                                     domain->known_seq != NOT_YET && !world->vms[v].tampered;
        world->vms[v].must_return &= !is_also_on_source(world, v);
    }
}

void recovery_check_settled(FakeWorld *world, int v)
{
    const FakeVm *vm = &world->vms[v];
    int definitions = 0;
    int startable = 0;

    for (int h = 0; h < world->host_count; h++) {
        const FakeHost *host = &world->hosts[h];
        const FakeDomain *domain = &host->domains[v];

        definitions += domain->defined && !host->powered_off;
        startable += domain->defined && hook_allows(world, host, domain->stamp);
    }
    if (definitions > 0 && startable == 0 && !vm->tampered)
        fail(world, "guest down", "the hook refuses every definition of %s", vm->spec->name);
    if (!vm->must_return)
        return;
    count_event(world, "protected guest runs again", NULL);
    if (count_running(world, v) == 0)
        fail(world, "guest down", "%s was protected when its host went down", vm->spec->name);
}
