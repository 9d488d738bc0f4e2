#include "agent/qemu_queries.h"

#include "agent/timing.h"
#include "base/units.h"
#include "virt/domain_job.h"
#include "virt/domain_xml.h"
#include "virt/local_files.h"
#include "virt/pause.h"

#include <time.h>

/* A stuck query is replaced by a thread, but must not tie up all of libvirtd's own 20 threads. */
#define THREADS 4
#define MAX_THREADS 14

#define UNRESPONSIVE_MS (5 * SECOND_MS)
#define QUERIES_PER_DISK_LIST 12

/* One QEMU process. Reference counted: the table holds one, and its open query another. */
typedef struct {
    QemuQueries *queries;
    int id;
    char uuid[VIR_UUID_STRING_BUFLEN];
    bool open;          /* a query is queued or running */
    unsigned round;     /* in which that query, or the last, was queued */
    int64_t running_ms; /* when it began to run, or 0 */
    QemuAnswer answer;
    GArray *sizes; /* of its images, or NULL */
    bool wants_sizes;

    /* Only its open query uses these, so they need no lock. */
    GStrv disks; /* their targets */
    unsigned query_count;
} Process;

/* Reference counted: each open query holds one, since it may outlive the collector. */
struct QemuQueries {
    char *uri;
    GAsyncQueue *idle_connections;
    GThreadPool *pool;
    GHashTable *processes; /* of Process, by UUID */

    GMutex lock; /* guards the rest, and every Process */
    GCond answered;
    unsigned round;
    int open_in_round;
};

static const QemuAnswer no_answer = {
    .cpu_ns = -1, .delay_ns = -1, .resident_bytes = -1, .touched_bytes = -1};

static void close_connection(void *connection)
{
    virConnectClose(connection);
}

static void clear_process(void *process)
{
    g_strfreev(((Process *)process)->disks);
    g_clear_pointer(&((Process *)process)->sizes, g_array_unref);
}

static void release_process(void *process)
{
    g_atomic_rc_box_release_full(process, clear_process);
}

static void clear_queries(void *data)
{
    QemuQueries *queries = data;
    g_free(queries->uri);
    g_async_queue_unref(queries->idle_connections);
    g_mutex_clear(&queries->lock);
    g_cond_clear(&queries->answered);
}

/* Whether another client's call, or libvirt's own start of the VM, has long been waiting on QEMU.
 */
static bool keeps_libvirt_waiting(virDomain *domain, const VmCounters *counters)
{
    virDomainControlInfo control;
    if (virDomainGetControlInfo(domain, &control, 0) < 0)
        return false;
    if (control.state == VIR_DOMAIN_CONTROL_ERROR)
        return control.details == VIR_DOMAIN_CONTROL_ERROR_REASON_MONITOR;

    bool starting = counters->libvirt_state == VIR_DOMAIN_PAUSED &&
                    counters->libvirt_reason == VIR_DOMAIN_PAUSED_STARTING_UP;
    return control.stateTime >= UNRESPONSIVE_MS &&
           (control.state == VIR_DOMAIN_CONTROL_OCCUPIED || starting);
}

/* A libvirtd that dies at a switch-over leaves its domain paused "for migration" with no job. */
static bool is_stranded(virDomain *domain, const VmCounters *counters)
{
    DomainJob job;
    return pause_is_for_job(counters->libvirt_state, counters->libvirt_reason) &&
           domain_job_read(domain, &job, NULL) && job.kind == DOMAIN_JOB_NONE;
}

static GStrv list_disks(virDomain *domain, Process *process)
{
    if (process->query_count++ % QUERIES_PER_DISK_LIST != 0)
        return process->disks;

    g_autoptr(xmlDoc) document = domain_xml_fetch(domain, 0, NULL);
    g_strfreev(process->disks);
    process->disks =
        document ? xml_texts(xmlDocGetRootElement(document), "devices/disk[source]/target/@dev")
                 : NULL;
    return process->disks;
}

static void measure_if_wanted(virDomain *domain, Process *process)
{
    GMutex *lock = &process->queries->lock;
    g_mutex_lock(lock);
    bool wanted = process->wants_sizes;
    g_mutex_unlock(lock);

    g_autoptr(GArray) sizes = wanted ? local_files_measure(domain) : NULL;
    if (!sizes)
        return;
    g_mutex_lock(lock);
    storage_array_set(&process->sizes, sizes);
    process->wants_sizes = false;
    g_mutex_unlock(lock);
}

/* Updates the previous `answer`. Blocks for as long as QEMU is frozen. */
static void ask(virDomain *domain, Process *process, QemuAnswer *answer)
{
    VmCounters counters;
    if (!stats_ask_qemu(domain, time(NULL), &counters))
        return;

    /* libvirt leaves this figure out if the domain is busy. Any other question would then wait. */
    bool busy = counters.resident_bytes < 0;
    bool paused = counters.state == VM_PAUSED;
    answer->cpu_ns = counters.cpu_ns;
    answer->delay_ns = counters.delay_ns;
    answer->resident_bytes = counters.resident_bytes;
    answer->touched_bytes = counters.touched_bytes;
    answer->busy = busy;
    answer->unresponsive = busy && keeps_libvirt_waiting(domain, &counters);
    answer->stranded = busy ? paused && answer->stranded : is_stranded(domain, &counters);
    /* libvirt raises no event when a job begins, and most jobs do not show in the XML. */
    if (!busy)
        answer->job_blocker = domain_job_blocker(domain, list_disks(domain, process));
    if (!busy)
        measure_if_wanted(domain, process);
    if (paused && !busy && !answer->used_disks)
        answer->used_disks = pause_has_used_disks(domain);
}

