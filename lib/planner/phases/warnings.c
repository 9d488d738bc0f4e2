/* Warns of problems in a cluster or a plan that no phase acts on. */
#include "base/units.h"
#include "model/migration_time.h"
#include "planner/ledger/capacity.h"
#include "planner/ledger/eligibility.h"
#include "planner/ledger/failover.h"
#include "planner/phases/phases.h"

static G_GNUC_PRINTF(2, 3) void warn(const Ledger *ledger, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_ptr_array_add(ledger->plan->warnings, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

static void warn_of_limits(const Ledger *ledger, int host)
{
    const LedgerHost *h = &ledger->hosts[host];
    double most_vcpus = floor(ledger->settings->vcpus_per_thread * h->cpus + LOAD_EPSILON);

    if (h->allocated_bytes > h->allocatable_bytes)
        warn(ledger,
             "the VMs on %s are allocated %s, and memory_overcommit allows %s; it takes no more",
             ledger_host_name(ledger, host), units_size(h->allocated_bytes).text,
             units_size(h->allocatable_bytes).text);
    if (ledger->settings->vcpus_per_thread > 0 && h->vcpus > most_vcpus)
        warn(ledger,
             "the VMs on %s have %d vCPUs, and vcpus_per_thread allows %.0f; it takes no more",
             ledger_host_name(ledger, host), h->vcpus, most_vcpus);
}

static void warn_of_shared_threads(const Ledger *ledger, int host)
{
    int first = NO_VM;

    LEDGER_EACH_VM (ledger, host, vm)
        if (ledger->vms[vm].pinned && (first == NO_VM || vm < first) &&
            capacity_pin_conflict(ledger, vm, host) != NO_VM)
            first = vm;
    if (first == NO_VM)
        return;

    int conflict = capacity_pin_conflict(ledger, first, host);
    warn(ledger, "%s and %s are both pinned to thread %d of %s; move one or change its pinning",
         ledger_vm_name(ledger, first), ledger_vm_name(ledger, conflict),
         capacity_shared_thread(ledger, first, conflict), ledger_host_name(ledger, host));
}

/* Warns of VMs whose needs only one host meets. */
static void warn_of_tied_vms(const Ledger *ledger, const VmClass *class)
{
    int home = ledger->vms[class->vm].host;
    Refusal refusal;

    for (int host = 0; host < ledger->host_count; host++) {
        if (host == home || eligibility_can_restart(ledger, class->vm, host, &refusal))
            continue;

        g_autofree char *why = refusal_text(ledger, &refusal);
        g_autofree char *others =
            class->count > 1 ? g_strdup_printf(" and %d more like it", class->count - 1) : NULL;
        warn(ledger, "%s%s could not be restarted if %s were lost: %s",
             ledger_vm_name(ledger, class->vm), others ? others : "",
             ledger_host_name(ledger, home), why);
        return;
    }
}

/* One warning covers them all, since a cluster may have no shared storage. */
static void warn_of_local_vms(const Ledger *ledger)
{
    Refusal first, refusal;
    int count = 0;

    for (int vm = 0; vm < ledger->vm_count; vm++) {
        const LedgerVm *v = &ledger->vms[vm];

        if (!v->stopped && v->host != NO_HOST && ledger->hosts[v->host].state == HOST_UP &&
            suitability_is_local(ledger, vm, &refusal) && count++ == 0)
            first = refusal;
    }
    if (count == 0)
        return;

    g_autofree char *why = refusal_text(ledger, &first);
    g_autofree char *others = g_strdup_printf(" and %d more", count - 1);
    warn(ledger,
         "%s%s could not be restarted on another host, so failover capacity leaves %s out: %s",
         ledger_vm_name(ledger, first.vm), count > 1 ? others : "", count > 1 ? "them" : "it", why);
}

static void warn_of_reservations(const Ledger *ledger)
{
    for (int vm = 0; vm < ledger->vm_count; vm++) {
        g_autoptr(GError) error = NULL;

        if (!vm_spec_check_reservations(ledger->snapshot->vms[vm].spec, &error))
            warn(ledger, "%s, so no more than that is counted", error->message);
    }
}

static void warn_of_endless_copy(const Ledger *ledger, const Action *action)
{
    const Vm *vm = &ledger->snapshot->vms[action->vm];
    double rate = migration_known_rate(ledger->snapshot, action->from, action->to);

    if (vm->state == VM_RUNNING && vm->dirty_bytes_per_s >= rate)
        warn(ledger,
             "%s writes to its memory at %s and can be copied at only %s, so its move to %s may "
             "not finish unless it is slowed or paused",
             vm->spec->name, units_rate((int64_t)MIN(vm->dirty_bytes_per_s, PIB)).text,
             units_rate((int64_t)rate).text, ledger_host_name(ledger, action->to));
}

static void warn_of_migration(const Ledger *ledger, const Action *action)
{
    const Snapshot *snapshot = ledger->snapshot;
    const Vm *vm = &snapshot->vms[action->vm];
    const HostFacts *from = snapshot->hosts[action->from].spec->facts;
    const HostFacts *to = snapshot->hosts[action->to].spec->facts;
    bool passes_cpu = vm->spec->needs.cpu_mode == CPU_MODE_PASSTHROUGH && vm->state != VM_STOPPED;
    const char *difference =
        passes_cpu && from && to ? cpu_model_difference(&from->cpu, &to->cpu) : NULL;

    warn_of_endless_copy(ledger, action);
    for (char **warning = vm->spec->needs.warnings; warning && *warning; warning++)
        warn(ledger, "%s %s", vm->spec->name, *warning);
    if (difference)
        warn(ledger,
             "%s uses CPU passthrough and the CPU of %s differs in %s, which "
             "migration.cpu_mismatch allows",
             vm->spec->name, ledger_host_name(ledger, action->to), difference);
}

void warnings_write(const Ledger *ledger)
{
    const Suitability *suitability =
        ledger->failover ? failover_suitability(ledger->failover) : NULL;
    const VmClass *class;

    affinity_warn(ledger->rules, ledger->snapshot, ledger->plan->warnings);
    warn_of_reservations(ledger);
    for (int host = 0; host < ledger->host_count; host++) {
        if (ledger->hosts[host].state != HOST_UP)
            continue;
        warn_of_limits(ledger, host);
        if (ledger->pinned_count > 1)
            warn_of_shared_threads(ledger, host);
    }
    if (ledger->settings->failover > 0)
        warn_of_local_vms(ledger);
    for (guint n = 0; (class = suitability_vm_class(suitability, n)); n++)
        if (class->tied && class->count > 0)
            warn_of_tied_vms(ledger, class);
    for (int n = 0; n < ledger_mark(ledger); n++)
        if (ledger_step(ledger, n)->action.type == ACTION_MIGRATE)
            warn_of_migration(ledger, &ledger_step(ledger, n)->action);
}
