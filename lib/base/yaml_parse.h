/* The part of yaml_file that speaks to libyaml. */
#pragma once

#include "base/yaml_file.h"

/* Fills `file->root` from `text`, which is scratch afterwards. */
bool yaml_parse_into(YamlFile *file, GString *text, GError **error);
