#include "virt/disks.h"

#include "virt/pools.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define PATH "@file | @dev | @dir"
#define NBD_PORT "10809"

/* The list of writable disks that a source belongs in, or NULL if it is read-only. */
static GStrv *writable_list(xmlNode *source, VmSpec *spec)
{
    if (xml_node(source, "ancestor::backingStore | "
                         "ancestor::disk[readonly or transient or @device='cdrom']"))
        return NULL;
    return xml_node(source, "ancestor::disk/shareable") ? &spec->shareable_disks
                                                        : &spec->exclusive_disks;
}

static void add_path(xmlNode *source, const char *written, VmSpec *spec)
{
    /* "/srv/images/../local/disk" must not look as if it were under /srv/images. */
    g_autofree char *path = g_canonicalize_filename(written, "/");
    GStrv *writable = writable_list(source, spec);
    strings_add(&spec->needs.disks, path);
    if (writable)
        strings_add(writable, path);
}

static char *volume_name(const char *pool, const char *volume)
{
    return g_strconcat(POOL_PREFIX, pool, "/", volume, NULL);
}

/* Ceph, Gluster and iSCSI reach a disk through several servers, so their names omit the server. */
static char *network_disk_name(xmlNode *source, const char *protocol)
{
    g_autofree char *given = xml_text(source, "@name");
    g_autofree char *socket = xml_text(source, "host/@socket");
    g_autofree char *host = xml_text(source, "host/@name");
    g_autofree char *port = xml_text(source, "host/@port");
    const char *name = given ? given + strspn(given, "/") : "";
    bool nbd = g_str_equal(protocol, "nbd");

    if (g_str_equal(protocol, "iscsi"))
        return g_strconcat("iscsi:", name, strchr(name, '/') ? "" : "/0", NULL);
    if (g_str_equal(protocol, "rbd") || g_str_equal(protocol, "gluster"))
        return g_strconcat(protocol, ":", name, NULL);
    if (socket)
        return g_strconcat(socket, "/", name, NULL);
    g_autofree char *server = g_ascii_strdown(host ? host : "", -1);
    return g_strdup_printf("%s://%s%s%s/%s", protocol, server, port || nbd ? ":" : "",
                           port ? port : (nbd ? NBD_PORT : ""), name);
}

static void read_source(xmlNode *source, VmSpec *spec)
{
    g_autofree char *path = xml_text(source, PATH);
    g_autofree char *pool = xml_text(source, "@pool");
    g_autofree char *volume = xml_text(source, "@volume");
    g_autofree char *protocol = xml_text(source, "@protocol");
    GStrv *writable = writable_list(source, spec);

    if (path)
        add_path(source, path, spec);
    if (pool)
        strings_add(&spec->needs.pools, pool);
    if (writable && (pool || protocol)) {
        g_autofree char *name =
            pool ? volume_name(pool, volume) : network_disk_name(source, protocol);
        strings_add(writable, name);
    }
}

void disks_read(xmlNode *domain, VmSpec *spec)
{
    g_autoptr(GPtrArray) sources = xml_nodes(domain, DISKS_SOURCES);
    for (unsigned i = 0; i < sources->len; i++)
        read_source(sources->pdata[i], spec);
}

void disks_read_other_paths(xmlNode *domain, VmSpec *spec)
{
    g_auto(GStrv) others =
        xml_texts(domain, DISKS_BOOT_FILES " | " DISKS_FOLDERS " | " DISKS_SOCKETS);
    for (char **written = others; written && *written; written++) {
        g_autofree char *path = g_canonicalize_filename(*written, "/");
        strings_add(&spec->needs.disks, path);
    }
}

static char *volume_path(virConnect *connection, xmlNode *source)
{
    g_autofree char *pool_name = xml_text(source, "@pool");
    g_autofree char *name = xml_text(source, "@volume");
    g_autoptr(virStoragePool) pool = virStoragePoolLookupByName(connection, pool_name);
    g_autoptr(virStorageVol) volume = pool ? virStorageVolLookupByName(pool, name) : NULL;
    return volume ? virStorageVolGetPath(volume) : NULL;
}

bool disks_is_device(const char *path)
{
    return g_str_has_prefix(path, "/dev/") && !g_str_has_prefix(path, "/dev/shm/");
}

char *disks_source_path(virConnect *connection, xmlNode *source)
{
    g_autofree char *path =
        xml_node(source, "@pool") ? volume_path(connection, source) : xml_text(source, PATH);
    bool is_file = path && (g_path_is_absolute(path) || !xml_node(source, "@pool"));
    return is_file ? g_canonicalize_filename(path, "/") : NULL;
}

/* Pools of the same name on two hosts may both be local directories, so the path is needed too. */
void disks_resolve_volumes(virConnect *connection, xmlNode *domain, VmSpec *spec)
{
    g_autoptr(GPtrArray) sources = xml_nodes(domain, DISKS_SOURCES "[@pool]");
    for (unsigned i = 0; i < sources->len; i++) {
        g_autofree char *path = volume_path(connection, sources->pdata[i]);
        if (!path)
            strings_add(&spec->needs.blockers, "has a disk that its storage pool cannot find");
        else if (g_path_is_absolute(path))
            add_path(sources->pdata[i], path, spec);
    }
}

