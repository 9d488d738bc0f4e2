#include "model/forecast.h"

#include "base/units.h"

/* Samples weigh alike until there is this much history; after that, old ones fade. */
#define MEMORY_MS (6 * HOUR_MS)

void forecast_observe(Forecast *forecast, int64_t wall_ms G_GNUC_UNUSED, int64_t span_ms,
                      double cpu_used)
{
    if (span_ms <= 0)
        return;

    double weight = (double)span_ms / (double)(MIN(forecast->observed_ms, MEMORY_MS) + span_ms);
    double surprise = cpu_used - forecast->mean;

    forecast->observed_ms += span_ms;
    forecast->mean += weight * surprise;
    forecast->variance = (1 - weight) * (forecast->variance + weight * surprise * surprise);
}

Forecast forecast_copy(const Forecast *forecast)
{
    return *forecast;
}

void forecast_clear(Forecast *forecast)
{
    *forecast = (Forecast){0};
}

GVariant *forecast_to_variant(const Forecast *forecast)
{
    GVariantDict dict;

    g_variant_dict_init(&dict, NULL);
    g_variant_dict_insert(&dict, "observed_ms", "x", forecast->observed_ms);
    g_variant_dict_insert(&dict, "mean", "d", forecast->mean);
    g_variant_dict_insert(&dict, "variance", "d", forecast->variance);
    return g_variant_dict_end(&dict);
}

Forecast forecast_from_variant(GVariant *stored)
{
    Forecast forecast = {0};

    g_variant_lookup(stored, "observed_ms", "x", &forecast.observed_ms);
    g_variant_lookup(stored, "mean", "d", &forecast.mean);
    g_variant_lookup(stored, "variance", "d", &forecast.variance);
    return forecast;
}
