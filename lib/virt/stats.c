#include "virt/stats.h"

#include "base/units.h"
#include "virt/proc.h"

#include <string.h>

#define BALLOON_FRESH_S 60
#define MAX_CPU_FIELDS 16

StatsRecords *stats_fetch(virConnect *connection, GError **error)
{
    StatsRecords *records = NULL;
    if (virConnectGetAllDomainStats(connection, VIR_DOMAIN_STATS_STATE, &records, 0) < 0) {
        virt_error(error, "cannot list the guests");
        return NULL;
    }
    return records ? records : g_new0(StatsRecords, 1);
}

static int64_t counter(const virDomainStatsRecord *record, const char *name)
{
    unsigned long long value = 0;
    bool found = virTypedParamsGetULLong(record->params, record->nparams, name, &value) == 1;
    return found && value <= INT64_MAX ? (int64_t)value : -1;
}

/* The guest supplies some of these values, so they are range-checked. */
static int64_t size_bytes(const virDomainStatsRecord *record, const char *name)
{
    int64_t kib = counter(record, name);
    return kib >= 0 && kib <= PIB / KIB ? kib * KIB : -1;
}

static int64_t total_delay_ns(const virDomainStatsRecord *record)
{
    int64_t total_ns = -1;
    for (int i = 0; i < record->nparams; i++) {
        const virTypedParameter *field = &record->params[i];
        if (field->type == VIR_TYPED_PARAM_ULLONG && g_str_has_prefix(field->field, "vcpu.") &&
            g_str_has_suffix(field->field, ".delay") &&
            __builtin_add_overflow(MAX(total_ns, 0), field->value.ul, &total_ns))
            return -1;
    }
    return total_ns;
}

static int64_t touched_bytes(const virDomainStatsRecord *record, int64_t now_s)
{
    int64_t current = size_bytes(record, "balloon.current");
    int64_t unused = size_bytes(record, "balloon.unused");
    bool fresh = now_s - counter(record, "balloon.last-update") <= BALLOON_FRESH_S;
    return fresh && unused >= 0 && unused <= current ? current - unused : -1;
}

VmCounters stats_read_vm(const virDomainStatsRecord *record, int64_t now_s)
{
    int state = VIR_DOMAIN_NOSTATE;
    int reason = 0;
    virTypedParamsGetInt(record->params, record->nparams, "state.state", &state);
    virTypedParamsGetInt(record->params, record->nparams, "state.reason", &reason);

    VmCounters vm = {
        .id = (int)virDomainGetID(record->dom),
        .cpu_ns = counter(record, "cpu.time"),
        .delay_ns = total_delay_ns(record),
        .resident_bytes = size_bytes(record, "balloon.rss"),
        .touched_bytes = touched_bytes(record, now_s),
        .libvirt_state = state,
        .libvirt_reason = reason,
    };
    virDomainGetUUIDString(record->dom, vm.uuid);
    if (state == VIR_DOMAIN_SHUTOFF)
        vm.state = VM_STOPPED;
    else if (state == VIR_DOMAIN_RUNNING || state == VIR_DOMAIN_BLOCKED ||
             state == VIR_DOMAIN_SHUTDOWN)
        vm.state = VM_RUNNING;
    else
        vm.state = VM_PAUSED; /* crashed and suspended VMs hold their memory too */
    vm.in_transit = state == VIR_DOMAIN_PAUSED && (reason == VIR_DOMAIN_PAUSED_MIGRATION ||
                                                   reason == VIR_DOMAIN_PAUSED_STARTING_UP);
    return vm;
}

/* The I/O threads are asked for because libvirt always asks QEMU for them, balloon or not. */
bool stats_ask_qemu(virDomain *domain, int64_t now_s, VmCounters *counters)
{
    unsigned groups = VIR_DOMAIN_STATS_STATE | VIR_DOMAIN_STATS_CPU_TOTAL |
                      VIR_DOMAIN_STATS_BALLOON | VIR_DOMAIN_STATS_VCPU | VIR_DOMAIN_STATS_IOTHREAD;
    g_autoptr(StatsRecords) records = NULL;
    if (virDomainListGetStats((virDomain *[]){domain, NULL}, groups, &records,
                              VIR_CONNECT_GET_ALL_DOMAINS_STATS_NOWAIT) < 1)
        return false;
    *counters = stats_read_vm(records[0], now_s);
    return true;
}

static void read_cpu_time(virConnect *connection, HostCounters *host)
{
    virNodeCPUStats fields[MAX_CPU_FIELDS];
    int count = 0;
    if (virNodeGetCPUStats(connection, VIR_NODE_CPU_STATS_ALL_CPUS, NULL, &count, 0) < 0 ||
        count <= 0 || count > MAX_CPU_FIELDS ||
        virNodeGetCPUStats(connection, VIR_NODE_CPU_STATS_ALL_CPUS, fields, &count, 0) < 0)
        return;

    uint64_t busy_ns = 0;
    uint64_t idle_ns = 0;
    for (int i = 0; i < count; i++) {
        const char *name = fields[i].field;
        if (g_str_equal(name, VIR_NODE_CPU_STATS_USER) ||
            g_str_equal(name, VIR_NODE_CPU_STATS_KERNEL))
            busy_ns += fields[i].value;
        if (g_str_equal(name, VIR_NODE_CPU_STATS_IDLE) ||
            g_str_equal(name, VIR_NODE_CPU_STATS_IOWAIT))
            idle_ns += fields[i].value;
    }
    /* 512 threads overflow 63 bits in seven months; the wrap-around loses one rate sample. */
    host->cpu_busy_ns = (int64_t)(busy_ns & INT64_MAX);
    host->cpu_total_ns = (int64_t)((busy_ns + idle_ns) & INT64_MAX);
}

/* A line of a kstat file has a name, the code of a type, and the value. */
static int64_t kstat_value(const char *text, const char *label)
{
    const char *line = strstr(text, label);
    char *value = NULL;
    if (!line)
        return -1;
    g_ascii_strtoll(line + strlen(label), &value, 10);
    return g_ascii_strtoll(value, NULL, 10);
}

/* ZFS shrinks its cache to `c_min` when memory is short, yet the kernel counts it all as used. */
static int64_t reclaimable_arc_bytes(const char *proc)
{
    g_autofree char *path = g_build_filename(proc, "spl/kstat/zfs/arcstats", NULL);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return 0;
    int64_t size = kstat_value(text, "\nsize "), least = kstat_value(text, "\nc_min ");
    return least >= 0 && size > least && size <= PIB ? size - least : 0;
}

HostCounters stats_read_host(virConnect *connection, const char *proc)
{
    int64_t available_kib = proc_number(proc, "meminfo", "MemAvailable:");
    HostCounters host = {
        .cpu_busy_ns = -1,
        .cpu_total_ns = -1,
        .memory_available_bytes =
            available_kib < 0 ? -1 : available_kib * KIB + reclaimable_arc_bytes(proc),
        .cpu_stalled_us = proc_number(proc, "pressure/cpu", "total="),
        .memory_stalled_us = proc_number(proc, "pressure/memory", "total="),
    };
    read_cpu_time(connection, &host);
    return host;
}
