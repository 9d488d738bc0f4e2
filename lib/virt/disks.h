/* A domain's disks: where they are, and which of them it can write to. Any thread may call. */
#pragma once

#include "model/vm.h"
#include "virt/connection.h"
#include "virt/xml.h"

/* From <domain>: each disk's own source, and those of its backing images and data files. */
#define DISKS_SOURCES "devices/disk//source"

/* Adds the disks in a <domain> to the spec's `needs` and to its lists of writable disks. */
void disks_read(xmlNode *domain, VmSpec *spec);

/* Likewise adds the paths of the pools' volumes, or a blocker for one that is not found. Blocks. */
void disks_resolve_volumes(virConnect *connection, xmlNode *domain, VmSpec *spec);

/*
 * On the domain's own host, adds the other names by which a writable disk is known there: the file
 * behind a symbolic link, the links beside it, a device's lasting names under `devices`, which is
 * /dev, and, unless `pools` is NULL, the volume at that path. Blocks.
 */
void disks_add_aliases(virConnect *pools, const char *devices, VmSpec *spec);
