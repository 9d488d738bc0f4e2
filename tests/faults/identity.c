/* What placerd must know of guests: which are the same one, and which a silent host had. */
#include "tests/faults/world.h"

static bool has_same_name(const Tenant *a, const Tenant *b)
{
    return a->original == b->original;
}

static bool has_same_disk(const Tenant *a, const Tenant *b)
{
    return a->disk != NOBODY && a->disk == b->disk;
}

bool is_same_guest(const World *world, int tenant, int other)
{
    const Tenant *a = &world->tenants[tenant];
    const Tenant *b = &world->tenants[other];

    return has_same_name(a, b) || has_same_disk(a, b);
}

bool is_name_taken(const World *world, int machine, int tenant)
{
    for (int t = 0; t < world->tenant_count; t++) {
        if (t != tenant && domain_exists(&world->machines[machine].domains[t]) &&
            has_same_name(&world->tenants[t], &world->tenants[tenant]))
            return true;
    }
    return false;
}

static void take_report(World *world, const Event *event)
{
    int m = find_machine(world, event->host);
    const GArray *guests = event->report->vms;

    if (event->report->sampled_ms - world->daemon.clock_ms != world->machines[m].heard_sample_ms)
        return;
    world->book.reported[m] = 0;
    for (guint i = 0; i < guests->len; i++)
        world->book.reported[m] |=
            1U << find_tenant(world, g_array_index(guests, VmSample, i).spec->uuid);
}

/* An operation may have shown since the report that the guest had left, so only others count. */
static void check_remembered(World *world)
{
    g_autoptr(Snapshot) snapshot = controller_snapshot(world->daemon.controller, daemon_now(world));

    for (int m = 0; m < world->machine_count; m++) {
        for (int t = 0; t < world->tenant_count; t++) {
            if (!(world->book.reported[m] >> t & 1) || world->book.ids[t] != 0)
                continue;
            note(world, "guest remembered over a restart", NULL);
            if (snapshot_find_vm(snapshot, world->tenants[t].spec->uuid, NULL) == NO_VM)
                fail(world, "forgotten guest", "%s was last seen on %s", tenant_name(world, t),
                     world->machines[m].name);
        }
    }
}

void identity_check_step(World *world, const Event *event)
{
    if (event->type == EVENT_REPORT)
        take_report(world, event);
    if (event->type == EVENT_RESTORE)
        check_remembered(world);
}

/* The guest's copies that are active or, if `active` is false, that the next boot will start. */
static guint count_copies(const World *world, int t, bool active)
{
    guint count = 0;

    for (int m = 0; m < world->machine_count; m++) {
        const Domain *domain = &world->machines[m].domains[t];

        count += domain_is_live(domain) ? active : !active && domain->autostart;
    }
    return count;
}

static bool is_in_use(const World *world, int t)
{
    return count_copies(world, t, true) + count_copies(world, t, false) > 0;
}

static bool follows_another(const World *world, int t, bool (*same)(const Tenant *, const Tenant *))
{
    for (int other = 0; other < t; other++) {
        if (is_in_use(world, other) && same(&world->tenants[t], &world->tenants[other]))
            return true;
    }
    return false;
}

static guint expect(World *world, const char *what, guint count)
{
    if (count > 0)
        note(world, what, NULL);
    return count;
}

guint identity_count_alarms(World *world)
{
    guint count = 0;

    for (int t = 0; t < world->tenant_count; t++) {
        if (!is_in_use(world, t))
            continue;
        count += count_running(world, t) > 1;
        count += expect(world, "alarm about autostart",
                        count_copies(world, t, false) - (count_copies(world, t, true) == 0));
        count += expect(world, "alarm about a name", follows_another(world, t, has_same_name));
        count += expect(world, "alarm about a disk", follows_another(world, t, has_same_disk));
    }
    return count;
}
