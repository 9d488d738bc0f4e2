/* One sample of the host, and its protobuf form. It is made on one thread and read on another. */
#pragma once

#include "net/wire_spec.h"
#include "virt/stats.h"

typedef struct {
    VmCounters counters;
    bool incoming;
    bool unresponsive;
    GBytes *spec;        /* from wire_spec_encode_vm() */
    GBytes *local_disks; /* from wire_storage_encode_disks(); NULL for none */
    bool autostart;
} SampledVm;

typedef struct {
    int64_t began_ms; /* this and `counted_us` are on the clock of timing_now_us() */
    int64_t counted_us;
    unsigned request; /* the latest sampler_request() that it answers */
    GBytes *facts;    /* from wire_spec_encode_host() */
    GBytes *pools;    /* from wire_storage_encode_pools(); NULL for none */
    HostCounters counters;
    GArray *vms; /* of SampledVm */
} Sample;

Sample *sample_new(void);
Sample *sample_ref(Sample *sample);
void sample_unref(Sample *sample);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sample, sample_unref)

/* A protobuf message that borrows from the sample it was made from. */
typedef struct {
    Wire__Sample wire;
    Wire__Guest *vms;
} SampleMessage;

/* Omits what is packed and is unchanged since `previous`: the last sample sent, or NULL. */
SampleMessage sample_message(const Sample *sample, const Sample *previous, int64_t clock_offset_ms);
void sample_message_clear(SampleMessage *message);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SampleMessage, sample_message_clear)
