#include "daemon/runner/recovery_jobs.h"

#include "daemon/power/identity.h"
#include "virt/domain.h"
#include "virt/restart.h"
#include "virt/trial.h"

#define ALIVE_POLL_US (G_USEC_PER_SEC / 10)
#define ALIVE_POLLS (2 * VIRT_MONITOR_TIMEOUT_S * 10)

const PowerConfig *recovery_find_device(const CommandContext *context, GError **error)
{
    const HostAccess *host = context->to;

    for (guint i = 0; host->fence && i < host->fence->len; i++) {
        const PowerConfig *device =
            fence_device_power(&g_array_index(host->fence, FenceDevice, i), &host->power);
        g_autofree char *path = power_fingerprint(device);

        if (g_str_equal(path, context->command->fence_path))
            return device;
    }
    error_set(error, ERROR_REFUSED, "the fence device is no longer in the configuration");
    return NULL;
}

/*
 * A libvirtd that refuses placerd, or whose certificate placerd refuses, is alive. Its agent may
 * use the same certificate, so that both would fall silent when that expires.
 */
bool recovery_job_ping(Job *job G_GNUC_UNUSED, void *data, GError **error)
{
    const CommandContext *context = data;
    g_autoptr(virConnect) host = virt_open(context->to->uri, VIRT_READ_ONLY, NULL);

    if (host && virConnectNumOfDomains(host) >= 0)
        return true;

    int code = virGetLastErrorCode();

    return code == VIR_ERR_AUTH_FAILED || code == VIR_ERR_AUTH_CANCELLED ||
           code == VIR_ERR_ACCESS_DENIED || virt_error(error, "libvirt");
}

/* Changes nothing, but calls job_commit() so that the device's timeout replaces the job's. */
bool recovery_job_read_fence(Job *job, void *data, GError **error)
{
    CommandContext *context = data;
    const PowerConfig *device = recovery_find_device(context, error);

    if (!device || !job_commit(job, error) ||
        !power_read_uuid(device, context->cancel, &context->uuid, error) ||
        !power_read(device, NULL, context->cancel, &context->reading, error))
        return false;
    context->identified =
        power_match_uuids(context->uuid, context->command->read_fence.host_uuid) == UUIDS_SAME;
    return context->reading != POWER_READING_UNKNOWN ||
           error_set(error, ERROR_FAILED, "it says neither on nor off");
}

typedef struct {
    Job *job;
    virConnect *host; /* in a test, where no VM may be active; otherwise NULL */
} Cut;

static bool check_may_cut(void *data, GError **error)
{
    const Cut *cut = data;

    return (!cut->host || domain_check_none(cut->host, VIR_CONNECT_LIST_DOMAINS_ACTIVE, error)) &&
           job_commit(cut->job, error);
}

/* An address can come to lead to another BMC at any time, so this is asked just before a cut. */
static bool check_same_machine(const CommandContext *context, const PowerConfig *device,
                               GError **error)
{
    g_autofree char *uuid = NULL;

    if (!power_read_uuid(device, context->cancel, &uuid, error))
        return false;
    return g_str_equal(uuid ? uuid : "", context->command->fence.uuid) ||
           error_set(error, ERROR_REFUSED,
                     "it gives another system UUID than in its test, so it may lead to another "
                     "machine");
}

static bool goes_silent(virConnect *host)
{
    for (int poll = 0; poll < ALIVE_POLLS && virConnectIsAlive(host) == 1; poll++)
        g_usleep(ALIVE_POLL_US);
    return virConnectIsAlive(host) != 1;
}

static bool test_device(Job *job, const CommandContext *context, const PowerConfig *device,
                        GError **error)
{
    g_autoptr(virConnect) host = virt_open_monitored(context->to->uri, error);
    Cut cut = {job, host};

    if (!host || !power_check_identity(device, host, false, context->cancel, error) ||
        !check_may_cut(&cut, error))
        return false;
    if (power_cut(device, &(PowerGuard){check_may_cut, &cut}, context->cancel, error)) {
        if (goes_silent(host))
            return true;
        error_set(error, ERROR_FAILED,
                  "it reads off, but the host still answers, so it leads to another machine");
    }
    if (!power_on(device, NULL, context->cancel, NULL))
        g_prefix_error(error, "the power may still be off: ");
    return false;
}

bool recovery_job_fence(Job *job, void *data, GError **error)
{
    const CommandContext *context = data;
    const PowerConfig *device = recovery_find_device(context, error);

    if (!device)
        return false;
    if (context->command->fence.test)
        return test_device(job, context, device, error);
    return job_commit(job, error) && check_same_machine(context, device, error) &&
           power_cut(device, &(PowerGuard){check_may_cut, &(Cut){.job = job}}, context->cancel,
                     error);
}

/* It commits before each VM, so that a leader whose lease has run out stops. */
bool recovery_job_protect(Job *job, void *data, GError **error)
{
    CommandContext *context = data;
    const Command *command = context->command;
    const RestartContext restart = {command->config->settings, command->boot_id,
                                    command->protect.service_guests};
    g_autoptr(virConnect) host = virt_open(context->to->uri, VIRT_READ_WRITE, error);
    g_autoptr(GError) failure = NULL;

    if (!host || !job_commit(job, error))
        return false;
    if (command->protect.try_hook && (context->hook = trial_hook(host, &failure)) == HOOK_UNKNOWN)
        context->hook_error = g_utf8_make_valid(failure->message, -1);
    context->definitions = definition_array_new();
    for (guint i = 0; i < command->protect.tasks->len; i++) {
        if (!job_commit(job, error))
            return false;

        Definition definition = restart_run_task(
            host, &g_array_index(command->protect.tasks, DefinitionTask, i), &restart);

        g_array_append_val(context->definitions, definition);
    }
    return true;
}

bool recovery_job_undefine(Job *job, void *data, GError **error)
{
    const CommandContext *context = data;
    g_autoptr(virConnect) host = virt_open(context->from->uri, VIRT_READ_WRITE, error);
    g_autoptr(virConnect) owner =
        host && context->to ? virt_open(context->to->uri, VIRT_READ_WRITE, error) : NULL;

    return host && (owner || !context->to) && job_commit(job, error) &&
           restart_remove_stale(host, owner, context->command->vm, error);
}
