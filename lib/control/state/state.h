/*
 * The controller's own state, shared by the files of this folder and by nobody else.
 *
 * Times named `_ms` are on the monotonic clock. A module that changes something durable marks it
 * with a call from durable.h, and the step ends by making a record of each thing marked.
 */
#pragma once

#include "base/error.h"
#include "base/strings.h"
#include "base/units.h"
#include "control/interface/status.h"
#include "control/state/turnover.h"
#include "control/state/window.h"

typedef struct Batch Batch;
typedef struct Operation Operation;
typedef struct OperationDriver OperationDriver; /* queue/driver.h */
typedef struct StartRequest StartRequest;

typedef struct {
    PowerState state;
    int64_t since_ms;
    Operation *operation;     /* the one that is switching it */
    int64_t probe_id;         /* likewise of the probe */
    int64_t probe_ms;         /* when to probe next */
    int64_t resend_ms;        /* when a wake may be sent again */
    int64_t timeout_ms;       /* when to give up */
    int64_t off_grace_ms;     /* before then, its silence is no sign that it has gone off */
    int64_t off_requested_ms; /* when it was last told to sleep */
    int64_t backoff_ms;       /* it is not to be switched before then */
    char *backoff_reason;
    char *proved_path;    /* the wake path that has been seen to work */
    char *proved_host;    /* the UUID that the host had then, or "" if it had none */
    GArray *off_times_ms; /* of int64_t, within the last day */

    /* From the request to power off until the host is back in service. */
    char *boot_id;           /* of the boot that was asked, or NULL */
    char *off_path;          /* the wake path of the driver that asked */
    int64_t stop_timeout_ms; /* until then, that boot may still act on the request */
    bool libvirt_missed;     /* a probe has found that its libvirt does not answer */
    GStrv late_vms;          /* the names of guests that were started on it all the same */

    int false_offs;         /* readings of "off" while the host was up, since the last "on" */
    char *timeout_alarm;    /* if its last operation ran out of time; or NULL */
    int64_t alarm_until_ms; /* NEVER: until the host is back */
} Power;

/* A host. One that leaves the configuration stays here, so that nothing about it is forgotten. */
typedef struct {
    char *name;
    const HostConfig *config; /* NULL once it has left the configuration */
    int index;                /* in the configuration and in snapshots, or NO_HOST */
    HostFacts *facts;
    HostSpec *spec; /* the configuration's, completed from the facts */
    Thresholds thresholds;

    GPtrArray *vms;  /* of InventoryVm: those with a sighting here */
    Window window;   /* of the load that is no guest's */
    double cpu_load; /* the latest, as a share, for the estimate of its draw */
    int64_t reported_ms;
    int64_t report_interval_ms;
    int64_t watched_since_ms;
    int64_t silent_since_ms; /* NEVER unless it has been noted to have fallen silent */
    bool expected;           /* it has reported, and the operator has not accepted its silence */
    bool silence_accepted;   /* by the operator, since its last report */

    /* See last_seen.h. */
    bool vms_known; /* from a report, to this process or to an earlier one */
    bool vms_unsaved;
    int64_t last_seen_wall_ms; /* of its last report, or 0 */

    /* NEVER when it is not. */
    int64_t overloaded_since_ms;
    int64_t underloaded_since_ms;
    int64_t surplus_since_ms;

    bool drained;
    bool drain_stopped;
    Power power;
    bool unsaved;
} InventoryHost;

/* What one host last said of one guest. */
typedef struct {
    InventoryHost *host;
    VmState state;
    bool incoming;
    bool autostart;
    int64_t sampled_ms; /* LONG_AGO if it was restored from the store */
} Observation;

/* A host's libvirt was asked about a guest, so what its agent saw earlier is out of date. */
typedef struct {
    const InventoryHost *host;
    int64_t at_ms;
    int64_t undefined_ms; /* when a stopped definition there was known to have been removed */
} Inspection;

typedef struct {
    char *host;
    char *reason;
    int64_t until_ms;
    int failures;
} Backoff;

/* A VM, wherever it is seen. It outlives its sightings for a while, and a restart may precede them.
 */
