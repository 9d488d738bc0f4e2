/*
 * The counters of this machine and its guests, through a connection that may be read-only. A figure
 * that could not be had is -1. These block; any thread may call.
 */
#pragma once

#include "model/vm.h"
#include "virt/connection.h"

typedef struct {
    int64_t cpu_busy_ns;
    int64_t cpu_total_ns;
    int64_t memory_available_bytes;
    int64_t cpu_stalled_us;
    int64_t memory_stalled_us;
} HostCounters;

typedef struct {
    char uuid[VIR_UUID_STRING_BUFLEN];
    int id;
    VmState state;
    bool in_transit; /* paused as it starts, or at either end of a migration */
    int64_t cpu_ns;
    int64_t delay_ns;
    int64_t resident_bytes;
    int64_t touched_bytes; /* what it has lately said, through its balloon, is not free */
    int libvirt_state;
    int libvirt_reason;
} GuestCounters;

typedef virDomainStatsRecordPtr StatsRecords; /* an array, which ends in NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StatsRecords, virDomainStatsRecordListFree)

/* One record for every guest, stopped ones too. It does not wait for a guest that is busy. */
StatsRecords *stats_fetch(virConnect *connection, GError **error);
GuestCounters stats_read_guest(const virDomainStatsRecord *record, int64_t now_s);

/* Memory and pressure come from `proc`, which is "/proc", since libvirt has neither. */
HostCounters stats_read_host(virConnect *connection, const char *proc);
