/*
 * The Power Full order of hosts, from Li, Peng, Cui and He, and its container tier. Pure: the
 * planner, the simulator and `placerctl place --container` all call it.
 */
#pragma once

#include "model/snapshot.h"

/* In the order in which hosts are tried. */
typedef enum {
    STANDING_NORMAL,
    STANDING_UNDERLOADED,
    STANDING_IDLE,
    STANDING_OVERLOADED,
} Standing;

/* A host's CPU load, as a share, at the start and at the end of the last interval. */
typedef struct {
    double start;
    double end;
} LoadSpan;

/* One for each host, from the last two samples of the VMs that run there. Free with g_free(). */
LoadSpan *power_full_spans(const Snapshot *snapshot);

/* The mean draw over the interval by the trapezoid rule: its energy over its length. */
double power_full_watts(const HostSpec *host, LoadSpan span);

/* The host with the lowest is chosen: by standing, then by energy. */
double power_full_cost(Standing standing, double watts);

typedef struct {
    double cpu; /* threads of speed 1.0 */
    int64_t memory_bytes;
} Footprint;

/* A VM that runs containers. */
typedef struct {
    Footprint size;
    Footprint used; /* its containers' real load; one that is not measured yet counts as rated */
    const HostSpec *host;
    LoadSpan host_load;      /* `end` includes the containers placed since */
    Threshold cpu_threshold; /* its host's */
} ContainerVm;

/* How its host would stand for a container: overloaded if the container would make it so. */
Standing container_standing(const ContainerVm *vm, Footprint rated);

/*
 * The index of the VM that should take a container of that rated size, or -1 if none has room: the
 * one whose host comes first, and of those the one left with the least free CPU.
 */
int container_choose_vm(const ContainerVm *vms, int count, Footprint rated);
