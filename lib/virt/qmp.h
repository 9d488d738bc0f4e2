/*
 * Asks a domain's QEMU what libvirt cannot tell. libvirt then marks that process as tainted. The
 * connection must be read-write. Every call blocks.
 */
#pragma once

#include "virt/connection.h"

#include <jansson.h>

/* The result of a command that has no arguments, or NULL. */
json_t *qmp_run(virDomain *domain, const char *command);

/* As virConnectGetVersion(), but of the running process, which may predate an upgrade; or 0. */
unsigned long qmp_version(virDomain *domain);
