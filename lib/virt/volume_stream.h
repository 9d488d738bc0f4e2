/*
 * Reads, compares and copies the bytes of volumes. They pass through this process, over its
 * read-write connections to libvirt, and holes are skipped. Every call blocks.
 */
#pragma once

#include "virt/volume.h"

typedef struct {
    /* Called often, with the data that has passed since the last call. If it fails, all stops. */
    bool (*advance)(void *data, int64_t bytes, GError **error);
    void *data;
} StreamWatch;

/* Reads up to `length` bytes from the start, and fills the rest of `buffer` with zeros. */
bool volume_read_start(virStorageVol *volume, void *buffer, int64_t length, GError **error);

/* Whether it holds no data, like one that volume_create() has just made. */
bool volume_is_empty(virStorageVol *volume, const VolumeInfo *info, bool *empty, GError **error);

/* Compares the first `length` bytes, which both must have. `watch` may be NULL. */
bool volume_compare(virStorageVol *one, virStorageVol *other, int64_t length,
                    const StreamWatch *watch, bool *same, GError **error);

/* Copies a file of `length` bytes to an empty one. */
bool volume_copy(virStorageVol *from, virStorageVol *to, int64_t length, const StreamWatch *watch,
                 GError **error);
