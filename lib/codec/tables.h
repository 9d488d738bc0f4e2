/*
 * The keys that placerd.yaml and the cluster file share, as tables to nest or splice (see
 * base/yaml_table.h). Each fills an unshared object, and can create one with its defaults.
 */
#pragma once

#include "base/yaml_table.h"
#include "model/settings.h"

/* Bounds the threads of a host or VM, and so CPU loads, so that no sum of them overflows. */
#define MAX_THREADS 1000000

/* Settings. The caller must check that `policy` names a policy. */
extern const YamlTable settings_table;

/* Thresholds, with one key for each resource. */
extern const YamlTable thresholds_table;

/* HostSpec, without `can_power` and `facts`. Only `name` is required. */
extern const YamlTable host_spec_table;

/* HostSelector, to be spliced: `hosts` and `host_labels`. */
extern const YamlTable host_selector_table;

/* The same, as `except_hosts` and `except_host_labels`. */
extern const YamlTable host_exception_table;

/* Rule, for a yaml_list. */
extern const YamlTable rule_table;

/* A Rule from a VM's metadata, which names no members. */
extern const YamlTable memberless_rule_table;

/* GArray * of double, from a list or from the name of a preset. */
extern const YamlType watts_type;

/*
 * Refuses a `low` that is not below its `high`. `node` is the mapping that has, or could have, the
 * `thresholds` key; for a host, pass what settings_thresholds() gives.
 */
bool thresholds_check(const YamlFile *file, const YamlNode *node, Thresholds effective,
                      GError **error);

/* Applies "migration.per_host=4", as given to --set. After a failure, discard `settings`. */
bool settings_assign(Settings *settings, const char *assignment, GError **error);
