/* The keys of `recovery:` that placerd.yaml and a scenario share. They fill a RecoveryConfig. */
#pragma once

#include "base/yaml_table.h"

extern const YamlTable recovery_table;
