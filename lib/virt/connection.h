/*
 * Connections to libvirt. Every libvirt call may block for minutes, so none belongs on an event
 * loop's thread. A connection may be used from several threads; libvirt's last error is per thread.
 * A connection through ssh is cut when the thread that opened it ends.
 */
#pragma once

#include "base/error.h"

#include <libvirt/libvirt.h>
#include <libvirt/virterror.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(virConnect, virConnectClose)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(virDomain, virDomainFree)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(virNetwork, virNetworkFree)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(virStoragePool, virStoragePoolFree)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(virStorageVol, virStorageVolFree)

typedef enum {
    VIRT_READ_ONLY,
    VIRT_READ_WRITE,
} VirtAccess;

/*
 * Call once, before any other libvirt call. Stops libvirt printing its errors and starts the thread
 * that delivers events and keeps connections alive, which runs until the process ends.
 */
bool virt_init(GError **error);

/* Never prompts. Calls to a libvirtd that has stopped answering fail after about half a minute. */
virConnect *virt_open(const char *uri, VirtAccess access, GError **error);

/* Opens a read-write connection to the same host. */
virConnect *virt_reopen(virConnect *connection, GError **error);

/* Opens read-only. virConnectIsAlive(), which never blocks, gives 0 after this long a silence. */
#define VIRT_MONITOR_TIMEOUT_S 6
virConnect *virt_open_monitored(const char *uri, GError **error);

/*
 * Sets `error` to "<what>: <this thread's last libvirt error>" and returns false. The code is
 * ERROR_NOT_FOUND for a domain that does not exist and otherwise ERROR_FAILED. Call it at once:
 * nearly every libvirt call, virDomainFree() included, clears the last error.
 */
bool virt_error(GError **error, const char *what_format, ...) G_GNUC_PRINTF(2, 3);

/* The host name in a URI, or NULL for a local URI such as qemu:///system. */
char *virt_uri_host(const char *uri);
