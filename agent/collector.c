#include "agent/collector.h"

#include "agent/domain_events.h"
#include "agent/listings.h"
#include "agent/qemu_queries.h"
#include "agent/storage.h"
#include "agent/timing.h"
#include "base/strings.h"
#include "virt/devices.h"
#include "virt/disks.h"
#include "virt/domain.h"
#include "virt/domain_xml.h"
#include "virt/file_systems.h"
#include "virt/host_cpu.h"
#include "virt/host_facts.h"
#include "virt/networks.h"
#include "virt/pause.h"
#include "virt/proc.h"
#include "virt/transport.h"

#define XML_REREAD_SAMPLES 12 /* each VM's XML is read once in this many samples */
#define HARDWARE_PERIOD_MS (5 * MINUTE_MS)

/*
 * Since 11.0, and perhaps in 10.10 with backports, libvirt waits for a guest's current job before
 * it gives the XML. A frozen QEMU holds that up, and before 11.5 so does an incoming migration.
 */
#define XML_WAITS_VERSION 10010000

typedef struct {
    GBytes *spec;
    GBytes *local_disks; /* NULL if it has none */
    bool incomplete;     /* It lacks its XML, or sizes of those disks, and is to be read again. */
    bool described;      /* Its XML has been read under this id. */
    guint xml_hash;      /* of the running domain's XML when `spec` was read */
    int id;
    bool arrived;        /* seen out of transit under this id, so any later migration is outgoing */
    bool has_run;        /* under this id */
    const char *blocker; /* for a pause or a job; the one in `spec`, or NULL */
} KnownVm;

struct Collector {
    const char *uri;
    virConnect *connection;
    DomainEvents *domain_events;
    QemuQueries *queries;
    double cpu_speed;
    const char *qemu_cert_dir;
    unsigned sample_count;
    Settings *settings; /* only its shared_storage is set */

    HostFacts *facts;
    int64_t inspected_ms;
    int64_t hugepages_kib;        /* the size of all pools at that inspection */
    bool hypervisor_cpu_is_fresh; /* it has been read since then */
    Listings listings;
    GPtrArray *local_networks; /* of LocalNetwork; NULL if the listing failed */

    GHashTable *vms; /* of KnownVm, by UUID */
    bool reread_all; /* every VM's XML, because events were lost or shared_storage has changed */
};

static void known_vm_free(void *vm)
{
    g_bytes_unref(((KnownVm *)vm)->spec);
    g_bytes_unref(((KnownVm *)vm)->local_disks);
    g_free(vm);
}

static GHashTable *vm_table_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, known_vm_free);
}

static void disconnect(Collector *collector)
{
    g_clear_pointer(&collector->domain_events, domain_events_unwatch);
    g_clear_pointer(&collector->connection, virConnectClose);
}

static bool reconnect(Collector *collector, GError **error)
{
    disconnect(collector);
    collector->connection = virt_open(collector->uri, VIRT_READ_ONLY, error);
    if (!collector->connection)
        return false;
    collector->domain_events = domain_events_watch(collector->connection);
    collector->reread_all = true;
    return true;
}

Collector *collector_open(const char *uri, double cpu_speed, const char *qemu_cert_dir,
                          GError **error)
{
    g_autoptr(Collector) collector = g_new0(Collector, 1);
    collector->uri = uri;
    collector->queries = qemu_queries_new(uri);
    collector->cpu_speed = cpu_speed;
    collector->qemu_cert_dir = qemu_cert_dir;
    collector->settings = settings_new();
    collector->vms = vm_table_new();
    return reconnect(collector, error) ? g_steal_pointer(&collector) : NULL;
}

void collector_close(Collector *collector)
{
    qemu_queries_free(collector->queries);
    disconnect(collector);
    g_clear_pointer(&collector->facts, host_facts_unref);
    g_clear_pointer(&collector->local_networks, g_ptr_array_unref);
    g_hash_table_unref(collector->vms);
    settings_unref(collector->settings);
    g_free(collector);
}

/* A resized hugepage pool is inspected at once, or the difference would count as load. */
static bool inspect_hardware(Collector *collector, GError **error)
{
    int64_t hugepages_kib = proc_number("/proc", "meminfo", "Hugetlb:");
    if (collector->facts && hugepages_kib == collector->hugepages_kib &&
        timing_now_ms() - collector->inspected_ms < HARDWARE_PERIOD_MS)
        return true;

    g_autoptr(HostFacts) before = collector->facts;
    HostFacts *facts = collector->facts = host_facts_inspect(collector->connection, error);
    if (!facts)
        return false;
    host_facts_read_kernel("/proc", facts);
    facts->cpu_speed = collector->cpu_speed;
    /* The VM that these were read from may have left. */
    if (before && before->qemu_version == facts->qemu_version &&
        !cpu_model_difference(&before->cpu, &facts->cpu))
        facts->hypervisor_features = g_steal_pointer(&before->hypervisor_features);
    collector->hypervisor_cpu_is_fresh = false;
    collector->hugepages_kib = hugepages_kib;
    collector->inspected_ms = timing_now_ms();
    return true;
}

