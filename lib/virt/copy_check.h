/*
 * Decides whether a VM's local files can be copied to a target, and lists those that have to be.
 * The checks refresh pools, and change nothing else. They fail with ERROR_REFUSED, naming the file,
 * or with any error from libvirt. Connections must be read-write. Every call blocks.
 */
#pragma once

#include "model/manifest.h"
#include "virt/local_files.h"

/* Returns the domain's local files, of which it may have none, if all can be copied. */
LocalFiles *copy_check_source(virDomain *domain, const Settings *settings, FolderRefresh refresh,
                              GError **error);

/*
 * Adds each file to the manifest's `disks` or `present`. `incoming` are the LocalDisk that other
 * moves are copying to the target, or NULL.
 */
bool copy_check_target(const LocalFiles *files, virConnect *source, virConnect *target,
                       const Settings *settings, const GArray *incoming, Manifest *manifest,
                       GError **error);

/* Checks that the files are still those of the manifest. It asks nothing of libvirt. */
bool copy_check_unchanged(const LocalFiles *files, const Manifest *manifest, GError **error);

/* Checks that the target has enough room in `pools`, an array of StoragePool. */
bool copy_check_room(const GArray *pools, const GArray *disks, const GArray *incoming,
                     GError **error);
