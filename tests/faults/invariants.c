/*
 * The invariants that must hold after every event, checked independently of the planner and the
 * controller. placerd is responsible for each VM that it placed, given what it could have known at
 * the time: its own operations, and the reports that had reached it.
 */
#include "tests/faults/world.h"

/* Whether the decision to place `placed` had to allow for the resources of `other`. */
static bool was_known(const FakeDomain *other, const FakeDomain *placed)
{
    return other->state != FAKE_INACTIVE && other->known_seq <= placed->decided_seq;
}

static void check_capacity(FakeWorld *world, const FakeHost *host, int v)
{
    double per_thread = world->config->settings->vcpus_per_thread;
    double overcommit = world->config->settings->memory_overcommit;
    int64_t memory_bytes = 0;
    int vcpus = 0;

    for (int other = 0; other < world->vm_count; other++) {
        const FakeVm *vm = &world->vms[other];
        const FakeDomain *domain = &host->domains[other];

        if (!was_known(domain, &host->domains[v]))
            continue;
        memory_bytes += vm->spec->memory_bytes;

        /* A VM that is leaving, or may seem to be, holds its memory but not its threads. */
        if (!vm->tampered && vm->decided_seq <= domain->known_seq)
            vcpus += vm->spec->vcpus;
    }
    if ((double)memory_bytes > overcommit * (double)(host->facts->memory_bytes - GIB))
        fail(world, "capacity", "%s has no memory for %s", host->name, fake_vm_name(world, v));

    /* Each VM uses half of what it is allocated. */
    if (memory_bytes / 2 > host->facts->memory_bytes)
        fail(world, "capacity", "%s takes %s past its physical memory", fake_vm_name(world, v),
             host->name);
    if (per_thread > 0 && vcpus > per_thread * host->facts->cpus)
        fail(world, "capacity", "%s has no threads for %s", host->name, fake_vm_name(world, v));
}

static bool applies_to(const FakeWorld *world, const FakeRule *rule, int v)
{
    return rule->vms >> world->vms[v].original & 1;
}

static void check_apart(FakeWorld *world, const FakeRule *rule, int h, int v)
{
    const FakeHost *here = &world->hosts[h];
    const FakeDomain *placed = &here->domains[v];

    if (rule->across_racks && placed->from_same_rack)
        return;
    for (int n = 0; n < world->host_count; n++) {
        const FakeHost *near = &world->hosts[n];

        if (n != h && (!rule->across_racks || near->rack != here->rack ||
                       near->first_report_seq > placed->decided_seq))
            continue;
        for (int other = 0; other < world->vm_count; other++) {
            /* A snapshot records at most two hosts for a duplicate VM. */
            if (n != h && world->vms[other].was_duplicate)
                continue;
            if (rule->yields && near->domains[other].for_drain)
                continue;
            if (other != v && applies_to(world, rule, other) &&
                was_known(&near->domains[other], placed))
                fail(world, "rule", "%s was sent to %s, though %s is on %s", fake_vm_name(world, v),
                     here->name, fake_vm_name(world, other), near->name);
        }
    }
}

static bool forbids(const FakeRule *rule, unsigned hosts)
{
    return (rule->type == RULE_ONLY_ON && (hosts & ~rule->hosts)) ||
           (rule->type == RULE_NEVER_ON && (hosts & rule->hosts));
}

/* A together rule takes several migrations to satisfy, so settled.c checks it instead. */
static void check_rules(FakeWorld *world, int h, int v)
{
    const FakeDomain *placed = &world->hosts[h].domains[v];

    for (int r = 0; r < world->rule_count; r++) {
        const FakeRule *rule = &world->rules[r];

        if (!applies_to(world, rule, v) || (rule->yields && placed->for_drain))
            continue;
        if (rule->type == RULE_APART && placed->state != FAKE_INACTIVE)
            check_apart(world, rule, h, v);

        /* While a violated rule is being repaired, a VM may wait on another forbidden host. */
        if (forbids(rule, 1U << h) && !forbids(rule, placed->repaired_from))
            fail(world, "rule", "%s was sent to %s against rule r%d", fake_vm_name(world, v),
                 world->hosts[h].name, r);
    }
}

/* Checks that a VM being started is not active elsewhere, under the same UUID, name or disk. */
static void check_only_copy(FakeWorld *world, int h, int v)
{
    const FakeDomain *placed = &world->hosts[h].domains[v];

    for (int n = 0; n < world->host_count; n++) {
        for (int other = 0; other < world->vm_count; other++) {
            const FakeDomain *domain = &world->hosts[n].domains[other];

            if (domain != placed && is_same_vm(world, v, other) && !world->hosts[n].removed &&
                domain->state != FAKE_INACTIVE &&
                (domain->decided_seq != 0 || was_known(domain, placed)))
                fail(world, "duplicate", "%s is being started on %s, and is active on %s",
                     fake_vm_name(world, v), world->hosts[h].name, world->hosts[n].name);
        }
    }
}

static bool is_stored(const FakeWorld *world, const FakeVm *vm)
{
    g_autofree char *key = g_strconcat(RECORD_SECRET_KIND "/", vm->spec->uuid, NULL);
    GVariant *record = g_hash_table_lookup(world->daemon.store, key);

    return record && g_variant_lookup(record, "xml", "&s", NULL);
}

static void check_vm(FakeWorld *world, int v)
{
    FakeVm *vm = &world->vms[v];
    const FakeJob *call = vm->call;
    int defined = 0;
    int live = 0;

    for (int h = 0; h < world->host_count; h++) {
        const FakeHost *host = &world->hosts[h];
        const FakeDomain *domain = &host->domains[v];

        if (!domain_exists(domain))
            continue;
        defined += domain->defined;
        live += domain_is_live(domain);
        if (host->powered_off && !vm->started_in_shutdown)
            fail(world, "powered off", "%s is on %s, which placerd has powered off", vm->spec->name,
                 host->name);
        if (domain->decided_seq == 0)
            continue;
        if (domain->state != FAKE_INACTIVE)
            check_capacity(world, host, v);
        check_rules(world, h, v);
    }
    storage_check_vm(world, v);
    if (world->options.recovery)
        recovery_check_copies(world, v);
    if (vm->persistent && defined == 0 && !is_stored(world, vm))
        fail(world, "lost guest", "%s is defined nowhere", vm->spec->name);
    if (live > 1)
        vm->was_duplicate = vm->tampered = true;
    if (!call || !call->committed || call->foreign)
        return;
    if (call == vm->transfer && call->from == NO_INDEX)
        check_only_copy(world, call->to, v);
    if (world->stored_expected.stages[v] < STAGE_RUNNING ||
        stage_is_final(world->stored_expected.stages[v]))
        fail(world, "forgotten move", "%s is on its way, with no record", vm->spec->name);
}

void check_world(FakeWorld *world)
{
    for (int v = 0; v < world->vm_count; v++)
        check_vm(world, v);
    for (int h = 0; h < world->host_count; h++) {
        const FakeHost *host = &world->hosts[h];

        if (host->powered_off && !world->stored_expected.recorded_off[h])
            fail(world, "forgotten host", "placerd powered off %s, and has no record of it",
                 host->name);
    }
}
