/* Telling whether traffic stays on this machine. */
#pragma once

#include <stdbool.h>

/* Whether it is "localhost" or a loopback address, without brackets. No name is looked up. */
bool loopback_is_host(const char *host);
