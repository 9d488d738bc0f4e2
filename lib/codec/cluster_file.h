/*
 * The cluster file: a Snapshot as YAML or JSON. A written file reads back exactly, and so gives the
 * same plan. Thread-safe. Failures are ERROR_INVALID, with file, line and column.
 */
#pragma once

#include "base/yaml_writer.h"
#include "model/snapshot.h"

/* The snapshot and its settings are unshared, so they may still be changed. */
Snapshot *cluster_file_load(const char *path, GError **error);
Snapshot *cluster_file_parse(const char *text, GError **error);

/*
 * For a caller that keeps the file to locate errors of its own, such as an unknown policy:
 * yaml_locate(file, yaml_at(&file->root, "settings.policy"), error).
 */
YamlFile *cluster_file_open(const char *path, GError **error);
Snapshot *cluster_file_read(YamlFile *file, GError **error);

/* Omits every value that is at its default. */
char *cluster_file_write(const Snapshot *snapshot, Syntax syntax);
void cluster_file_stream(const Snapshot *snapshot, Syntax syntax, Sink *sink);
