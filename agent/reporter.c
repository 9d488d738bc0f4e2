#include "agent/reporter.h"

#include "agent/daemon_link.h"
#include "agent/sampler.h"
#include "agent/timing.h"
#include "base/log.h"
#include "base/strings.h"
#include "net/service.h"

#define TICK_MS SECOND_MS
#define MIN_SUSPENSION_MS SECOND_MS

struct Reporter {
    AgentConfig *config;
    Sampler *sampler;
    Dispatcher *dispatcher;
    GPtrArray *links;
    uv_timer_t tick;
    int64_t suspended_ms;
    int64_t expiry_checked_ms;
    char *problem;
    char *status;
    unsigned vm_count;
};

/* How long the machine has been suspended since it booted. */
static int64_t total_suspension_ms(void)
{
    return timing_now_ms() - g_get_monotonic_time() / 1000;
}

static void on_sample(void *data, Sample *sample)
{
    Reporter *reporter = data;
    reporter->vm_count = sample->vms->len;
    for (unsigned i = 0; i < reporter->links->len; i++)
        daemon_link_send_sample(reporter->links->pdata[i], sample);
}

static unsigned on_welcome(void *data)
{
    Reporter *reporter = data;
    g_auto(GStrv) paths = NULL;
    for (unsigned i = 0; i < reporter->links->len; i++)
        strings_add_all(&paths, (GStrv)daemon_link_shared_storage(reporter->links->pdata[i]));
    return sampler_request(reporter->sampler, (const char *const *)paths);
}

/* After a suspend the daemons have disconnected, and one may be waiting for this host's report. */
static void check_for_resume(Reporter *reporter)
{
    int64_t elapsed_ms = total_suspension_ms() - reporter->suspended_ms;
    if (elapsed_ms < MIN_SUSPENSION_MS)
        return;
    reporter->suspended_ms += elapsed_ms;
    log_info("resumed after %s; reconnecting", units_duration(elapsed_ms).text);
    for (unsigned i = 0; i < reporter->links->len; i++)
        daemon_link_reset(reporter->links->pdata[i]);
}

static void check_sampler(Reporter *reporter)
{
    g_autofree char *previous = reporter->problem;
    reporter->problem = sampler_problem(reporter->sampler);
    if (reporter->problem && g_strcmp0(previous, reporter->problem) != 0)
        log_warning("no fresh data: %s", reporter->problem);
    if (previous && !reporter->problem)
        log_info("sampling again");
    for (unsigned i = 0; reporter->problem && i < reporter->links->len; i++)
        daemon_link_send_stale(reporter->links->pdata[i], reporter->problem);
}

static void publish_status(Reporter *reporter)
{
    unsigned up = 0;
    for (unsigned i = 0; i < reporter->links->len; i++)
        up += daemon_link_is_up(reporter->links->pdata[i]);

    g_autofree char *previous = reporter->status;
    reporter->status = reporter->problem
                           ? g_strdup_printf("No fresh data: %s", reporter->problem)
                           : g_strdup_printf("Guests: %u; daemons connected: %u of %u",
                                             reporter->vm_count, up, reporter->links->len);
    if (g_strcmp0(previous, reporter->status) != 0)
        service_status("%s", reporter->status);
}

static void on_tick(uv_timer_t *timer)
{
    Reporter *reporter = timer->data;
    check_for_resume(reporter);
    check_sampler(reporter);
    publish_status(reporter);
    if (timing_now_ms() - reporter->expiry_checked_ms >= DAY_MS) {
        reporter->expiry_checked_ms = timing_now_ms();
        credentials_warn_of_expiry(reporter->config->credentials);
    }
}

Reporter *reporter_start(uv_loop_t *loop, AgentConfig *config)
{
    Reporter *reporter = g_new0(Reporter, 1);
    reporter->config = config;
    reporter->suspended_ms = total_suspension_ms();
    reporter->expiry_checked_ms = -DAY_MS;
    reporter->sampler = sampler_start(loop, config, on_sample, reporter);
    reporter->dispatcher = dispatcher_new(loop);
    reporter->links = g_ptr_array_new_with_free_func((GDestroyNotify)daemon_link_close);
    for (char **address = config->daemons; *address; address++)
        g_ptr_array_add(reporter->links, daemon_link_open(loop, reporter->dispatcher, config,
                                                          *address, on_welcome, reporter));
    uv_timer_init(loop, &reporter->tick);
    reporter->tick.data = reporter;
    uv_timer_start(&reporter->tick, on_tick, 0, (uint64_t)MIN(config->interval_ms, TICK_MS));
    return reporter;
}

static void on_closed(uv_handle_t *handle)
{
    Reporter *reporter = handle->data;
    agent_config_free(reporter->config);
    g_free(reporter->problem);
    g_free(reporter->status);
    g_free(reporter);
}

void reporter_stop(Reporter *reporter)
{
    g_ptr_array_unref(reporter->links);
    dispatcher_close(reporter->dispatcher);
    sampler_stop(reporter->sampler);
    uv_close((uv_handle_t *)&reporter->tick, on_closed);
}
