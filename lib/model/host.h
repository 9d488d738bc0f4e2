/*
 * A host. What seldom changes is in HostSpec and HostFacts, which are reference counted and
 * immutable once shared, so any thread may read them. A NULL string list is empty.
 */
#pragma once

#include "base/field.h"
#include "model/storage.h"
#include "model/thresholds.h"

#define NO_HOST (-1)

typedef struct {
    char *vendor;
    char *model;
    char *microcode;
    GStrv features;    /* expanded, sorted */
    GPtrArray *shared; /* a reference to the owner of `features`; NULL if this struct owns them */
} CpuModel;

typedef struct {
    int64_t page_bytes;
    int64_t total_bytes;
} HugepagePool;

typedef struct {
    int id;
    int64_t memory_bytes; /* 0 for a node that has only processors */
    char *threads;        /* from cpu_set_format(); NULL for a node that has only memory */
} NumaNode;

/* A host's hardware and capabilities, as its agent reports them. */
typedef struct {
    char *uuid;
    char *boot_id; /* equal to the daemon's own on the machine that placerd runs on */
    int cpus;
    double cpu_speed; /* calibrated, or 0 */
    int64_t memory_bytes;
    char *arch;
    CpuModel cpu;
    GStrv virt_types;     /* kvm, qemu */
    GStrv machines;       /* machine types, with their aliases */
    GStrv networks;       /* active libvirt networks */
    GStrv local_networks; /* the NAT, routed or isolated ones, which end at this host */
    GStrv bridges;        /* and any other interface that a VM can be attached to */
    GStrv pools;          /* active storage pools */
    GStrv storage;        /* the shared_storage paths that exist on this host */
    GArray *hugepages;    /* of HugepagePool, or NULL */
    bool qemu_tls;        /* QEMU has certificates for migration */

    /* Each of these is 0 or NULL if it is unknown. */
    int qemu_version; /* major * 1,000,000 + minor * 1,000 + release */
    int libvirt_version;
    GArray *numa_nodes; /* of NumaNode */
    int64_t default_hugepage_bytes;
    GStrv hypervisor_features; /* the CPU features that KVM and QEMU can give a VM, sorted */
    GStrv addresses;           /* its own IP addresses */
    GStrv vfio_devices; /* each is a name as in VmNeeds, a space, and the device's model or type */

    /* Each list is complete only if its flag is set. */
    GStrv secrets; /* the UUID of each, and its usage id if it has one */
    GStrv nwfilters;
    bool secrets_known;
    bool nwfilters_known;

    /* As CpuModel.shared, for two more long lists that most hosts have in common. */
    GPtrArray *shared_machines;
    GPtrArray *shared_features; /* for `hypervisor_features` */
} HostFacts;

extern const Field host_facts_fields[]; /* see vm_spec_fields */

/* A host's capacity and configuration, as the planner uses them. */
typedef struct {
    char *name;
    GStrv labels; /* "key=value" */
    int cpus;
    double cpu_speed;
    int64_t memory_bytes;
    int64_t reserved_memory_bytes;
    int64_t network_bytes_per_s; /* 0: not declared */
    Thresholds thresholds;       /* this host's overrides; see settings_thresholds() */
    bool can_power;
    int64_t boot_time_ms;
    GArray *watts;    /* of double, evenly spaced from idle to full; NULL for the default curve */
    HostFacts *facts; /* NULL if unknown; then any VM is taken to be compatible */
} HostSpec;

typedef enum {
    HOST_UP,
    HOST_MAINTENANCE, /* to be drained; never a target, and never powered on or off */
    HOST_EXCLUDED,    /* not managed */
    HOST_OFF,
    HOST_UNKNOWN, /* no heartbeat: neither source nor target */
} HostState;

/* The speed that recent migrations to one other host have had. */
typedef struct {
    int to;
    int64_t bytes_per_s;
} MigrationRate;

/* A host at the moment of a snapshot, which owns everything here. */
typedef struct {
    HostSpec *spec;
    HostState state;
    bool booting;       /* counts as up for planning, but may not be powered on or off */
    bool warming;       /* its window is not full, so only drains, rules and starts may use it */
    bool drain_stopped; /* in maintenance: move the definitions of stopped VMs away too */
    bool drain_copies;  /* in maintenance: copy local disks, whatever migration.copy_storage says */

    char *drain_reason; /* in the operator's words, or NULL */

    /* A running maintenance has yet to finish with it, so a VM sent here would move again. */
    bool awaits_maintenance;

    GArray *pools;           /* of StoragePool, or NULL */
    GArray *migration_rates; /* of MigrationRate, or NULL; shared like `pools` */

    /* While the host is silent, the time of its last report of its VMs; otherwise 0. */
    int64_t last_seen_wall_ms;

    /* Window means of the load that belongs to no VM. */
    double cpu_other;
    int64_t memory_other_bytes;

    /* Window means of the share of time in which some task was stalled; NAN where unknown. */
    double cpu_pressure;
    double memory_pressure;

    /* How long the host has been in that condition: 0 if it is not, INT64_MAX if not tracked. */
    int64_t overloaded_ms;
    int64_t underloaded_ms;

    /* Earlier plans chose to power it off, and its hold time is running. Prefer it among equals. */
    bool surplus;

    char *stay_on;  /* why it may not be powered off now, or NULL */
    char *stay_off; /* why it may not be powered on now, or NULL */
} Host;

HostFacts *host_facts_new(void);
HostFacts *host_facts_ref(HostFacts *facts);
void host_facts_unref(HostFacts *facts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HostFacts, host_facts_unref)

/* Takes over `node.threads`. */
void host_facts_add_node(HostFacts *facts, NumaNode node);
void numa_node_clear(NumaNode *node);

void cpu_model_clear(CpuModel *cpu);

/* The first attribute in which two CPUs are known to differ, such as "microcode"; or NULL. */
const char *cpu_model_difference(const CpuModel *a, const CpuModel *b);

/* With the cluster file's defaults: speed 1.0, inherited thresholds, two minutes to boot. */
HostSpec *host_spec_new(const char *name);
HostSpec *host_spec_copy(const HostSpec *spec); /* unshared, so it may be changed */
HostSpec *host_spec_ref(HostSpec *spec);
void host_spec_unref(HostSpec *spec);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HostSpec, host_spec_unref)

/* The power draw at `cpu_load`, a share that is clamped to [0, 1]. */
double host_watts(const HostSpec *spec, double cpu_load);

/* The value of a label, or NULL. */
const char *host_label(const HostSpec *spec, const char *key);

extern const char *const host_state_names[]; /* in the order of the values, then NULL */
const char *host_state_name(HostState state);

/* A host that is up, with no restrictions. Takes over the reference to `spec`. */
Host host_make(HostSpec *spec);
Host host_copy(const Host *host);
void host_clear(Host *host);
