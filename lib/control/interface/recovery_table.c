#include "control/interface/recovery_table.h"

#include "base/units.h"
#include "control/interface/config.h"

const YamlTable recovery_table = {YAML_FIELDS(
    {YAML_KEY("mode", yaml_enum, RecoveryConfig, mode), .names = recovery_mode_names},
    {YAML_KEY("after", yaml_duration, RecoveryConfig, after_ms), .min = SECOND_MS, .max = DAY_MS},
    {YAML_KEY("start_delay", yaml_duration, RecoveryConfig, start_delay_ms), .max = DAY_MS})};
