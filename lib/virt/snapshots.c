#include "virt/snapshots.h"

#include "virt/domain_xml.h"
#include "virt/stamp.h"

#include <string.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(virDomainSnapshot, virDomainSnapshotFree)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(virDomainCheckpoint, virDomainCheckpointFree)

/* `count` is the result of the last libvirt call. A driver that lacks the call has none. */
static bool check_count(int count, const char *what, GError **error)
{
    return count >= 0 || virGetLastErrorCode() == VIR_ERR_NO_SUPPORT ||
           virt_error(error, "cannot list the guest's %s", what);
}

bool snapshots_exist(virDomain *domain, bool *exist, GError **error)
{
    int snapshots = virDomainSnapshotNum(domain, 0);
    if (!check_count(snapshots, "snapshots", error))
        return false;
    int checkpoints = virDomainListAllCheckpoints(domain, NULL, 0);
    *exist = snapshots > 0 || checkpoints > 0;
    return check_count(checkpoints, "checkpoints", error);
}

/* Takes `xml`, the result of the last libvirt call, as item `index` of a list of `count`. */
static bool keep_xml(GStrv *list, int index, int count, char *xml, int64_t *left_bytes,
                     GError **error)
{
    if (!xml)
        return virt_error(error, "cannot read a snapshot or checkpoint of the guest");
    if (!*list)
        *list = g_new0(char *, count + 1);
    (*list)[index] = xml;
    *left_bytes -= (int64_t)strlen(xml);
    return *left_bytes >= 0 ||
           error_set(
               error, ERROR_REFUSED,
               "the metadata of the guest's snapshots and checkpoints is over the limit of %s",
               units_size(SNAPSHOTS_MAX_BYTES).text);
}

static bool read_current(virDomain *domain, char **name, GError **error)
{
    g_autoptr(virDomainSnapshot) current = virDomainSnapshotCurrent(domain, 0);
    if (!current)
        return virGetLastErrorCode() == VIR_ERR_NO_DOMAIN_SNAPSHOT ||
               virt_error(error, "cannot read the guest's current snapshot");
    *name = g_strdup(virDomainSnapshotGetName(current));
    return true;
}

static bool read_checkpoints(virDomain *domain, GStrv *list, int64_t *left_bytes, GError **error)
{
    g_autofree virDomainCheckpoint **all = NULL;
    int count = virDomainListAllCheckpoints(domain, &all, VIR_DOMAIN_CHECKPOINT_LIST_TOPOLOGICAL);
    bool read = check_count(count, "checkpoints", error);

    for (int i = 0; i < count; i++) {
        read = read &&
               keep_xml(list, i, count,
                        virDomainCheckpointGetXMLDesc(all[i], VIR_DOMAIN_CHECKPOINT_XML_SECURE),
                        left_bytes, error);
        virDomainCheckpointFree(all[i]);
    }
    return read;
}

bool snapshots_read(virDomain *domain, SnapshotsScope scope, SnapshotSet *set, GError **error)
{
    unsigned flags = scope == SNAPSHOTS_PUBLIC ? 0 : VIR_DOMAIN_SNAPSHOT_XML_SECURE;
    int64_t left_bytes = scope == SNAPSHOTS_CARRIED ? SNAPSHOTS_MAX_BYTES : INT64_MAX;
    g_autofree virDomainSnapshot **all = NULL;
    int count = virDomainListAllSnapshots(domain, &all, VIR_DOMAIN_SNAPSHOT_LIST_TOPOLOGICAL);
    bool read = check_count(count, "snapshots", error);

    for (int i = 0; i < count; i++) {
        read = read && keep_xml(&set->snapshots, i, count,
                                virDomainSnapshotGetXMLDesc(all[i], flags), &left_bytes, error);
        virDomainSnapshotFree(all[i]);
    }
    return read && (count <= 0 || read_current(domain, &set->current_snapshot, error)) &&
           (scope != SNAPSHOTS_CARRIED ||
            read_checkpoints(domain, &set->checkpoints, &left_bytes, error));
}

