/*
 * Reports a service's state to systemd, and does nothing without systemd. Call from the loop's
 * thread, so that the watchdog is fed only while the loop is running.
 */
#pragma once

#include <glib.h>
#include <uv.h>

typedef struct Service Service;

/* Starts feeding the watchdog, if there is one. */
Service *service_new(uv_loop_t *loop);

/* Reports that the service is stopping. The loop frees the memory later. */
void service_close(Service *service);

void service_ready(void);

/* Follow with service_ready(), even if the new configuration is refused. */
void service_reloading(void);

/* The line that `systemctl status` shows. */
void service_status(const char *format, ...) G_GNUC_PRINTF(1, 2);
