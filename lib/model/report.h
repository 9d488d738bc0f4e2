/*
 * One report from a host's agent, with counters already turned into rates. NAN and -1 mean "not
 * measured", which is never the same as zero. A report lists every VM on the host.
 */
#pragma once

#include "model/vm.h"

typedef struct {
    VmSpec *spec; /* the same pointer until its contents change */
    VmState state;
    bool incoming; /* the receiving end of a migration that has not switched over */
    bool autostart;
    bool unresponsive; /* its QEMU does not answer libvirt */
    double cpu_used;   /* threads of this host's speed */
    double cpu_delay;  /* likewise */
    int64_t memory_used_bytes;
    GArray *local_disks; /* of LocalDisk: a reference, or NULL if it has none */
} VmSample;

typedef struct {
    int64_t sampled_ms;  /* when sampling began, on the receiver's monotonic clock */
    int64_t span_ms;     /* the time that the rates cover; 0 when there are none yet */
    int64_t interval_ms; /* the expected time between reports: the heartbeat interval */
    HostFacts *facts;    /* the same pointer until its contents change */
    double cpu_used;     /* busy threads, VMs included */
    int64_t memory_available_bytes;
    double cpu_pressure; /* share of the span in which some task was stalled */
    double memory_pressure;
    GArray *pools; /* of StoragePool: a reference, or NULL if it has none */
    GArray *vms;   /* of VmSample, each holding a reference to its spec */
} Report;

Report *report_new(void); /* no VMs, nothing measured */
void report_free(Report *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Report, report_free)

/* Adds an unmeasured VM, and references `spec`. The pointer is valid until the next addition. */
VmSample *report_add_vm(Report *report, VmSpec *spec, VmState state);
