/* Creates the Unix socket that placerctl connects to. */
#pragma once

#include "base/error.h"

/*
 * Returns a non-blocking socket that listens at `path` for its owner and group, or -1. Replaces a
 * stale socket file. Fails if the socket is in use, or if `path` is any other kind of file.
 */
int control_socket_listen(const char *path, GError **error);
