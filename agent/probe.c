#include "agent/probe.h"

#include "agent/changes.h"
#include "agent/timing.h"
#include "base/strings.h"
#include "virt/channel.h"
#include "virt/disks.h"
#include "virt/domain_job.h"
#include "virt/domain_xml.h"
#include "virt/host_facts.h"
#include "virt/networks.h"
#include "virt/pause.h"

#include <time.h>

#define SWEEP_LOOKS 12 /* each guest's XML is read once in this many looks */
#define HARDWARE_PERIOD_MS (5 * MINUTE_MS)

typedef struct {
    GBytes *spec;
    int id;
    bool arrived; /* under this id it has been seen out of transit, so it can only be leaving */
    bool has_run; /* under this id */
    const char *pause_blocker; /* the one in `spec`, or NULL */
} KnownGuest;

struct Probe {
    virConnect *connection;
    Changes *changes;
    double cpu_speed;
    const char *qemu_cert_dir;
    unsigned looks;

    HostFacts *facts;
    int64_t inspected_ms;
    /* libvirtd logs each failure, so what has failed waits for the next inspection. */
    bool lists_networks;
    bool lists_pools;
    GPtrArray *local_networks; /* of LocalNetwork; NULL if libvirt could not say */

    GHashTable *guests; /* of KnownGuest, by UUID */
};

static void known_guest_free(void *guest)
{
    g_bytes_unref(((KnownGuest *)guest)->spec);
    g_free(guest);
}

static GHashTable *guest_table_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, known_guest_free);
}

Probe *probe_open(const char *uri, double cpu_speed, const char *qemu_cert_dir, GError **error)
{
    virConnect *connection = virt_open(uri, VIRT_READ_ONLY, error);
    if (!connection)
        return NULL;
    Probe *probe = g_new0(Probe, 1);
    probe->connection = connection;
    probe->changes = changes_watch(connection);
    probe->cpu_speed = cpu_speed;
    probe->qemu_cert_dir = qemu_cert_dir;
    probe->guests = guest_table_new();
    return probe;
}

void probe_close(Probe *probe)
{
    changes_unwatch(probe->changes);
    virConnectClose(probe->connection);
    g_clear_pointer(&probe->facts, host_facts_unref);
    g_clear_pointer(&probe->local_networks, g_ptr_array_unref);
    g_hash_table_unref(probe->guests);
    g_free(probe);
}

static bool inspect_hardware(Probe *probe, GError **error)
{
    if (probe->facts && timing_now_ms() - probe->inspected_ms < HARDWARE_PERIOD_MS)
        return true;
    g_clear_pointer(&probe->facts, host_facts_unref);
    probe->facts = host_facts_inspect(probe->connection, error);
    if (!probe->facts)
        return false;
    probe->facts->cpu_speed = probe->cpu_speed;
    probe->inspected_ms = timing_now_ms();
    probe->lists_networks = probe->lists_pools = true;
    return true;
}

static GBytes *look_at_host(Probe *probe, const char *const *shared_storage)
{
    HostFacts *facts = probe->facts;
    if (probe->lists_networks)
        probe->lists_networks = host_facts_list_networks(probe->connection, &facts->networks);
    g_clear_pointer(&probe->local_networks, g_ptr_array_unref);
    if (probe->lists_networks)
        probe->local_networks = networks_list_local(probe->connection);
    g_strfreev(facts->local_networks);
    facts->local_networks = networks_names(probe->local_networks);
    if (probe->lists_pools)
        probe->lists_pools = host_facts_list_pools(probe->connection, &facts->pools);
    g_strfreev(facts->bridges);
    facts->bridges = host_facts_list_bridges();
    g_strfreev(facts->storage);
    facts->storage = host_facts_list_storage(shared_storage, "/etc/fstab");
    facts->qemu_tls = channel_has_certificates(probe->qemu_cert_dir);
    return sample_pack_facts(facts);
}

/* ERROR_INVALID if the XML cannot be read, or the daemon would refuse what it says. */
static GBytes *read_whole_spec(const Probe *probe, virDomain *domain, const char *blocker,
                               GError **error)
{
    g_autoptr(VmSpec) spec = domain_xml_inspect(domain, error);
    if (!spec)
        return NULL;
    networks_add_blocker(probe->local_networks, spec);
    if (blocker)
        strings_add(&spec->needs.blockers, blocker);
    disks_add_aliases(probe->facts->pools ? probe->connection : NULL, "/dev", spec);

    g_autoptr(GBytes) packed = sample_pack_spec(spec);
    g_autoptr(Wire__Spec) accepted = wire_unpack(
        &wire__spec__descriptor, g_bytes_get_data(packed, NULL), g_bytes_get_size(packed), error);
    return accepted ? g_steal_pointer(&packed) : NULL;
}

