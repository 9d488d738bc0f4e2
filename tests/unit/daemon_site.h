/* A scratch folder with certificates, in which to write and load a placerd.yaml. */
#pragma once

#include "daemon/config/config.h"

#define ONE_HOST "hosts: [{name: h1, uri: 'qemu+tls://h1/system'}]\n"

typedef char Site; /* its path */

Site *site_new(void);
void site_remove(Site *site);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Site, site_remove)

/* Adds `tls` and `state_dir: state` after the text. */
DaemonConfig *site_load(const Site *site, const char *text, GError **error);
