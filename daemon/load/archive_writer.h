/* Turns readings into frames and writes them to load.db. It blocks. For one thread at a time. */
#pragma once

#include "control/readings.h"
#include "daemon/load/archive.h"

typedef struct ArchiveWriter ArchiveWriter;

/* Nothing is written while the file system has less than `reserve_bytes` free. */
ArchiveWriter *archive_writer_new(const char *state_dir, int64_t reserve_bytes);
void archive_writer_free(ArchiveWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ArchiveWriter, archive_writer_free)

/* Writes atomically, and ages the archive. After a failure, the next call reopens the file. */
bool archive_writer_write(ArchiveWriter *writer, const Readings *readings, int64_t start_ms,
                          int64_t span_ms, const Retention *retention, GError **error);
