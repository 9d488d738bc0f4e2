/*
 * The addresses and VFIO devices that a VM's QEMU opens on whichever host it starts. VMs and hosts
 * name them in the same way here, so that the planner can compare the two. Any thread may call.
 */
#pragma once

#include "virt/xml.h"

/* XPath from <domain> to the addresses on which its consoles and its character devices listen. */
#define DEVICES_CONSOLE_ADDRESSES                                                                  \
    "devices/graphics[not(listen)]/@listen | devices/graphics/listen[@type='address']/@address"
#define DEVICES_SERVER_ADDRESSES "devices/*[@type='tcp' or @type='udp']/source[@mode='bind']/@host"

/* Adds the addresses at `path` to `list`, except wildcard and loopback ones. */
void devices_read_addresses(xmlNode *domain, const char *path, GStrv *list);

/* The PCI addresses and the mediated devices' UUIDs that a domain passes through. */
GStrv devices_read_vfio(xmlNode *domain);

/* For HostFacts.addresses, on this machine. */
GStrv devices_list_addresses(void);

/* For HostFacts.vfio_devices. `sys` is normally /sys. */
GStrv devices_list_vfio(const char *sys);
