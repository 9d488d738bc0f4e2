/* Versions as libvirt numbers them: major * 1,000,000 + minor * 1,000 + release. */
#pragma once

#include <stdbool.h>

typedef struct {
    char text[16];
} VersionText;

VersionText version_format(int version); /* "7.2.0" */

/* Takes one to three numbers below 1,000, with dots between them. */
bool version_parse(const char *text, int *version);
