#include "agent/collector.h"

#include "agent/domain_events.h"
#include "agent/timing.h"
#include "base/strings.h"
#include "virt/disks.h"
#include "virt/domain_job.h"
#include "virt/domain_xml.h"
#include "virt/host_facts.h"
#include "virt/networks.h"
#include "virt/pause.h"
#include "virt/transport.h"

#include <time.h>

#define XML_REREAD_SAMPLES 12 /* each VM's XML is read once in this many samples */
#define HARDWARE_PERIOD_MS (5 * MINUTE_MS)

typedef struct {
    GBytes *spec;
    int id;
    bool arrived; /* seen out of transit under this id, so any later migration is outgoing */
    bool has_run; /* under this id */
    const char *pause_blocker; /* the one in `spec`, or NULL */
} KnownVm;

struct Collector {
    virConnect *connection;
    DomainEvents *domain_events;
    double cpu_speed;
    const char *qemu_cert_dir;
    unsigned sample_count;

    HostFacts *facts;
    int64_t inspected_ms;
    /* libvirtd logs each failure, so a failed listing waits for the next hardware inspection. */
    bool lists_networks;
    bool lists_pools;
    GPtrArray *local_networks; /* of LocalNetwork; NULL if the listing failed */

    GHashTable *vms; /* of KnownVm, by UUID */
};

static void known_vm_free(void *vm)
{
    g_bytes_unref(((KnownVm *)vm)->spec);
    g_free(vm);
}

static GHashTable *vm_table_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, known_vm_free);
}

Collector *collector_open(const char *uri, double cpu_speed, const char *qemu_cert_dir,
                          GError **error)
{
    virConnect *connection = virt_open(uri, VIRT_READ_ONLY, error);
    if (!connection)
        return NULL;
    Collector *collector = g_new0(Collector, 1);
    collector->connection = connection;
    collector->domain_events = domain_events_watch(connection);
    collector->cpu_speed = cpu_speed;
    collector->qemu_cert_dir = qemu_cert_dir;
    collector->vms = vm_table_new();
    return collector;
}

void collector_close(Collector *collector)
{
    domain_events_unwatch(collector->domain_events);
    virConnectClose(collector->connection);
    g_clear_pointer(&collector->facts, host_facts_unref);
    g_clear_pointer(&collector->local_networks, g_ptr_array_unref);
    g_hash_table_unref(collector->vms);
    g_free(collector);
}

static bool inspect_hardware(Collector *collector, GError **error)
{
    if (collector->facts && timing_now_ms() - collector->inspected_ms < HARDWARE_PERIOD_MS)
        return true;
    g_clear_pointer(&collector->facts, host_facts_unref);
    collector->facts = host_facts_inspect(collector->connection, error);
    if (!collector->facts)
        return false;
    host_facts_read_kernel("/proc", collector->facts);
    collector->facts->cpu_speed = collector->cpu_speed;
    collector->inspected_ms = timing_now_ms();
    collector->lists_networks = collector->lists_pools = true;
    collector->facts->secrets_known = collector->facts->nwfilters_known = true;
    return true;
}

static GBytes *read_host_facts(Collector *collector, const char *const *shared_storage)
{
    HostFacts *facts = collector->facts;
    if (collector->lists_networks)
        collector->lists_networks =
            host_facts_list_networks(collector->connection, &facts->networks);
    g_clear_pointer(&collector->local_networks, g_ptr_array_unref);
    if (collector->lists_networks)
        collector->local_networks = networks_list_local(collector->connection);
    g_strfreev(facts->local_networks);
    facts->local_networks = networks_names(collector->local_networks);
    if (collector->lists_pools)
        collector->lists_pools = host_facts_list_pools(collector->connection, &facts->pools);
    if (facts->secrets_known)
        facts->secrets_known = host_facts_list_secrets(collector->connection, &facts->secrets);
    if (facts->nwfilters_known)
        facts->nwfilters_known =
            host_facts_list_nwfilters(collector->connection, &facts->nwfilters);
    g_strfreev(facts->bridges);
    facts->bridges = host_facts_list_bridges();
    g_strfreev(facts->storage);
    facts->storage = host_facts_list_storage(shared_storage, "/etc/fstab");
    facts->qemu_tls = transport_has_certificates(collector->qemu_cert_dir);
    return wire_spec_encode_host(facts);
}

/* Fails with ERROR_INVALID if the XML cannot be read, or the daemon would reject the spec. */
static GBytes *read_full_spec(const Collector *collector, virDomain *domain, const char *blocker,
                              GError **error)
{
    g_autoptr(VmSpec) spec = domain_xml_inspect(domain, error);
    if (!spec)
        return NULL;
    networks_add_blocker(collector->local_networks, spec);
    if (blocker)
        strings_add(&spec->needs.blockers, blocker);
    disks_add_aliases(collector->facts->pools ? collector->connection : NULL, "/dev", spec);

    g_autoptr(GBytes) packed = wire_spec_encode_vm(spec);
    g_autoptr(Wire__Spec) accepted = wire_unpack(
        &wire__spec__descriptor, g_bytes_get_data(packed, NULL), g_bytes_get_size(packed), error);
    return accepted ? g_steal_pointer(&packed) : NULL;
}

