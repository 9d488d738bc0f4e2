#include "virt/connection.h"

#include <libxml/parser.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

/* libvirt waits one interval before its first probe, and one after its last. */
#define KEEPALIVE_PROBES 5
#define KEEPALIVE_INTERVAL_S 5
#define MONITOR_INTERVAL_S (VIRT_MONITOR_TIMEOUT_S / (KEEPALIVE_PROBES + 1))

static void ignore_error(void *data G_GNUC_UNUSED, virError *error G_GNUC_UNUSED)
{
}

static void *run_events(void *data G_GNUC_UNUSED)
{
    for (;;) {
        if (virEventRunDefaultImpl() < 0)
            g_usleep(G_USEC_PER_SEC);
    }
    return NULL;
}

static pid_t program_pid;

/*
 * Runs in each forked child. The ssh that libvirt starts would otherwise outlive this program for
 * as long as its host hangs. A session libvirtd is forked twice, and so is left alone. For
 * root the kernel cancels this, because ssh regains the capabilities that libvirt has dropped.
 */
static void end_with_parent(void)
{
    if (getppid() == program_pid)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
}

bool virt_init(GError **error)
{
    program_pid = getpid();
    pthread_atfork(NULL, NULL, end_with_parent);
    xmlInitParser(); /* libxml2 cannot initialise itself in two threads at once */
    virSetErrorFunc(NULL, ignore_error);
    if (virInitialize() < 0 || virEventRegisterDefaultImpl() < 0)
        return virt_error(error, "cannot initialise libvirt");
    g_thread_unref(g_thread_new("libvirt-events", run_events, NULL));
    return true;
}

static virConnect *open_with(const char *uri, VirtAccess access, int interval_s, GError **error)
{
    virConnect *connection =
        access == VIRT_READ_ONLY ? virConnectOpenReadOnly(uri) : virConnectOpen(uri);
    if (!connection) {
        virt_error(error, "cannot connect to %s", uri);
        return NULL;
    }
    /* This fails only for drivers inside this process, which need no keepalive. */
    virConnectSetKeepAlive(connection, interval_s, KEEPALIVE_PROBES);
    return connection;
}

virConnect *virt_open(const char *uri, VirtAccess access, GError **error)
{
    return open_with(uri, access, KEEPALIVE_INTERVAL_S, error);
}

virConnect *virt_reopen(virConnect *connection, GError **error)
{
    g_autofree char *uri = virConnectGetURI(connection);
    if (uri)
        return virt_open(uri, VIRT_READ_WRITE, error);
    virt_error(error, "cannot connect again");
    return NULL;
}

virConnect *virt_open_monitored(const char *uri, GError **error)
{
    return open_with(uri, VIRT_READ_ONLY, MONITOR_INTERVAL_S, error);
}

bool virt_error(GError **error, const char *what_format, ...)
{
    va_list arguments;
    va_start(arguments, what_format);
    g_autofree char *what = g_strdup_vprintf(what_format, arguments);
    va_end(arguments);

    /* libvirt passes on several lines from ssh or QEMU. */
    g_auto(GStrv) lines = g_regex_split_simple("[\r\n]+", virGetLastErrorMessage(), G_REGEX_RAW, 0);
    g_autofree char *message = g_strjoinv(" ", lines);
    ErrorCode code = virGetLastErrorCode() == VIR_ERR_NO_DOMAIN ? ERROR_NOT_FOUND : ERROR_FAILED;

    return error_set(error, code, "%s: %s", what, g_strchomp(message));
}

char *virt_uri_host(const char *uri)
{
    g_autofree char *host = NULL;
    g_uri_split(uri, G_URI_FLAGS_ENCODED, NULL, NULL, &host, NULL, NULL, NULL, NULL, NULL);
    return host && *host ? g_steal_pointer(&host) : NULL;
}
