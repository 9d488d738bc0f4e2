#include "sim/reports.h"

/* CPU time is kept per VM, so the report on a VM that migrated still covers the whole step. */
static void measure(VmSample *sample, const SimDomain *domain, double cpu_speed)
{
    const SimVm *vm = domain->vm;
    double divisor = cpu_speed * (double)MAX(vm->running_ms, 1);

    if (domain->state == VM_RUNNING && vm->running_ms == 0)
        return;
    sample->cpu_used = vm->cpu_time.used / divisor * (domain->incoming ? MIGRATION_LOAD : 1);
    sample->cpu_delay = domain->incoming ? 0 : vm->cpu_time.delayed / divisor;
}

static Report *make_report(const World *world, const SimHost *host, int64_t span_ms)
{
    const HostSpec *spec = host->initial->spec;
    Report *report = report_new();
    double cpu_used = host->initial->cpu_other / spec->cpu_speed;
    int64_t memory_bytes = host->initial->memory_other_bytes;

    report->sampled_ms = world->timers->now_ms;
    report->span_ms = span_ms;
    report->interval_ms = world->workload->step_ms;
    for (guint i = 0; i < host->domains->len; i++) {
        const SimDomain *domain = &g_array_index(host->domains, SimDomain, i);
        VmSample *sample = report_add_vm(report, sim_domain_spec(domain), domain->state);

        sample->incoming = domain->incoming;
        sample->autostart = domain->autostart;
        if (domain->state == VM_STOPPED)
            continue;
        sample->memory_used_bytes = domain->vm->memory_used_bytes;
        memory_bytes += sample->memory_used_bytes;
        if (span_ms > 0)
            measure(sample, domain, spec->cpu_speed);
        cpu_used += isnan(sample->cpu_used) ? 0 : sample->cpu_used;
    }
    if (host->facts) {
        report->facts = host_facts_ref(host->facts);
        report->memory_available_bytes = MAX(host->facts->memory_bytes - memory_bytes, 0);
    }
    if (span_ms > 0) {
        report->cpu_used = cpu_used;
        report->cpu_pressure = (double)host->overloaded_ms / (double)span_ms;
    }
    return report;
}

void reports_send(const World *world, Link *link, const SimHost *host, int64_t span_ms)
{
    if (host->failure != FAILURE_NONE)
        return;
    link_send(link,
              (Message){.event = {.type = EVENT_REPORT, .reported.host = host->initial->spec->name},
                        .report = make_report(world, host, span_ms)});
}

static void reset_cpu_time(SimHost *host)
{
    host->overloaded_ms = 0;
    for (guint i = 0; i < host->domains->len; i++) {
        SimVm *vm = g_array_index(host->domains, SimDomain, i).vm;

        vm->cpu_time = (CpuTime){0};
        vm->running_ms = 0;
    }
}

void reports_send_all(World *world, Link *link)
{
    int count = world->workload->cluster->host_count;

    for (int i = 0; i < count; i++)
        world_account(world, &world->hosts[i]);
    for (int i = 0; i < count; i++) {
        if (world->hosts[i].state == SIM_HOST_UP)
            reports_send(world, link, &world->hosts[i], world->workload->step_ms);
    }
    for (int i = 0; i < count; i++)
        reset_cpu_time(&world->hosts[i]);
}