/* One invalid VM, such as one defined with petabytes, must not stop the whole host's reports. */
static GBytes *read_spec(const Collector *collector, virDomain *domain, const char *blocker,
                         GError **error)
{
    g_autoptr(GError) failure = NULL;
    GBytes *packed = read_full_spec(collector, domain, blocker, &failure);
    if (packed)
        return packed;
    if (failure->code != ERROR_INVALID) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return NULL;
    }
    g_autoptr(VmSpec) placeholder = domain_xml_placeholder(domain, failure->message, error);
    return placeholder ? wire_spec_encode_vm(placeholder) : NULL;
}

/* A libvirtd that dies at a switch-over leaves its domain paused "for migration" with no job. */
static bool is_stranded(virDomain *domain)
{
    DomainJob job;
    return domain_job_read(domain, &job, NULL) && job.kind == DOMAIN_JOB_NONE;
}

/* A pause for a libvirt job, such as a snapshot, ends with that job and is not a blocker. */
static void check_pause(virDomain *domain, const VmCounters *counters, KnownVm *vm)
{
    vm->has_run |= counters->state == VM_RUNNING;
    if (counters->state != VM_PAUSED ||
        (pause_is_for_job(counters->libvirt_state, counters->libvirt_reason) &&
         !is_stranded(domain)))
        return;
    vm->has_run = vm->has_run || pause_has_used_disks(domain);
    vm->pause_blocker =
        pause_blocker(counters->libvirt_state, counters->libvirt_reason, vm->has_run);
}

static bool add_vm(const Collector *collector, const virDomainStatsRecord *record,
                   GHashTable *changed, GHashTable *seen, Sample *sample, GError **error)
{
    VmCounters counters = stats_read_vm(record, time(NULL));
    const KnownVm *known = g_hash_table_lookup(collector->vms, counters.uuid);
    bool same = known && known->id == counters.id;
    bool due = (g_str_hash(counters.uuid) + collector->sample_count) % XML_REREAD_SAMPLES == 0 ||
               g_hash_table_contains(changed, counters.uuid);

    KnownVm vm = {
        .id = counters.id,
        .arrived = !counters.in_transit || (same && known->arrived) || is_stranded(record->dom),
        .has_run = same && known->has_run,
    };
    check_pause(record->dom, &counters, &vm);
    vm.spec = same && !due && vm.pause_blocker == known->pause_blocker
                  ? g_bytes_ref(known->spec)
                  : read_spec(collector, record->dom, vm.pause_blocker, error);
    if (!vm.spec)
        return false;
    g_hash_table_insert(seen, g_strdup(counters.uuid), g_memdup2(&vm, sizeof vm));
    SampledVm sampled = {counters, !vm.arrived, g_bytes_ref(vm.spec), false};
    g_array_append_val(sample->vms, sampled);
    return true;
}

static bool read_vms(Collector *collector, StatsRecords *records, Sample *sample, GError **error)
{
    g_autoptr(GHashTable) changed = domain_events_take(collector->domain_events);
    g_autoptr(GHashTable) seen = vm_table_new();
    for (StatsRecords *record = records; *record; record++) {
        g_autoptr(GError) failure = NULL;
        /* A VM that has gone since it was listed is skipped. Any other error fails the sample. */
        if (!add_vm(collector, *record, changed, seen, sample, &failure) &&
            failure->code != ERROR_NOT_FOUND) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
    }
    g_hash_table_unref(collector->vms);
    collector->vms = g_steal_pointer(&seen);
    return true;
}

/* libvirt raises no event when autostart changes, so it is read for every sample. */
static bool mark_autostart(const Collector *collector, Sample *sample, GError **error)
{
    g_autofree virDomain **domains = NULL;
    int count = virConnectListAllDomains(collector->connection, &domains,
                                         VIR_CONNECT_LIST_DOMAINS_AUTOSTART);
    g_autoptr(GHashTable) uuids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (int i = 0; i < count; i++) {
        char uuid[VIR_UUID_STRING_BUFLEN] = "";
        virDomainGetUUIDString(domains[i], uuid);
        g_hash_table_add(uuids, g_strdup(uuid));
        virDomainFree(domains[i]);
    }
    for (unsigned i = 0; i < sample->vms->len; i++) {
        SampledVm *vm = &g_array_index(sample->vms, SampledVm, i);
        vm->autostart = g_hash_table_contains(uuids, vm->counters.uuid);
    }
    return count >= 0 || virt_error(error, "cannot list the guests that have autostart");
}

Sample *collector_sample(Collector *collector, const char *const *shared_storage, GError **error)
{
    if (!inspect_hardware(collector, error))
        return NULL;
    collector->sample_count++;

    g_autoptr(Sample) sample = sample_new();
    int64_t began_us = timing_now_us();
    sample->began_ms = began_us / 1000;
    sample->counters = stats_read_host(collector->connection, "/proc");
    g_autoptr(StatsRecords) records = stats_fetch(collector->connection, error);
    sample->counted_us = (began_us + timing_now_us()) / 2;
    if (!records)
        return NULL;
    sample->facts = read_host_facts(collector, shared_storage);
    if (!read_vms(collector, records, sample, error) || !mark_autostart(collector, sample, error))
        return NULL;
    return g_steal_pointer(&sample);
}
