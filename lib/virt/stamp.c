#include "virt/stamp.h"

#include <string.h>

#define PREFIX "placerd-boot"
#define ELEMENT "boot"
#define PATH "metadata/*[namespace-uri()='" STAMP_NAMESPACE "']"

char *stamp_read(xmlNode *domain)
{
    return xml_text(domain, PATH "/@id");
}

void stamp_write(xmlNode *domain, const char *boot_id)
{
    for (xmlNode *old; (old = xml_node(domain, PATH)); xmlFreeNode(old))
        xmlUnlinkNode(old);
    if (!boot_id)
        return;

    xmlNode *stamp =
        xmlNewChild(xml_child_or_new(domain, "metadata"), NULL, BAD_CAST ELEMENT, NULL);
    xmlSetNs(stamp, xmlNewNs(stamp, BAD_CAST STAMP_NAMESPACE, BAD_CAST PREFIX));
    xmlSetProp(stamp, BAD_CAST "id", BAD_CAST boot_id);
}

char *stamp_xml(const char *xml, const char *boot_id, GError **error)
{
    g_autoptr(xmlDoc) document = xml_parse(xml, strlen(xml), "domain", error);
    if (!document)
        return NULL;
    stamp_write(xmlDocGetRootElement(document), boot_id);
    return xml_format(xmlDocGetRootElement(document));
}

static bool stamp_saved_image(virDomain *domain, const char *boot_id, GError **error)
{
    if (virDomainHasManagedSaveImage(domain, 0) != 1)
        return true;
    g_autofree char *xml = virDomainManagedSaveGetXMLDesc(domain, VIR_DOMAIN_SAVE_IMAGE_XML_SECURE);
    if (!xml)
        return virt_error(error, "cannot read its managed save image");
    g_autofree char *stamped = stamp_xml(xml, boot_id, error);
    return stamped && (virDomainManagedSaveDefineXML(domain, stamped, 0) == 0 ||
                       virt_error(error, "cannot stamp its managed save image"));
}

/* The definition comes last, because the agent reports its stamp as proof of the whole change. */
bool stamp_domain(virDomain *domain, const char *boot_id, GError **error)
{
    g_autofree char *element =
        boot_id ? g_markup_printf_escaped("<" ELEMENT " id='%s'/>", boot_id) : NULL;
    unsigned which = (virDomainIsActive(domain) == 1 ? VIR_DOMAIN_AFFECT_LIVE : 0) |
                     (virDomainIsPersistent(domain) == 1 ? VIR_DOMAIN_AFFECT_CONFIG : 0);
    return stamp_saved_image(domain, boot_id, error) &&
           (virDomainSetMetadata(domain, VIR_DOMAIN_METADATA_ELEMENT, element,
                                 element ? PREFIX : NULL, STAMP_NAMESPACE, which) == 0 ||
            virt_error(error, "cannot change its boot stamp"));
}
