/*
 * The Power Full ranking of hosts, from Li, Peng, Cui and He, and its container tier. The functions
 * are pure, and shared by the planner, the simulator and `placerctl place --container`.
 */
#pragma once

#include "model/snapshot.h"

/* Hosts are tried in this order of classes. */
typedef enum {
    LOAD_CLASS_NORMAL,
    LOAD_CLASS_UNDERLOADED,
    LOAD_CLASS_IDLE,
    LOAD_CLASS_OVERLOADED,
} LoadClass;

/* A host's CPU load, as a share, at the start and at the end of the last interval. */
typedef struct {
    double start;
    double end;
} LoadSpan;

/* Returns each host's span, from the last two samples of its VMs. Free with g_free(). */
LoadSpan *power_full_spans(const Snapshot *snapshot);

/* Returns the mean power over the interval, by the trapezoid rule. */
double power_full_watts(const HostSpec *host, LoadSpan span);

/* Returns a cost that orders hosts by load class, then by energy. The lowest is chosen. */
double power_full_cost(LoadClass load_class, double watts);

typedef struct {
    double cpu; /* threads of speed 1.0 */
    int64_t memory_bytes;
} Footprint;

/* A VM that runs containers. */
typedef struct {
    Footprint size;
    Footprint used; /* its containers' measured load, or rated size until they are measured */
    const HostSpec *host;
    LoadSpan host_load;      /* `end` includes the containers placed since the sample */
    Threshold cpu_threshold; /* of its host */
} ContainerVm;

/* Returns the class of the VM's host: overloaded if the container would overload it. */
LoadClass container_load_class(const ContainerVm *vm, Footprint rated);

/*
 * Returns the index of the VM that should take a container of that rated size, or -1 if none has
 * room. The VM on the best-ranked host wins, and among those the one with the least free CPU.
 */
int container_choose_vm(const ContainerVm *vms, int count, Footprint rated);
