/* Finds in a domain's XML what keeps it from migrating, or may do so. Any thread may call. */
#pragma once

#include "model/vm.h"
#include "virt/xml.h"

#define QEMU_ARGUMENTS_PATH                                                                        \
    "*[namespace-uri()='http://libvirt.org/schemas/domain/qemu/1.0']"                              \
    "[local-name()='commandline']/*[local-name()='arg']"

/* Adds to the spec's `blockers`, `likely_blockers` and `warnings`. Read its metadata first. */
void blockers_read(xmlNode *domain, VmSpec *spec);

/* Adds the blockers for state that a live migration carries, but moving a definition does not. */
void blockers_read_stopped(xmlNode *domain, VmSpec *spec);
