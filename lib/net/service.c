#include "net/service.h"

#include "base/text.h"

#include <systemd/sd-daemon.h>

struct Service {
    uv_timer_t watchdog; /* first, so that freeing the handle frees the service */
};

static void feed_watchdog(uv_timer_t *timer G_GNUC_UNUSED)
{
    sd_notify(0, "WATCHDOG=1");
}

Service *service_new(uv_loop_t *loop)
{
    Service *service = g_new0(Service, 1);
    uv_timer_init(loop, &service->watchdog);

    uint64_t limit_us = 0;
    if (sd_watchdog_enabled(0, &limit_us) > 0)
        uv_timer_start(&service->watchdog, feed_watchdog, 0, MAX(limit_us / 2000, 1));
    return service;
}

void service_close(Service *service)
{
    sd_notify(0, "STOPPING=1");
    uv_close((uv_handle_t *)&service->watchdog, (uv_close_cb)g_free);
}

void service_ready(void)
{
    sd_notify(0, "READY=1");
}

void service_reloading(void)
{
    sd_notifyf(0, "RELOADING=1\nMONOTONIC_USEC=%" G_GINT64_FORMAT, g_get_monotonic_time());
}

void service_status(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    /* A newline would begin another assignment. */
    g_autofree char *line = text_printable(text);
    sd_notifyf(0, "STATUS=%s", line);
}
