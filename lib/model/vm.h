/*
 * A virtual machine. What seldom changes is in VmSpec, which is reference counted and immutable
 * once shared, so any thread may read it. A NULL string list is empty.
 */
#pragma once

#include "model/forecast.h"
#include "model/rule.h"
#include "model/storage.h"

#define NO_VM (-1)
#define MAX_PRIORITY 1000000 /* and the lowest is its negative */

/* The blockers that more than one part of placerd has to recognise. */
#define BLOCKER_BLOCK_JOB "has a block job running"
#define BLOCKER_SAVED_STATE "has saved state on its host"

typedef enum {
    MOVABLE_ALWAYS,
    MOVABLE_DRAIN_ONLY,
    MOVABLE_NEVER,
} Movable;

typedef enum {
    CPU_MODE_ANY,         /* emulated, or nothing is known */
    CPU_MODE_FEATURES,    /* a named model or host-model: the target must have its features */
    CPU_MODE_PASSTHROUGH, /* the target's processor must equal the source's */
} CpuMode;

/* What a VM needs of its host, from its domain XML. All zero means no requirements. */
typedef struct {
    char *arch;
    char *virt_type;
    char *machine;
    CpuMode cpu_mode;
    CpuModel cpu;
    int min_cpus;           /* one more than the highest host thread it is pinned to */
    char *pinned;           /* its dedicated host threads, from cpu_set_format(); or NULL */
    char *bound_threads;    /* likewise, every host thread that a part of it is bound to */
    char *bound_nodes;      /* likewise, the host NUMA nodes that its memory is bound to */
    bool bound_strictly;    /* all its memory must come from `bound_nodes` */
    int64_t hugepage_bytes; /* the size of its pages; -1 for the host's default, 0 for none */

    /* Each text follows the VM's name, as in "has a snapshot". */
    GStrv blockers;        /* why it cannot migrate */
    GStrv likely_blockers; /* only libvirt can say if these stop it; see Vm.blocker */
    GStrv warnings;        /* why a migration may fail all the same */

    GStrv networks;
    GStrv bridges;
    GStrv addresses; /* of the host, on which it listens */
    GStrv nwfilters;
    GStrv secrets;      /* UUIDs and usage ids */
    GStrv vfio_devices; /* PCI addresses, and UUIDs of mediated devices */
    GStrv disks; /* paths of its disks and of other files that QEMU opens; not network disks */
    char *nvram; /* the file of a stopped VM's UEFI variables, which is among `disks`; or NULL */
    GStrv pools; /* storage pools of its volumes */
} VmNeeds;

typedef struct {
    char *name;
    char *uuid; /* lower case; NULL in a file that gives none, and then names are unique */
    int vcpus;
    int64_t memory_bytes; /* allocated */
    int64_t network_bytes_per_s;
    Movable movable;
    bool movable_given; /* its metadata sets `movable`; neither sent nor stored */
    GStrv tags;
    char *template_name;
    int priority;     /* the VMs with the highest get room first, and are moved last */
    char *boot_stamp; /* the only boot of a host in which the hook lets it start; or NULL */
    VmNeeds needs;

    /* The least that it counts as using; see vm_counted_cpu(). CPU is in threads of speed 1.0. */
    double reserved_cpu;
    int64_t reserved_memory_bytes;

    /*
     * The disks that the VM can write to: paths, "pool:POOL/VOLUME", and URLs of network disks. A
     * disk is listed under each of its known names. Those marked <shareable/> go in the second
     * list.
     */
    GStrv exclusive_disks;
    GStrv shareable_disks;

    /*
     * Affinity rules from the VM's libvirt metadata, which name no members; or NULL. The controller
     * merges those of one name and type into a rule of the snapshot, so the planner ignores these.
     */
    GPtrArray *rules;
} VmSpec;

/*
 * Drives copying, freeing and storing; the keys are the stored ones. A new member needs a row here,
 * and tests/unit/model_fields.c then fails until protobuf and the cluster file carry it too.
 */
extern const Field vm_spec_fields[];

