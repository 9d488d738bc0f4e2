/*
 * The controller's private state, shared by the files under lib/control.
 *
 * Times named `_ms` are on the monotonic clock. A module that changes something that is stored
 * marks it with a call from persist.h, and the step ends by making a record of each thing marked.
 */
#pragma once

#include "base/error.h"
#include "base/strings.h"
#include "base/units.h"
#include "control/interface/status.h"
#include "control/state/maintenance.h"
#include "control/state/recovery.h"
#include "control/state/storage.h"
#include "control/state/turnover.h"
#include "control/state/window.h"

typedef struct Batch Batch;
typedef struct Capture Capture;                 /* inventory/snapshot.h */
typedef struct OperationDriver OperationDriver; /* queue/driver.h */
typedef struct StartRequest StartRequest;

typedef struct {
    PowerState state;
    int64_t since_ms;
    Operation *operation;     /* that is powering it off or on, or NULL */
    int64_t probe_id;         /* of the probe whose answer is awaited, or 0 */
    int64_t probe_ms;         /* when to probe next */
    int64_t resend_ms;        /* when the request to power on may be repeated */
    int64_t timeout_ms;       /* when to give up */
    int64_t off_grace_ms;     /* until then, missing reports do not prove that it is off */
    int64_t off_requested_ms; /* when it was last asked to power off */
    int64_t backoff_ms;       /* the planner may not power it off or on before then */
    char *backoff_reason;
    char *proved_path;    /* the HostConfig.wake_path that passed the power test */
    char *proved_host;    /* the UUID that the host had then, or "" if it had none */
    GArray *off_times_ms; /* of int64_t: its power-offs within the last day */

    /* These hold from the request to power off until the host is back in service. */
    char *boot_id;           /* of the boot that was asked to power off, or NULL */
    char *off_path;          /* the HostConfig.wake_path at the time of the request */
    int64_t stop_timeout_ms; /* until then, that boot may still act on the request */
    bool libvirt_missed;     /* a probe has found that its libvirt does not answer */
    GStrv late_vms;          /* the names of VMs that were started on it since the request */

    int false_offs;         /* readings of "off" while the host was up, since the last "on" */
    char *timeout_alarm;    /* set if its last operation timed out */
    int64_t alarm_until_ms; /* NEVER means until the host is back */
} Power;

/* The sums over a host's VMs; see inventory/vm_sums.h. */
typedef struct {
    bool current;
    HostLoad load; /* in threads and bytes */
    int active_count;
    int stopped_count;
    int restartable_count; /* of the active ones; see restartable_obstacle() */
} VmSums;

/* A host. One that leaves the configuration is kept, so that its stored state is not lost. */
typedef struct {
    char *name;
    char *uuid;               /* the last that it reported, or NULL; see inventory/rename.h */
    GStrv former_names;       /* oldest first */
    const HostConfig *config; /* NULL once it has left the configuration */
    int index;                /* in the configuration and in snapshots, or NO_HOST */
    HostFacts *facts;
    HostSpec *spec; /* the configured spec, completed from the facts */
    Thresholds thresholds;

    GPtrArray *vms;  /* of InventoryVm: those observed here */
    Window window;   /* of the load that belongs to no VM */
    double cpu_load; /* the latest, as a share; for estimating its watts */
    VmSums vm_sums;
    int64_t reported_ms;
    int64_t report_interval_ms;
    int64_t watched_since_ms;
    int64_t silent_since_ms; /* NEVER unless heartbeat_check() has found it silent */
    bool expected;           /* it has reported, and the operator has not accepted its silence */
    bool silence_accepted;   /* the operator has accepted its silence since its last report */

    /* See inventory/last_seen.h. */
    bool vms_known; /* from a report, to this process or to an earlier one */
    bool vms_unsaved;
    int64_t last_seen_wall_ms; /* of its last report, or 0 */

    /* Each is NEVER while the host is not in that condition. */
    int64_t overloaded_since_ms;
    int64_t underloaded_since_ms;
    int64_t surplus_since_ms;

    bool drained;
    bool drain_stopped;
    bool drain_copies;
    char *drain_reason;
    GStrv drained_vms; /* the keys of the VMs that it had when its last drain began */
    HostMaintenance maintenance;
    HostStorage storage;
    Power power;
    HostRecovery recovery;
    bool unsaved;
} InventoryHost;

/* What one host last reported of one VM. */
typedef struct {
    InventoryHost *host;
    VmState state;
    bool incoming;
    bool autostart;
    int64_t sampled_ms; /* LONG_AGO if it was restored from the store */
    bool saved;         /* it is stopped there, with a managed save image */
    Stamp stamp;
} Observation;

