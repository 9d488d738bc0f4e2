/*
 * Finds what on a host refers to a file. libvirt itself removes a volume whatever uses it. Blocks.
 *
 * It looks at each domain's running and persistent definitions, saved memory and snapshots, at the
 * backing chains of their images, and at the backing files of the volumes in the host's pools. Two
 * paths count as one file if their sizes and times are the same, which catches links of any kind.
 */
#pragma once

#include "virt/volume.h"

typedef struct {
    char *name;  /* of a domain or an image; NULL if nothing uses the file */
    bool is_own; /* it is the query's `own` domain */
} VolumeUser;

typedef struct {
    virConnect *host;
    Folders *folders;
    const Settings *settings;
    const char *path;
    const VolumeInfo *info; /* of that file */
    const char *own;        /* the UUID of the domain that is looked at first */
} VolumeQuery;

/* Fails if anything cannot be read. */
bool volume_find_user(const VolumeQuery *query, VolumeUser *user, GError **error);
