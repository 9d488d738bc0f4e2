#include "daemon/runner/power_jobs.h"

#include "daemon/power/identity.h"
#include "daemon/runner/recovery_jobs.h"
#include "virt/domain.h"

static bool check_has_driver(const HostAccess *host, GError **error)
{
    return host->power.driver != POWER_DRIVER_NONE ||
           error_set(error, ERROR_REFUSED, "%s has no power driver", host->name);
}

typedef struct {
    Job *job;
    virConnect *connection;
} Shutdown;

/* While a busy BMC is waited for, a guest may be started or the leader's lease may run out. */
static bool check_may_shut_down(void *data, GError **error)
{
    const Shutdown *shutdown = data;
    return domain_check_none(shutdown->connection, 0, error) && job_commit(shutdown->job, error);
}

/* The check for remaining domains comes last, because the BMC's identity check may be slow. */
bool power_job_off(Job *job, void *data, GError **error)
{
    const CommandContext *context = data;
    const HostAccess *host = context->to;
    if (!check_has_driver(host, error))
        return false;
    g_autoptr(virConnect) connection = virt_open(host->uri, VIRT_READ_ONLY, error);
    Shutdown shutdown = {job, connection};
    return connection &&
           power_check_identity(&host->power, connection, context->command->power_off.must_identify,
                                context->cancel, error) &&
           check_may_shut_down(&shutdown, error) &&
           power_off(&host->power, host->uri, &(PowerGuard){check_may_shut_down, &shutdown},
                     context->cancel, error);
}

/* A host that has its power back may still need its BMC, which may not answer until a repeat. */
static bool restore_power(Job *job, const CommandContext *context, GError **error)
{
    const PowerConfig *device = recovery_find_device(context, error);
    const PowerConfig *own = &context->to->power;

    if (!device || !job_commit(job, error) || !power_on(device, NULL, context->cancel, error))
        return false;
    if (device != own && own->driver != POWER_DRIVER_NONE)
        power_on(own, context->to->uri, context->cancel, NULL);
    return true;
}

bool power_job_on(Job *job, void *data, GError **error)
{
    const CommandContext *context = data;
    if (context->command->fence_path && recovery_find_device(context, NULL))
        return restore_power(job, context, error);
    return check_has_driver(context->to, error) && job_commit(job, error) &&
           power_on(&context->to->power, context->to->uri, context->cancel, error);
}

/* Changes nothing, but calls job_commit() so that the power driver's timeout replaces the job's. */
bool power_job_read(Job *job, void *data, GError **error)
{
    CommandContext *context = data;
    const PowerConfig *power = &context->to->power;
    if (!check_has_driver(context->to, error) || !job_commit(job, error) ||
        !power_read(power, context->to->uri, context->cancel, &context->reading, error))
        return false;
    /* An unknown reading is an error if there is a BMC. Without one, missing reports decide. */
    return context->reading != POWER_READING_UNKNOWN || !power_has_bmc(power) ||
           error_set(error, ERROR_FAILED, "its BMC says neither on nor off");
}

bool power_job_ping_libvirt(Job *job G_GNUC_UNUSED, void *data, GError **error)
{
    const CommandContext *context = data;
    g_autoptr(virConnect) host = virt_open(context->to->uri, VIRT_READ_ONLY, error);
    return host && (virConnectNumOfDomains(host) >= 0 || virt_error(error, "libvirt"));
}
