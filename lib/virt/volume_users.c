#include "virt/volume_users.h"

#include "virt/blockers.h"
#include "virt/disks.h"
#include "virt/domain.h"
#include "virt/domain_xml.h"
#include "virt/snapshots.h"

#include <string.h>

/* XPaths from the root of a domain or of a snapshot. */
#define ANY_PATH "//@*[starts-with(., '/')] | //text()[starts-with(normalize-space(), '/')]"
#define OPENED_FILES "//os/nvram/text() | //os/kernel | //os/initrd | //os/dtb | //@file"
#define SOURCES "//disk//source"

typedef struct {
    const VolumeQuery *query;
    GHashTable *raw; /* the paths of raw disks, in which a guest can forge any header */
    bool found;
} UserSearch;

static bool is_same_file(const VolumeInfo *one, const VolumeInfo *other)
{
    return one->exists && one->file_bytes == other->file_bytes &&
           one->data_bytes == other->data_bytes && g_strcmp0(one->modified, other->modified) == 0 &&
           g_strcmp0(one->changed, other->changed) == 0;
}

/*
 * `has_chain` says that the file's header may name a backing file that no XML does. Otherwise a
 * file on shared storage is not examined, because it is no other name for a local one.
 */
static bool search_file(UserSearch *search, const char *written, bool has_chain, GError **error)
{
    g_autofree char *path = g_canonicalize_filename(written, "/");
    for (int depth = 0; path && !search->found && depth < DISKS_MAX_CHAIN; depth++) {
        g_auto(VolumeInfo) info = {0};
        search->found = g_str_equal(path, search->query->path);
        if (search->found || (!has_chain && settings_storage_root(search->query->settings, path)))
            return true;
        if (!disks_is_device(path) && !volume_read_path(search->query->folders, path, &info, error))
            return false;
        search->found = is_same_file(&info, search->query->info);
        replace_text(&path, has_chain ? info.backing : NULL);
    }
    return true;
}

/* A volume that its pool does not list, as an inactive one does not, may still be in its folder. */
static bool search_source(UserSearch *search, xmlNode *source, bool running, GError **error)
{
    g_autofree char *path = disks_source_path(search->query->host, source);
    g_autofree char *pool_name = xml_text(source, "@pool");
    g_autofree char *volume = xml_text(source, "@volume");
    if (!path && pool_name && volume) {
        g_autoptr(virStoragePool) pool = virStoragePoolLookupByName(search->query->host, pool_name);
        if (!pool && virGetLastErrorCode() != VIR_ERR_NO_STORAGE_POOL)
            return virt_error(error, "cannot read the storage pool %s", pool_name);
        g_autofree char *folder =
            pool ? pool_folder(pool) : g_path_get_dirname(search->query->path);
        path = folder ? g_build_filename(folder, volume, NULL) : NULL;
    }

    bool is_raw = xml_node(source, "../*[self::driver or self::format][@type='raw']");
    if (path && is_raw)
        g_hash_table_add(search->raw, g_strdup(path));

    /* A running domain's XML has the whole chain. */
    return !path || search_file(search, path, !running && !is_raw, error);
}

static bool search_xml(UserSearch *search, const char *xml, const char *root_name, GError **error)
{
    g_autoptr(xmlDoc) document = xml_parse(xml, strlen(xml), root_name, error);
    if (!document)
        return false;

    xmlNode *root = xmlDocGetRootElement(document);
    g_auto(GStrv) named = xml_texts(root, ANY_PATH);
    g_auto(GStrv) arguments = xml_texts(root, "//" QEMU_ARGUMENTS_PATH "/@value");
    search->found |= strings_contain(named, search->query->path);
    for (char **argument = arguments; argument && *argument; argument++)
        search->found |= strstr(*argument, search->query->path) != NULL;

    g_auto(GStrv) opened = xml_texts(root, OPENED_FILES);
    for (char **path = opened; path && *path; path++) {
        if (!search_file(search, *path, false, error))
            return false;
    }
    g_autoptr(GPtrArray) sources = xml_nodes(root, SOURCES);
    bool running = xml_node(root, "self::domain[@id]");
    for (unsigned i = 0; i < sources->len; i++) {
        if (!search_source(search, sources->pdata[i], running, error))
            return false;
    }
    return true;
}

/* Takes `xml`, which is the result of the last libvirt call. */
static bool search_definition(UserSearch *search, char *xml, GError **error)
{
    bool searched = xml ? search_xml(search, xml, "domain", error)
                        : virt_error(error, "cannot read its definition");
    g_free(xml);
    return searched;
}

