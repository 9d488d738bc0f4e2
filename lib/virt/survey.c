#include "virt/survey.h"

#include "virt/domain.h"
#include "virt/domain_xml.h"
#include "virt/host_facts.h"
#include "virt/xml.h"

#include <string.h>

/* libvirt gives the owner of its QEMU processes as "+UID:+GID". */
static int read_qemu_gid(virConnect *connection)
{
    g_autofree char *xml = virConnectGetCapabilities(connection);
    g_autoptr(xmlDoc) document = xml ? xml_parse(xml, strlen(xml), "capabilities", NULL) : NULL;
    g_autofree char *owner =
        document ? xml_text(xmlDocGetRootElement(document), "host/secmodel[model='dac']/baselabel")
                 : NULL;
    const char *colon = owner ? strchr(owner, ':') : NULL;
    return colon ? (int)g_ascii_strtoll(colon + 1, NULL, 10) : 0;
}

bool survey_host(virConnect *connection, HostSurvey *survey, GError **error)
{
    if (!(survey->facts = host_facts_inspect(connection, error)))
        return false;
    virConnectGetLibVersion(connection, &survey->libvirt_version);
    virConnectGetVersion(connection, &survey->qemu_version);
    survey->qemu_gid = read_qemu_gid(connection);
    survey->hostname = virConnectGetHostname(connection);
    return survey->hostname || virt_error(error, "cannot read the host's name");
}

void survey_clear(HostSurvey *survey)
{
    g_clear_pointer(&survey->facts, host_facts_unref);
    g_clear_pointer(&survey->hostname, g_free);
}

GPtrArray *survey_vms(virConnect *connection, GError **error)
{
    g_autoptr(GPtrArray) domains = domain_list(connection, 0, error);
    if (!domains)
        return NULL;

    GPtrArray *vms = g_ptr_array_new_with_free_func((GDestroyNotify)vm_spec_unref);
    for (unsigned i = 0; i < domains->len; i++) {
        VmSpec *spec = domain_xml_inspect(domains->pdata[i], NULL);
        if (spec)
            g_ptr_array_add(vms, spec);
    }
    return vms;
}

NetworkPool *network_pool_parse(const char *xml)
{
    g_autoptr(xmlDoc) document = xml_parse(xml, strlen(xml), "pool", NULL);
    xmlNode *root = document ? xmlDocGetRootElement(document) : NULL;
    g_autofree char *name = root ? xml_text(root, "name") : NULL;
    if (!name || !xml_node(root, "source/host"))
        return NULL;

    g_auto(GStrv) parts = xml_texts(root, "@type | source/host/@name | source/dir/@path | "
                                          "source/device/@path | source/name | target/path");
    NetworkPool pool = {
        .name = g_steal_pointer(&name),
        .origin = parts ? g_strjoinv(" ", parts) : g_strdup(""),
        .path = xml_text(root, "self::*[@type='netfs']/target/path"),
    };
    return g_memdup2(&pool, sizeof pool);
}

void network_pool_free(NetworkPool *pool)
{
    g_free(pool->name);
    g_free(pool->origin);
    g_free(pool->path);
    g_free(pool);
}

GPtrArray *survey_network_pools(virConnect *connection)
{
    GPtrArray *found = g_ptr_array_new_with_free_func((GDestroyNotify)network_pool_free);
    g_autofree virStoragePool **pools = NULL;
    int count =
        virConnectListAllStoragePools(connection, &pools, VIR_CONNECT_LIST_STORAGE_POOLS_ACTIVE);
    for (int i = 0; i < count; i++) {
        g_autofree char *xml = virStoragePoolGetXMLDesc(pools[i], 0);
        NetworkPool *pool = xml ? network_pool_parse(xml) : NULL;
        if (pool)
            g_ptr_array_add(found, pool);
        virStoragePoolFree(pools[i]);
    }
    return found;
}
