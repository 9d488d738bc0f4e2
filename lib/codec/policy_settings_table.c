/* The YAML keys for each policy's parameters, which are nested under the policy's name. */
#include "codec/tables.h"

static bool check_auction(const YamlFile *file, const YamlNode *node, void *value, GError **error)
{
    const AuctionSettings *auction = value;

    if (auction->mu_min <= 1)
        return yaml_expected(file, yaml_at(node, "mu_min"), "more than 1", error);
    if (auction->mu_min > auction->mu_max)
        return yaml_fail(file, node, error, "expected mu_min (%g) to be at most mu_max (%g)",
                         auction->mu_min, auction->mu_max);
    return true;
}

static const YamlTable auction_table = {
    YAML_FIELDS({YAML_KEY("period", yaml_duration, AuctionSettings, period_ms), .positive = true},
                {YAML_KEY("beta", yaml_number, AuctionSettings, beta), .positive = true},
                {YAML_KEY("mu_min", yaml_number, AuctionSettings, mu_min)},
                {YAML_KEY("mu_max", yaml_number, AuctionSettings, mu_max)}),
    .check = check_auction,
};

static const YamlTable queueing_table = {
    YAML_FIELDS({YAML_KEY("max_wait", yaml_duration, QueueingSettings, max_wait_ms)})};

static const YamlTable pf_table = {
    YAML_FIELDS({YAML_KEY("period", yaml_duration, PfSettings, period_ms), .positive = true},
                {YAML_KEY("departures", yaml_int, PfSettings, departures), .min = 1})};

static const YamlTable auto_table = {YAML_FIELDS(
    {YAML_KEY("aggressiveness", yaml_int, AutoSettings, aggressiveness), .min = 1, .max = 5},
    {YAML_KEY("forecast", yaml_bool, AutoSettings, forecast)})};

const YamlTable policy_settings_table = {YAML_FIELDS(
    {YAML_KEY("overload_risk", yaml_share, PolicySettings, automatic.overload_risk),
     .positive = true, .max = 0.5},
    {YAML_KEY("auto", yaml_struct, PolicySettings, automatic), .table = &auto_table},
    {YAML_KEY("auction", yaml_struct, PolicySettings, auction), .table = &auction_table},
    {YAML_KEY("queueing", yaml_struct, PolicySettings, queueing), .table = &queueing_table},
    {YAML_KEY("pf", yaml_struct, PolicySettings, pf), .table = &pf_table})};
