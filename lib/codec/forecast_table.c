#include "codec/cluster_parts.h"

const YamlTable forecast_table = {
    YAML_FIELDS({YAML_KEY("observed", yaml_duration, Forecast, observed_ms)},
                {YAML_KEY("mean", yaml_number, Forecast, mean), .max = MAX_THREADS},
                {YAML_KEY("variance", yaml_number, Forecast, variance)})};
