#include "virt/snapshots.h"

#include "virt/stamp.h"

#include <string.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(virDomainSnapshot, virDomainSnapshotFree)

static bool copy_one(virDomainSnapshot *snapshot, virDomain *to, const char *boot_id,
                     bool sets_current, GError **error)
{
    const char *name = virDomainSnapshotGetName(snapshot);
    g_autofree char *xml = virDomainSnapshotGetXMLDesc(snapshot, VIR_DOMAIN_SNAPSHOT_XML_SECURE);
    if (!xml)
        return virt_error(error, "cannot read the snapshot %s", name);
    g_autoptr(xmlDoc) document = xml_parse(xml, strlen(xml), "domainsnapshot", error);
    if (!document)
        return false;

    xmlNode *root = xmlDocGetRootElement(document);
    g_autoptr(GPtrArray) domains = xml_nodes(root, "domain | inactiveDomain");
    for (unsigned i = 0; i < domains->len; i++)
        stamp_write(domains->pdata[i], boot_id);

    bool current = sets_current && virDomainSnapshotIsCurrent(snapshot, 0) == 1;
    g_autofree char *stamped = xml_format(root);
    g_autoptr(virDomainSnapshot) copy = virDomainSnapshotCreateXML(
        to, stamped,
        VIR_DOMAIN_SNAPSHOT_CREATE_REDEFINE | (current ? VIR_DOMAIN_SNAPSHOT_CREATE_CURRENT : 0));
    return copy || virt_error(error, "cannot define the snapshot %s", name);
}

bool snapshots_copy(virDomain *from, virDomain *to, const char *boot_id, GError **error)
{
    bool sets_current = from == to || virDomainHasCurrentSnapshot(to, 0) == 0;
    g_autofree virDomainSnapshot **snapshots = NULL;
    int count = virDomainListAllSnapshots(from, &snapshots, VIR_DOMAIN_SNAPSHOT_LIST_TOPOLOGICAL);
    bool copied = count >= 0 || virt_error(error, "cannot list its snapshots");

    for (int i = 0; i < count; i++) {
        copied = copied && copy_one(snapshots[i], to, boot_id, sets_current, error);
        virDomainSnapshotFree(snapshots[i]);
    }
    return copied;
}