static bool search_domain(UserSearch *search, virDomain *domain, GError **error)
{
    g_auto(SnapshotSet) set = {0};
    if (!search_definition(search, virDomainGetXMLDesc(domain, 0), error) ||
        !search_definition(search, virDomainGetXMLDesc(domain, VIR_DOMAIN_XML_INACTIVE), error) ||
        !snapshots_read(domain, SNAPSHOTS_PUBLIC, &set, error))
        return false;
    for (char **xml = set.snapshots; xml && *xml; xml++) {
        if (!search_xml(search, *xml, "domainsnapshot", error))
            return false;
    }
    int saved = virDomainHasManagedSaveImage(domain, 0);
    if (saved < 0)
        return virt_error(error, "cannot look for its saved memory");
    return !saved || search_definition(search, virDomainManagedSaveGetXMLDesc(domain, 0), error);
}

/* A domain that has gone since it was listed uses nothing. */
static bool search_listed(UserSearch *search, virDomain *domain, bool is_own, VolumeUser *user,
                          GError **error)
{
    g_autofree char *name = g_strdup(virDomainGetName(domain));
    g_autoptr(GError) failure = NULL;
    if (!search_domain(search, domain, &failure) && failure->code != ERROR_NOT_FOUND)
        return error_set(error, ERROR_FAILED, "cannot tell whether %s uses it: %s", name,
                         failure->message);
    if (search->found)
        *user = (VolumeUser){g_steal_pointer(&name), is_own};
    return true;
}

static bool search_domains(UserSearch *search, VolumeUser *user, GError **error)
{
    g_autoptr(GPtrArray) domains = domain_list(search->query->host, 0, error);
    if (!domains)
        return false;

    for (int pass = 0; pass < 2; pass++) {
        for (unsigned i = 0; i < domains->len && !search->found; i++) {
            bool is_own = domain_has_uuid(domains->pdata[i], search->query->own);
            if (is_own == (pass == 0) &&
                !search_listed(search, domains->pdata[i], is_own, user, error))
                return false;
        }
    }
    return true;
}

/* A volume that has gone since it was listed uses nothing. */
static bool search_volume(UserSearch *search, const char *folder, virStorageVol *volume,
                          VolumeUser *user, GError **error)
{
    g_autofree char *path = g_build_filename(folder, virStorageVolGetName(volume), NULL);
    if (g_hash_table_contains(search->raw, path))
        return true;

    g_auto(VolumeInfo) info = {0};
    g_autofree char *xml = virStorageVolGetXMLDesc(volume, 0);
    if (!xml)
        return virGetLastErrorCode() == VIR_ERR_NO_STORAGE_VOL ||
               virt_error(error, "cannot examine %s", path);
    if (!volume_parse(xml, &info, error) ||
        (info.backing && !search_file(search, info.backing, false, error)))
        return false;
    if (search->found)
        user->name = g_strconcat("the image ", path, NULL);
    return true;
}

/* Shared pools are not refreshed, since that reads every image and a failure would stop them. */
static bool search_pool(UserSearch *search, virStoragePool *pool, VolumeUser *user, GError **error)
{
    g_autofree char *folder = pool_folder(pool);
    if (!folder || virStoragePoolIsActive(pool) == 0)
        return true;
    if (pool_is_temporary(pool) || !settings_storage_root(search->query->settings, folder))
        pool = folders_open(search->query->folders, folder, error);
    if (!pool)
        return false;

    g_autofree virStorageVol **volumes = NULL;
    int count = virStoragePoolListAllVolumes(pool, &volumes, 0);
    bool searched = count >= 0 || virt_error(error, "cannot list the volumes in %s", folder);
    for (int i = 0; i < count; i++) {
        searched =
            searched && (search->found || search_volume(search, folder, volumes[i], user, error));
        virStorageVolFree(volumes[i]);
    }
    return searched;
}

bool volume_find_user(const VolumeQuery *query, VolumeUser *user, GError **error)
{
    g_autoptr(GHashTable) raw = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    UserSearch search = {.query = query, .raw = raw};
    g_autoptr(GPtrArray) pools =
        search_domains(&search, user, error) ? pools_list(query->host, error) : NULL;
    if (!pools)
        return false;
    for (unsigned i = 0; i < pools->len && !search.found; i++) {
        if (!search_pool(&search, pools->pdata[i], user, error))
            return false;
    }
    return true;
}
