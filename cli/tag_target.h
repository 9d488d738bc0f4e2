/* Finds the libvirt domain that an operator means, with the operator's own access. Blocks. */
#pragma once

#include "cli/command.h"
#include "virt/connection.h"

/* `vm` is a name or a UUID. With no `uri`, placerd is asked which host has it. */
virDomain *tag_target_open(const Cli *cli, const char *uri, const char *vm, VirtAccess access,
                           GError **error);
