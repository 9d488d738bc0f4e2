/* Describes each resource to every layer. Loop over the table instead of naming a resource. */
#pragma once

#include "model/vm.h"

/* A resource is one number for each host. Hugepages come in pools, so they are not one. */
typedef struct {
    const char *key;   /* "cpu": in files, JSON and metrics */
    const char *label; /* "CPU": in sentences and tables */
    Threshold defaults;
    bool optional; /* it counts only on the hosts that declare a capacity for it */
    double (*capacity)(const HostSpec *host); /* all of it, the reserve included */
    double (*demand)(const Vm *vm);
} ResourceKind;

extern const ResourceKind resources[RESOURCE_COUNT];

/* False for an optional resource that the host does not declare. */
bool resource_counts_on(Resource resource, const HostSpec *host);
