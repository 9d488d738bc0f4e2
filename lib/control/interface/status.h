/* Read-only views of the controller. What is borrowed is valid until its next step. */
#pragma once

#include "control/interface/controller.h"

typedef enum {
    POWER_ON, /* as far as placerd knows: it has not powered the host off */
    POWER_STOPPING,
    POWER_OFF,
    POWER_STARTING,
    POWER_STATE_COUNT,
} PowerState;

typedef struct {
    const HostSpec *spec; /* `cpus` and `memory_bytes` may be 0 before its first report */
    Thresholds thresholds;
    HostState state;
    PowerState power;
    bool drained;          /* by `placerctl drain` or by the configuration */
    bool warming;          /* its window is not full yet */
    bool wake_proved;      /* it has passed the power test, or needs none */
    int64_t report_age_ms; /* -1 if there has been none */
    HostLoad load;         /* window means, of the VMs that are there now */
    int active_vms;
    int stopped_vms;
    bool fenced;
    bool suspect;
    double watts;             /* an estimate; 0 when off or unknown */
    const char *drain_reason; /* in the operator's words, or NULL */
    char *stay_note;          /* why it cannot be powered off or on now, or NULL */
} HostStatus;

typedef struct {
    Mode mode;
    bool paused;
    const char *pause_reason; /* in the operator's words, or NULL */
    bool quiet;
    const char *hold;  /* why nothing is being done, whatever the mode; or NULL */
    GPtrArray *alarms; /* of char *: what needs a person, such as a VM running on two hosts */
    GArray *hosts;     /* of HostStatus, in the configuration's order, as in a snapshot */

    /* Active VMs, by whether placerd could fence their host and restart them. 0 while that is off.
     */
    int protected_vms;
    int unprotected_vms;

    /*
     * Estimates from the hosts' power curves. "Saved" is the idle draw of the hosts that are off.
     */
    double watts;
    double saved_watts;
    double used_joules;
    double saved_joules;
} Status;

typedef enum {
    REQUEST_WAITING,
    REQUEST_STARTING,
    REQUEST_STARTED, /* this and the rest are final */
    REQUEST_FAILED,
    REQUEST_CANCELLED,
} RequestState;

/* A submitted VM. One that has ended is remembered for a day, so that a retry finds it. */
typedef struct {
    int64_t id;
    VmSpec *spec;
    RequestState state;
    char *host;   /* where it is starting or was started, or NULL */
    char *detail; /* what it waits for or why it failed, or NULL */
    int64_t submitted_wall_ms;
    int64_t ended_wall_ms; /* 0 if it has not ended */
    int64_t max_wait_ms;   /* INT64_MAX for ever */
} StartRequestInfo;

const ControlConfig *controller_config(const Controller *controller);

Status *controller_status(const Controller *controller, Instant now);
void status_free(Status *status);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Status, status_free)

bool host_status_has_load(const HostStatus *host); /* it is neither off nor unknown */
bool host_status_is_overloaded(const HostStatus *host);

/* A new snapshot, as the planner would be given it now. */
Snapshot *controller_snapshot(const Controller *controller, Instant now);

/* A new list of the names that a host had before it was renamed, or NULL. */
GStrv controller_former_names(const Controller *controller, const char *host);

/* The latest plan, borrowed; NULL before the first. */
const PlanSummary *controller_plan(const Controller *controller);

/* The latest rolling maintenance, borrowed, and a new array of its MaintenanceHosts in order. */
const MaintenanceInfo *controller_maintenance(const Controller *controller);
GArray *controller_maintenance_hosts(const Controller *controller);

/* New arrays of borrowed items, oldest first. */
GPtrArray *
controller_operations(const Controller *controller); /* of OperationInfo: all that are not final */
GPtrArray *controller_requests(const Controller *controller); /* of StartRequestInfo */

/* In the order of the values, then NULL. */
extern const char *const power_state_names[];
extern const char *const request_state_names[];
