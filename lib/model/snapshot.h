/*
 * Everything that a plan depends on. Reference counted, and immutable once shared, so a plan can be
 * made on another thread. Hosts and VMs refer to each other by index.
 */
#pragma once

#include "model/settings.h"

/* The UUID of the VM that `doctor --migrate` creates. Fixed, so that a trial finds leftovers. */
#define TRIAL_VM_UUID TRIAL_UUID_PREFIX "000001"
#define HOOK_TRIAL_UUID TRIAL_UUID_PREFIX "000002" /* of the VM that tests the libvirt hook */
#define TRIAL_UUID_PREFIX "706c6163-6572-4d2d-b472-69616c"

/* The observed arrival and departure rates of one template's VMs. */
typedef struct {
    char *template_name;   /* NULL for VMs that have none */
    double arrivals_per_s; /* lambda */
    double services_per_s; /* mu: one over a VM's mean lifetime; 0 until one has ended */
} Turnover;

void turnover_clear(Turnover *turnover);

/* What has happened since the policy last made a periodic pass (Plan.made_pass). */
typedef struct {
    int64_t elapsed_ms; /* INT64_MAX if there has been none */
    int departures;
} SincePass;

typedef struct {
    Settings *settings;
    GPtrArray *rules; /* of Rule; never NULL */
    Host *hosts;
    int host_count;
    Vm *vms;
    int vm_count;

    int64_t wall_ms;   /* since the epoch; 0 if unknown */
    int utc_offset_s;  /* of the site's local time, which forecasts use */
    int64_t sample_ms; /* the time between a VM's samples; 0 if unknown */
    bool quiet;        /* quiet hours: only drains, and starts that need no move */
    uint32_t seed;     /* for the policies that make random choices */
    int last_target;   /* of the latest start or move, or NO_HOST */
    GArray *turnover;  /* of Turnover; never NULL */
    SincePass since_pass;

    int hosts_allocated;
    int vms_allocated;

    /* See snapshot_lend_samples(). */
    GSList *sample_blocks;
    int samples_left; /* in the first block */
} Snapshot;

/* An empty snapshot, preallocated for that many hosts and VMs. References `settings`. */
Snapshot *snapshot_new(Settings *settings, int hosts_allocated, int vms_allocated);
Snapshot *snapshot_copy(const Snapshot *snapshot); /* unshared, so it may be changed */
Snapshot *snapshot_ref(Snapshot *snapshot);
void snapshot_unref(Snapshot *snapshot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Snapshot, snapshot_unref)

static inline int64_t snapshot_local_ms(const Snapshot *snapshot)
{
    return snapshot->wall_ms + snapshot->utc_offset_s * SECOND_MS;
}

/* Both take over what the value owns. The pointer is valid until the next addition. */
Host *snapshot_add_host(Snapshot *snapshot, Host host);
Vm *snapshot_add_vm(Snapshot *snapshot, Vm vm);

/*
 * Room for a VM's `samples`, which is much quicker than allocating for each VM. Once one VM has its
 * samples from here, all must: the snapshot frees them, so vm_set_samples() may not replace them.
 */
double *snapshot_lend_samples(Snapshot *snapshot, int count);

/*
 * These look up a name that a user typed; a VM may be given by its UUID too. On failure they return
 * NO_HOST or NO_VM, with an error that suggests the nearest name or says that two VMs share it.
 */
int snapshot_find_host(const Snapshot *snapshot, const char *name, GError **error);
int snapshot_find_vm(const Snapshot *snapshot, const char *name, GError **error);

/* Simulates a host failure: the host becomes unknown, and its running VMs wait to be placed. */
void snapshot_fail_host(Snapshot *snapshot, int host);
