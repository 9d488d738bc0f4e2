/* Processor descriptions, as libvirt gives them for hosts and guests alike. Any thread may call. */
#pragma once

#include "model/host.h"
#include "virt/connection.h"
#include "virt/xml.h"

/* From a <cpu> element, with only the features that it spells out. */
CpuModel host_cpu_read(xmlNode *cpu);

/* Adds the features that the element's named model implies, if libvirt knows it. Blocks. */
void host_cpu_expand(virConnect *connection, xmlNode *cpu, const char *arch, CpuModel *model);
