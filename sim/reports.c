#include "sim/reports.h"

/* The guest's account follows it, so one that moved is reported on for the whole step. */
static void measure(VmSample *sample, const Domain *domain, double cpu_speed)
{
    const Tenant *tenant = domain->tenant;
    double divisor = cpu_speed * (double)MAX(tenant->account_ms, 1);

    if (domain->state == VM_RUNNING && tenant->account_ms == 0)
        return;
    sample->cpu_used = tenant->account.used / divisor * (domain->incoming ? MIGRATION_LOAD : 1);
    sample->cpu_delay = domain->incoming ? 0 : tenant->account.delayed / divisor;
}

static Report *look_at(const World *world, const Machine *machine, int64_t span_ms)
{
    const HostSpec *spec = machine->host->spec;
    Report *report = report_new();
    double cpu_used = machine->host->cpu_other / spec->cpu_speed;
    int64_t memory_bytes = machine->host->memory_other_bytes;

    report->sampled_ms = world->agenda->now_ms;
    report->span_ms = span_ms;
    report->interval_ms = world->workload->step_ms;
    for (guint i = 0; i < machine->domains->len; i++) {
        const Domain *domain = &g_array_index(machine->domains, Domain, i);
        VmSample *sample = report_add_vm(report, domain->tenant->vm->spec, domain->state);

        sample->incoming = domain->incoming;
        if (domain->state == VM_STOPPED)
            continue;
        sample->memory_used_bytes = domain->tenant->memory_used_bytes;
        memory_bytes += sample->memory_used_bytes;
        if (span_ms > 0)
            measure(sample, domain, spec->cpu_speed);
        cpu_used += isnan(sample->cpu_used) ? 0 : sample->cpu_used;
    }
    if (spec->facts) {
        report->facts = host_facts_ref(spec->facts);
        report->memory_available_bytes = MAX(spec->facts->memory_bytes - memory_bytes, 0);
    }
    if (span_ms > 0) {
        report->cpu_used = cpu_used;
        report->cpu_pressure = (double)machine->overloaded_ms / (double)span_ms;
    }
    return report;
}

static void send_report(const World *world, Link *link, const Machine *machine, int64_t span_ms)
{
    link_send(link, (Message){.event = {.type = EVENT_REPORT, .host = machine->host->spec->name},
                              .report = look_at(world, machine, span_ms)});
}

void reports_send_first(World *world, Link *link, const Machine *machine)
{
    send_report(world, link, machine, 0);
}

static void clear_accounts(Machine *machine)
{
    machine->overloaded_ms = 0;
    for (guint i = 0; i < machine->domains->len; i++) {
        Tenant *tenant = g_array_index(machine->domains, Domain, i).tenant;

        tenant->account = (CpuUse){0};
        tenant->account_ms = 0;
    }
}

void reports_send_all(World *world, Link *link)
{
    int count = world->workload->cluster->host_count;

    for (int i = 0; i < count; i++)
        world_account(world, &world->machines[i]);
    for (int i = 0; i < count; i++) {
        if (world->machines[i].state == MACHINE_UP)
            send_report(world, link, &world->machines[i], world->workload->step_ms);
    }
    for (int i = 0; i < count; i++)
        clear_accounts(&world->machines[i]);
}