typedef struct {
    char *key;
    VmSpec *spec;               /* NULL until it is reported */
    GArray *observations;       /* of Observation */
    int64_t seen_ms;            /* the last time that it had any */
    GArray *inspections;        /* of Inspection, or NULL */
    InventoryHost *last_host;   /* where it was last known to run, or NULL */
    int64_t duplicate_since_ms; /* NEVER unless it is seen running on two hosts */
    bool duplicate_confirmed;
    bool transient;       /* when libvirt was last asked before a move */
    int64_t paused_by_id; /* the operation that left a copy of it paused, or 0 */

    Window window;
    double expected_cpu;
    int64_t memory_used_bytes; /* the latest, or -1 */
    Forecast forecast;
    int64_t forecast_saved_ms;
    double dirty_bytes_per_s;
    int64_t measured_ms; /* when the dirty rate was last asked for */

    int64_t cooldown_ms; /* until then */
    GArray *backoffs;    /* of Backoff, or NULL */

    Operation *operation;  /* the one that is under way */
    int operation_count;   /* of all that refer to it */
    StartRequest *request; /* its request, while that is open */
    int slot;              /* its index in the snapshot that was taken last, or NO_VM */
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
    bool offline;  /* the VM is stopped, so only its definition moves */
    bool restored; /* it was read from the store, after a restart or a takeover */

    /* Set when it begins, so that a reload cannot take its hosts away. */
    ControlConfig *config;
    const HostConfig *to_config; /* in `config`; NULL if a restart has left the host out */
    char *from_uri;
    char *to_uri;

    int64_t awaited_id;  /* of the command whose answer it awaits, or 0 */
    int64_t asked_ms;    /* when that command was made */
    int64_t timer_ms;    /* when its stage's on_timer is called, or NEVER */
    char *error;         /* from its command, or NULL */
    DomainStatus before; /* of the VM on its source, just before the operation began */
    bool stalled;        /* its outcome is unknown, and is not expected to be known soon */
};

/* A plan that batches came from. It gets an id, and is kept, once one of them is acted on. */
typedef struct {
    Plan *plan;
    int64_t id;
} SourcePlan;

struct Batch {
    GPtrArray *operations;   /* of Operation, in order */
    SourcePlan *source_plan; /* counted; NULL for the operator's own and after a restart */
    bool committed;          /* begun or asked for, so a newer plan does not replace it */
    bool wanted;             /* a proposal that the latest plan agrees with */
    int64_t expires_ms;      /* of a proposal, unless it is wanted again */
};

struct StartRequest {
    StartRequestInfo info;
    InventoryVm *vm; /* NULL once it has ended */
    char *xml;
    char *token;
    bool own_uuid;          /* the user gave it, or a start may have worked: a host may have it */
    int64_t interrupted_ms; /* when a start was last given up with no answer to its call */
    double expected_cpu;
    int64_t expires_ms; /* when its wait runs out or, once it has ended, when it is forgotten */
    int failures;
};

typedef struct {
    Plan *latest;
    int64_t awaited_id; /* 0 unless a plan is being made */
    bool outdated;      /* the operator has changed something that it relied on */
    bool dirty;         /* something has happened that may change the plan */
    int64_t began_ms;
    int64_t due_ms;
    int64_t pass_ms;
    int departures;
    InventoryHost *last_target;
    GHashTable *logged; /* of what the latest plan's problems were logged under */
} Planning;

typedef struct {
    int64_t metered_ms;
    int64_t saved_ms;
    double watts;
    double saved_watts;
    double used_joules;
    double saved_joules;
} Energy;

struct Controller {
    ControlConfig *config;
    const Settings *settings;              /* the configuration's */
    const OperationDriver *const *drivers; /* by ActionType; see ops/table.c */

    /* Of the step that is being taken. */
    Instant now;
    Effects *effects;
    int64_t deadline_ms;

    GPtrArray *hosts;          /* of InventoryHost: the configured ones, in order */
    GHashTable *hosts_by_name; /* owns every InventoryHost, by name */
    GPtrArray *vms;            /* of InventoryVm, in order of first sight */
    GHashTable *vms_by_key;    /* owns every InventoryVm, by key */
    GPtrArray *batches;        /* owns every Batch, in the order in which they may start */
    GPtrArray *running;        /* of Operation: the moves and starts that are under way */
    GPtrArray *start_requests; /* owns every StartRequest, in order of arrival */

    GPtrArray *conflicts;     /* of Conflict; see duplicates.h */
    bool inventory_changed;   /* since conflicts were last looked for */
    GPtrArray *changed_hosts; /* of InventoryHost: those with `vms_unsaved` */
    bool report_times_due;    /* they are stored at the end of the step */
    int64_t report_times_saved_ms;

    Planning planning;
    TurnoverMeter *turnover;
    Energy energy;
    bool executor_due;
    int64_t heartbeat_ms;
    int64_t startup_grace_ms; /* by then, every agent has had time to find this process */

    char *holds[HOLD_COUNT];
    int64_t takeover_ms;   /* HOLD_TAKEOVER awaits reports from this time on */
    GStrv daemon_boot_ids; /* of the machines that it and its standbys run on */
    char *partition;       /* many hosts fell silent together */
    bool partition_alarmed;
    bool paused;
    char *pause_reason;

    int64_t last_id; /* of operations and requests */
    int64_t last_plan_id;
    int64_t last_command_id; /* in this process */
    bool unsaved;
    GPtrArray *unsaved_hosts;
    GPtrArray *unsaved_vms;
};

static inline void controller_wake_at(Controller *controller, int64_t ms)
{
    controller->deadline_ms = MIN(controller->deadline_ms, ms);
}

/* Whether a timer has run out; if not, sees that a tick comes when it does. */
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
