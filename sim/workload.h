/*
 * The input of one run: the cluster, and the VMs' arrivals, lifetimes and load. It is made from a
 * trace or a scenario and never changes, so every policy in a comparison gets the same load. Times
 * count from the start of the run.
 */
#pragma once

#include "base/units.h"
#include "control/interface/config.h"
#include "model/snapshot.h"

#define FOREVER INT64_MAX

/* The default wall-clock start of a run: a Monday, at midnight UTC. */
#define WORKLOAD_EPOCH_MS (INT64_C(1704067200) * SECOND_MS)

#define WORKLOAD_MAX_DEMANDS 30000000
#define WORKLOAD_MAX_STEPS 2000000
#define WORKLOAD_MAX_MS (400 * DAY_MS)

/* A VM's demand from `at_ms` until its next change. Before the first, its Vm gives the demand. */
typedef struct {
    int64_t at_ms;
    int vm;
    double cpu;           /* threads of speed 1.0 */
    int64_t memory_bytes; /* -1: unchanged */
} DemandChange;

typedef struct {
    int64_t arrives_ms; /* when it is submitted, if it has no host at the start */
    int64_t life_ms;    /* from when it starts to run; may be FOREVER */
    bool runs_containers;
    bool autostart;
} VmSchedule;

/* A container, which waits from the start of the run until a VM has room for it. */
typedef struct {
    double cpu; /* rated, as is the memory */
    int64_t memory_bytes;
    double *demands; /* for each step of its life */
    int step_count;
} Container;

typedef enum {
    FAILURE_CRASH,   /* the host stops, and its VMs with it */
    FAILURE_AGENT,   /* its agent is cut off */
    FAILURE_NETWORK, /* its agent and its libvirt are cut off */
    FAILURE_NONE,
} FailureType;

/* A host's failures do not overlap, and are listed in time order. */
typedef struct {
    int host;
    FailureType type;
    int64_t at_ms;
    int64_t length_ms;  /* may be FOREVER */
    int64_t recover_ms; /* from `at_ms` until the operator asks for recovery; may be FOREVER */
    bool confirm_down;  /* in that request */
} Failure;

typedef struct {
    Snapshot *cluster;       /* at the start; VMs that arrive later are in it as waiting */
    GArray *schedules;       /* of VmSchedule, one for each VM */
    GArray *demands;         /* of DemandChange, in time order */
    GArray *containers;      /* of Container */
    GArray *failures;        /* of Failure */
    RecoveryConfig recovery; /* with no service guests */
    GPtrArray *notes;        /* sentences on how the input was changed, or what it lacks */
    int64_t start_wall_ms;
    bool dated;         /* `start_wall_ms` is a real date */
    int64_t step_ms;    /* between a host's reports */
    int64_t warm_up_ms; /* not scored */
    int64_t end_ms;
} Workload;

/* Copies `cluster`, whose VMs run forever. The caller sets the times. */
Workload *workload_new(const Snapshot *cluster);
void workload_free(Workload *workload);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Workload, workload_free)

void workload_note(Workload *workload, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Orders by time, then by VM. */
int demand_change_compare(const void *a, const void *b);

/* Takes over what `vm` owns. */
void workload_add_vm(Workload *workload, Vm vm, VmSchedule schedule);