static bool define_snapshot(virDomain *domain, const char *xml, const char *current,
                            const char *boot_id, GError **error)
{
    g_autoptr(xmlDoc) document = xml_parse(xml, strlen(xml), "domainsnapshot", error);
    if (!document)
        return false;

    xmlNode *root = xmlDocGetRootElement(document);
    g_autoptr(GPtrArray) domains = xml_nodes(root, "domain | inactiveDomain");
    for (unsigned i = 0; i < domains->len; i++)
        stamp_write(domains->pdata[i], boot_id);

    /* To libvirt, spaces around a name are part of it. */
    xmlChar *name = xmlNodeGetContent(xml_node(root, "name"));
    unsigned flags = VIR_DOMAIN_SNAPSHOT_CREATE_REDEFINE |
                     (xmlStrEqual(name, BAD_CAST current) ? VIR_DOMAIN_SNAPSHOT_CREATE_CURRENT : 0);
    g_autofree char *stamped = xml_format(root);
    g_autoptr(virDomainSnapshot) snapshot = virDomainSnapshotCreateXML(domain, stamped, flags);
    if (!snapshot)
        virt_error(error, "cannot define the snapshot %s", name ? (char *)name : "with no name");
    xmlFree(name);
    return snapshot != NULL;
}

static bool define_snapshots(virDomain *domain, const SnapshotSet *set, const char *boot_id,
                             GError **error)
{
    g_autofree char *own = NULL;
    if (set->snapshots && !read_current(domain, &own, error))
        return false;
    for (char **xml = set->snapshots; xml && *xml; xml++) {
        if (!define_snapshot(domain, *xml, own ? own : set->current_snapshot, boot_id, error))
            return false;
    }
    return true;
}

/* They are not validated: one whose bitmap was broken before the move must not stop the others. */
static bool define_checkpoints(virDomain *domain, GStrv checkpoints, GError **error)
{
    for (char **xml = checkpoints; xml && *xml; xml++) {
        g_autoptr(virDomainCheckpoint) checkpoint =
            virDomainCheckpointCreateXML(domain, *xml, VIR_DOMAIN_CHECKPOINT_CREATE_REDEFINE);
        if (!checkpoint)
            return virt_error(error, "cannot define a checkpoint");
    }
    return true;
}

bool snapshots_define(virDomain *domain, const SnapshotSet *set, GError **error)
{
    g_autoptr(xmlDoc) definition = domain_xml_fetch(domain, VIR_DOMAIN_XML_INACTIVE, error);
    if (!definition)
        return false;

    g_autofree char *boot_id = stamp_read(xmlDocGetRootElement(definition));
    return define_snapshots(domain, set, boot_id, error) &&
           define_checkpoints(domain, set->checkpoints, error);
}

bool snapshots_stamp(virDomain *domain, const char *boot_id, GError **error)
{
    g_auto(SnapshotSet) set = {0};
    return snapshots_read(domain, SNAPSHOTS_SECURE, &set, error) &&
           define_snapshots(domain, &set, boot_id, error);
}

/* Each tree goes in one call. Removing the current snapshot alone would make its parent current. */
bool snapshots_forget(virDomain *domain, GError **error)
{
    unsigned flags = VIR_DOMAIN_SNAPSHOT_DELETE_CHILDREN | VIR_DOMAIN_SNAPSHOT_DELETE_METADATA_ONLY;
    g_autofree virDomainSnapshot **roots = NULL;
    int count = virDomainListAllSnapshots(domain, &roots, VIR_DOMAIN_SNAPSHOT_LIST_ROOTS);
    bool removed = check_count(count, "snapshots", error);

    for (int i = 0; i < count; i++) {
        removed = removed && (virDomainSnapshotDelete(roots[i], flags) == 0 ||
                              virt_error(error, "cannot take the snapshots off the source"));
        virDomainSnapshotFree(roots[i]);
    }
    return removed;
}
