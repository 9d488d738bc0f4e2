#include "daemon/runtime/workers.h"

#include "base/units.h"

#define SWEEP_MS 200

typedef enum {
    JOB_UNCOMMITTED,
    JOB_COMMITTED,
    JOB_ABANDONED,
} CommitState;

/* The loop holds a reference until it has called `done`, and the job's thread holds another. */
struct Job {
    Workers *workers;
    JobSpec spec;
    char *lane;
    int64_t deadline_ms;
    bool started;
    bool reported;
    int state; /* atomic */
    bool succeeded;
    GError *error;
};

/* Each job holds a reference, so that the lock still exists when a stuck thread returns. */
struct Workers {
    int max_threads;
    int max_threads_per_lane;
    GPtrArray *pending; /* of Job: not yet reported, oldest first */
    GPtrArray *running; /* of Job: those that have a thread, reported or not */
    bool closing;
    uv_timer_t sweep;
    uv_async_t wake;

    GMutex lock; /* Guards the members below. */
    GCond returned_more;
    GQueue returned; /* of Job, with their threads' references */
    bool closed;
};

static void workers_clear(void *data)
{
    Workers *workers = data;
    g_ptr_array_unref(workers->pending);
    g_ptr_array_unref(workers->running);
    g_mutex_clear(&workers->lock);
    g_cond_clear(&workers->returned_more);
}

static void job_clear(void *data)
{
    Job *job = data;
    if (job->spec.release)
        job->spec.release(job->spec.data);
    g_free(job->lane);
    g_clear_error(&job->error);
    g_atomic_rc_box_release_full(job->workers, workers_clear);
}

static void job_unref(Job *job)
{
    g_atomic_rc_box_release_full(job, job_clear);
}

bool job_commit(Job *job, GError **error)
{
    if (!lease_check(job->spec.lease, error))
        return false;
    g_atomic_int_compare_and_exchange(&job->state, JOB_UNCOMMITTED, JOB_COMMITTED);
    return g_atomic_int_get(&job->state) == JOB_COMMITTED ||
           error_set(error, ERROR_REFUSED, "it was abandoned before it began");
}

/* Returns false if the job has already committed. */
static bool try_abandon(Job *job)
{
    g_atomic_int_compare_and_exchange(&job->state, JOB_UNCOMMITTED, JOB_ABANDONED);
    return g_atomic_int_get(&job->state) == JOB_ABANDONED;
}

static void hand_back(Job *job)
{
    Workers *workers = job->workers;
    g_mutex_lock(&workers->lock);
    bool closed = workers->closed;
    if (!closed) {
        g_queue_push_tail(&workers->returned, job);
        g_cond_signal(&workers->returned_more);
        uv_async_send(&workers->wake);
    }
    g_mutex_unlock(&workers->lock);
    if (closed)
        job_unref(job);
}

static void *run_job(void *data)
{
    Job *job = data;
    job->succeeded = job->spec.work(job, job->spec.data, &job->error);
    hand_back(job);
    return NULL;
}

static bool lane_has_room(const Workers *workers, const char *lane)
{
    int count = 0;
    for (unsigned i = 0; lane && i < workers->running->len; i++) {
        const Job *job = workers->running->pdata[i];
        count += g_strcmp0(job->lane, lane) == 0;
    }
    return count < workers->max_threads_per_lane;
}

static void start_what_fits(Workers *workers)
{
    for (unsigned i = 0; i < workers->pending->len && !workers->closing; i++) {
        Job *job = workers->pending->pdata[i];
        if ((int)workers->running->len == workers->max_threads)
            return;
        if (job->started || !lane_has_room(workers, job->lane))
            continue;
        job->started = true;
        g_ptr_array_add(workers->running, g_atomic_rc_box_acquire(job));
        GThread *thread = g_thread_try_new("worker", run_job, job, &job->error);
        if (thread)
            g_thread_unref(thread);
        else
            hand_back(job);
    }
}

/* A NULL `error` reports success. */
static void report(Job *job, const GError *error)
{
    Result failure = try_abandon(job) ? RESULT_REFUSED : RESULT_FAILED;
    job->reported = true;
    g_ptr_array_remove(job->workers->pending, job);
    if (job->spec.done)
        job->spec.done(job->spec.data, error ? failure : RESULT_DONE, error);
    job_unref(job);
}