/* When a host's libvirt was asked about a VM. What its agent sampled earlier is out of date. */
typedef struct {
    const InventoryHost *host;
    int64_t at_ms;
    int64_t undefined_ms; /* when a stopped definition there was removed */
} Inspection;

typedef struct {
    char *host;
    char *reason;
    int64_t until_ms;
    int failures;
} Backoff;

/* What a VM's own host says about migrating it; see monitor/vm_checks.h. It is not stored. */
typedef struct {
    VmSpec *spec;                       /* that was last asked about, or NULL */
    int64_t awaited_id;                 /* of the command, or 0 */
    int64_t due_ms;                     /* when to ask again, or to stop waiting */
    const InventoryHost *failed_target; /* of the migration that made it due, or NULL */
    bool allowed;
    char *refusal; /* or NULL */
    int64_t refused_since_ms;
} MigrationCheck;

/* A VM, on whichever hosts. It is kept for a while after its last observation is gone. */
typedef struct {
    char *key;
    VmSpec *spec;                 /* NULL until it is reported */
    GArray *observations;         /* of Observation */
    int64_t seen_ms;              /* when it last had an observation */
    int64_t inactive_ms;          /* when a host last ceased to show it as active */
    GArray *inspections;          /* of Inspection, or NULL */
    InventoryHost *last_host;     /* where it was last known to run, or NULL */
    InventoryHost *ran_on;        /* likewise, but kept while it is stopped; see manual_moves.h */
    InventoryHost *may_arrive_on; /* the target of its last move, if that was abandoned */
    int64_t duplicate_since_ms;   /* NEVER unless it is seen running on two hosts */
    bool duplicate_confirmed;
    const InventoryHost *unresponsive_on; /* the host where its QEMU does not answer, or NULL */
    int64_t paused_by_id;                 /* the operation that left a copy of it paused, or 0 */

    Window window;
    double expected_cpu;
    int64_t memory_used_bytes; /* the latest, or -1 */
    Forecast forecast;
    int64_t forecast_stored_ms;
    double dirty_bytes_per_s;
    int64_t measured_ms; /* when the dirty rate was last asked for */

    int64_t cooldown_until_ms;
    GArray *backoffs;       /* of Backoff, or NULL */
    MigrationCheck *check;  /* or NULL */
    Protection *protection; /* or NULL */

    GArray *local_disks;      /* of LocalDisk, as its host last reported them; or NULL */
    HeldSnapshots *snapshots; /* or NULL */

    Operation *operation;  /* the one that is running, or NULL */
    int operation_count;   /* of all the operations that refer to it */
    StartRequest *request; /* the open request to start it, or NULL */
    int slot;              /* its index in the latest snapshot, or NO_VM */
    bool stored;           /* it has a record */
    bool unsaved;
} InventoryVm;

/* An action that is proposed, queued or being carried out. Its batch owns it. */
struct Operation {
    OperationInfo info;
    const OperationDriver *driver;
    void *data; /* the driver's own state */
    Batch *batch;
    InventoryVm *vm;     /* NULL unless its ActionKind has a VM */
    InventoryHost *from; /* NULL unless its ActionKind has a source */
    InventoryHost *to;
    unsigned waivers;
    Manifest *manifest; /* of a migration, once it is known; not stored */
    bool copies;        /* the VM has local disks, which go along */
    bool any_target;    /* the operator left the choice of its target to placerd */
    bool offline;       /* the VM is stopped, so only its definition moves */
    bool restored;      /* it was read from the store, after a restart or a takeover */

    /* Set when it begins, so that a reload cannot take its hosts away. */
    ControlConfig *config;
    const HostConfig *to_config; /* in `config`; NULL if a restart has left the host out */
    char *from_uri;
    char *to_uri;
    char *to_boot_id;

    int64_t awaited_id;  /* of the command whose answer it awaits, or 0 */
    int64_t asked_ms;    /* when that command was made */
    int64_t timer_ms;    /* when its stage's on_timer is called, or NEVER */
    char *alarm;         /* what is wrong with it and what to do, or NULL */
    char *error;         /* from its command, or NULL */
    DomainStatus before; /* of the VM on its source, just before the operation began */
    double rate_sum;     /* of the speeds in its reports of progress */
    int rate_samples;
    bool stalled; /* its outcome is unknown, and is not expected to be known soon */
};

/*
 * The plan that some batches came from. It gets an id, and is saved, once one of them is committed.
 */
typedef struct {
    Plan *plan;
    int64_t id;
} SourcePlan;

struct Batch {
    GPtrArray *operations;   /* of Operation, in order */
    SourcePlan *source_plan; /* reference counted; NULL if requested or restored */
    bool committed;          /* begun or requested, so that no newer plan replaces it */
    bool wanted;             /* it is a proposal that the latest plan agrees with */
    int64_t expires_ms;      /* when a proposal expires, unless a plan repeats it */
};

