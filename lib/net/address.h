/* Parses addresses such as 10.0.0.1:7447, control.example:7447 and [::1]:7447. Any thread. */
#pragma once

#include "base/error.h"

#include <sys/socket.h>

#define AGENT_PORT 7447

/* `host` may be NULL. With a `default_port` of -1 the port is required. Fails as ERROR_INVALID. */
bool address_parse(const char *text, int default_port, char **host, int *port, GError **error);

/* Returns a non-blocking socket that listens on ADDRESS:PORT, or -1. Resolving a name blocks. */
int address_listen(const char *text, GError **error);

/* The numeric form, with no port. */
char *address_format(const struct sockaddr *address, socklen_t length);
