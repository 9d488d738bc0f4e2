/*
 * What must be true of the world after every event. It uses nothing of the planner or the
 * controller. placerd answers for each guest that it put on a host, given what it could have known
 * when it chose to: its own deeds, and the reports that had reached it.
 */
#include "tests/faults/world.h"

/* Whether `other` holds resources that the choice of `placed` had to allow for. */
static bool was_known(const Domain *other, const Domain *placed)
{
    return other->state != FAKE_INACTIVE && other->known_turn <= placed->decided_turn;
}

static void check_capacity(World *world, const Machine *machine, int t)
{
    double per_thread = world->config->settings->vcpus_per_thread;
    double overcommit = world->config->settings->memory_overcommit;
    int64_t memory_bytes = 0;
    int vcpus = 0;

    for (int other = 0; other < world->tenant_count; other++) {
        const Tenant *tenant = &world->tenants[other];
        const Domain *domain = &machine->domains[other];

        if (!was_known(domain, &machine->domains[t]))
            continue;
        memory_bytes += tenant->spec->memory_bytes;

        /* A guest that is leaving, or may seem to be, holds its memory but not its threads. */
        if (!tenant->untidy && tenant->decided_turn <= domain->known_turn)
            vcpus += tenant->spec->vcpus;
    }
    if ((double)memory_bytes > overcommit * (double)(machine->facts->memory_bytes - GIB))
        fail(world, "capacity", "%s has no memory for %s", machine->name, tenant_name(world, t));

    /* Each guest uses half of what it is allocated. */
    if (memory_bytes / 2 > machine->facts->memory_bytes)
        fail(world, "capacity", "%s takes %s past its physical memory", tenant_name(world, t),
             machine->name);
    if (per_thread > 0 && vcpus > per_thread * machine->facts->cpus)
        fail(world, "capacity", "%s has no threads for %s", machine->name, tenant_name(world, t));
}

static bool binds(const World *world, const Decree *decree, int t)
{
    return decree->tenants >> world->tenants[t].original & 1;
}

static void check_apart(World *world, const Decree *decree, int m, int t)
{
    const Machine *here = &world->machines[m];
    const Domain *placed = &here->domains[t];

    if (decree->across_racks && placed->from_same_rack)
        return;
    for (int n = 0; n < world->machine_count; n++) {
        const Machine *near = &world->machines[n];

        if (n != m && (!decree->across_racks || near->rack != here->rack ||
                       near->first_heard_turn > placed->decided_turn))
            continue;
        for (int other = 0; other < world->tenant_count; other++) {
            /* Of a guest that runs on many hosts, a snapshot has room for two. */
            if (n != m && world->tenants[other].was_twin)
                continue;
            if (other != t && binds(world, decree, other) &&
                was_known(&near->domains[other], placed))
                fail(world, "rule", "%s was sent to %s, though %s is on %s", tenant_name(world, t),
                     here->name, tenant_name(world, other), near->name);
        }
    }
}

static bool forbids(const Decree *decree, unsigned machines)
{
    return (decree->type == RULE_ONLY_ON && (machines & ~decree->machines)) ||
           (decree->type == RULE_NEVER_ON && (machines & decree->machines));
}

/* A together rule is kept one move at a time, so it is judged once the cluster has settled. */
static void check_decrees(World *world, int m, int t)
{
    const Domain *placed = &world->machines[m].domains[t];

    for (int d = 0; d < world->decree_count; d++) {
        const Decree *decree = &world->decrees[d];

        if (!binds(world, decree, t) || (decree->yields && placed->for_drain))
            continue;
        if (decree->type == RULE_APART && placed->state != FAKE_INACTIVE)
            check_apart(world, decree, m, t);

        /* To repair a rule that it breaks, a guest may wait on another host that is forbidden. */
        if (forbids(decree, 1U << m) && !forbids(decree, placed->repaired_from))
            fail(world, "rule", "%s was sent to %s against rule r%d", tenant_name(world, t),
                 world->machines[m].name, d);
    }
}

/* Of a guest that placerd is starting. One with its name or its disk counts as the same guest. */
static void check_only_copy(World *world, int m, int t)
{
    const Domain *placed = &world->machines[m].domains[t];

    for (int n = 0; n < world->machine_count; n++) {
        for (int other = 0; other < world->tenant_count; other++) {
            const Domain *domain = &world->machines[n].domains[other];

            if (domain != placed && is_same_guest(world, t, other) && !world->machines[n].removed &&
                domain->state != FAKE_INACTIVE &&
                (domain->decided_turn != 0 || was_known(domain, placed)))
                fail(world, "second copy", "%s is being started on %s, and is active on %s",
                     tenant_name(world, t), world->machines[m].name, world->machines[n].name);
        }
    }
}

static void check_tenant(World *world, int t)
{
    Tenant *tenant = &world->tenants[t];
    const Job *call = tenant->call;
    int defined = 0;
    int live = 0;

    for (int m = 0; m < world->machine_count; m++) {
        const Machine *machine = &world->machines[m];
        const Domain *domain = &machine->domains[t];

        if (!domain_exists(domain))
            continue;
        defined += domain->defined;
        live += domain_is_live(domain);
        if (machine->put_to_sleep && !tenant->late)
            fail(world, "switched off", "%s is on %s, which placerd has switched off",
                 tenant->spec->name, machine->name);
        if (domain->decided_turn == 0)
            continue;
        if (domain->state != FAKE_INACTIVE)
            check_capacity(world, machine, t);
        check_decrees(world, m, t);
    }
    if (tenant->persistent && defined == 0)
        fail(world, "lost guest", "%s is defined nowhere", tenant->spec->name);
    if (live > 1)
        tenant->was_twin = tenant->untidy = true;
    if (!call || !call->committed || call->foreign)
        return;
    if (call == tenant->transfer && call->from == NOBODY)
        check_only_copy(world, call->to, t);
    if (world->stored_book.stages[t] < STAGE_RUNNING ||
        stage_is_final(world->stored_book.stages[t]))
        fail(world, "forgotten move", "%s is on its way, with no record", tenant->spec->name);
}

void check_world(World *world)
{
    for (int t = 0; t < world->tenant_count; t++)
        check_tenant(world, t);
    for (int m = 0; m < world->machine_count; m++) {
        const Machine *machine = &world->machines[m];

        if (machine->put_to_sleep && !world->stored_book.remembered_off[m])
            fail(world, "forgotten host", "placerd switched off %s, and has no record of it",
                 machine->name);
    }
}
