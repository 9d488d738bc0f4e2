/* Checks VM identity: duplicates, name and disk conflicts, and remembering a silent host's VMs. */
#include "tests/faults/world.h"

static bool has_same_name(const FakeVm *a, const FakeVm *b)
{
    return a->original == b->original;
}

static bool has_same_disk(const FakeVm *a, const FakeVm *b)
{
    return a->disk != NO_INDEX && a->disk == b->disk;
}

bool is_same_vm(const FakeWorld *world, int vm, int other)
{
    const FakeVm *a = &world->vms[vm];
    const FakeVm *b = &world->vms[other];

    return has_same_name(a, b) || has_same_disk(a, b);
}

bool is_name_taken(const FakeWorld *world, int host, int vm)
{
    for (int v = 0; v < world->vm_count; v++) {
        if (v != vm && domain_exists(&world->hosts[host].domains[v]) &&
            has_same_name(&world->vms[v], &world->vms[vm]))
            return true;
    }
    return false;
}

static void handle_report(FakeWorld *world, const Event *event)
{
    int h = find_host(world, event->reported.host);
    const GArray *vms = event->reported.report->vms;

    if (event->reported.report->sampled_ms - world->daemon.clock_ms !=
        world->hosts[h].last_sample_ms)
        return;
    world->expected.reported[h] = 0;

    /* A report that was sampled before a fence is out of date. */
    if (world->options.recovery && world->expected.recorded_off[h])
        return;
    for (guint i = 0; i < vms->len; i++)
        world->expected.reported[h] |=
            1U << find_vm(world, g_array_index(vms, VmSample, i).spec->uuid);
}

/* Skips VMs that have had an operation, which may have shown that they left since the report. */
static void check_remembered(FakeWorld *world)
{
    g_autoptr(Snapshot) snapshot = controller_snapshot(world->daemon.controller, daemon_now(world));

    for (int h = 0; h < world->host_count; h++) {
        for (int v = 0; v < world->vm_count; v++) {
            if (!(world->expected.reported[h] >> v & 1) || world->expected.ids[v] != 0)
                continue;
            count_event(world, "guest remembered over a restart", NULL);
            if (snapshot_find_vm(snapshot, world->vms[v].spec->uuid, NULL) == NO_VM)
                fail(world, "forgotten guest", "%s was last seen on %s", fake_vm_name(world, v),
                     world->hosts[h].name);
        }
    }
}

void identity_check_step(FakeWorld *world, const Event *event)
{
    if (event->type == EVENT_REPORT)
        handle_report(world, event);
    if (event->type == EVENT_RESTORE)
        check_remembered(world);
}

/* Counts the VM's active domains or, if `active` is false, those that the next boot will start. */
static guint count_copies(const FakeWorld *world, int v, bool active)
{
    guint count = 0;

    for (int h = 0; h < world->host_count; h++) {
        const FakeDomain *domain = &world->hosts[h].domains[v];
        bool guarded = domain->stamp && world->hosts[h].has_hook;

        count += domain_is_live(domain) ? active : !active && domain->autostart && !guarded;
    }
    return count;
}

static bool is_in_use(const FakeWorld *world, int v)
{
    return count_copies(world, v, true) + count_copies(world, v, false) > 0;
}

static bool follows_another(const FakeWorld *world, int v,
                            bool (*same)(const FakeVm *, const FakeVm *))
{
    for (int other = 0; other < v; other++) {
        if (is_in_use(world, other) && same(&world->vms[v], &world->vms[other]))
            return true;
    }
    return false;
}

static guint expect(FakeWorld *world, const char *what, guint count)
{
    if (count > 0)
        count_event(world, what, NULL);
    return count;
}

guint identity_count_alarms(FakeWorld *world)
{
    guint count = 0;

    for (int v = 0; v < world->vm_count; v++) {
        if (!is_in_use(world, v))
            continue;
        count += count_running(world, v) > 1;
        count += expect(world, "alarm about autostart",
                        count_copies(world, v, false) - (count_copies(world, v, true) == 0));
        count += expect(world, "alarm about a name", follows_another(world, v, has_same_name));
        count += expect(world, "alarm about a disk", follows_another(world, v, has_same_disk));
    }
    return count;
}
