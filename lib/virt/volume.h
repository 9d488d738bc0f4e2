/* Describes and makes the volumes of storage pools. Every call blocks; any thread may make it. */
#pragma once

#include "virt/pools.h"

/*
 * libvirt guesses a volume's format from its first bytes, which the guest controls on a raw disk.
 * So `virtual_bytes` and `backing` count only if a definition says that the file is qcow2.
 */
typedef struct {
    bool exists;
    bool is_special; /* not a regular file */
    bool is_qcow2;
    bool is_encrypted;
    int64_t virtual_bytes;
    int64_t file_bytes;
    int64_t data_bytes; /* the room that it takes */
    char *backing;      /* a canonical path; NULL for none, or for one on the network */
    char *backing_format;
    char *modified; /* the times of its contents and of its inode, to be compared as text */
    char *changed;
} VolumeInfo;

void volume_info_clear(VolumeInfo *info);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(VolumeInfo, volume_info_clear)

/* These fill in a zeroed `info`. The connection may be read-only. */
bool volume_read(virStorageVol *volume, VolumeInfo *info, GError **error);
bool volume_parse(const char *xml, VolumeInfo *info, GError **error);

/* Likewise for the file at `path`. Neither it nor its folder need exist. */
bool volume_read_path(Folders *folders, const char *path, VolumeInfo *info, GError **error);

/* Like folders_find(), but a missing file is ERROR_REFUSED. `host` is "source" or "target". */
virStorageVol *volume_get(Folders *folders, const char *path, const char *host, GError **error);

/* Makes the empty, sparse file for a copy of `disk`. libvirt refuses if any file has that path. */
bool volume_create(Folders *folders, const LocalDisk *disk, GError **error);
