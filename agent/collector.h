/*
 * Samples the host through one read-only libvirt connection. Counters are read every time. A VM's
 * XML is read when libvirt raises an event for it, and periodically for changes that raise none,
 * such as the growth of a disk. Every call blocks, and a collector belongs to one thread.
 */
#pragma once

#include "agent/sample.h"

typedef struct Collector Collector;

/* `cpu_speed` is only copied into the host's facts. The strings must outlive the collector. */
Collector *collector_open(const char *uri, double cpu_speed, const char *qemu_cert_dir,
                          GError **error);
void collector_close(Collector *collector);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Collector, collector_close)

/*
 * Returns a complete sample or NULL. After a failure, close the collector. It waits no longer than
 * `qemu_wait_ms` for the figures that come from the VMs' QEMU processes.
 */
Sample *collector_sample(Collector *collector, const char *const *shared_storage,
                         int64_t qemu_wait_ms, GError **error);
