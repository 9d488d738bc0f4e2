#include "virt/devices.h"

#include "base/loopback.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <string.h>

/* Returns the usual spelling of an IP address, without its zone; NULL for any other address. */
static char *format_address(const struct sockaddr *address)
{
    char text[NI_MAXHOST];
    socklen_t size =
        address->sa_family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6);
    if (getnameinfo(address, size, text, sizeof text, NULL, 0, NI_NUMERICHOST) != 0)
        return NULL;
    return g_strndup(text, strcspn(text, "%"));
}

/* A host name stays as it is. No host lists it, and it most likely names the VM's present host. */
static char *normalize_address(const char *text)
{
    struct addrinfo *parsed;
    if (getaddrinfo(text, NULL, &(struct addrinfo){.ai_flags = AI_NUMERICHOST}, &parsed) != 0)
        return g_strdup(text);
    char *address = format_address(parsed->ai_addr);
    freeaddrinfo(parsed);
    return address;
}

void devices_read_addresses(xmlNode *domain, const char *path, GStrv *list)
{
    g_auto(GStrv) texts = xml_texts(domain, path);
    for (char **text = texts; text && *text; text++) {
        g_autofree char *address = normalize_address(*text);
        if (!g_str_equal(address, "0.0.0.0") && !g_str_equal(address, "::") &&
            !loopback_is_host(address))
            strings_add(list, address);
    }
}

GStrv devices_list_addresses(void)
{
    GStrv addresses = NULL;
    struct ifaddrs *all;
    if (getifaddrs(&all) < 0)
        return NULL;
    for (const struct ifaddrs *each = all; each; each = each->ifa_next) {
        /* Each VM's tap device has a link-local address, which would change the list often. */
        g_autofree char *address = each->ifa_addr ? format_address(each->ifa_addr) : NULL;
        if (address && !g_str_has_prefix(address, "fe80:"))
            strings_add(&addresses, address);
    }
    freeifaddrs(all);
    strings_sort(addresses);
    return addresses;
}

static unsigned read_part(xmlNode *address, const char *attribute)
{
    g_autofree char *text = xml_text(address, attribute);
    return text ? (unsigned)g_ascii_strtoull(text, NULL, 0) : 0;
}

GStrv devices_read_vfio(xmlNode *domain)
{
    g_autoptr(GPtrArray) addresses =
        xml_nodes(domain, "devices/*[self::hostdev[@type='pci' or @type='mdev'] or "
                          "self::interface[@type='hostdev']]/source/address");
    GStrv names = NULL;
    for (unsigned i = 0; i < addresses->len; i++) {
        xmlNode *address = addresses->pdata[i];
        g_autofree char *uuid = xml_text(address, "@uuid");
        g_autofree char *name =
            uuid ? g_ascii_strdown(uuid, -1)
                 : g_strdup_printf("%04x:%02x:%02x.%x", read_part(address, "@domain"),
                                   read_part(address, "@bus"), read_part(address, "@slot"),
                                   read_part(address, "@function"));
        strings_add(&names, name);
    }
    return names;
}

/* The last component of the link `device`/`name`, or NULL. */
static char *read_link(const char *device, const char *name)
{
    g_autofree char *path = g_build_filename(device, name, NULL);
    g_autofree char *target = g_file_read_link(path, NULL);
    return target ? g_path_get_basename(target) : NULL;
}

static char *describe_mdev(const char *device)
{
    return read_link(device, "mdev_type");
}

/* Only a device that is already bound to a VFIO driver counts: the host may be using any other. */
static char *describe_pci(const char *device)
{
    g_autofree char *driver = read_link(device, "driver");
    g_autofree char *path = g_build_filename(device, "modalias", NULL);
    char *identity = NULL;
    if (!driver || !strstr(driver, "vfio") || !g_file_get_contents(path, &identity, NULL, NULL))
        return NULL;
    return g_strstrip(identity);
}

static void list_bus(const char *sys, const char *bus, char *(*describe)(const char *device),
                     GStrv *devices)
{
    g_autofree char *folder = g_build_filename(sys, "bus", bus, "devices", NULL);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *device = g_build_filename(folder, name, NULL);
        g_autofree char *kind = describe(device);
        g_autofree char *entry = kind ? g_strconcat(name, " ", kind, NULL) : NULL;
        if (entry)
            strings_add(devices, entry);
    }
}

GStrv devices_list_vfio(const char *sys)
{
    GStrv devices = NULL;
    list_bus(sys, "pci", describe_pci, &devices);
    list_bus(sys, "mdev", describe_mdev, &devices);
    strings_sort(devices);
    return devices;
}
