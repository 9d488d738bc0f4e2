/* The load of every host and VM at one moment. It is far cheaper to take than a snapshot. */
#pragma once

#include "control/interface/status.h"

/* Loads are window means: threads of speed 1.0, and bytes. */
typedef struct {
    HostSpec *spec;
    PowerState power;
    bool reporting; /* it is on and reporting, so the loads of it and its VMs are current */
    double cpu_other;
    double memory_other_bytes;
} HostReading;

typedef struct {
    VmSpec *spec;
    int host;
    double cpu_used; /* NAN until it has been measured */
    double memory_used_bytes;
} VmReading;

typedef struct {
    char *former;
    char *name;
} HostRename;

/* Holds references to the specs and nothing of the controller, so any thread may take it over. */
typedef struct {
    GArray *hosts;   /* of HostReading, in the configuration's order */
    GArray *vms;     /* of VmReading: those that are running or paused */
    GArray *renames; /* of HostRename: one for each earlier name of a host, oldest first */
} Readings;

Readings *readings_new(void);
Readings *readings_take(const Controller *controller, Instant now);
void readings_free(Readings *readings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Readings, readings_free)
