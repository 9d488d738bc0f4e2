#include "cli/init/site.h"

#include "base/strings.h"
#include "base/units.h"
#include "cli/show.h"
#include "model/settings.h"

#include <string.h>

void site_host_free(void *data)
{
    SiteHost *host = data;
    g_free(host->name);
    g_free(host->uri);
    g_free(host->uri_host);
    survey_clear(&host->survey);
    g_clear_pointer(&host->vms, g_ptr_array_unref);
    g_clear_pointer(&host->pools, g_ptr_array_unref);
    g_free(host);
}

void site_clear(Site *site)
{
    g_free(site->address_host);
    g_clear_pointer(&site->hosts, g_ptr_array_unref);
    g_strfreev(site->shared_storage);
    g_strfreev(site->other_storage);
}

static bool is_name_taken(const Site *site, const char *name)
{
    for (unsigned i = 0; i < site->hosts->len; i++) {
        if (g_strcmp0(((const SiteHost *)site->hosts->pdata[i])->name, name) == 0)
            return true;
    }
    return g_str_equal(name, SITE_DAEMON_NAME);
}

static bool add_target(Site *site, const char *target, GError **error)
{
    const char *scheme_end = strstr(target, "://");
    const char *equals = scheme_end ? memchr(target, '=', scheme_end - target) : NULL;
    const char *uri = equals ? equals + 1 : target;
    g_autofree char *name = equals ? g_strndup(target, equals - target) : NULL;

    if (!scheme_end || !g_uri_peek_scheme(uri))
        return error_set(error, ERROR_INVALID,
                         "expected a libvirt URI such as qemu+tls://h1/system, not \"%s\"", target);
    if (name && is_name_taken(site, name))
        return error_set(error, ERROR_INVALID, "the name %s is taken already", name);
    for (unsigned i = 0; i < site->hosts->len; i++) {
        if (g_str_equal(((const SiteHost *)site->hosts->pdata[i])->uri, uri))
            return error_set(error, ERROR_INVALID, "%s is given twice", uri);
    }

    SiteHost *host = g_new(SiteHost, 1);
    *host = (SiteHost){.name = g_steal_pointer(&name), .uri = g_strdup(uri)};
    host->uri_host = virt_uri_host(uri);
    g_ptr_array_add(site->hosts, host);
    return true;
}

/* Names a host by the first label of its URI's host, or of its hostname. Numbers duplicates. */
static char *choose_name(const Site *site, const SiteHost *host)
{
    const char *full = host->uri_host && !g_hostname_is_ip_address(host->uri_host)
                           ? host->uri_host
                           : host->survey.hostname;
    g_autofree char *stem = g_strndup(full, strcspn(full, "."));
    char *name = g_strdup(stem);

    for (int n = 2; is_name_taken(site, name); n++) {
        g_free(name);
        name = g_strdup_printf("%s-%d", stem, n);
    }
    return name;
}

static bool ask_host(SiteHost *host, GError **error)
{
    g_autoptr(virConnect) connection = virt_open(host->uri, VIRT_READ_ONLY, error);
    if (!connection)
        return false;
    host->pools = survey_network_pools(connection);
    if (survey_host(connection, &host->survey, error) &&
        (host->vms = survey_vms(connection, error)))
        return true;
    g_prefix_error(error, "%s: ", host->uri);
    return false;
}

static void warn_of_duplicate_uuid(const Site *site, unsigned index)
{
    const SiteHost *host = site->hosts->pdata[index];
    const char *uuid = host->survey.facts->uuid;

    for (unsigned i = 0; uuid && i < index; i++) {
        const SiteHost *other = site->hosts->pdata[i];
        if (g_strcmp0(other->survey.facts->uuid, uuid) == 0) {
            output_note("%s has the host UUID of %s. If they are one machine, remove one of them; "
                        "if not, set host_uuid in libvirtd.conf, or no guest can move between them",
                        host->name, other->name);
            return;
        }
    }
}

bool site_survey(Site *site, const Cli *cli, GStrv targets, GError **error)
{
    site->hosts = g_ptr_array_new_with_free_func(site_host_free);
    for (GStrv target = targets; *target; target++) {
        if (!add_target(site, *target, error))
            return false;
    }
    if (!virt_init(error))
        return false;

    for (unsigned i = 0; i < site->hosts->len; i++) {
        SiteHost *host = site->hosts->pdata[i];
        cli_progress(cli, "Asking %s", host->uri);
        if (!ask_host(host, error))
            return false;
        if (!host->name)
            host->name = choose_name(site, host);

        const HostFacts *facts = host->survey.facts;
        cli_progress(cli, "  %s: %d thread%s, %s, %u guest%s", host->name, facts->cpus,
                     show_plural(facts->cpus), units_size(facts->memory_bytes).text, host->vms->len,
                     show_plural(host->vms->len));
        warn_of_duplicate_uuid(site, i);
    }
    site_find_storage(site);
    return true;
}

static bool has_pool(const SiteHost *host, const NetworkPool *wanted)
{
    for (unsigned i = 0; i < host->pools->len; i++) {
        const NetworkPool *pool = host->pools->pdata[i];
        if (g_str_equal(pool->name, wanted->name) && g_str_equal(pool->origin, wanted->origin))
            return true;
    }
    return false;
}

static void add_if_shared(Site *site, const NetworkPool *pool)
{
    for (unsigned i = 0; i < site->hosts->len; i++) {
        if (!has_pool(site->hosts->pdata[i], pool))
            return;
    }

    g_autofree char *entry = g_strconcat(POOL_PREFIX, pool->name, NULL);
    if (pool->path)
        strings_add(&site->shared_storage, pool->path);
    strings_add(&site->shared_storage, entry);
}

static void add_unshared(Site *site, const VmNeeds *needs)
{
    const Settings settings = {.shared_storage = site->shared_storage};

    for (GStrv disk = needs->disks; disk && *disk; disk++) {
        g_autofree char *folder = g_path_get_dirname(*disk);
        if (!settings_storage_root(&settings, *disk))
            strings_add(&site->other_storage, folder);
    }
    for (GStrv pool = needs->pools; pool && *pool; pool++) {
        g_autofree char *entry = g_strconcat(POOL_PREFIX, *pool, NULL);
        if (!settings_shares_pool(&settings, *pool))
            strings_add(&site->other_storage, entry);
    }
}

/* Only network pools count as shared: the same path may be a different disk on each host. */
void site_find_storage(Site *site)
{
    const SiteHost *first = site->hosts->pdata[0];

    for (unsigned i = 0; i < first->pools->len; i++)
        add_if_shared(site, first->pools->pdata[i]);
    for (unsigned i = 0; i < site->hosts->len; i++) {
        const SiteHost *host = site->hosts->pdata[i];
        for (unsigned j = 0; j < host->vms->len; j++)
            add_unshared(site, &((const VmSpec *)host->vms->pdata[j])->needs);
    }
    strings_sort(site->shared_storage);
    strings_sort(site->other_storage);
}
