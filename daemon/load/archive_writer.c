#include "daemon/load/archive_writer.h"

#include "base/units.h"
#include "daemon/load/series_index.h"
#include "model/hugepages.h"

#include <sys/statvfs.h>

struct ArchiveWriter {
    char *state_dir;
    int64_t reserve_bytes;
    sqlite3 *archive; /* This and `series` are NULL while the file is closed. */
    SeriesIndex *series;
};

/* Sums over the VMs of one host, or over the reporting hosts. */
typedef struct {
    int64_t id;
    int vms;
    double cpu;
    double memory_bytes;
} Totals;

ArchiveWriter *archive_writer_new(const char *state_dir, int64_t reserve_bytes)
{
    ArchiveWriter writer = {.state_dir = g_strdup(state_dir), .reserve_bytes = reserve_bytes};

    return g_memdup2(&writer, sizeof writer);
}

static void close_archive(ArchiveWriter *writer)
{
    g_clear_pointer(&writer->series, series_index_free);
    g_clear_pointer(&writer->archive, sqlite3_close);
}

void archive_writer_free(ArchiveWriter *writer)
{
    close_archive(writer);
    g_free(writer->state_dir);
    g_free(writer);
}

/* Reserves space for state.db, because placerd stops acting if it cannot write that. */
static bool check_free_space(const ArchiveWriter *writer, GError **error)
{
    struct statvfs disk;

    if (statvfs(writer->state_dir, &disk) != 0 ||
        (int64_t)(disk.f_bavail * disk.f_frsize) >= writer->reserve_bytes)
        return true;
    return error_set(error, ERROR_FAILED,
                     "less than %s is free in %s, and that is reserved for the state",
                     units_size(writer->reserve_bytes).text, writer->state_dir);
}

/* Reopens if the file is gone, because deleting it is how the operator resets the history. */
static bool open_archive(ArchiveWriter *writer, GError **error)
{
    g_autofree char *path = archive_path(writer->state_dir);

    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        close_archive(writer);
    return writer->series || ((writer->archive = archive_open(path, error)) &&
                              (writer->series = series_index_new(writer->archive, error)));
}

static bool add_vms(SeriesIndex *series, const Readings *readings, Totals *host_totals,
                    Frame *frame, GError **error)
{
    for (guint i = 0; i < readings->vms->len; i++) {
        const VmReading *vm = &g_array_index(readings->vms, VmReading, i);
        bool reporting = g_array_index(readings->hosts, HostReading, vm->host).reporting;
        Totals *host = &host_totals[vm->host];
        int64_t id = series_index_vm_id(series, vm->spec, error);

        if (id == 0)
            return false;
        frame_add(frame, id,
                  (double[OF_VM_COUNT]){
                      [OF_VM_HOST] = (double)host->id,
                      [OF_VM_CPU] = reporting ? vm->cpu_used : NAN,
                      [OF_VM_MEMORY] = reporting ? vm->memory_used_bytes : NAN,
                  });
        host->vms++;
        host->cpu += isnan(vm->cpu_used) ? 0 : vm->cpu_used;
        host->memory_bytes += vm->memory_used_bytes;
    }
    return true;
}

static void describe_host(const HostReading *host, const Totals *vms, double *values)
{
    for (int i = 0; i < OF_HOST_COUNT; i++)
        values[i] = NAN;
    if (host->reporting) {
        values[OF_HOST_ON] = 1;
        values[OF_HOST_CPU] =
            (vms->cpu + host->cpu_other) / resources[RESOURCE_CPU].capacity(host->spec);
        values[OF_HOST_MEMORY] = (vms->memory_bytes + host->memory_other_bytes) /
                                 resources[RESOURCE_MEMORY].capacity(host->spec);
        values[OF_HOST_VMS] = vms->vms;
        values[OF_HOST_WATTS] = host_watts(host->spec, values[OF_HOST_CPU]);
        values[OF_HOST_CPU_OTHER] = host->cpu_other;
        values[OF_HOST_MEMORY_OTHER] = host->memory_other_bytes;
    } else if (host->power != POWER_ON) {
        values[OF_HOST_ON] = 0;
        values[OF_HOST_VMS] = 0;
        values[OF_HOST_WATTS] = host->power == POWER_OFF ? 0 : host_watts(host->spec, 0);
    }
}

/*
 * These totals are for capacity planning, so reservations count as used, and a silent host's VMs
 * count with their last load. VMs in a hugepage pool take no ordinary memory.
 */
