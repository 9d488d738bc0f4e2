/* What hosts have and VMs use, and the bounds that the operator sets on each. */
#pragma once

#include <glib.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    RESOURCE_CPU,     /* threads of speed 1.0 */
    RESOURCE_MEMORY,  /* bytes */
    RESOURCE_NETWORK, /* bytes a second; counts only on hosts that declare some */
    RESOURCE_COUNT,
} Resource;

/* Shares of capacity. In a host's or a group's own thresholds, NAN inherits. */
typedef struct {
    double low;
    double high;
} Threshold;

typedef struct {
    Threshold of[RESOURCE_COUNT];
} Thresholds;

typedef struct HostSpec HostSpec; /* model/host.h */
typedef struct Vm Vm;             /* model/vm.h */

/* A resource is one number for each host. Hugepages come in pools, so they are not one. */
typedef struct {
    const char *key;   /* "cpu": in files, JSON and metrics */
    const char *label; /* "CPU": in sentences and tables */
    Threshold defaults;
    bool optional; /* it counts only on the hosts that declare a capacity for it */
    double (*capacity)(const HostSpec *host); /* all of it, the reserve included */
    double (*demand)(const Vm *vm);
} ResourceKind;

extern const ResourceKind resources[RESOURCE_COUNT]; /* in resource_table.c */

/* False for an optional resource that the host does not declare. */
bool resource_counts_on(Resource resource, const HostSpec *host);

/* Thresholds that override nothing. */
Thresholds thresholds_inherited(void);

/* Replaces each figure of `base` that `own` sets. */
void thresholds_override(Thresholds *base, const Thresholds *own);
