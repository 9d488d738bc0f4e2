/* The start of a qcow2 file, for what libvirt does not report of one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define QCOW2_DATA_FILE 4 /* among the incompatible features */

/* Numbers are big-endian. */
typedef struct {
    char magic[4];
    uint32_t version;
    uint64_t backing_offset;
    uint32_t backing_length;
    char unused[40];
    uint32_t snapshot_count;
    uint64_t snapshots_offset;
    uint64_t incompatible_features; /* from version 3 */
} Qcow2Header;

static inline bool qcow2_is_header(const Qcow2Header *header)
{
    return memcmp(header->magic, "QFI\xfb", sizeof header->magic) == 0;
}
