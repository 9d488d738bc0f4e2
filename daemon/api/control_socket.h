/* The Unix socket through which the operator commands the daemon. */
#pragma once

#include "base/error.h"

/*
 * A non-blocking socket that listens at `path` for its owner and group, or -1. A socket file that a
 * dead process left is replaced; one that answers, and any other kind of file, is left alone.
 */
int control_socket_listen(const char *path, GError **error);