static void sum_vms(const Readings *readings, double *totals)
{
    for (guint i = 0; i < readings->vms->len; i++) {
        const VmReading *vm = &g_array_index(readings->vms, VmReading, i);
        const HostSpec *host = g_array_index(readings->hosts, HostReading, vm->host).spec;

        totals[OF_CLUSTER_VM_CPU] += vm_counted_cpu(vm->spec, fmax(vm->cpu_used, 0));
        if (hugepages_find(host->facts, vm->spec->needs.hugepage_bytes) >= 0)
            continue;
        totals[OF_CLUSTER_VM_MEMORY] +=
            (double)vm_counted_memory_bytes(vm->spec, (int64_t)vm->memory_used_bytes);
        totals[OF_CLUSTER_ALLOCATED] += (double)vm->spec->memory_bytes;
    }
}

static void add_hosts(const Readings *readings, const Totals *host_totals, Frame *hosts,
                      Frame *cluster)
{
    double totals[OF_CLUSTER_COUNT] = {0};
    Totals capacity = {0};

    for (guint i = 0; i < readings->hosts->len; i++) {
        const HostReading *host = &g_array_index(readings->hosts, HostReading, i);
        double values[OF_HOST_COUNT];

        describe_host(host, &host_totals[i], values);
        frame_add(hosts, host_totals[i].id, values);
        if (isnan(values[OF_HOST_ON])) {
            totals[OF_CLUSTER_HOSTS_UNKNOWN]++;
            continue;
        }
        totals[host->reporting ? OF_CLUSTER_HOSTS_ON : OF_CLUSTER_HOSTS_OFF]++;
        totals[OF_CLUSTER_WATTS] += values[OF_HOST_WATTS];
        if (host->power == POWER_OFF)
            totals[OF_CLUSTER_SAVED_WATTS] += host_watts(host->spec, 0);
        if (!host->reporting)
            continue;
        totals[OF_CLUSTER_VMS] += host_totals[i].vms;
        totals[OF_CLUSTER_CPU] += host_totals[i].cpu + host->cpu_other;
        totals[OF_CLUSTER_MEMORY] += host_totals[i].memory_bytes + host->memory_other_bytes;
        capacity.cpu += resources[RESOURCE_CPU].capacity(host->spec);
        capacity.memory_bytes += resources[RESOURCE_MEMORY].capacity(host->spec);
    }
    totals[OF_CLUSTER_CPU] = capacity.cpu > 0 ? totals[OF_CLUSTER_CPU] / capacity.cpu : NAN;
    totals[OF_CLUSTER_MEMORY] =
        capacity.cpu > 0 ? totals[OF_CLUSTER_MEMORY] / capacity.memory_bytes : NAN;
    sum_vms(readings, totals);
    frame_add(cluster, FRAME_CLUSTER_ID, totals);
}

static bool rename_hosts(SeriesIndex *series, const GArray *renames, GError **error)
{
    for (guint i = 0; i < renames->len; i++) {
        const HostRename *rename = &g_array_index(renames, HostRename, i);

        if (!series_index_rename_host(series, rename->former, rename->name, error))
            return false;
    }
    return true;
}

static bool put_frames(const ArchiveWriter *writer, const Readings *readings, int64_t start_ms,
                       int64_t span_ms, GError **error)
{
    g_autofree Totals *host_totals = g_new0(Totals, readings->hosts->len);
    g_autoptr(Frame) cluster = frame_new(FRAME_CLUSTER, start_ms, span_ms, span_ms);
    g_autoptr(Frame) hosts = frame_new(FRAME_HOSTS, start_ms, span_ms, span_ms);
    g_autoptr(Frame) vms = frame_new(FRAME_VMS, start_ms, span_ms, span_ms);

    for (guint i = 0; i < readings->hosts->len; i++) {
        const char *name = g_array_index(readings->hosts, HostReading, i).spec->name;

        host_totals[i].id = series_index_host_id(writer->series, name, error);
        if (host_totals[i].id == 0)
            return false;
    }
    if (!add_vms(writer->series, readings, host_totals, vms, error))
        return false;
    add_hosts(readings, host_totals, hosts, cluster);
    frame_sort(hosts);
    frame_sort(vms);
    return archive_put(writer->archive, cluster, error) &&
           archive_put(writer->archive, hosts, error) && archive_put(writer->archive, vms, error);
}

bool archive_writer_write(ArchiveWriter *writer, const Readings *readings, int64_t start_ms,
                          int64_t span_ms, const Retention *retention, GError **error)
{
    bool written = check_free_space(writer, error) && open_archive(writer, error) &&
                   database_run(writer->archive, "BEGIN IMMEDIATE", error) &&
                   series_index_begin(writer->series, start_ms, error) &&
                   rename_hosts(writer->series, readings->renames, error) &&
                   put_frames(writer, readings, start_ms, span_ms, error) &&
                   archive_age(writer->archive, start_ms + span_ms, retention, error) &&
                   database_run(writer->archive, "COMMIT", error);

    if (written || !writer->archive)
        return written;

    /* Closing rolls back the transaction. The file may be damaged, so its log must stay. */
    sqlite3_db_config(writer->archive, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    close_archive(writer);
    return false;
}