struct StartRequest {
    StartRequestInfo info;
    InventoryVm *vm; /* NULL once it has ended */
    char *xml;
    char *token;
    bool own_uuid; /* a host may have its UUID: the user gave it, or a start may have worked */
    bool autostart;
    int64_t interrupted_ms; /* when a start last ended with no answer to its call */
    double expected_cpu;
    int64_t expires_ms; /* when its wait runs out or, once it has ended, when it is forgotten */
    int failures;
};

typedef struct {
    PlanSummary *latest;
    guint checked_vms;   /* how far vm_events_check() has come, before a plan */
    Capture *capture;    /* the snapshot that is being taken for a plan, or NULL */
    int64_t continue_ms; /* when either of those is next continued */
    int64_t awaited_id;  /* 0 unless a plan is being made */
    bool outdated;       /* the plan that is being made relies on something that has changed */
    bool dirty;          /* something has happened that may change the plan */
    int64_t began_ms;
    int64_t due_ms;
    int64_t pass_ms; /* when the last plan began in which the policy made its periodic pass */
    int departures;  /* of VMs since then */
    InventoryHost *last_target;
    GHashTable *logged; /* the keys of the problems that have been logged */
} Planning;

typedef struct {
    int64_t metered_ms;
    int64_t stored_ms;
    double watts;
    double saved_watts;
    double used_joules;
    double saved_joules;
} Energy;

/* Work on every VM is spread over ticks, so that a large cluster does not stall the daemon. */
#define VMS_PER_TICK 5000

struct Controller {
    ControlConfig *config;
    const Settings *settings;              /* the configuration's */
    const OperationDriver *const *drivers; /* by ActionType; see ops/table.c */

    /* These belong to the current step. */
    Instant now;
    Effects *effects;
    int64_t deadline_ms;

    GPtrArray *hosts;            /* of InventoryHost: the configured ones, in order */
    GHashTable *hosts_by_name;   /* owns every InventoryHost, by name */
    GPtrArray *vms;              /* of InventoryVm, in the order in which they were first seen */
    GHashTable *vms_by_key;      /* owns every InventoryVm, by key */
    GPtrArray *batches;          /* owns every Batch, in the order in which they may start */
    GPtrArray *running;          /* of Operation: all that have begun and not ended */
    GPtrArray *start_requests;   /* owns every StartRequest, in order of arrival */
    GPtrArray *disk_copies;      /* owns every DiskCopy, oldest first */
    GPtrArray *snapshot_holders; /* of InventoryVm: those that have `snapshots` */

    GPtrArray *conflicts;     /* of Conflict; see monitor/duplicates.c */
    bool inventory_changed;   /* since conflicts were last looked for */
    GPtrArray *changed_hosts; /* of InventoryHost: those with `vms_unsaved` */
    bool report_times_due;    /* they are stored at the end of the step */
    int64_t report_times_stored_ms;

    Planning planning;
    TurnoverMeter *turnover;
    Energy energy;
    bool executor_due;
    int64_t next_heartbeat_check_ms;
    int64_t started_ms;
    int64_t last_fence_ms;          /* when VMs last became lost */
    int64_t last_start_ms;          /* when the operator last asked for a stopped VM to start */
    int64_t startup_grace_until_ms; /* when the agents have had time to reconnect after a start */

    char *holds[HOLD_COUNT];
    int64_t takeover_ms;      /* HOLD_TAKEOVER awaits reports from this time on */
    GStrv daemon_machine_ids; /* see HoldChange */
    char *partition;          /* why a network partition is suspected, or NULL */
    bool partition_alarmed;
    bool paused;
    char *pause_reason;
    Maintenance maintenance;

    int64_t last_id; /* of operations and requests */
    int64_t last_plan_id;
    int64_t last_command_id;  /* in this process */
    int64_t stored_offset_ms; /* wall minus monotonic time, in the stored deadlines */
    bool unsaved;
    GPtrArray *unsaved_hosts;
    GPtrArray *unsaved_vms;
};

static inline void controller_wake_at(Controller *controller, int64_t ms)
{
    controller->deadline_ms = MIN(controller->deadline_ms, ms);
}

/* Whether the time `ms` has come. If not, arranges a tick for then. */
static inline bool controller_is_due(Controller *controller, int64_t ms)
{
    if (ms <= controller->now.ms)
        return true;
    controller_wake_at(controller, ms);
    return false;
}

/* Adds a command with a new id. */
Command *controller_command(Controller *controller, CommandType type);

/* Brings the next plan forward, so that it does not wait for the interval. */
void replan_soon(Controller *controller);