static void report_abandoned(Job *job, const char *why)
{
    g_autoptr(GError) error = g_error_new_literal(PLACER_ERROR, ERROR_FAILED, why);
    report(job, error);
}

/* Returns the next finished job, waiting until `until_us` on GLib's monotonic clock; or NULL. */
static Job *take_returned(Workers *workers, int64_t until_us)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&workers->lock);
    while (g_queue_is_empty(&workers->returned) && workers->running->len > 0 &&
           g_get_monotonic_time() < until_us)
        g_cond_wait_until(&workers->returned_more, &workers->lock, until_us);
    return g_queue_pop_head(&workers->returned);
}

static void collect(Workers *workers, int64_t until_us)
{
    for (Job *job; (job = take_returned(workers, until_us));) {
        g_assert(job->succeeded == !job->error);
        g_ptr_array_remove_fast(workers->running, job);
        if (!job->reported)
            report(job, job->error);
        job_unref(job);
    }
}

static void on_wake(uv_async_t *wake)
{
    collect(wake->data, 0);
    start_what_fits(wake->data);
}

static Job *abandon_next_overdue(Workers *workers)
{
    int64_t now_ms = uv_now(workers->sweep.loop);
    for (unsigned i = 0; i < workers->pending->len; i++) {
        Job *job = workers->pending->pdata[i];
        if (job->deadline_ms <= now_ms && try_abandon(job))
            return job;
    }
    return NULL;
}

static void on_sweep(uv_timer_t *sweep)
{
    Workers *workers = sweep->data;
    on_wake(&workers->wake);
    for (Job *job; (job = abandon_next_overdue(workers));) {
        g_autofree char *why =
            g_strdup_printf("no answer from %s within %s", job->lane ? job->lane : "libvirt",
                            units_duration(job->spec.timeout_ms).text);
        report_abandoned(job, why);
    }
    if (workers->pending->len == 0)
        uv_timer_stop(sweep);
}

Workers *workers_new(uv_loop_t *loop, int max_threads, int max_threads_per_lane)
{
    Workers *workers = g_atomic_rc_box_new0(Workers);
    workers->max_threads = max_threads;
    workers->max_threads_per_lane = max_threads_per_lane;
    workers->pending = g_ptr_array_new();
    workers->running = g_ptr_array_new();
    g_mutex_init(&workers->lock);
    g_cond_init(&workers->returned_more);
    uv_timer_init(loop, &workers->sweep);
    uv_async_init(loop, &workers->wake, on_wake);
    workers->sweep.data = g_atomic_rc_box_acquire(workers);
    workers->wake.data = workers;
    return workers;
}

Job *workers_submit(Workers *workers, const JobSpec *spec)
{
    g_assert(!workers->closing);
    Job *job = g_atomic_rc_box_new0(Job);
    job->workers = g_atomic_rc_box_acquire(workers);
    job->spec = *spec;
    job->lane = g_strdup(spec->lane);
    int64_t now_ms = uv_now(workers->sweep.loop);
    job->deadline_ms = spec->timeout_ms ? now_ms + spec->timeout_ms : INT64_MAX;
    g_ptr_array_add(workers->pending, job);
    if (!uv_is_active((uv_handle_t *)&workers->sweep))
        uv_timer_start(&workers->sweep, on_sweep, SWEEP_MS, SWEEP_MS);
    start_what_fits(workers);
    return job;
}

bool job_withdraw(Job *job, const char *why)
{
    if (!try_abandon(job))
        return false;
    report_abandoned(job, why);
    return true;
}

static void on_closed(uv_handle_t *handle)
{
    g_atomic_rc_box_release_full(handle->data, workers_clear);
}

bool workers_close(Workers *workers, int64_t grace_ms)
{
    workers->closing = true;
    for (unsigned i = 0; i < workers->pending->len; i++)
        try_abandon(workers->pending->pdata[i]);
    collect(workers, g_get_monotonic_time() + grace_ms * 1000);

    g_mutex_lock(&workers->lock);
    workers->closed = true;
    g_mutex_unlock(&workers->lock);
    collect(workers, 0);
    while (workers->pending->len > 0)
        report_abandoned(workers->pending->pdata[0], "placerd is stopping");

    uv_close((uv_handle_t *)&workers->sweep, on_closed);
    uv_close((uv_handle_t *)&workers->wake, on_closed);
    return workers->running->len == 0;
}
