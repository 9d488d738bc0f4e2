#include "virt/progress.h"

#include <glib.h>

#define MIN_SPAN_US G_USEC_PER_SEC

void progress_count(ProgressMeter *meter, int64_t data_bytes, int64_t now_us)
{
    int64_t span_us = now_us - meter->counted_us;
    if (meter->counted_us == 0)
        meter->bytes_per_s = 0;
    else if (span_us >= MIN_SPAN_US)
        meter->bytes_per_s = (int64_t)((double)MAX(data_bytes - meter->counted_bytes, 0) *
                                       G_USEC_PER_SEC / (double)span_us);
    else
        return;
    meter->counted_bytes = data_bytes;
    meter->counted_us = now_us;
}

MigrationProgress progress_total(const ProgressMeter *meter)
{
    const MigrationProgress *job = &meter->job;
    MigrationProgress total = *job;
    int64_t memory_bytes = job->total_bytes - job->disk_total_bytes;
    int64_t memory_left_bytes = job->remaining_bytes - job->disk_remaining_bytes;

    /* libvirt counts a disk from when its copy begins, and no longer once that has ended. */
    int64_t uncounted_bytes = MAX(meter->disk_bytes - job->disk_total_bytes, 0);
    total.disk_total_bytes += uncounted_bytes + meter->file_bytes;
    if (memory_bytes == 0) {
        memory_bytes = memory_left_bytes = meter->memory_bytes;
        total.disk_remaining_bytes +=
            uncounted_bytes + MAX(meter->file_bytes - meter->sent_bytes, 0);
        total.bytes_per_s = meter->bytes_per_s;
    }
    total.total_bytes = total.disk_total_bytes + memory_bytes;
    total.remaining_bytes = total.disk_remaining_bytes + memory_left_bytes;
    return total;
}