typedef enum {
    VM_RUNNING,
    VM_PAUSED,  /* holds memory */
    VM_STOPPED, /* holds nothing */
} VmState;

/* A host that a VM must avoid for now, such as after a failed migration. */
typedef struct {
    int host;
    char *reason;
} ExcludedHost;

/* A VM at the moment of a snapshot, which owns everything here. */
typedef struct {
    VmSpec *spec;
    VmState state;
    int host;         /* NO_HOST: waiting to be placed; such VMs are in submission order */
    int migrating_to; /* or NO_HOST; for a waiting VM, the host that it is being started on */
    bool lost;        /* it is waiting because its host has died */
    bool defined;     /* it is waiting, and whoever starts it knows which host has its disks */
    bool duplicate;   /* it is not migrating, but runs on both `host` and `migrating_to` */

    double cpu_used; /* the mean of its window, in threads of speed 1.0 */
    int64_t memory_used_bytes;
    double cpu_delay;         /* window mean of run-queue delay, in threads; NAN if unknown */
    double dirty_bytes_per_s; /* NAN until measured */

    /*
     * Recent CPU samples, oldest first, of which the last `window_count` are the window. With none,
     * `cpu_used` is taken to have been constant.
     */
    double *samples;
    int sample_count;
    int window_count;

    Forecast forecast;

    int64_t cooldown_ms;    /* the time remaining */
    char *frozen;           /* why no action may be taken on it now, or NULL */
    char *blocker;          /* a likely blocker that stands, or libvirt's refusal; or NULL */
    GArray *excluded_hosts; /* of ExcludedHost, or NULL */

    GArray *local_disks;  /* of LocalDisk; NULL if it has none, or its agent does not say */
    GArray *stale_copies; /* of StaleCopy, or NULL */

    int64_t max_wait_ms; /* waiting VMs: the time left to wait; INT64_MAX for no limit */
    int64_t waited_ms;   /* waiting VMs: since it was submitted */
} Vm;

VmSpec *vm_spec_new(const char *name);
VmSpec *vm_spec_copy(const VmSpec *spec); /* unshared, so it may be changed */
VmSpec *vm_spec_ref(VmSpec *spec);
void vm_spec_unref(VmSpec *spec);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(VmSpec, vm_spec_unref)

/* The VM's unique key: its UUID, or its name if it has none. */
const char *vm_spec_key(const VmSpec *spec);

bool vm_spec_has_tag(const VmSpec *spec, const char *tag);

/* Whether a name, UUID or glob means this VM. */
bool vm_spec_is_named(const VmSpec *spec, const char *name);

bool rule_excepts_vm(const Rule *rule, const VmSpec *vm);
bool rule_has_member(const Rule *rule, const VmSpec *vm);

/* What a VM counts as using when it uses that much: at least its reservation, up to its size. */
static inline double vm_counted_cpu(const VmSpec *spec, double used)
{
    return spec->reserved_cpu > used ? MAX(used, MIN(spec->reserved_cpu, spec->vcpus)) : used;
}

static inline int64_t vm_counted_memory_bytes(const VmSpec *spec, int64_t used_bytes)
{
    return MAX(used_bytes, MIN(spec->reserved_memory_bytes, spec->memory_bytes));
}

/* Fails if the VM reserves more than it has. */
bool vm_spec_check_reservations(const VmSpec *spec, GError **error);

/* Each enum's names, in the order of its values, then NULL. */
extern const char *const vm_state_names[];
extern const char *const movable_names[];
extern const char *const cpu_mode_names[];

const char *vm_state_name(VmState state);
const char *movable_name(Movable movable);

/* An idle, running VM that uses all its memory; takes over the reference to `spec`. */
Vm vm_make(VmSpec *spec, int host);
Vm vm_copy(const Vm *vm);
void vm_clear(Vm *vm);

/* Copies the samples and sets `cpu_used` from them, so that a file and the daemon agree exactly. */
void vm_set_samples(Vm *vm, const double *samples, int sample_count, int window_count);

void vm_exclude_host(Vm *vm, int host, const char *reason);
void excluded_host_clear(ExcludedHost *excluded);
