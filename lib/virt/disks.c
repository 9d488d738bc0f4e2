#include "virt/disks.h"

#include "model/settings.h"

#include <stdlib.h>
#include <string.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(virStoragePool, virStoragePoolFree)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(virStorageVol, virStorageVolFree)

/* A disk's own source, and those of its backing images and external data files. */
#define SOURCES "devices/disk//source"

#define PATH "@file | @dev | @dir"
#define NBD_PORT "10809"

/* The list that a source belongs in, or NULL if the guest only reads it. */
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

/* Ceph, Gluster and iSCSI reach one disk through several servers, so there the name alone counts.
 */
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
    g_autoptr(GPtrArray) sources = xml_nodes(domain, SOURCES);
    for (unsigned i = 0; i < sources->len; i++)
        read_source(sources->pdata[i], spec);
}

static char *volume_path(virConnect *connection, xmlNode *source)
{
    g_autofree char *pool_name = xml_text(source, "@pool");
    g_autofree char *name = xml_text(source, "@volume");
    g_autoptr(virStoragePool) pool = virStoragePoolLookupByName(connection, pool_name);
    g_autoptr(virStorageVol) volume = pool ? virStorageVolLookupByName(pool, name) : NULL;
    return volume ? virStorageVolGetPath(volume) : NULL;
}

/* Two hosts' pools of one name may be two local directories, so it is the path that counts. */
void disks_resolve_volumes(virConnect *connection, xmlNode *domain, VmSpec *spec)
{
    g_autoptr(GPtrArray) sources = xml_nodes(domain, SOURCES "[@pool]");
    for (unsigned i = 0; i < sources->len; i++) {
        g_autofree char *path = volume_path(connection, sources->pdata[i]);
        if (!path)
            strings_add(&spec->needs.blockers, "has a disk that its storage pool cannot find");
        else if (g_path_is_absolute(path))
            add_path(sources->pdata[i], path, spec);
    }
}

static void add_aliases(virConnect *pools, GStrv *names)
{
    g_auto(GStrv) given = g_strdupv(*names);
    for (char **path = given; path && *path; path++) {
        if (!g_path_is_absolute(*path))
            continue;

        /* The kernel's own name for a device, such as /dev/dm-3, differs from host to host. */
        g_autofree char *real = realpath(*path, NULL);
        if (real && !g_str_has_prefix(real, "/dev/") && g_utf8_validate(real, -1, NULL))
            strings_add(names, real);

        g_autoptr(virStorageVol) volume = pools ? virStorageVolLookupByPath(pools, *path) : NULL;
        g_autoptr(virStoragePool) pool = volume ? virStoragePoolLookupByVolume(volume) : NULL;
        if (pool) {
            g_autofree char *name =
                volume_name(virStoragePoolGetName(pool), virStorageVolGetName(volume));
            strings_add(names, name);
        }
    }
}

void disks_add_aliases(virConnect *pools, VmSpec *spec)
{
    add_aliases(pools, &spec->exclusive_disks);
    add_aliases(pools, &spec->shareable_disks);
}
