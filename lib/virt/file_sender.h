/*
 * placerd's own part in copying the local files of one move: it sends those that QEMU does not.
 * Nothing here removes a file, not even after a failure. It belongs to one thread, and blocks.
 */
#pragma once

#include "model/manifest.h"
#include "virt/volume_stream.h"

typedef struct FileSender FileSender;

/* A running VM's UEFI variables are left to libvirt, which would not accept an empty file. */
static inline bool file_sender_needs_volume(const LocalDisk *disk, bool offline)
{
    return offline || disk->kind != DISK_NVRAM;
}

/*
 * Checks that the manifest's volumes are on the target, and still empty. The connections must be
 * read-write. They and the manifest must outlive the sender.
 */
FileSender *file_sender_open(virConnect *source, virConnect *target, const Manifest *manifest,
                             bool offline, GError **error);
void file_sender_close(FileSender *sender);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FileSender, file_sender_close)

/* The data that file_sender_send() will pass to its watch, roughly. */
int64_t file_sender_bytes(const FileSender *sender);

/* Compares the files that are present, and sends the others. */
bool file_sender_send(FileSender *sender, const StreamWatch *watch, GError **error);

/* Fails if one of those files has been written to on the source since file_sender_open(). */
bool file_sender_check_unchanged(const FileSender *sender, GError **error);