static bool read_listings(Collector *collector, GError **error)
{
    Listings *listings = &collector->listings;
    HostFacts *facts = collector->facts;
    if (listings_read(listings, collector->connection, facts)) {
        if (!reconnect(collector, error))
            return false;
        listings_retry(listings);
        listings_read(listings, collector->connection, facts);
    }
    g_clear_pointer(&collector->local_networks, g_ptr_array_unref);
    if (listings->states[LISTING_NETWORKS] == LISTING_WORKS)
        collector->local_networks = networks_list_local(collector->connection);
    g_strfreev(facts->local_networks);
    facts->local_networks = networks_names(collector->local_networks);
    return true;
}

static GBytes *finish_facts(const Collector *collector, const char *const *shared_storage)
{
    HostFacts *facts = collector->facts;
    g_strfreev(facts->bridges);
    facts->bridges = host_facts_list_bridges();
    g_strfreev(facts->storage);
    facts->storage = host_facts_list_storage(shared_storage, "/etc/fstab");
    g_strfreev(facts->addresses);
    facts->addresses = devices_list_addresses();
    g_strfreev(facts->vfio_devices);
    facts->vfio_devices = devices_list_vfio("/sys");
    facts->qemu_tls = transport_has_certificates(collector->qemu_cert_dir);
    return wire_spec_encode_host(facts);
}

/*
 * Also sets the VM's local disks. Fails with ERROR_INVALID if the XML cannot be read, or the daemon
 * would reject the spec.
 */
static GBytes *read_full_spec(Collector *collector, virDomain *domain, KnownVm *vm, GError **error)
{
    g_autoptr(VmSpec) spec = domain_xml_inspect(domain, error);
    if (!spec)
        return NULL;
    if (!collector->hypervisor_cpu_is_fresh && spec->needs.cpu_mode != CPU_MODE_PASSTHROUGH)
        collector->hypervisor_cpu_is_fresh = host_cpu_read_hypervisor(domain, collector->facts);
    networks_add_blocker(collector->local_networks, spec);
    if (vm->blocker)
        strings_add(&spec->needs.blockers, vm->blocker);
    /* libvirt moves the definition of a stopped VM whatever its file systems. */
    if (virDomainGetID(domain) != (unsigned)-1)
        file_systems_add_blocker("/proc/mounts", collector->settings, spec);
    disks_add_aliases(collector->facts->pools ? collector->connection : NULL, "/dev", spec);

    g_autoptr(GBytes) packed = wire_spec_encode_vm(spec);
    g_autoptr(Wire__Spec) accepted = wire_unpack(
        &wire__spec__descriptor, g_bytes_get_data(packed, NULL), g_bytes_get_size(packed), error);
    if (!accepted)
        return NULL;
    if (!settings_shares_disks(collector->settings, &spec->needs) &&
        !(vm->local_disks = storage_read_disks(domain, collector->settings, collector->queries,
                                               &vm->incomplete, error)))
        return NULL;
    return g_steal_pointer(&packed);
}

static GBytes *placeholder_spec(virDomain *domain, const char *why, GError **error)
{
    g_autoptr(VmSpec) placeholder = domain_xml_placeholder(domain, why, error);
    return placeholder ? wire_spec_encode_vm(placeholder) : NULL;
}

/* One invalid VM, such as one defined with petabytes, must not stop the whole host's reports. */
static GBytes *read_spec(Collector *collector, virDomain *domain, KnownVm *vm, GError **error)
{
    g_autoptr(GError) failure = NULL;
    GBytes *packed = read_full_spec(collector, domain, vm, &failure);
    if (packed)
        return packed;
    if (failure->code != ERROR_INVALID) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return NULL;
    }
    return placeholder_spec(domain, failure->message, error);
}

/* A pause for a libvirt job, such as a snapshot, ends with that job and is not a blocker. */
static void check_pause(const VmCounters *counters, const QemuAnswer *qemu, KnownVm *vm)
{
    vm->has_run |= counters->state == VM_RUNNING || qemu->used_disks;
    if (counters->state == VM_PAUSED &&
        (!pause_is_for_job(counters->libvirt_state, counters->libvirt_reason) || qemu->stranded))
        vm->blocker = pause_blocker(counters->libvirt_state, counters->libvirt_reason, vm->has_run);
}

/* An external snapshot changes the disks with no event, and a restart must not use the old ones. */
static guint hash_running_xml(virDomain *domain)
{
    g_autofree char *xml =
        virDomainGetID(domain) == (unsigned)-1 ? NULL : virDomainGetXMLDesc(domain, 0);
    return xml ? g_str_hash(xml) : 0;
}

