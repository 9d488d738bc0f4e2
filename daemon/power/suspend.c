/*
 * Suspend to memory through libvirt. libvirtd sets the host's alarm clock, reports success, and
 * ten seconds later runs pm-suspend, whose failure it only logs.
 *
 * A libvirt call cannot be interrupted, so each visit runs on a thread that can be left behind.
 */
#include "base/units.h"
#include "daemon/power/call.h"
#include "virt/connection.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* A sleeping host does not refuse a connection, so without this every reading takes the timeout. */
#define READ_PATIENCE_MS (5 * SECOND_MS)

/* Shared by the caller and the thread; the last to let go frees it. */
typedef struct {
    char *uri;
    int64_t sleep_ms; /* 0 only sees whether libvirt answers */
    int done_fd;
    atomic_bool abandoned;
    atomic_bool done;
    GError *error; /* the thread's, until `done` */
} Visit;

static void visit_clear(void *data)
{
    Visit *visit = data;
    g_free(visit->uri);
    close(visit->done_fd);
    g_clear_error(&visit->error);
}

static void visit_release(Visit *visit)
{
    g_atomic_rc_box_release_full(visit, visit_clear);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Visit, visit_release)

static bool suspend_host(virConnect *connection, const Visit *visit, GError **error)
{
    /* Connecting may have taken a while since the caller looked, and libvirt itself never looks. */
    int guests = virConnectNumOfDomains(connection);
    if (guests < 0)
        return virt_error(error, "cannot count the host's guests");
    if (guests > 0)
        return error_set(error, ERROR_REFUSED, "the host has active guests");
    if (visit->abandoned)
        return error_set(error, ERROR_FAILED, "libvirt answered too late");

    unsigned long long sleep_s = (unsigned long long)(visit->sleep_ms / SECOND_MS);
    if (virNodeSuspendForDuration(connection, VIR_NODE_SUSPEND_TARGET_MEM, sleep_s, 0) == 0)
        return true;
    bool already_under_way = virGetLastErrorCode() == VIR_ERR_OPERATION_INVALID;
    return already_under_way || virt_error(error, "cannot suspend the host");
}

static void *visit_run(void *data)
{
    g_autoptr(Visit) visit = data;
    virConnect *connection =
        virt_open(visit->uri, visit->sleep_ms ? VIRT_READ_WRITE : VIRT_READ_ONLY, &visit->error);
    if (connection) {
        if (visit->sleep_ms)
            suspend_host(connection, visit, &visit->error);
        virConnectClose(connection);
    }
    visit->done = true;
    eventfd_write(visit->done_fd, 1);
    return NULL;
}

static bool visit_host(const PowerCall *call, int64_t sleep_ms, GError **error)
{
    int done_fd = eventfd(0, EFD_CLOEXEC);
    if (done_fd < 0)
        return error_set(error, ERROR_FAILED, "cannot make an eventfd: %s", g_strerror(errno));
    g_autoptr(Visit) visit = g_atomic_rc_box_new0(Visit);
    visit->uri = g_strdup(call->uri);
    visit->sleep_ms = sleep_ms;
    visit->done_fd = done_fd;
    g_thread_unref(g_thread_new("power-libvirt", visit_run, g_atomic_rc_box_acquire(visit)));

    while (!visit->done) {
        if (!power_call_check(call, "libvirt", error)) {
            visit->abandoned = true;
            return false;
        }
        power_call_wait(call, done_fd, G_MAXINT);
    }
    if (!visit->error)
        return true;
    g_propagate_error(error, g_steal_pointer(&visit->error));
    return false;
}

static bool suspend_off(const PowerCall *call, GError **error)
{
    return visit_host(call, call->config->sleep_ms, error);
}

static bool suspend_on(const PowerCall *call, GError **error)
{
    const WakeOnLan *target = &call->config->wake_on_lan;
    return !target->mac || wake_on_lan_send(target, error);
}

static bool suspend_read(const PowerCall *call, PowerReading *reading, GError **error G_GNUC_UNUSED)
{
    PowerCall brief = *call;
    brief.deadline_ms = MIN(call->deadline_ms, lease_clock_ms() + READ_PATIENCE_MS);
    *reading = visit_host(&brief, 0, NULL) ? POWER_READING_ON : POWER_READING_UNKNOWN;
    return true;
}

const PowerDriver power_driver_suspend = {suspend_off, suspend_on, suspend_read, NULL};
