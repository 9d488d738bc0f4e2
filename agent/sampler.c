#include "agent/sampler.h"

#include "agent/collector.h"
#include "agent/timing.h"

#define MIN_TIMEOUT_MS (3 * SECOND_MS)
#define STOP_WAIT_US 300000

/* Reference counted: the thread holds one and the loop the other. */
struct Sampler {
    char *uri;
    double cpu_speed;
    char *qemu_cert_dir;
    int64_t interval_ms;
    int64_t timeout_ms; /* a sample that takes longer is discarded */
    SampleCallback callback;
    void *data;

    GMutex lock; /* guards the rest */
    GCond changed;
    uv_async_t wakeup; /* until `stopping` */
    bool stopping;
    bool stopped;
    unsigned request;
    GStrv shared_storage;
    int64_t busy_since_ms; /* or 0 */
    char *failure;         /* of the latest sample, or NULL */
    Sample *ready;
};

static void clear_sampler(void *data)
{
    Sampler *sampler = data;
    g_free(sampler->uri);
    g_free(sampler->qemu_cert_dir);
    g_mutex_clear(&sampler->lock);
    g_cond_clear(&sampler->changed);
    g_strfreev(sampler->shared_storage);
    g_free(sampler->failure);
    g_clear_pointer(&sampler->ready, sample_unref);
}

static Sample *collect(const Sampler *sampler, Collector **collector,
                       const char *const *shared_storage, GError **error)
{
    if (!*collector)
        *collector =
            collector_open(sampler->uri, sampler->cpu_speed, sampler->qemu_cert_dir, error);
    if (!*collector)
        return NULL;
    g_autoptr(Sample) sample =
        collector_sample(*collector, shared_storage, sampler->timeout_ms / 3, error);
    if (!sample) {
        g_clear_pointer(collector, collector_close);
        return NULL;
    }
    /* After so long, the counters' time is unknown and the list of VMs may be stale. */
    int64_t took_ms = timing_now_ms() - sample->began_ms;
    if (took_ms > sampler->timeout_ms) {
        error_set(error, ERROR_FAILED, "sampling the host took %s", units_duration(took_ms).text);
        return NULL;
    }
    return g_steal_pointer(&sample);
}

/* Call with the lock held. It is released while the host is sampled. */
static bool take_sample(Sampler *sampler, Collector **collector)
{
    unsigned request = sampler->request;
    g_auto(GStrv) shared_storage = g_strdupv(sampler->shared_storage);
    g_autoptr(GError) error = NULL;
    sampler->busy_since_ms = timing_now_ms();
    g_mutex_unlock(&sampler->lock);
    Sample *sample = collect(sampler, collector, (const char *const *)shared_storage, &error);
    g_mutex_lock(&sampler->lock);

    sampler->busy_since_ms = 0;
    g_free(sampler->failure);
    sampler->failure = sample ? NULL : g_strdup(error->message);
    if (!sample)
        return false;
    sample->request = request;
    g_clear_pointer(&sampler->ready, sample_unref);
    sampler->ready = sample;
    if (!sampler->stopping)
        uv_async_send(&sampler->wakeup);
    return true;
}

static void *run(void *data)
{
    Sampler *sampler = data;
    Collector *collector = NULL;
    int failures = 0;

    g_mutex_lock(&sampler->lock);
    while (!sampler->stopping) {
        unsigned request = sampler->request;
        int64_t next_us = g_get_monotonic_time() + sampler->interval_ms * 1000;
        if (take_sample(sampler, &collector))
            failures = 0;
        else
            next_us =
                g_get_monotonic_time() + timing_backoff_ms(failures++, sampler->interval_ms) * 1000;
        while (!sampler->stopping && sampler->request == request &&
               g_cond_wait_until(&sampler->changed, &sampler->lock, next_us))
            continue;
    }
    g_mutex_unlock(&sampler->lock);

    g_clear_pointer(&collector, collector_close);
    g_mutex_lock(&sampler->lock);
    sampler->stopped = true;
    g_cond_broadcast(&sampler->changed);
    g_mutex_unlock(&sampler->lock);
    g_atomic_rc_box_release_full(sampler, clear_sampler);
    return NULL;
}

static void on_wakeup(uv_async_t *wakeup)
{
    Sampler *sampler = wakeup->data;
    g_mutex_lock(&sampler->lock);
    g_autoptr(Sample) sample = g_steal_pointer(&sampler->ready);
    g_mutex_unlock(&sampler->lock);
    if (sample)
        sampler->callback(sampler->data, sample);
}

Sampler *sampler_start(uv_loop_t *loop, const AgentConfig *config, SampleCallback callback,
                       void *data)
{
    Sampler *sampler = g_atomic_rc_box_new0(Sampler);
    sampler->uri = g_strdup(config->uri);
    sampler->cpu_speed = config->cpu_speed;
    sampler->qemu_cert_dir = g_strdup(config->qemu_cert_dir);
    sampler->interval_ms = config->interval_ms;
    sampler->timeout_ms = MAX(config->interval_ms, MIN_TIMEOUT_MS);
    sampler->callback = callback;
    sampler->data = data;
    g_mutex_init(&sampler->lock);
    g_cond_init(&sampler->changed);
    uv_async_init(loop, &sampler->wakeup, on_wakeup);
    sampler->wakeup.data = sampler;
    g_thread_unref(g_thread_new("sampler", run, g_atomic_rc_box_acquire(sampler)));
    return sampler;
}

static void on_closed(uv_handle_t *handle)
{
    g_atomic_rc_box_release_full(handle->data, clear_sampler);
}

void sampler_stop(Sampler *sampler)
{
    int64_t end_us = g_get_monotonic_time() + STOP_WAIT_US;
    g_mutex_lock(&sampler->lock);
    sampler->stopping = true;
    g_cond_broadcast(&sampler->changed);
    while (!sampler->stopped && g_cond_wait_until(&sampler->changed, &sampler->lock, end_us))
        continue;
    g_mutex_unlock(&sampler->lock);
    uv_close((uv_handle_t *)&sampler->wakeup, on_closed);
}

unsigned sampler_request(Sampler *sampler, const char *const *shared_storage)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&sampler->lock);
    g_strfreev(sampler->shared_storage);
    sampler->shared_storage = g_strdupv((char **)shared_storage);
    g_cond_broadcast(&sampler->changed);
    return ++sampler->request;
}

char *sampler_problem(Sampler *sampler)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&sampler->lock);
    if (sampler->busy_since_ms && timing_now_ms() - sampler->busy_since_ms > sampler->timeout_ms)
        return g_strdup("libvirt or shared storage is not answering");
    return g_strdup(sampler->failure);
}
