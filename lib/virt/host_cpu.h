/* Reads libvirt's <cpu> element, which describes hosts and VMs alike. Any thread may call. */
#pragma once

#include "model/host.h"
#include "virt/connection.h"
#include "virt/xml.h"

/* The result has only the features that the element lists explicitly. */
CpuModel host_cpu_read(xmlNode *cpu);

/* Adds the features that the element's named model implies; false if unknown. Blocks. */
bool host_cpu_expand(virConnect *connection, xmlNode *cpu, const char *arch, CpuModel *model);

/*
 * Sets `facts->hypervisor_features`, and returns true, if the domain is defined with a plain
 * host-model CPU. A read-only connection may not ask for the domain capabilities, but libvirt
 * expands such a definition to the same CPU. Blocks.
 */
bool host_cpu_read_hypervisor(virDomain *domain, HostFacts *facts);
