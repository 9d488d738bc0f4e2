#include "daemon/runner/vm_jobs.h"

#include "virt/abort.h"
#include "virt/disks.h"
#include "virt/domain.h"
#include "virt/restart.h"
#include "virt/stamp.h"

#include <string.h>

static bool inspect(const HostAccess *host, const char *uuid, DomainStatus *status, GError **error)
{
    g_autoptr(virConnect) connection = virt_open(host->uri, VIRT_READ_ONLY, error);
    return connection && domain_inspect(connection, uuid, status, error);
}

bool vm_job_inspect_source(Job *job G_GNUC_UNUSED, void *data, GError **error)
{
    CommandContext *context = data;
    return inspect(context->from, context->command->vm, &context->source, error);
}

bool vm_job_inspect_target(Job *job G_GNUC_UNUSED, void *data, GError **error)
{
    CommandContext *context = data;
    return inspect(context->to, context->command->vm, &context->target, error);
}

bool vm_job_preflight(Job *job G_GNUC_UNUSED, void *data, GError **error)
{
    CommandContext *context = data;
    context->manifest = migration_survey(context->migration, error);
    migration_disconnect(context->migration);
    return context->manifest != NULL;
}

static bool commit_again(void *job, GError **error)
{
    return job_commit(job, error);
}

bool vm_job_migrate(Job *job, void *data, GError **error)
{
    const CommandContext *context = data;
    bool moved = migration_prepare(context->migration, error) && job_commit(job, error) &&
                 migration_run(context->migration, commit_again, job, error);
    migration_disconnect(context->migration);
    return moved;
}

/* The returned domain holds a reference to its connection. */
static virDomain *open_on_source(const CommandContext *context, GError **error)
{
    g_autoptr(virConnect) source = virt_open(context->from->uri, VIRT_READ_WRITE, error);
    return source ? domain_get(source, context->command->vm, error) : NULL;
}

/* It changes nothing, so it does not commit, and can be abandoned at any time. */
bool vm_job_check(Job *job G_GNUC_UNUSED, void *data, GError **error)
{
    CommandContext *context = data;
    g_autoptr(GError) failure = NULL;
    g_autoptr(virDomain) domain = open_on_source(context, &failure);
    if (domain && preflight_check_vm(domain, context->command->config->settings, &failure))
        return true;
    if (failure->code != ERROR_REFUSED) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    context->refusal = g_steal_pointer(&failure->message);
    return true;
}

bool vm_job_abort(Job *job, void *data, GError **error)
{
    g_autoptr(virDomain) domain = open_on_source(data, error);
    return domain && job_commit(job, error) && abort_restored_migration(domain, error);
}

static bool check_is_new(virConnect *host, const Command *command, GError **error)
{
    g_autoptr(virDomain) duplicate = NULL;
    if (!domain_find(host, command->vm, &duplicate, error))
        return false;
    if (duplicate)
        return error_set(error, ERROR_REFUSED, "%s already has a guest with that UUID",
                         command->to);
    return domain_check_name_free(host, command->vm_name, command->vm, error);
}

static bool start_defined(Job *job, virConnect *host, const Command *command, GError **error)
{
    g_autoptr(virDomain) domain = domain_get(host, command->vm, error);
    return domain && job_commit(job, error) &&
           (!command->boot_id || stamp_domain(domain, command->boot_id, error)) &&
           (virDomainCreate(domain) == 0 || restart_error(error));
}

bool vm_job_start(Job *job, void *data, GError **error)
{
    const CommandContext *context = data;
    g_autoptr(virConnect) host = virt_open(context->to->uri, VIRT_READ_WRITE, error);
    const char *xml = context->command->start.xml;
    if (host && !xml)
        return start_defined(job, host, context->command, error);

    g_autoptr(xmlDoc) document = host ? xml_parse(xml, strlen(xml), "domain", error) : NULL;
    if (!document || !check_is_new(host, context->command, error) ||
        !disks_find_volumes(host, xmlDocGetRootElement(document), NULL, error) ||
        !job_commit(job, error))
        return false;
    stamp_write(xmlDocGetRootElement(document), context->command->boot_id);

    g_autofree char *stamped = xml_format(xmlDocGetRootElement(document));
    g_autoptr(virDomain) domain = virDomainCreateXML(host, stamped, 0);
    return domain || restart_error(error);
}

bool vm_job_define_on_target(Job *job, void *data, GError **error)
{
    const CommandContext *context = data;
    const Command *command = context->command;
    g_autofree char *xml =
        command->finish.xml ? stamp_xml(command->finish.xml, command->boot_id, error) : NULL;
    if (command->finish.xml && !xml)
        return false;

    g_autoptr(virConnect) host = virt_open(context->to->uri, VIRT_READ_WRITE, error);
    return host && job_commit(job, error) &&
           domain_define(host, command->vm, xml, command->finish.autostart, error);
}

bool vm_job_undefine_on_source(Job *job, void *data, GError **error)
{
    const CommandContext *context = data;
    g_autoptr(virConnect) host = virt_open(context->from->uri, VIRT_READ_WRITE, error);
    unsigned flags =
        context->command->finish.snapshots_stored
            ? VIR_DOMAIN_UNDEFINE_SNAPSHOTS_METADATA | VIR_DOMAIN_UNDEFINE_CHECKPOINTS_METADATA
            : 0;
    return host && job_commit(job, error) &&
           domain_undefine(host, context->command->vm, flags, error);
}

bool vm_job_measure(Job *job G_GNUC_UNUSED, void *data, GError **error)
{
    CommandContext *context = data;
    g_autoptr(virDomain) domain = open_on_source(context, error);
    return domain && domain_measure_dirty_rate(domain, &context->dirty_bytes_per_s, error);
}
