/*
 * The progress of a whole move: the files that placerd sends, then the disks that QEMU copies, then
 * the memory. libvirt reports only the last two, and each only once it has begun. It does no I/O.
 */
#pragma once

#include "model/domain_status.h"

typedef struct {
    /* Known beforehand. All are 0 for a move that copies no file. */
    int64_t file_bytes;
    int64_t disk_bytes; /* holes included, as libvirt counts */
    int64_t memory_bytes;

    int64_t sent_bytes;    /* of `file_bytes` */
    MigrationProgress job; /* libvirt's latest */

    /* For the speed of files and disks, which libvirt does not give. */
    int64_t counted_bytes;
    int64_t counted_us; /* 0 to begin again */
    int64_t bytes_per_s;
} ProgressMeter;

/* Notes how much data has reached the target by now, holes not included. */
void progress_count(ProgressMeter *meter, int64_t data_bytes, int64_t now_us);

MigrationProgress progress_total(const ProgressMeter *meter);
