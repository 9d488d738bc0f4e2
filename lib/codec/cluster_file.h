/*
 * The cluster file: a Snapshot as YAML or JSON. What is written reads back exactly, and so plans
 * the same. Any thread may call these. Failures are ERROR_INVALID, with file, line and column.
 */
#pragma once

#include "base/yaml_writer.h"
#include "model/snapshot.h"

/* The snapshot and its settings are unshared, so they may still be changed. */
Snapshot *cluster_file_load(const char *path, GError **error);
Snapshot *cluster_file_parse(const char *text, GError **error);

/*
 * For a caller that keeps the file to point at faults of its own, as at an unknown policy:
 * yaml_locate(file, yaml_at(&file->root, "settings.policy"), error).
 */
Snapshot *cluster_file_read(YamlFile *file, GError **error);

/* Leaves out whatever is at its default. */
char *cluster_file_write(const Snapshot *snapshot, Syntax syntax);
