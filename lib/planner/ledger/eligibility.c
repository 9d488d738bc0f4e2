#include "planner/ledger/eligibility.h"

#include "base/strings.h"
#include "model/local_vm.h"
#include "planner/ledger/affinity.h"
#include "planner/ledger/ledger_private.h"
#include "planner/ledger/numa.h"

#include <string.h>

bool eligibility_has_shared_disks(const Ledger *ledger, int vm, Refusal *refusal)
{
    const Vm *given = &ledger->snapshot->vms[vm];
    const VmNeeds *needs = &given->spec->needs;
    bool shared =
        (!needs->disks && !needs->pools) || settings_shares_disks(ledger->settings, needs);

    return (shared && storage_array_length(given->local_disks) == 0) ||
           refuse(refusal,
                  (Refusal){.code = REFUSAL_LOCAL_DISK, .vm = vm, .host = ledger->vms[vm].host});
}

static bool is_blocked(const Ledger *ledger, int vm, const char *blocker, Refusal *refusal)
{
    return refuse(refusal, (Refusal){.code = REFUSAL_BLOCKER,
                                     .vm = vm,
                                     .host = ledger->vms[vm].host,
                                     .text = blocker});
}

/* An action that is checked again was allowed its copy when it was planned. */
static bool may_copy_disks(const Ledger *ledger, int vm)
{
    const Vm *given = &ledger->snapshot->vms[vm];

    return vm_disks_can_be_copied(given) &&
           (ledger->repeating || snapshot_allows_copies_from(ledger->snapshot, given->host));
}

bool eligibility_can_leave(const Ledger *ledger, int vm, Refusal *refusal)
{
    const Vm *given = &ledger->snapshot->vms[vm];
    GStrv blockers = given->spec->needs.blockers;

    if (blockers && blockers[0])
        return is_blocked(ledger, vm, blockers[0], refusal);
    return (may_copy_disks(ledger, vm) || eligibility_has_shared_disks(ledger, vm, refusal)) &&
           (!given->blocker || is_blocked(ledger, vm, given->blocker, refusal));
}

/*
 * Nothing says which host holds a waiting VM's local disk, and a file of the same name elsewhere is
 * another disk. So the VM starts only under a hard only-on rule, or if there is only one host.
 */
static bool has_known_start_host(const Ledger *ledger, int vm)
{
    const RuleSet *rules = ledger->rules;

    for (int n = 0; n < affinity_count_of(rules, vm); n++) {
        const Rule *rule = rules->all[affinity_nth_of(rules, vm, n)].rule;

        if (rule->type == RULE_ONLY_ON && rule->hard)
            return true;
    }
    return ledger->host_count == 1;
}

bool eligibility_can_start(const Ledger *ledger, int vm, Refusal *refusal)
{
    return ledger->snapshot->vms[vm].defined || has_known_start_host(ledger, vm) ||
           eligibility_has_shared_disks(ledger, vm, refusal);
}

static bool lacks(Refusal *refusal, const char *what, const char *name)
{
    return refuse(refusal, (Refusal){.code = REFUSAL_LACKS, .what = what, .text = name});
}

static bool has_all(GStrv needed, GStrv present, const char *what, Refusal *refusal)
{
    for (char **name = needed; name && *name; name++)
        if (!strings_contain(present, *name))
            return lacks(refusal, what, *name);
    return true;
}

/* Every host has some machine and virtualisation type, so an empty list only means "not known". */
static bool has_platform(const VmNeeds *needs, const HostFacts *facts, Refusal *refusal)
{
    bool emulated = g_strcmp0(needs->virt_type, "qemu") == 0;

    if (needs->arch && facts->arch && !emulated && strcmp(needs->arch, facts->arch) != 0 &&
        !(strcmp(needs->arch, "i686") == 0 && strcmp(facts->arch, "x86_64") == 0))
        return lacks(refusal, "architecture", needs->arch);
    if (needs->virt_type && facts->virt_types &&
        !strings_contain(facts->virt_types, needs->virt_type))
        return lacks(refusal, "virtualisation type", needs->virt_type);
    if (needs->machine && facts->machines && !strings_contain(facts->machines, needs->machine))
        return lacks(refusal, "machine type", needs->machine);
    return true;
}

