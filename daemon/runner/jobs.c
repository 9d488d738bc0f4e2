#include "daemon/runner/jobs.h"

#include "daemon/power/identity.h"
#include "virt/abort.h"
#include "virt/domain.h"

static bool inspect(const HostAccess *host, const char *uuid, DomainStatus *presence,
                    GError **error)
{
    g_autoptr(virConnect) connection = virt_open(host->uri, VIRT_READ_ONLY, error);
    return connection && domain_inspect(connection, uuid, presence, error);
}

bool errand_inspect_source(Job *job G_GNUC_UNUSED, void *data, GError **error)
{
    Errand *errand = data;
    return inspect(errand->from, errand->command->vm, &errand->source, error);
}

bool errand_inspect_target(Job *job G_GNUC_UNUSED, void *data, GError **error)
{
    Errand *errand = data;
    return inspect(errand->to, errand->command->vm, &errand->target, error);
}

bool errand_migrate(Job *job, void *data, GError **error)
{
    const Errand *errand = data;
    bool moved = migration_prepare(errand->migration, error) && job_commit(job, error) &&
                 migration_run(errand->migration, error);
    migration_disconnect(errand->migration);
    return moved;
}

/* The domain keeps its connection open. */
static virDomain *open_on_source(const Errand *errand, GError **error)
{
    g_autoptr(virConnect) source = virt_open(errand->from->uri, VIRT_READ_WRITE, error);
    return source ? domain_get(source, errand->command->vm, error) : NULL;
}

bool errand_abort(Job *job, void *data, GError **error)
{
    g_autoptr(virDomain) domain = open_on_source(data, error);
    return domain && job_commit(job, error) && abort_inherited_migration(domain, error);
}

static bool check_is_new(virConnect *host, const Command *command, GError **error)
{
    g_autoptr(virDomain) twin = NULL;
    if (!domain_find(host, command->vm, &twin, error))
        return false;
    if (twin)
        return error_set(error, ERROR_REFUSED, "%s already has a guest with that UUID",
                         command->to);
    return domain_check_name_free(host, command->vm_name, command->vm, error);
}

bool errand_start(Job *job, void *data, GError **error)
{
    const Errand *errand = data;
    g_autoptr(virConnect) host = virt_open(errand->to->uri, VIRT_READ_WRITE, error);
    if (!host || !check_is_new(host, errand->command, error) || !job_commit(job, error))
        return false;
    g_autoptr(virDomain) domain = virDomainCreateXML(host, errand->command->xml, 0);
    return domain || virt_error(error, "libvirt");
}

bool errand_define_on_target(Job *job, void *data, GError **error)
{
    const Errand *errand = data;
    const Command *command = errand->command;
    g_autoptr(virConnect) host = virt_open(errand->to->uri, VIRT_READ_WRITE, error);
    return host && job_commit(job, error) &&
           domain_define(host, command->vm, command->xml, command->autostart, error);
}

bool errand_undefine_on_source(Job *job, void *data, GError **error)
{
    const Errand *errand = data;
    g_autoptr(virConnect) host = virt_open(errand->from->uri, VIRT_READ_WRITE, error);
    return host && job_commit(job, error) && domain_undefine(host, errand->command->vm, error);
}

bool errand_measure(Job *job G_GNUC_UNUSED, void *data, GError **error)
{
    Errand *errand = data;
    g_autoptr(virDomain) domain = open_on_source(errand, error);
    return domain && domain_measure_dirty_rate(domain, &errand->dirty_bytes_per_s, error);
}

static bool check_has_driver(const HostAccess *host, GError **error)
{
    return host->power.driver != POWER_DRIVER_NONE ||
           error_set(error, ERROR_REFUSED, "%s has no power driver", host->name);
}

/* A BMC may be slow, so the look for guests comes last. */
bool errand_power_off(Job *job, void *data, GError **error)
{
    const Errand *errand = data;
    const HostAccess *host = errand->to;
    if (!check_has_driver(host, error))
        return false;
    g_autoptr(virConnect) connection = virt_open(host->uri, VIRT_READ_ONLY, error);
    return connection &&
           power_check_identity(&host->power, connection, errand->command->must_identify,
                                errand->cancel, error) &&
           domain_check_none(connection, error) && job_commit(job, error) &&
           power_off(&host->power, host->uri, errand->cancel, error);
}

bool errand_power_on(Job *job, void *data, GError **error)
{
    const Errand *errand = data;
    return check_has_driver(errand->to, error) && job_commit(job, error) &&
           power_on(&errand->to->power, errand->to->uri, errand->cancel, error);
}

/* It changes nothing, but commits so that the driver's own time limit is the one that counts. */
bool errand_read_power(Job *job, void *data, GError **error)
{
    Errand *errand = data;
    const PowerConfig *power = &errand->to->power;
    if (!check_has_driver(errand->to, error) || !job_commit(job, error) ||
        !power_read(power, errand->to->uri, errand->cancel, &errand->reading, error))
        return false;
    /* Silence stands in for a reading only where there is no BMC to give one. */
    return errand->reading != POWER_READING_UNKNOWN || !power_has_bmc(power) ||
           error_set(error, ERROR_FAILED, "its BMC says neither on nor off");
}

bool errand_greet_libvirt(Job *job G_GNUC_UNUSED, void *data, GError **error)
{
    const Errand *errand = data;
    g_autoptr(virConnect) host = virt_open(errand->to->uri, VIRT_READ_ONLY, error);
    return host && (virConnectNumOfDomains(host) >= 0 || virt_error(error, "libvirt"));
}
