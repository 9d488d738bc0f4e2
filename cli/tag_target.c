#include "cli/tag_target.h"

#include "base/text.h"
#include "cli/client.h"
#include "virt/domain.h"

static bool unknown_vm(const char *typed, GPtrArray *names, GError **error)
{
    return text_unknown(error, "VM", typed, (const char *const *)names->pdata, names->len);
}

static const json_t *choose_vm(const json_t *vms, const char *typed, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autofree char *as_uuid = g_ascii_strdown(typed, -1);
    const json_t *chosen = NULL;
    JSON_EACH (vm, vms) {
        g_ptr_array_add(names, (char *)json_get_text(vm, "name"));
        if (!json_has_text(vm, "name", typed) && !json_has_text(vm, "uuid", as_uuid))
            continue;
        if (chosen) {
            error_set(error, ERROR_INVALID, "more than one VM is called %s; give its UUID", typed);
            return NULL;
        }
        chosen = vm;
    }
    if (!chosen)
        unknown_vm(typed, names, error);
    return chosen;
}

static char *ask_for_uri(const Cli *cli, const char *typed, VirtAccess access, GError **error)
{
    g_autoptr(json_t) listing = client_get(cli, "/v1/vms", NULL, error);
    const json_t *vm = listing ? choose_vm(json_object_get(listing, "vms"), typed, error) : NULL;
    g_autoptr(json_t) status = vm ? client_get(cli, "/v1/status", NULL, error) : NULL;
    if (!status)
        return NULL;
    /* The migration's target already has its copy of the XML, so a change would be lost. */
    if (access == VIRT_READ_WRITE && json_get_text(vm, "migrating_to")) {
        error_set(error, ERROR_REFUSED, "%s is migrating to %s; try again when that has ended",
                  typed, json_get_text(vm, "migrating_to"));
        return NULL;
    }
    JSON_EACH (host, json_object_get(status, "hosts")) {
        if (g_strcmp0(json_get_text(host, "name"), json_get_text(vm, "host")) == 0 &&
            json_get_text(host, "uri"))
            return g_strdup(json_get_text(host, "uri"));
    }
    error_set(error, ERROR_REFUSED, "%s is not on any host yet", typed);
    return NULL;
}

static void fail_unknown_domain(virConnect *connection, const char *typed, GError **error)
{
    g_autoptr(GPtrArray) domains = domain_list(connection, 0, NULL);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (unsigned i = 0; domains && i < domains->len; i++)
        g_ptr_array_add(names, (char *)virDomainGetName(domains->pdata[i]));
    unknown_vm(typed, names, error);
}

virDomain *tag_target_open(const Cli *cli, const char *uri, const char *vm, VirtAccess access,
                           GError **error)
{
    g_autofree char *found = uri ? g_strdup(uri) : ask_for_uri(cli, vm, access, error);
    g_autoptr(virConnect) connection =
        found && virt_init(error) ? virt_open(found, access, error) : NULL;
    if (!connection)
        return NULL;

    /* The domain keeps its connection open. */
    virDomain *domain = virDomainLookupByName(connection, vm);
    if (!domain && g_uuid_string_is_valid(vm))
        domain = virDomainLookupByUUIDString(connection, vm);
    if (!domain && virGetLastErrorCode() == VIR_ERR_NO_DOMAIN)
        fail_unknown_domain(connection, vm, error);
    else if (!domain)
        virt_error(error, "cannot find %s", vm);
    return domain;
}