static bool sees_storage(const Settings *settings, const VmNeeds *needs, const HostFacts *facts,
                         Refusal *refusal)
{
    for (char **disk = needs->disks; disk && *disk; disk++) {
        const char *root = settings_storage_root(settings, *disk);

        if (root && !strings_contain(facts->storage, root))
            return lacks(refusal, "shared storage", root);
    }
    return has_all(needs->pools, facts->pools, "storage pool", refusal);
}

/* The least migration.cpu_mismatch that allows a move between two CPUs of one vendor. */
static CpuMismatch mismatch_between(const CpuModel *source, const CpuModel *target)
{
    if (!source->features || !target->features)
        return strings_known_to_differ(source->model, target->model) ? CPU_MISMATCH_FEATURES
                                                                     : CPU_MISMATCH_MICROCODE;
    return has_all(source->features, target->features, NULL, NULL) ? CPU_MISMATCH_MICROCODE
                                                                   : CPU_MISMATCH_FEATURES;
}

/* A mismatch is a risk to the VM, which only a drain or an order is reason enough to take. */
static bool has_same_cpu(const Ledger *ledger, int from, const CpuModel *target, Refusal *refusal)
{
    static const char *const overrides[] = {
        [CPU_MISMATCH_NEVER] = "",
        [CPU_MISMATCH_MICROCODE] =
            " (`migration.cpu_mismatch: microcode` lets drains and orders move it)",
        [CPU_MISMATCH_FEATURES] =
            " (`migration.cpu_mismatch: features` lets drains and orders move it)",
    };
    const CpuModel *source = &ledger->snapshot->hosts[from].spec->facts->cpu;
    const char *what = cpu_model_difference(source, target);
    bool must_move = ledger->by_operator || ledger->hosts[from].state == HOST_MAINTENANCE;

    if (!what)
        return true;

    CpuMismatch needed = strings_known_to_differ(source->vendor, target->vendor)
                             ? CPU_MISMATCH_NEVER
                             : mismatch_between(source, target);
    return (needed != CPU_MISMATCH_NEVER && must_move &&
            ledger->settings->migration.cpu_mismatch >= needed) ||
           refuse(refusal,
                  (Refusal){.code = REFUSAL_CPU_DIFFERS, .what = what, .text = overrides[needed]});
}

static GStrv features_of(const HostFacts *facts, bool of_hypervisor)
{
    return of_hypervisor ? facts->hypervisor_features : facts->cpu.features;
}

/* Whether a feature is in that list of the source or, for a VM that is not running, of any host. */
static bool is_listed(const Ledger *ledger, const HostFacts *source, bool of_hypervisor,
                      const char *feature)
{
    if (source)
        return strings_contain(features_of(source, of_hypervisor), feature);
    for (int host = 0; host < ledger->host_count; host++) {
        const HostFacts *facts = ledger->snapshot->hosts[host].spec->facts;

        if (facts && strings_contain(features_of(facts, of_hypervisor), feature))
            return true;
    }
    return false;
}

/*
 * The hypervisors decide where both have a list and either names the feature. Otherwise the
 * processors do, and a feature that the source's processor lacks is emulated on every host.
 */
static bool lacks_feature(const Ledger *ledger, const HostFacts *source, const HostFacts *target,
                          const char *feature)
{
    if (strings_contain(target->hypervisor_features, feature))
        return false;
    if (target->hypervisor_features && is_listed(ledger, source, true, feature))
        return true;
    return target->cpu.features && !strings_contain(target->cpu.features, feature) &&
           is_listed(ledger, source, false, feature);
}

static bool are_equal_or_unknown(GStrv a, GStrv b)
{
    return !a || !b || a == b || g_strv_equal((const char *const *)a, (const char *const *)b);
}

