/*
 * The suspend driver: suspend to RAM through libvirt. libvirtd sets the host's RTC alarm, reports
 * success, and ten seconds later runs pm-suspend, whose failure it only logs.
 *
 * A libvirt call cannot be interrupted, so each runs on a thread that can be abandoned.
 */
#include "base/units.h"
#include "daemon/power/call.h"
#include "virt/connection.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* A suspended host drops connections silently, so a reading would otherwise take the timeout. */
#define READ_TIMEOUT_MS (5 * SECOND_MS)

/* Reference counted, and shared by the caller and the thread. */
typedef struct {
    char *uri;
    int64_t sleep_ms; /* 0 only checks that libvirt answers */
    int done_fd;
    atomic_bool abandoned;
    atomic_bool done;
    GError *error; /* the thread's, until `done` */
} LibvirtCall;

static void libvirt_call_clear(void *data)
{
    LibvirtCall *libvirt_call = data;
    g_free(libvirt_call->uri);
    close(libvirt_call->done_fd);
    g_clear_error(&libvirt_call->error);
}

static void libvirt_call_release(LibvirtCall *libvirt_call)
{
    g_atomic_rc_box_release_full(libvirt_call, libvirt_call_clear);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(LibvirtCall, libvirt_call_release)

static bool suspend_host(virConnect *connection, const LibvirtCall *libvirt_call, GError **error)
{
    /* A VM may have started since the caller's check, and libvirt does not check for any. */
    int domains = virConnectNumOfDomains(connection);
    if (domains < 0)
        return virt_error(error, "cannot count the host's guests");
    if (domains > 0)
        return error_set(error, ERROR_REFUSED, "the host has active guests");
    if (libvirt_call->abandoned)
        return error_set(error, ERROR_FAILED, "libvirt answered too late");

    unsigned long long sleep_s = (unsigned long long)(libvirt_call->sleep_ms / SECOND_MS);
    if (virNodeSuspendForDuration(connection, VIR_NODE_SUSPEND_TARGET_MEM, sleep_s, 0) == 0)
        return true;
    bool already_under_way = virGetLastErrorCode() == VIR_ERR_OPERATION_INVALID;
    return already_under_way || virt_error(error, "cannot suspend the host");
}

static void *libvirt_call_run(void *data)
{
    g_autoptr(LibvirtCall) libvirt_call = data;
    virConnect *connection =
        virt_open(libvirt_call->uri, libvirt_call->sleep_ms ? VIRT_READ_WRITE : VIRT_READ_ONLY,
                  &libvirt_call->error);
    if (connection) {
        if (libvirt_call->sleep_ms)
            suspend_host(connection, libvirt_call, &libvirt_call->error);
        virConnectClose(connection);
    }
    libvirt_call->done = true;
    eventfd_write(libvirt_call->done_fd, 1);
    return NULL;
}

static bool call_libvirt(const PowerCall *call, int64_t sleep_ms, GError **error)
{
    int done_fd = eventfd(0, EFD_CLOEXEC);
    if (done_fd < 0)
        return error_set(error, ERROR_FAILED, "cannot make an eventfd: %s", g_strerror(errno));
    g_autoptr(LibvirtCall) libvirt_call = g_atomic_rc_box_new0(LibvirtCall);
    libvirt_call->uri = g_strdup(call->uri);
    libvirt_call->sleep_ms = sleep_ms;
    libvirt_call->done_fd = done_fd;
    g_thread_unref(
        g_thread_new("power-libvirt", libvirt_call_run, g_atomic_rc_box_acquire(libvirt_call)));

    while (!libvirt_call->done) {
        if (!power_call_check(call, "libvirt", error)) {
            libvirt_call->abandoned = true;
            return false;
        }
        power_call_wait(call, done_fd, G_MAXINT);
    }
    if (!libvirt_call->error)
        return true;
    g_propagate_error(error, g_steal_pointer(&libvirt_call->error));
    return false;
}

static bool suspend_off(PowerCall *call, GError **error)
{
    return call_libvirt(call, call->config->sleep_ms, error);
}

static bool suspend_on(PowerCall *call, GError **error)
{
    const WakeOnLan *target = &call->config->wake_on_lan;
    return !target->mac || wake_on_lan_send(target, error);
}

static bool suspend_read(PowerCall *call, PowerReading *reading, GError **error G_GNUC_UNUSED)
{
    PowerCall brief = *call;
    brief.deadline_ms = MIN(call->deadline_ms, lease_clock_ms() + READ_TIMEOUT_MS);
    *reading = call_libvirt(&brief, 0, NULL) ? POWER_READING_ON : POWER_READING_UNKNOWN;
    return true;
}

const PowerDriver power_driver_suspend = {
    .off = suspend_off, .on = suspend_on, .read = suspend_read};
