/*
 * A host. What seldom changes is in HostSpec and HostFacts, which are reference counted, never
 * changed once shared, and so safe to read from any thread. String lists may be NULL for "none".
 */
#pragma once

#include "model/resource.h"

#define NO_HOST (-1)

typedef struct {
    char *vendor;
    char *model;
    char *microcode;
    GStrv features;    /* expanded, sorted */
    GPtrArray *shared; /* a reference to what owns `features`, or NULL if this does */
} CpuModel;

typedef struct {
    int64_t page_bytes;
    int64_t total_bytes;
} HugepagePool;

/* What a host's agent has found out about it. */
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
    GStrv local_networks; /* those that end at this host: NAT, routed or isolated */
    GStrv bridges;        /* and any other interface that a guest can be attached to */
    GStrv pools;          /* active storage pools */
    GStrv storage;        /* the shared_storage paths that are really there */
    GArray *hugepages;    /* of HugepagePool, or NULL */
    bool qemu_tls;        /* QEMU has certificates for migration */
} HostFacts;

/* What the planner takes a host to be. */
typedef struct HostSpec {
    char *name;
    GStrv labels; /* "key=value" */
    int cpus;
    double cpu_speed;
    int64_t memory_bytes;
    int64_t reserved_memory_bytes;
    int64_t network_bytes_per_s; /* 0: not declared */
    Thresholds thresholds;       /* its own; see settings_thresholds() */
    bool can_power;
    int64_t boot_time_ms;
    GArray *watts;    /* of double, evenly spaced from idle to full; NULL for the default curve */
    HostFacts *facts; /* NULL: nothing is known against any VM running here */
} HostSpec;

typedef enum {
    HOST_UP,
    HOST_MAINTENANCE, /* to be drained; never a target, never switched */
    HOST_EXCLUDED,    /* left alone */
    HOST_OFF,
    HOST_UNKNOWN, /* silent: neither source nor target */
} HostState;

/* A host at the moment of a snapshot, which owns everything here. */
typedef struct {
    HostSpec *spec;
    HostState state;
    bool booting;       /* up for planning, as it soon will be; not to be woken or switched off */
    bool warming;       /* its window is part-filled, so only drains, rules and starts may use it */
    bool drain_stopped; /* in maintenance: move the definitions of stopped VMs away too */

    /* While it is silent: the time of its last report, when its VMs were last seen. Else 0. */
    int64_t last_seen_wall_ms;

    /* Window means of the load that belongs to no VM. */
    double cpu_other;
    int64_t memory_other_bytes;

    /* Window means of the share of time in which some task was stalled; NAN where unknown. */
    double cpu_pressure;
    double memory_pressure;

    /* How long it has been in that condition: 0 if it is not, INT64_MAX if nobody was counting. */
    int64_t overloaded_ms;
    int64_t underloaded_ms;

    /* Earlier plans wanted it off and its hold time is running; choose it again where fair. */
    bool surplus;

    char *stay_on;  /* why it may not be switched off just now, or NULL */
    char *stay_off; /* why it may not be woken just now, or NULL */
} Host;

HostFacts *host_facts_new(void);
HostFacts *host_facts_ref(HostFacts *facts);
void host_facts_unref(HostFacts *facts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HostFacts, host_facts_unref)

CpuModel cpu_model_copy(const CpuModel *cpu);
void cpu_model_clear(CpuModel *cpu);

/* The first respect in which two are known to differ, such as "microcode"; or NULL. */
const char *cpu_model_difference(const CpuModel *a, const CpuModel *b);

/* With the cluster file's defaults: speed 1.0, inherited thresholds, two minutes to boot. */
HostSpec *host_spec_new(const char *name);
HostSpec *host_spec_copy(const HostSpec *spec); /* unshared, so it may be changed */
HostSpec *host_spec_ref(HostSpec *spec);
void host_spec_unref(HostSpec *spec);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HostSpec, host_spec_unref)

/* The draw at a CPU load, which is a share and is clamped to [0, 1]. */
double host_watts(const HostSpec *spec, double cpu_load);

/* The value of a label, or NULL. */
const char *host_label(const HostSpec *spec, const char *key);

extern const char *const host_state_names[]; /* in the order of the values, then NULL */
const char *host_state_name(HostState state);

/* An up host that nothing is known against; takes over the reference to `spec`. */
Host host_make(HostSpec *spec);
Host host_copy(const Host *host);
void host_clear(Host *host);
