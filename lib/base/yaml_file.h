/* Parses a YAML or JSON file into the tree of yaml_tree.h, within limits on its size. */
#pragma once

#include "base/yaml_tree.h"

#define YAML_MAX_BYTES (256 << 20)
#define YAML_MAX_KEYS 256 /* in one mapping */
#define YAML_MAX_VALUES 32000000
/* Aliases may expand to this many values, plus one for each byte of the file. */
#define YAML_MAX_ALIASED 1000000

YamlFile *yaml_file_load(const char *path, GError **error);

/* Parses `text` as if it had been read from a file called `name`. */
YamlFile *yaml_file_parse(const char *name, const char *text, GError **error);

/* Reads "a.b=1" as {a: {b: 1}}. Messages start with `name` and have no line. */
YamlFile *yaml_file_from_assignment(const char *name, const char *assignment, GError **error);

void yaml_file_free(YamlFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(YamlFile, yaml_file_free)
