#include "daemon/load/archive_writer.h"

#include "base/units.h"
#include "daemon/load/series_index.h"

#include <sys/statvfs.h>

struct Scribe {
    char *state_dir;
    int64_t reserve_bytes;
    sqlite3 *archive; /* these two are NULL while it is closed */
    Roster *roster;
};

/* What one host's guests, or all the hosts that are on, add up to. */
typedef struct {
    int64_t id;
    int guests;
    double cpu;
    double memory_bytes;
} Tally;

Scribe *scribe_new(const char *state_dir, int64_t reserve_bytes)
{
    Scribe scribe = {.state_dir = g_strdup(state_dir), .reserve_bytes = reserve_bytes};

    return g_memdup2(&scribe, sizeof scribe);
}

static void close_archive(Scribe *scribe)
{
    g_clear_pointer(&scribe->roster, roster_free);
    g_clear_pointer(&scribe->archive, sqlite3_close);
}

void scribe_free(Scribe *scribe)
{
    close_archive(scribe);
    g_free(scribe->state_dir);
    g_free(scribe);
}

/* The state shares this file system, and placerd stops acting if that cannot be written. */
static bool check_room(const Scribe *scribe, GError **error)
{
    struct statvfs disk;

    if (statvfs(scribe->state_dir, &disk) != 0 ||
        (int64_t)(disk.f_bavail * disk.f_frsize) >= scribe->reserve_bytes)
        return true;
    return error_set(error, ERROR_FAILED,
                     "less than %s is free in %s, and that is left to the state",
                     units_size(scribe->reserve_bytes).text, scribe->state_dir);
}

/* Deleting the file is the way to start afresh, so notice that. */
static bool open_archive(Scribe *scribe, GError **error)
{
    g_autofree char *path = archive_path(scribe->state_dir);

    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        close_archive(scribe);
    return scribe->roster || ((scribe->archive = archive_open(path, error)) &&
                              (scribe->roster = roster_new(scribe->archive, error)));
}

static bool add_guests(Roster *roster, const Readings *readings, Tally *tallies, Frame *frame,
                       GError **error)
{
    for (guint i = 0; i < readings->guests->len; i++) {
        const VmReading *guest = &g_array_index(readings->guests, VmReading, i);
        bool heard = g_array_index(readings->hosts, HostReading, guest->host).heard;
        Tally *host = &tallies[guest->host];
        int64_t id = roster_guest_id(roster, guest->spec, error);

        if (id == 0)
            return false;
        frame_add(frame, id,
                  (double[OF_GUEST_COUNT]){
                      [OF_GUEST_HOST] = (double)host->id,
                      [OF_GUEST_CPU] = heard ? guest->cpu_used : NAN,
                      [OF_GUEST_MEMORY] = heard ? guest->memory_used_bytes : NAN,
                  });
        host->guests++;
        host->cpu += isnan(guest->cpu_used) ? 0 : guest->cpu_used;
        host->memory_bytes += guest->memory_used_bytes;
    }
    return true;
}

static void describe_host(const HostReading *host, const Tally *guests, double *figures)
{
    for (int i = 0; i < OF_HOST_COUNT; i++)
        figures[i] = NAN;
    if (host->heard) {
        figures[OF_HOST_ON] = 1;
        figures[OF_HOST_CPU] =
            (guests->cpu + host->cpu_other) / resources[RESOURCE_CPU].capacity(host->spec);
        figures[OF_HOST_MEMORY] = (guests->memory_bytes + host->memory_other_bytes) /
                                  resources[RESOURCE_MEMORY].capacity(host->spec);
        figures[OF_HOST_VMS] = guests->guests;
        figures[OF_HOST_WATTS] = host_watts(host->spec, figures[OF_HOST_CPU]);
        figures[OF_HOST_CPU_OTHER] = host->cpu_other;
        figures[OF_HOST_MEMORY_OTHER] = host->memory_other_bytes;
    } else if (host->power != POWER_ON) {
        figures[OF_HOST_ON] = 0;
        figures[OF_HOST_VMS] = 0;
        figures[OF_HOST_WATTS] = host->power == POWER_OFF ? 0 : host_watts(host->spec, 0);
    }
}

