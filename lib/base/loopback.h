/* Recognizes addresses whose traffic stays on this machine. */
#pragma once

#include <stdbool.h>

/* Whether `host` is "localhost" or a loopback address, without brackets. Does not use DNS. */
bool loopback_is_host(const char *host);