static bool refresh_for(virConnect *connection, xmlNode *source, GError **error)
{
    g_autofree char *name = xml_text(source, "@pool");
    g_autofree char *volume = xml_text(source, "@volume");
    g_autoptr(virConnect) writable = virt_reopen(connection, error);
    if (!writable)
        return false;
    g_autoptr(virStoragePool) pool = virStoragePoolLookupByName(writable, name);
    if (!pool || virStoragePoolRefresh(pool, 0) < 0)
        return virt_error(error, "cannot refresh the storage pool %s on the target", name);

    g_autofree char *path = volume_path(writable, source);
    return path || error_set(error, ERROR_REFUSED,
                             "the storage pool %s on the target has no volume %s", name, volume);
}

bool disks_find_volumes(virConnect *target, xmlNode *domain, GStrv copied_pools, GError **error)
{
    g_autoptr(GPtrArray) sources = xml_nodes(domain, DISKS_SOURCES "[@pool]");
    for (unsigned i = 0; i < sources->len; i++) {
        g_autofree char *pool = xml_text(sources->pdata[i], "@pool");
        if (strings_contain(copied_pools, pool))
            continue;
        g_autofree char *path = volume_path(target, sources->pdata[i]);
        if (!path && !refresh_for(target, sources->pdata[i], error))
            return false;
    }
    return true;
}

static void add_alias(GStrv *names, const char *path)
{
    if (g_utf8_validate(path, -1, NULL))
        strings_add(names, path);
}

/* Adds the links in `folder` that lead to `disk`. Regular files are skipped with no stat(). */
static void add_links(GStrv *names, const char *folder, const struct stat *disk)
{
    DIR *entries = opendir(folder);
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        struct stat target;
        if (entry->d_type == DT_REG || fstatat(dirfd(entries), entry->d_name, &target, 0) < 0 ||
            target.st_dev != disk->st_dev || target.st_ino != disk->st_ino)
            continue;
        g_autofree char *path = g_build_filename(folder, entry->d_name, NULL);
        add_alias(names, path);
    }
    if (entries)
        closedir(entries);
}

/* LVM calls a volume both mapper/GROUP-VOLUME, with any other hyphen doubled, and GROUP/VOLUME. */
static void add_device_links(GStrv *names, const char *devices, const struct stat *disk)
{
    g_autofree char *by_id = g_build_filename(devices, "disk/by-id", NULL);
    g_autofree char *mapper = g_build_filename(devices, "mapper", NULL);
    g_auto(GStrv) mapped = NULL;
    add_links(names, by_id, disk);
    add_links(&mapped, mapper, disk);
    strings_add_all(names, mapped);
    for (char **path = mapped; path && *path; path++) {
        g_auto(GStrv) parts = g_regex_split_simple("(?<!-)-(?!-)", strrchr(*path, '/') + 1, 0, 0);
        g_autoptr(GString) group = g_string_new(parts[0]);
        g_string_replace(group, "--", "-", 0);
        g_autofree char *folder = g_build_filename(devices, group->str, NULL);
        add_links(names, folder, disk);
    }
}

static void add_other_paths(GStrv *names, const char *path, const char *devices)
{
    g_autofree char *real = realpath(path, NULL);
    struct stat disk;
    if (!real || stat(real, &disk) < 0)
        return;

    /* The kernel's own name for a device, such as /dev/dm-3, differs from host to host. */
    g_autofree char *real_folder = g_path_get_dirname(real);
    g_autofree char *folder = g_path_get_dirname(path);
    if (g_str_equal(real_folder, devices)) {
        add_device_links(names, devices, &disk);
        return;
    }
    add_alias(names, real);
    add_links(names, real_folder, &disk);
    if (!g_str_equal(folder, real_folder))
        add_links(names, folder, &disk);
}

static void add_aliases(virConnect *pools, const char *devices, GStrv *names)
{
    g_auto(GStrv) given = g_strdupv(*names);
    for (char **path = given; path && *path; path++) {
        if (!g_path_is_absolute(*path))
            continue;
        add_other_paths(names, *path, devices);

        g_autoptr(virStorageVol) volume = pools ? virStorageVolLookupByPath(pools, *path) : NULL;
        g_autoptr(virStoragePool) pool = volume ? virStoragePoolLookupByVolume(volume) : NULL;
        if (pool && !pool_is_temporary(pool)) {
            g_autofree char *name =
                volume_name(virStoragePoolGetName(pool), virStorageVolGetName(volume));
            strings_add(names, name);
        }
    }
}

void disks_add_aliases(virConnect *pools, const char *devices, VmSpec *spec)
{
    add_aliases(pools, devices, &spec->exclusive_disks);
    add_aliases(pools, devices, &spec->shareable_disks);
}