static bool has_cpu(const Ledger *ledger, int vm, const HostFacts *target, Refusal *refusal)
{
    const VmNeeds *needs = &ledger->snapshot->vms[vm].spec->needs;
    const LedgerVm *v = &ledger->vms[vm];
    bool live = v->host != NO_HOST && !v->stopped;
    const HostFacts *source = live ? ledger->snapshot->hosts[v->host].spec->facts : NULL;

    if (needs->cpu_mode == CPU_MODE_ANY)
        return true;
    if (needs->cpu_mode == CPU_MODE_PASSTHROUGH)
        return !source || has_same_cpu(ledger, v->host, &target->cpu, refusal);
    if (strings_known_to_differ(needs->cpu.vendor, target->cpu.vendor) &&
        !(source && strings_known_to_differ(needs->cpu.vendor, source->cpu.vendor)))
        return lacks(refusal, "CPU vendor", needs->cpu.vendor);
    /* Equal feature lists are the usual case, and save a search for each of a hundred features. */
    if (source && are_equal_or_unknown(source->cpu.features, target->cpu.features) &&
        are_equal_or_unknown(source->hypervisor_features, target->hypervisor_features))
        return true;
    for (char **feature = needs->cpu.features; feature && *feature; feature++)
        if (lacks_feature(ledger, source, target, *feature))
            return lacks(refusal, "CPU feature", *feature);
    return true;
}

/* A bridged network on the source may have the same name as a host-local one on the target. */
static bool stays_connected(const Ledger *ledger, int vm, const HostFacts *target, Refusal *refusal)
{
    int from = ledger->snapshot->vms[vm].host;
    const HostFacts *source = from == NO_HOST ? NULL : ledger->snapshot->hosts[from].spec->facts;

    for (char **name = ledger->snapshot->vms[vm].spec->needs.networks; source && name && *name;
         name++)
        if (strings_contain(target->local_networks, *name) &&
            !strings_contain(source->local_networks, *name))
            return lacks(refusal, "bridged network", *name);
    return true;
}

/* The entry of HostFacts.vfio_devices for a device, or NULL. */
static const char *find_device(const HostFacts *facts, const char *name)
{
    for (char **entry = facts ? facts->vfio_devices : NULL; entry && *entry; entry++)
        if (g_str_has_prefix(*entry, name) && (*entry)[strlen(name)] == ' ')
            return *entry;
    return NULL;
}

/* A VM that is leaving a host still has its devices there. */
static int find_device_user(const Ledger *ledger, int host, const char *name)
{
    for (int vm = 0; vm < ledger->vm_count; vm++) {
        const LedgerVm *v = &ledger->vms[vm];

        if ((v->host == host || v->source == host) && !v->stopped &&
            strings_contain(ledger->snapshot->vms[vm].spec->needs.vfio_devices, name))
            return vm;
    }
    return NO_VM;
}

/* libvirt takes whatever device is at the address, so it must be the same model, and free. */
static bool has_devices(const Ledger *ledger, int vm, int to, Refusal *refusal)
{
    const Vm *given = &ledger->snapshot->vms[vm];
    const Host *hosts = ledger->snapshot->hosts;

    for (char **name = given->spec->needs.vfio_devices; given->host != NO_HOST && name && *name;
         name++) {
        const char *device = find_device(hosts[given->host].spec->facts, *name);

        if (!device || g_strcmp0(device, find_device(hosts[to].spec->facts, *name)) != 0)
            return lacks(refusal, "VFIO device", *name);

        int other = find_device_user(ledger, to, *name);
        if (other != NO_VM)
            return refuse(refusal,
                          (Refusal){.code = REFUSAL_DEVICE_TAKEN, .other = other, .text = *name});
    }
    return true;
}

static bool meets_needs(const Ledger *ledger, int vm, const HostFacts *facts, Refusal *refusal)
{
    const VmNeeds *needs = &ledger->snapshot->vms[vm].spec->needs;

    return has_platform(needs, facts, refusal) &&
           has_all(needs->networks, facts->networks, "network", refusal) &&
           has_all(needs->bridges, facts->bridges, "bridge", refusal) &&
           (!facts->addresses || has_all(needs->addresses, facts->addresses, "address", refusal)) &&
           (!facts->secrets_known || has_all(needs->secrets, facts->secrets, "secret", refusal)) &&
           (!facts->nwfilters_known ||
            has_all(needs->nwfilters, facts->nwfilters, "nwfilter", refusal)) &&
           numa_has_bindings(needs, facts, refusal) &&
           sees_storage(ledger->settings, needs, facts, refusal);
}

