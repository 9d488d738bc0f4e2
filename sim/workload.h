/*
 * All that befalls a cluster in one run, whatever the policy does. It is made from a trace or from
 * a scenario and never changed afterwards, so every policy in a comparison meets the same load.
 * Times are from the start of the run.
 */
#pragma once

#include "base/units.h"
#include "model/snapshot.h"

#define FOR_EVER INT64_MAX

/* Where nothing says when a run begins: a Monday, at midnight UTC. */
#define WORKLOAD_EPOCH_MS (INT64_C(1704067200) * SECOND_MS)

#define WORKLOAD_MAX_DEMANDS 30000000
#define WORKLOAD_MAX_STEPS 2000000
#define WORKLOAD_MAX_MS (400 * DAY_MS)

/* What a VM asks for from that time until its next Demand. Before its first, what its Vm says. */
typedef struct {
    int64_t at_ms;
    int vm;
    double cpu;           /* threads of speed 1.0 */
    int64_t memory_bytes; /* -1: as before */
} Demand;

typedef struct {
    int64_t arrives_ms; /* when it is submitted, if it has no host at the start */
    int64_t life_ms;    /* from when it starts to run; may be FOR_EVER */
    bool runs_containers;
} Stay;

/* It waits from the start until a VM has room for it. */
typedef struct {
    double cpu; /* rated, as is the memory */
    int64_t memory_bytes;
    double *demands; /* for each step of its life */
    int step_count;
} Container;

typedef struct {
    Snapshot *cluster;  /* as at the start, with each VM that is yet to come as a waiting one */
    GArray *stays;      /* of Stay, one for each VM */
    GArray *demands;    /* of Demand, in order of time */
    GArray *containers; /* of Container */
    int64_t start_wall_ms;
    int64_t step_ms;    /* between a host's reports */
    int64_t warm_up_ms; /* not scored */
    int64_t end_ms;
} Workload;

/* Copies `cluster`, whose VMs stay for ever. The times are left for the caller to set. */
Workload *workload_new(const Snapshot *cluster);
void workload_free(Workload *workload);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Workload, workload_free)

/* By time and then by VM, for sorting. */
int demand_compare(const void *a, const void *b);

/* Takes over what `vm` owns, and returns its index. */
int workload_add_vm(Workload *workload, Vm vm, Stay stay);
