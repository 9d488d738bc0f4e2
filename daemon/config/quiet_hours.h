/* Reads one item of `quiet_hours`, as in {days: [mon-fri], from: 08:00, to: 18:00}. */
#pragma once

#include "base/yaml_table.h"

/* QuietHours, for a yaml_array. */
extern const YamlTable quiet_hours_table;
