/* Reads libvirt's <cpu> element, which describes hosts and VMs alike. Any thread may call. */
#pragma once

#include "model/host.h"
#include "virt/connection.h"
#include "virt/xml.h"

/* The result has only the features that the element lists explicitly. */
CpuModel host_cpu_read(xmlNode *cpu);

/* Adds the features that the element's named model implies, if libvirt knows it. Blocks. */
void host_cpu_expand(virConnect *connection, xmlNode *cpu, const char *arch, CpuModel *model);
