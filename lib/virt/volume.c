#include "virt/volume.h"

#include "base/units.h"
#include "virt/xml.h"

#include <inttypes.h>
#include <string.h>

void volume_info_clear(VolumeInfo *info)
{
    g_free(info->backing);
    g_free(info->backing_format);
    g_free(info->modified);
    g_free(info->changed);
    *info = (VolumeInfo){0};
}

static int64_t read_bytes(xmlNode *volume, const char *path)
{
    g_autofree char *text = xml_text(volume, path);
    uint64_t bytes = text ? g_ascii_strtoull(text, NULL, 10) : 0;
    return (int64_t)MIN(bytes, PIB);
}

bool volume_parse(const char *xml, VolumeInfo *info, GError **error)
{
    g_autoptr(xmlDoc) document = xml_parse(xml, strlen(xml), "volume", error);
    if (!document)
        return false;

    xmlNode *root = xmlDocGetRootElement(document);
    g_autofree char *backing = xml_text(root, "backingStore/path[starts-with(., '/')]");
    *info = (VolumeInfo){
        .exists = true,
        .is_special = !xml_node(root, "@type[.='file']"),
        .is_qcow2 = xml_node(root, "target/format[@type='qcow2']"),
        .is_encrypted = xml_node(root, "target/encryption"),
        .virtual_bytes = read_bytes(root, "capacity"),
        .file_bytes = read_bytes(root, "physical"),
        .data_bytes = read_bytes(root, "allocation"),
        .backing = backing ? g_canonicalize_filename(backing, "/") : NULL,
        .backing_format = xml_text(root, "backingStore/format/@type"),
        .modified = xml_text(root, "target/timestamps/mtime"),
        .changed = xml_text(root, "target/timestamps/ctime"),
    };
    return true;
}

bool volume_read(virStorageVol *volume, VolumeInfo *info, GError **error)
{
    g_autofree char *name = g_strdup(virStorageVolGetName(volume));
    g_autofree char *xml = virStorageVolGetXMLDesc(volume, 0);
    return xml ? volume_parse(xml, info, error) : virt_error(error, "cannot examine %s", name);
}

bool volume_read_path(Folders *folders, const char *path, VolumeInfo *info, GError **error)
{
    g_autoptr(virStorageVol) volume = NULL;
    g_autoptr(GError) failure = NULL;
    if (folders_find(folders, path, &volume, &failure))
        return !volume || volume_read(volume, info, error);
    if (failure->code == ERROR_NOT_FOUND)
        return true;
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

virStorageVol *volume_get(Folders *folders, const char *path, const char *host, GError **error)
{
    virStorageVol *volume = NULL;
    if (!folders_find(folders, path, &volume, error))
        g_prefix_error(error, "on the %s, ", host);
    else if (!volume)
        error_set(error, ERROR_REFUSED, "%s is no longer on the %s", path, host);
    return volume;
}

/* A qcow2 file of version 2, which is libvirt's default, would lose the checkpoints' bitmaps. */
bool volume_create(Folders *folders, const LocalDisk *disk, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(disk->path);
    g_autofree char *name = g_path_get_basename(disk->path);
    g_autofree char *escaped = g_markup_escape_text(name, -1);
    g_autofree char *xml = g_strdup_printf(
        "<volume><name>%s</name><capacity>%" PRId64 "</capacity><allocation>0</allocation>"
        "<target>%s</target></volume>",
        escaped, disk->live_format ? disk->size_bytes : 0,
        g_strcmp0(disk->live_format, "qcow2") == 0 ? "<format type='qcow2'/><compat>1.1</compat>"
                                                   : "<format type='raw'/>");

    virStoragePool *pool = folders_open(folders, folder, error);
    g_autoptr(virStorageVol) volume = pool ? virStorageVolCreateXML(pool, xml, 0) : NULL;
    return pool && (volume || virt_error(error, "cannot make %s on the target", disk->path));
}