/* A new guest that is merely busy is waited for, since nothing can stand in for its spec. */
static bool xml_would_wait(const Collector *collector, const KnownVm *vm, const QemuAnswer *qemu)
{
    return collector->facts->libvirt_version >= XML_WAITS_VERSION &&
           (!vm->arrived || qemu->unresponsive || (qemu->busy && vm->described));
}

static void keep_spec(KnownVm *vm, const KnownVm *known)
{
    vm->spec = g_bytes_ref(known->spec);
    vm->local_disks = known->local_disks ? g_bytes_ref(known->local_disks) : NULL;
}

static bool add_vm(Collector *collector, const virDomainStatsRecord *record, GHashTable *changed,
                   GHashTable *seen, Sample *sample, GError **error)
{
    VmCounters counters = stats_read_vm(record, 0);
    QemuAnswer qemu = qemu_queries_answer(collector->queries, counters.uuid);
    counters.cpu_ns = qemu.cpu_ns;
    counters.delay_ns = qemu.delay_ns;
    counters.resident_bytes = qemu.resident_bytes;
    counters.touched_bytes = qemu.touched_bytes;

    const KnownVm *known = g_hash_table_lookup(collector->vms, counters.uuid);
    bool same = known && known->id == counters.id;
    bool due = (g_str_hash(counters.uuid) + collector->sample_count) % XML_REREAD_SAMPLES == 0 ||
               collector->reread_all || g_hash_table_contains(changed, counters.uuid);

    KnownVm vm = {
        .described = same && known->described,
        .id = counters.id,
        .arrived = !counters.in_transit || (same && known->arrived) || qemu.stranded,
        .has_run = same && known->has_run,
        .blocker = qemu.job_blocker,
    };
    check_pause(&counters, &qemu, &vm);
    bool unreadable = vm.incomplete = xml_would_wait(collector, &vm, &qemu);
    vm.described |= !unreadable;
    vm.xml_hash = unreadable ? 0 : hash_running_xml(record->dom);
    bool unchanged = same && !due && !known->incomplete && vm.blocker == known->blocker &&
                     vm.xml_hash == known->xml_hash;
    if (unchanged || (unreadable && known))
        keep_spec(&vm, known);
    else if (unreadable)
        vm.spec = placeholder_spec(record->dom, "libvirt is busy with it", error);
    else
        vm.spec = read_spec(collector, record->dom, &vm, error);
    if (!vm.spec)
        return false;
    g_hash_table_insert(seen, g_strdup(counters.uuid), g_memdup2(&vm, sizeof vm));
    SampledVm sampled = {.counters = counters,
                         .incoming = !vm.arrived,
                         .unresponsive = qemu.unresponsive,
                         .spec = g_bytes_ref(vm.spec),
                         .local_disks = vm.local_disks ? g_bytes_ref(vm.local_disks) : NULL};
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
    collector->reread_all = false;
    return true;
}

/* libvirt raises no event when autostart changes, so it is read for every sample. */
static bool mark_autostart(const Collector *collector, Sample *sample, GError **error)
{
    g_autoptr(GPtrArray) domains =
        domain_list(collector->connection, VIR_CONNECT_LIST_DOMAINS_AUTOSTART, error);
    if (!domains)
        return false;

    g_autoptr(GHashTable) uuids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (unsigned i = 0; i < domains->len; i++) {
        char uuid[VIR_UUID_STRING_BUFLEN] = "";
        virDomainGetUUIDString(domains->pdata[i], uuid);
        g_hash_table_add(uuids, g_strdup(uuid));
    }
    for (unsigned i = 0; i < sample->vms->len; i++) {
        SampledVm *vm = &g_array_index(sample->vms, SampledVm, i);
        vm->autostart = g_hash_table_contains(uuids, vm->counters.uuid);
    }
    return true;
}

static void set_shared_storage(Collector *collector, const char *const *shared_storage)
{
    GStrv *known = &collector->settings->shared_storage;
    collector->reread_all |= !strings_equal_as_sets(*known, (GStrv)shared_storage);
    g_strfreev(*known);
    *known = g_strdupv((GStrv)shared_storage);
}

Sample *collector_sample(Collector *collector, const char *const *shared_storage,
                         int64_t qemu_wait_ms, GError **error)
{
    if (!inspect_hardware(collector, error) || !read_listings(collector, error))
        return NULL;
    collector->sample_count++;
    set_shared_storage(collector, shared_storage);

    g_autoptr(Sample) sample = sample_new();
    sample->began_ms = timing_now_ms();
    sample->counters = stats_read_host(collector->connection, "/proc");
    g_autoptr(StatsRecords) records = stats_fetch(collector->connection, error);
    sample->counted_us = timing_now_us();
    if (!records)
        return NULL;
    qemu_queries_run(collector->queries, records, qemu_wait_ms);
    if (!read_vms(collector, records, sample, error) || !mark_autostart(collector, sample, error))
        return NULL;
    if (collector->facts->pools)
        sample->pools = storage_read_pools(collector->connection, collector->settings);
    sample->facts = finish_facts(collector, shared_storage);
    return g_steal_pointer(&sample);
}
