/*
 * Parses a YAML or JSON file into the tree of yaml_tree.h. The limits on its size and its values
 * are checked before any of it is parsed, and the others as soon as they are passed.
 */
#pragma once

#include "base/yaml_tree.h"

#define YAML_MAX_KEYS 256            /* in one mapping */
#define YAML_MAX_PLAIN_ITEMS 1000000 /* scalars and empty items in one list */

/* Aliases may expand to the first figure plus one value for each byte, up to the second. */
#define YAML_FREE_ALIASED 1000000
#define YAML_MAX_ALIASED 32000000

/* Each kind of file has its own. Values are counted by the punctuation that introduces them. */
typedef struct {
    int64_t max_bytes;
    int64_t max_values;
} YamlLimits;

YamlFile *yaml_file_load(const char *path, YamlLimits limits, GError **error);

/* Parses `text`, of any size, as if it had been read from a file called `name`. */
YamlFile *yaml_file_parse(const char *name, const char *text, GError **error);

/* Reads "a.b=1" as {a: {b: 1}}. Messages start with `name` and have no line. */
YamlFile *yaml_file_from_assignment(const char *name, const char *assignment, GError **error);

void yaml_file_free(YamlFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(YamlFile, yaml_file_free)
