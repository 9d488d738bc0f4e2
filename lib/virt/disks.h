/* Reads where a domain's disks are, and which of them it can write to. Any thread may call. */
#pragma once

#include "model/vm.h"
#include "virt/connection.h"
#include "virt/xml.h"

#define DISKS_MAX_CHAIN 200 /* of backing images: libvirt's own limit */

/* XPath from <domain> to the sources of the disks, their backing images and their data files. */
#define DISKS_SOURCES "devices/disk//source"

/* What else QEMU opens by its path on each host, which must be the same there as a disk must. */
#define DISKS_BOOT_FILES                                                                           \
    "os/kernel | os/initrd | os/dtb | os/acpi/table | sysinfo[@type='fwcfg']/entry/@file"
#define DISKS_FOLDERS "devices/filesystem[driver/@type='virtiofs']/source/@dir"
#define DISKS_SOCKETS                                                                              \
    "devices/filesystem[driver/@type='virtiofs']/source/@socket | " DISKS_SOURCES "/host/@socket"

bool disks_is_device(const char *path);

/* The canonical path of a <source>; NULL for a network disk or an unknown volume. Blocks. */
char *disks_source_path(virConnect *connection, xmlNode *source);

/* Adds the disks in a <domain> to the spec's `needs` and to its lists of writable disks. */
void disks_read(xmlNode *domain, VmSpec *spec);

/* Adds what else QEMU opens by its path, such as a kernel. It matters only to a VM that moves. */
void disks_read_other_paths(xmlNode *domain, VmSpec *spec);

/* Adds the paths of pool volumes to the spec, or a blocker for one that is not found. Blocks. */
void disks_resolve_volumes(virConnect *connection, xmlNode *domain, VmSpec *spec);

/*
 * Makes sure that the target knows the domain's volumes, except those in `copied_pools`. A pool
 * does not know one that another host made until it is refreshed, for which `target` is reopened
 * for writing. Blocks.
 */
bool disks_find_volumes(virConnect *target, xmlNode *domain, GStrv copied_pools, GError **error);

/*
 * Adds each writable disk's other names on the domain's own host: the target of a symbolic link,
 * links in the same folder, a device's persistent names under `devices` (normally /dev) and, unless
 * `pools` is NULL, the pool volume at that path. Blocks.
 */
void disks_add_aliases(virConnect *pools, const char *devices, VmSpec *spec);
