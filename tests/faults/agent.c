/* The fake agents: each host's reports, which may be lost, delayed or repeated. */
#include "tests/faults/world.h"

#include "base/strings.h"

/* As with real reports, a spec that has not changed is the same object. */
static VmSpec *stamped_spec(const FakeWorld *world, FakeHost *host, int v)
{
    const char *stamp = host->domains[v].stamp;
    VmSpec **spec = &host->stamped_specs[v];

    if (!stamp)
        return world->vms[v].spec;
    if (!*spec || !g_str_equal((*spec)->boot_stamp, stamp)) {
        g_clear_pointer(spec, vm_spec_unref);
        *spec = vm_spec_copy(world->vms[v].spec);
        (*spec)->boot_stamp = g_strdup(stamp);
    }
    return *spec;
}

static VmSpec *describe(VmSpec *usual, const FakeDomain *domain)
{
    const char *blocker = libvirt_pause_blocker(domain);
    VmSpec *spec = blocker ? vm_spec_copy(usual) : vm_spec_ref(usual);

    if (blocker)
        strings_add(&spec->needs.blockers, blocker);
    return spec;
}

static Report *build_report(FakeWorld *world, FakeHost *host)
{
    static const VmState states[] = {
        [FAKE_INACTIVE] = VM_STOPPED, [FAKE_INCOMING] = VM_PAUSED, [FAKE_OUTGOING] = VM_PAUSED,
        [FAKE_PAUSED] = VM_PAUSED,    [FAKE_RUNNING] = VM_RUNNING,
    };
    Report *report = report_new();

    report->sampled_ms = daemon_now(world).ms;
    report->span_ms = host->first_report_seq == NOT_YET ? 0 : REPORT_MS;
    report->interval_ms = REPORT_MS;
    report->facts = host_facts_ref(host->facts);
    report->cpu_used = 0;
    report->pools = world->options.storage ? storage_report_pools(world, host) : NULL;
    for (int v = 0; v < world->vm_count; v++) {
        const FakeDomain *domain = &host->domains[v];
        const FakeVm *vm = &world->vms[v];

        if (!domain_exists(domain))
            continue;

        g_autoptr(VmSpec) spec = describe(stamped_spec(world, host, v), domain);
        VmSample *sample = report_add_vm(report, spec, states[domain->state]);

        sample->incoming = domain->state == FAKE_INCOMING;
        sample->autostart = domain->autostart;
        storage_array_set(&sample->local_disks, vm->local_disks);
        if (domain->state == FAKE_INACTIVE)
            continue;
        sample->cpu_used = domain->state == FAKE_RUNNING ? vm->cpu_used : 0;
        sample->memory_used_bytes = vm->spec->memory_bytes / 2;
        report->cpu_used += sample->cpu_used;
    }
    return report;
}

/* From here on, the checks assume that the controller knows what the report says. */
static void make_known(FakeWorld *world, FakeHost *host, const FakeJob *job, int64_t sampled_ms)
{
    host->last_sample_ms = sampled_ms;
    host->first_report_seq = MIN(host->first_report_seq, world->seq);
    host->heartbeat_ms = sampled_ms;
    for (int v = 0; v < world->vm_count; v++) {
        FakeDomain *domain = &host->domains[v];

        if (domain_exists(domain) && domain->created_seq < job->seq)
            domain->known_seq = MIN(domain->known_seq, world->seq);
    }
}

static void arrive(FakeWorld *world, FakeJob *job)
{
    FakeHost *host = &world->hosts[job->to];
    int64_t sampled_ms = job->event.reported.report->sampled_ms - world->daemon.clock_ms;

    if (!daemon_sent(world, job) || host->removed)
        return;
    if (!daemon_is_listening(world)) {
        job_then(world, job, world->daemon.stalled_ms - world->now_ms, arrive);
        return;
    }
    if (sampled_ms > host->last_sample_ms)
        make_known(world, host, job, sampled_ms);
    else if (sampled_ms < host->last_sample_ms)
        count_event(world, "report out of order", host->name);
    daemon_step(world, job->event);
}

static void post(FakeWorld *world, int h, int64_t delay_ms)
{
    FakeHost *host = &world->hosts[h];
    FakeJob *job = job_add(world, delay_ms, arrive);

    job->to = h;
    job->event = (Event){.type = EVENT_REPORT,
                         .reported.host = host->name,
                         .reported.report = build_report(world, host)};
}

void agent_report(FakeWorld *world, FakeJob *job)
{
    const FakeHost *host = &world->hosts[job->to];

    job_then(world, job, REPORT_MS, agent_report);
    if (!world->daemon.controller || !fake_host_answers(world, host) ||
        world->now_ms < host->agent_silent_ms ||
        inject_fault(world, 0.04, "report lost", host->name))
        return;
    post(world, job->to,
         inject_fault(world, 0.05, "report late", host->name)
             ? random_between(world, 1, 45 * SECOND_MS)
             : 1);
    if (inject_fault(world, 0.03, "report repeated", host->name))
        post(world, job->to, random_between(world, 1, MINUTE_MS));
}