/* libvirt will define a guest of petabytes, and such a slip must not silence the whole host. */
static GBytes *read_spec(const Probe *probe, virDomain *domain, const char *blocker, GError **error)
{
    g_autoptr(GError) failure = NULL;
    GBytes *packed = read_whole_spec(probe, domain, blocker, &failure);
    if (packed)
        return packed;
    if (failure->code != ERROR_INVALID) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return NULL;
    }
    g_autoptr(VmSpec) stand_in = domain_xml_stand_in(domain, failure->message, error);
    return stand_in ? sample_pack_spec(stand_in) : NULL;
}

/* A libvirtd that dies at a switch-over leaves its copy paused "for migration" for good. */
static bool is_stranded(virDomain *domain)
{
    DomainJob job;
    return domain_job_read(domain, &job, NULL) && job.kind == DOMAIN_JOB_NONE;
}

/* A pause for a job of libvirt's, such as a snapshot, ends with that job and blocks nothing. */
static void judge_pause(virDomain *domain, const GuestCounters *counters, KnownGuest *guest)
{
    guest->has_run |= counters->state == VM_RUNNING;
    if (counters->state != VM_PAUSED ||
        (pause_is_for_job(counters->libvirt_state, counters->libvirt_reason) &&
         !is_stranded(domain)))
        return;
    guest->has_run = guest->has_run || pause_has_used_disks(domain);
    guest->pause_blocker =
        pause_blocker(counters->libvirt_state, counters->libvirt_reason, guest->has_run);
}

static bool add_guest(const Probe *probe, const virDomainStatsRecord *record, GHashTable *changed,
                      GHashTable *seen, Sample *sample, GError **error)
{
    GuestCounters counters = stats_read_guest(record, time(NULL));
    const KnownGuest *known = g_hash_table_lookup(probe->guests, counters.uuid);
    bool same = known && known->id == counters.id;
    bool due = (g_str_hash(counters.uuid) + probe->looks) % SWEEP_LOOKS == 0 ||
               g_hash_table_contains(changed, counters.uuid);

    KnownGuest guest = {
        .id = counters.id,
        .arrived = !counters.in_transit || (same && known->arrived) || is_stranded(record->dom),
        .has_run = same && known->has_run,
    };
    judge_pause(record->dom, &counters, &guest);
    guest.spec = same && !due && guest.pause_blocker == known->pause_blocker
                     ? g_bytes_ref(known->spec)
                     : read_spec(probe, record->dom, guest.pause_blocker, error);
    if (!guest.spec)
        return false;
    g_hash_table_insert(seen, g_strdup(counters.uuid), g_memdup2(&guest, sizeof guest));
    SampledGuest sampled = {counters, !guest.arrived, g_bytes_ref(guest.spec), false};
    g_array_append_val(sample->guests, sampled);
    return true;
}

static bool look_at_guests(Probe *probe, StatsRecords *records, Sample *sample, GError **error)
{
    g_autoptr(GHashTable) changed = changes_take(probe->changes);
    g_autoptr(GHashTable) seen = guest_table_new();
    for (StatsRecords *record = records; *record; record++) {
        g_autoptr(GError) failure = NULL;
        /* One that has gone since it was listed is rightly left out; no other may be. */
        if (!add_guest(probe, *record, changed, seen, sample, &failure) &&
            failure->code != ERROR_NOT_FOUND) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
    }
    g_hash_table_unref(probe->guests);
    probe->guests = g_steal_pointer(&seen);
    return true;
}

/* libvirt announces no change of autostart, so it is read at every look. */
static bool mark_autostart(const Probe *probe, Sample *sample, GError **error)
{
    g_autofree virDomain **domains = NULL;
    int count =
        virConnectListAllDomains(probe->connection, &domains, VIR_CONNECT_LIST_DOMAINS_AUTOSTART);
    g_autoptr(GHashTable) uuids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (int i = 0; i < count; i++) {
        char uuid[VIR_UUID_STRING_BUFLEN] = "";
        virDomainGetUUIDString(domains[i], uuid);
        g_hash_table_add(uuids, g_strdup(uuid));
        virDomainFree(domains[i]);
    }
    for (unsigned i = 0; i < sample->guests->len; i++) {
        SampledGuest *guest = &g_array_index(sample->guests, SampledGuest, i);
        guest->autostart = g_hash_table_contains(uuids, guest->counters.uuid);
    }
    return count >= 0 || virt_error(error, "cannot list the guests that have autostart");
}

Sample *probe_look(Probe *probe, const char *const *shared_storage, GError **error)
{
    if (!inspect_hardware(probe, error))
        return NULL;
    probe->looks++;

    g_autoptr(Sample) sample = sample_new();
    int64_t began_us = timing_now_us();
    sample->began_ms = began_us / 1000;
    sample->counters = stats_read_host(probe->connection, "/proc");
    g_autoptr(StatsRecords) records = stats_fetch(probe->connection, error);
    sample->counted_us = (began_us + timing_now_us()) / 2;
    if (!records)
        return NULL;
    sample->facts = look_at_host(probe, shared_storage);
    if (!look_at_guests(probe, records, sample, error) || !mark_autostart(probe, sample, error))
        return NULL;
    return g_steal_pointer(&sample);
}
