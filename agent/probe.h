/*
 * Looks at the host through one read-only connection. Counters are read at each look; a guest's XML
 * when libvirt says that it has changed, and every so often for what libvirt does not announce,
 * such as snapshots. Everything blocks, and a probe belongs to one thread.
 */
#pragma once

#include "agent/sample.h"

typedef struct Probe Probe;

/* `cpu_speed` is only passed on, in the host's facts. `qemu_cert_dir` must outlive the probe. */
Probe *probe_open(const char *uri, double cpu_speed, const char *qemu_cert_dir, GError **error);
void probe_close(Probe *probe);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Probe, probe_close)

/* The whole host or nothing. After a failure, close the probe. */
Sample *probe_look(Probe *probe, const char *const *shared_storage, GError **error);