/* Each call has a connection to itself, because one that is stuck holds up others on the same. */
static void connect_and_ask(QemuQueries *queries, Process *process, QemuAnswer *answer)
{
    g_autoptr(virConnect) connection = g_async_queue_try_pop(queries->idle_connections);
    if (!connection)
        connection = virt_open(queries->uri, VIRT_READ_ONLY, NULL);
    if (!connection)
        return;
    virDomain *domain = virDomainLookupByUUIDString(connection, process->uuid);
    if (domain) {
        ask(domain, process, answer);
        virDomainFree(domain);
    }
    if (virConnectIsAlive(connection) == 1)
        g_async_queue_push(queries->idle_connections, g_steal_pointer(&connection));
}

static void run_query(void *data, void *unused G_GNUC_UNUSED)
{
    Process *process = data;
    QemuQueries *queries = process->queries;

    g_mutex_lock(&queries->lock);
    QemuAnswer answer = process->answer;
    process->running_ms = timing_now_ms();
    g_mutex_unlock(&queries->lock);

    connect_and_ask(queries, process, &answer);

    g_mutex_lock(&queries->lock);
    process->answer = answer;
    process->open = false;
    process->running_ms = 0;
    if (process->round != queries->round)
        process->answer.cpu_ns = process->answer.delay_ns = -1;
    else if (--queries->open_in_round == 0)
        g_cond_signal(&queries->answered);
    g_mutex_unlock(&queries->lock);
    release_process(process);
    g_atomic_rc_box_release_full(queries, clear_queries);
}

static GHashTable *process_table_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, release_process);
}

QemuQueries *qemu_queries_new(const char *uri)
{
    QemuQueries *queries = g_atomic_rc_box_new0(QemuQueries);
    queries->uri = g_strdup(uri);
    queries->idle_connections = g_async_queue_new_full(close_connection);
    queries->pool = g_thread_pool_new(run_query, NULL, THREADS, false, NULL);
    queries->processes = process_table_new();
    g_mutex_init(&queries->lock);
    g_cond_init(&queries->answered);
    return queries;
}

void qemu_queries_free(QemuQueries *queries)
{
    g_thread_pool_free(queries->pool, false, false);
    g_hash_table_unref(queries->processes);
    g_atomic_rc_box_release_full(queries, clear_queries);
}

/* Returns a new reference. */
static Process *obtain_process(QemuQueries *queries, const char *uuid, int id)
{
    Process *known = g_hash_table_lookup(queries->processes, uuid);
    if (known && known->id == id)
        return g_atomic_rc_box_acquire(known);

    Process *process = g_atomic_rc_box_new(Process);
    *process = (Process){.id = id, .answer = no_answer};
    g_strlcpy(process->uuid, uuid, sizeof process->uuid);
    return process;
}

static void queue_query(QemuQueries *queries, Process *process)
{
    process->open = true;
    process->round = queries->round;
    queries->open_in_round++;
    process->queries = g_atomic_rc_box_acquire(queries);
    g_thread_pool_push(queries->pool, g_atomic_rc_box_acquire(process), NULL);
}

void qemu_queries_run(QemuQueries *queries, StatsRecords *records, int64_t wait_ms)
{
    int64_t end_us = g_get_monotonic_time() + wait_ms * 1000;
    GHashTable *active = process_table_new();
    int stuck = 0;

    g_mutex_lock(&queries->lock);
    queries->round++;
    queries->open_in_round = 0;
    for (StatsRecords *record = records; *record; record++) {
        VmCounters vm = stats_read_vm(*record, 0);
        if (vm.state == VM_STOPPED)
            continue;
        Process *process = obtain_process(queries, vm.uuid, vm.id);
        g_hash_table_insert(active, g_strdup(vm.uuid), process);
        process->answer.cpu_ns = process->answer.delay_ns = -1;
        stuck += process->running_ms != 0;
        if (!process->open)
            queue_query(queries, process);
    }
    g_thread_pool_set_max_threads(queries->pool, MIN(THREADS + stuck, MAX_THREADS), NULL);
    while (queries->open_in_round > 0 &&
           g_cond_wait_until(&queries->answered, &queries->lock, end_us))
        continue;
    g_mutex_unlock(&queries->lock);
    g_hash_table_unref(queries->processes);
    queries->processes = active;
}

QemuAnswer qemu_queries_answer(QemuQueries *queries, const char *uuid)
{
    const Process *process = g_hash_table_lookup(queries->processes, uuid);
    if (!process)
        return no_answer;

    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&queries->lock);
    QemuAnswer answer = process->answer;
    answer.busy |= process->running_ms != 0;
    answer.unresponsive |=
        process->running_ms != 0 && timing_now_ms() - process->running_ms >= UNRESPONSIVE_MS;
    return answer;
}

GArray *qemu_queries_sizes(QemuQueries *queries, const char *uuid)
{
    Process *process = g_hash_table_lookup(queries->processes, uuid);
    if (!process)
        return NULL;

    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&queries->lock);
    process->wants_sizes = true;
    return process->sizes ? g_array_ref(process->sizes) : NULL;
}
