#include "virt/networks.h"

#include "virt/xml.h"

#include <string.h>

static void local_network_free(void *data)
{
    LocalNetwork *network = data;
    g_free(network->name);
    g_free(network->bridge);
    g_free(network);
}

/* NULL for the forward modes that put a VM on a segment outside its host. */
static const char *local_kind(xmlNode *network)
{
    if (!xml_node(network, "forward[not(@mode='none')]"))
        return "isolated";
    if (xml_node(network, "forward[@mode='route' or @mode='open']"))
        return "routed";
    return xml_node(network, "forward[not(@mode) or @mode='nat']") ? "NAT" : NULL;
}

static bool add_if_local(GPtrArray *local, virNetwork *network)
{
    g_autofree char *xml = virNetworkGetXMLDesc(network, 0);
    if (!xml)
        return virGetLastErrorCode() == VIR_ERR_NO_NETWORK;
    g_autoptr(xmlDoc) document = xml_parse(xml, strlen(xml), "network", NULL);
    if (!document)
        return false;

    xmlNode *root = xmlDocGetRootElement(document);
    const char *kind = local_kind(root);
    if (kind) {
        LocalNetwork found = {xml_text(root, "name"), xml_text(root, "bridge/@name"), kind};
        g_ptr_array_add(local, g_memdup2(&found, sizeof found));
    }
    return true;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp((*(LocalNetwork *const *)a)->name, (*(LocalNetwork *const *)b)->name);
}

GPtrArray *networks_list_local(virConnect *connection)
{
    g_autoptr(GPtrArray) local = g_ptr_array_new_with_free_func(local_network_free);
    g_autofree virNetwork **networks = NULL;
    int count = virConnectListAllNetworks(connection, &networks, 0);
    bool complete = count >= 0;
    for (int i = 0; i < count; i++) {
        complete = complete && add_if_local(local, networks[i]);
        virNetworkFree(networks[i]);
    }
    g_ptr_array_sort(local, compare_names);
    return complete ? g_steal_pointer(&local) : NULL;
}

GStrv networks_names(const GPtrArray *local)
{
    GStrv names = NULL;
    for (unsigned i = 0; local && i < local->len; i++)
        strings_add(&names, ((const LocalNetwork *)local->pdata[i])->name);
    return names;
}

const LocalNetwork *networks_find_used(const GPtrArray *local, const VmNeeds *needs)
{
    for (unsigned i = 0; local && i < local->len; i++) {
        const LocalNetwork *network = local->pdata[i];
        if (strings_contain(needs->networks, network->name) ||
            (network->bridge && strings_contain(needs->bridges, network->bridge)))
            return network;
    }
    return NULL;
}

void networks_block(VmSpec *spec, const char *what)
{
    if (spec->movable_given)
        return;
    g_autofree char *reason = g_strdup_printf(
        "is on %s, so a move would cut it off (`placerctl tag --movable always` accepts that)",
        what);
    strings_add(&spec->needs.blockers, reason);
}

void networks_add_blocker(const GPtrArray *local, VmSpec *spec)
{
    const LocalNetwork *used = networks_find_used(local, &spec->needs);
    if (used) {
        g_autofree char *what = g_strdup_printf("the %s network %s", used->kind, used->name);
        networks_block(spec, what);
    } else if (!local && spec->needs.networks && !spec->movable_given) {
        strings_add(&spec->needs.blockers, "is on a network that libvirt cannot describe just now");
    }
}
