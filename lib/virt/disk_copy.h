/*
 * placerd's own part in copying the local files of one move: it sends those that QEMU does not.
 * Nothing here removes a file, not even after a failure. It belongs to one thread, and blocks.
 */
#pragma once

#include "model/manifest.h"
#include "virt/volume_stream.h"

typedef struct DiskCopy DiskCopy;

/* A running VM's UEFI variables are left to libvirt, which would not accept an empty file. */
static inline bool disk_copy_needs_volume(const LocalDisk *disk, bool offline)
{
    return offline || disk->kind != DISK_NVRAM;
}

/*
 * Checks that the manifest's volumes are on the target, and still empty. The connections must be
 * read-write. They and the manifest must outlive the copy.
 */
DiskCopy *disk_copy_open(virConnect *source, virConnect *target, const Manifest *manifest,
                         bool offline, GError **error);
void disk_copy_close(DiskCopy *copy);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DiskCopy, disk_copy_close)

/* The data that disk_copy_send() will pass to its watch, roughly. */
int64_t disk_copy_bytes(const DiskCopy *copy);

/* Compares the files that are present, and sends the others. */
bool disk_copy_send(DiskCopy *copy, const StreamWatch *watch, GError **error);

/* Fails if one of those files has been written to on the source since disk_copy_open(). */
bool disk_copy_check_unchanged(const DiskCopy *copy, GError **error);