static void add_hosts(const Readings *readings, const Tally *tallies, Frame *hosts, Frame *cluster)
{
    double totals[OF_CLUSTER_COUNT] = {0};
    Tally capacity = {0};

    for (guint i = 0; i < readings->hosts->len; i++) {
        const HostReading *host = &g_array_index(readings->hosts, HostReading, i);
        double figures[OF_HOST_COUNT];

        describe_host(host, &tallies[i], figures);
        frame_add(hosts, tallies[i].id, figures);
        if (isnan(figures[OF_HOST_ON])) {
            totals[OF_CLUSTER_HOSTS_UNKNOWN]++;
            continue;
        }
        totals[host->heard ? OF_CLUSTER_HOSTS_ON : OF_CLUSTER_HOSTS_OFF]++;
        totals[OF_CLUSTER_WATTS] += figures[OF_HOST_WATTS];
        if (host->power == POWER_OFF)
            totals[OF_CLUSTER_SAVED_WATTS] += host_watts(host->spec, 0);
        if (!host->heard)
            continue;
        totals[OF_CLUSTER_VMS] += tallies[i].guests;
        totals[OF_CLUSTER_CPU] += tallies[i].cpu + host->cpu_other;
        totals[OF_CLUSTER_MEMORY] += tallies[i].memory_bytes + host->memory_other_bytes;
        capacity.cpu += resources[RESOURCE_CPU].capacity(host->spec);
        capacity.memory_bytes += resources[RESOURCE_MEMORY].capacity(host->spec);
    }
    totals[OF_CLUSTER_CPU] = capacity.cpu > 0 ? totals[OF_CLUSTER_CPU] / capacity.cpu : NAN;
    totals[OF_CLUSTER_MEMORY] =
        capacity.cpu > 0 ? totals[OF_CLUSTER_MEMORY] / capacity.memory_bytes : NAN;
    frame_add(cluster, FRAME_CLUSTER_ID, totals);
}

static bool put_frames(const Scribe *scribe, const Readings *readings, int64_t start_ms,
                       int64_t span_ms, GError **error)
{
    g_autofree Tally *tallies = g_new0(Tally, readings->hosts->len);
    g_autoptr(Frame) cluster = frame_new(FRAME_CLUSTER, start_ms, span_ms, span_ms);
    g_autoptr(Frame) hosts = frame_new(FRAME_HOSTS, start_ms, span_ms, span_ms);
    g_autoptr(Frame) guests = frame_new(FRAME_GUESTS, start_ms, span_ms, span_ms);

    for (guint i = 0; i < readings->hosts->len; i++) {
        const char *name = g_array_index(readings->hosts, HostReading, i).spec->name;

        tallies[i].id = roster_host_id(scribe->roster, name, error);
        if (tallies[i].id == 0)
            return false;
    }
    if (!add_guests(scribe->roster, readings, tallies, guests, error))
        return false;
    add_hosts(readings, tallies, hosts, cluster);
    frame_sort(hosts);
    frame_sort(guests);
    return archive_put(scribe->archive, cluster, error) &&
           archive_put(scribe->archive, hosts, error) &&
           archive_put(scribe->archive, guests, error);
}

bool scribe_write(Scribe *scribe, const Readings *readings, int64_t start_ms, int64_t span_ms,
                  const Retention *retention, GError **error)
{
    bool written = check_room(scribe, error) && open_archive(scribe, error) &&
                   database_run(scribe->archive, "BEGIN IMMEDIATE", error) &&
                   roster_begin(scribe->roster, start_ms, error) &&
                   put_frames(scribe, readings, start_ms, span_ms, error) &&
                   archive_age(scribe->archive, start_ms + span_ms, retention, error) &&
                   database_run(scribe->archive, "COMMIT", error);

    /* Closing rolls back. */
    if (!written)
        close_archive(scribe);
    return written;
}
