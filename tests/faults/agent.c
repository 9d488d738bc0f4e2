/* Each host's reports, and what may befall them on the way. */
#include "tests/faults/world.h"

#include "base/strings.h"

static VmSpec *describe(const Tenant *tenant, const Domain *domain)
{
    const char *blocker = libvirt_pause_blocker(domain);
    VmSpec *spec = blocker ? vm_spec_copy(tenant->spec) : vm_spec_ref(tenant->spec);

    if (blocker)
        strings_add(&spec->needs.blockers, blocker);
    return spec;
}

static Report *look(World *world, const Machine *machine)
{
    static const VmState states[] = {
        [FAKE_INACTIVE] = VM_STOPPED, [FAKE_INCOMING] = VM_PAUSED, [FAKE_OUTGOING] = VM_PAUSED,
        [FAKE_PAUSED] = VM_PAUSED,    [FAKE_RUNNING] = VM_RUNNING,
    };
    Report *report = report_new();

    report->sampled_ms = daemon_now(world).ms;
    report->span_ms = machine->first_heard_turn == NOT_YET ? 0 : REPORT_MS;
    report->interval_ms = REPORT_MS;
    report->facts = host_facts_ref(machine->facts);
    report->cpu_used = 0;
    for (int t = 0; t < world->tenant_count; t++) {
        const Domain *domain = &machine->domains[t];
        const Tenant *tenant = &world->tenants[t];

        if (!domain_exists(domain))
            continue;

        g_autoptr(VmSpec) spec = describe(tenant, domain);
        VmSample *sample = report_add_vm(report, spec, states[domain->state]);

        sample->incoming = domain->state == FAKE_INCOMING;
        sample->autostart = domain->autostart;
        if (domain->state == FAKE_INACTIVE)
            continue;
        sample->cpu_used = domain->state == FAKE_RUNNING ? tenant->cpu_used : 0;
        sample->memory_used_bytes = tenant->spec->memory_bytes / 2;
        report->cpu_used += sample->cpu_used;
    }
    return report;
}

/* From here on, the controller has no excuse for not knowing what the report says. */
static void make_known(World *world, Machine *machine, const Job *job, int64_t sampled_ms)
{
    machine->heard_sample_ms = sampled_ms;
    machine->first_heard_turn = MIN(machine->first_heard_turn, world->turn);
    machine->relied_on_ms = sampled_ms;
    for (int t = 0; t < world->tenant_count; t++) {
        Domain *domain = &machine->domains[t];

        if (domain_exists(domain) && domain->born_turn < job->turn)
            domain->known_turn = MIN(domain->known_turn, world->turn);
    }
}

static void arrive(World *world, Job *job)
{
    Machine *machine = &world->machines[job->to];
    int64_t sampled_ms = job->event.report->sampled_ms - world->daemon.clock_ms;

    if (!daemon_sent(world, job) || machine->removed)
        return;
    if (!daemon_is_listening(world)) {
        job_then(world, job, world->daemon.stalled_ms - world->now_ms, arrive);
        return;
    }
    if (sampled_ms > machine->heard_sample_ms)
        make_known(world, machine, job, sampled_ms);
    else if (sampled_ms < machine->heard_sample_ms)
        note(world, "report out of order", machine->name);
    daemon_step(world, job->event);
}

static void post(World *world, int m, int64_t delay_ms)
{
    const Machine *machine = &world->machines[m];
    Job *job = job_add(world, delay_ms, arrive);

    job->to = m;
    job->event =
        (Event){.type = EVENT_REPORT, .host = machine->name, .report = look(world, machine)};
}

void agent_report(World *world, Job *job)
{
    const Machine *machine = &world->machines[job->to];

    job_then(world, job, REPORT_MS, agent_report);
    if (!world->daemon.controller || !machine_answers(world, machine) ||
        world->now_ms < machine->mute_ms || strikes(world, 0.04, "report lost", machine->name))
        return;
    post(world, job->to,
         strikes(world, 0.05, "report late", machine->name) ? roll(world, 1, 45 * SECOND_MS) : 1);
    if (strikes(world, 0.03, "report repeated", machine->name))
        post(world, job->to, roll(world, 1, MINUTE_MS));
}