int eligibility_threads(const Ledger *ledger, int host)
{
    const HostFacts *facts = ledger->snapshot->hosts[host].spec->facts;

    return facts && facts->cpus > 0 ? facts->cpus : ledger->hosts[host].cpus;
}

static bool has_pinned_threads(const Ledger *ledger, int vm, int host, Refusal *refusal)
{
    int need = ledger->snapshot->vms[vm].spec->needs.min_cpus;
    int have = eligibility_threads(ledger, host);

    return need <= have ||
           refuse(refusal, (Refusal){.code = REFUSAL_PINNING, .need = need, .have = have});
}

static int *find_name_conflicts(const Ledger *ledger)
{
    g_autoptr(GHashTable) firsts = g_hash_table_new(g_str_hash, g_str_equal);
    int *next = g_new(int, ledger->vm_count);

    for (int vm = 0; vm < ledger->vm_count; vm++) {
        int *first = g_hash_table_lookup(firsts, ledger_vm_name(ledger, vm));

        next[vm] = first ? *first : vm;
        if (first)
            *first = vm;
        else
            g_hash_table_insert(firsts, (char *)ledger_vm_name(ledger, vm), &next[vm]);
    }
    return next;
}

void eligibility_prepare(Ledger *ledger)
{
    for (int vm = 0; !ledger->name_conflicts && vm < ledger->vm_count; vm++)
        if (ledger->snapshot->vms[vm].spec->uuid)
            ledger->name_conflicts = find_name_conflicts(ledger);
}

static bool has_name_conflict_on(Ledger *ledger, int vm, int host)
{
    eligibility_prepare(ledger);
    for (int other = ledger->name_conflicts[vm]; other != vm; other = ledger->name_conflicts[other])
        if (ledger->vms[other].host == host || ledger->vms[other].source == host)
            return true;
    return false;
}

static bool can_run(Ledger *ledger, int vm, int to, Refusal *refusal)
{
    const Vm *given = &ledger->snapshot->vms[vm];
    const VmSpec *spec = given->spec;
    const HostFacts *facts = ledger->snapshot->hosts[to].spec->facts;
    int cpus = ledger->hosts[to].cpus;

    if (spec->vcpus > cpus)
        return refuse(refusal,
                      (Refusal){.code = REFUSAL_THREADS, .need = spec->vcpus, .have = cpus});
    if (ledger->min_cpus > 0 && !has_pinned_threads(ledger, vm, to, refusal))
        return false;
    for (guint i = 0; given->excluded_hosts && i < given->excluded_hosts->len; i++) {
        const ExcludedHost *excluded = &g_array_index(given->excluded_hosts, ExcludedHost, i);

        if (excluded->host == to)
            return refuse(refusal,
                          (Refusal){.code = REFUSAL_EXCLUDED_HOST, .text = excluded->reason});
    }
    if (spec->uuid && has_name_conflict_on(ledger, vm, to))
        return refuse(refusal, (Refusal){.code = REFUSAL_NAME_CONFLICT});
    if (spec->needs.vfio_devices && !has_devices(ledger, vm, to, refusal))
        return false;
    return !facts ||
           (meets_needs(ledger, vm, facts, refusal) &&
            stays_connected(ledger, vm, facts, refusal) && has_cpu(ledger, vm, facts, refusal));
}

bool eligibility_can_run(Ledger *ledger, int vm, int to, Refusal *refusal)
{
    if (can_run(ledger, vm, to, refusal))
        return true;
    refusal->vm = vm;
    refusal->host = to;
    return false;
}

bool eligibility_can_restart(const Ledger *ledger, int vm, int host, Refusal *refusal)
{
    const HostFacts *facts = ledger->snapshot->hosts[host].spec->facts;

    if (has_pinned_threads(ledger, vm, host, refusal) &&
        (!facts || meets_needs(ledger, vm, facts, refusal)))
        return true;
    refusal->vm = vm;
    refusal->host = host;
    return false;
}
