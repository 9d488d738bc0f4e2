/*
 * Reads the counters of this host and its VMs, through a connection that may be read-only. A value
 * that is unavailable is -1. These block; any thread may call.
 */
#pragma once

#include "model/vm.h"
#include "virt/connection.h"

typedef struct {
    int64_t cpu_busy_ns;
    int64_t cpu_total_ns;
    int64_t memory_available_bytes; /* including what ZFS can free of its cache */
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
    int64_t touched_bytes; /* memory in use, by the guest's recent balloon statistics */
    int libvirt_state;
    int libvirt_reason;
} VmCounters;

typedef virDomainStatsRecordPtr StatsRecords; /* an array, which ends in NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StatsRecords, virDomainStatsRecordListFree)

/*
 * Returns the state of every domain, stopped ones too. It asks for nothing else, because libvirt
 * waits for each domain, and may ask its QEMU, even for the CPU time.
 */
StatsRecords *stats_fetch(virConnect *connection, GError **error);
VmCounters stats_read_vm(const virDomainStatsRecord *record, int64_t now_s);

/*
 * Reads one domain's state and counters. It does not wait for a domain that is busy
 * with another call, but never returns while that domain's QEMU is frozen.
 */
bool stats_ask_qemu(virDomain *domain, int64_t now_s, VmCounters *counters);

/* Memory and pressure come from `proc`, which is "/proc", since libvirt has neither. */
HostCounters stats_read_host(virConnect *connection, const char *proc);
