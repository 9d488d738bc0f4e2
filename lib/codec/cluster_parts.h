/*
 * Types and tables that the files of the cluster file's codec share. cluster_hosts_type,
 * cluster_vms_type and host_reference_type need a ClusterReading as the file's context, or the
 * Snapshot as the writer's.
 */
#pragma once

#include "codec/tables.h"
#include "model/snapshot.h"

typedef struct {
    const Snapshot *snapshot;
    GHashTable *host_numbers; /* name to index + 1, filled as hosts are read */
} ClusterReading;

extern const YamlType cluster_hosts_type;  /* the whole Snapshot */
extern const YamlType cluster_vms_type;    /* the whole Snapshot; read after the hosts */
extern const YamlType host_reference_type; /* an index, written as a name */
extern const YamlType cluster_time_type;   /* int64_t, ms since the epoch */

extern const YamlTable cpu_model_table;
extern const YamlTable forecast_table;
extern const YamlType cpu_set_type; /* char *, as cpu_set_format() gives it */
