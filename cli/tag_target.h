/* Finds a VM's libvirt domain, using the operator's own credentials. It blocks. */
#pragma once

#include "cli/command.h"
#include "virt/connection.h"

/* `vm` is a name or a UUID. With no `uri`, placerd is asked which host has it. */
virDomain *tag_target_open(const Cli *cli, const char *uri, const char *vm, VirtAccess access,
                           GError **error);
