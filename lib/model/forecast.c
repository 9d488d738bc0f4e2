#include "model/forecast.h"

#include "base/field.h"

/* The time constant of each moving average, and that of their prediction errors. */
static const int64_t MEMORY_MS[TIMESCALE_COUNT] = {MINUTE_MS, 30 * MINUTE_MS, 6 * HOUR_MS};
#define ERROR_MEMORY_MS (6 * HOUR_MS)

/* Bursts are rare, so the variance has a longer time constant. */
#define VARIANCE_MEMORY_MS (8 * HOUR_MS)

/* A cycle's predictions are scored once most of a day is known, and averaged over about a week. */
#define MIN_SLOTS_TO_SCORE (CYCLE_SLOTS * 3 / 4)
#define WEIGHT_OF_A_SLOT (1.0 / (7 * CYCLE_SLOTS))

/* The share of the predicted swing that must occur for a cycle to get any, and full, trust. */
#define NO_TRUST_SHARE 0.2
#define FULL_TRUST_SHARE 0.5

/* A migration counts against the next one for about a day. */
#define MOVE_MEMORY_MS DAY_MS

/* Samples have equal weight until `memory_ms` has been observed; after that, old ones decay. */
static double weight_of(int64_t span_ms, int64_t observed_ms, int64_t memory_ms)
{
    return (double)span_ms / (double)(MIN(observed_ms, memory_ms) + span_ms);
}

/* The weights add up to 1. An average with 10% more error gets half the weight. */
static void weigh_averages(const Forecast *forecast, double weights[TIMESCALE_COUNT])
{
    double least = G_MAXDOUBLE, sum = 0;

    for (Timescale scale = 0; scale < TIMESCALE_COUNT; scale++)
        least = MIN(least, forecast->averages[scale].error);
    for (Timescale scale = 0; scale < TIMESCALE_COUNT; scale++) {
        double error = forecast->averages[scale].error;
        double ratio = error > least ? least / error : 1;
        double fourth = (ratio * ratio) * (ratio * ratio);

        weights[scale] = fourth * fourth;
        sum += weights[scale];
    }
    for (Timescale scale = 0; scale < TIMESCALE_COUNT; scale++)
        weights[scale] /= sum;
}

double forecast_level(const Forecast *forecast, double recent)
{
    double weights[TIMESCALE_COUNT], level = 0;

    weigh_averages(forecast, weights);
    for (Timescale scale = 0; scale < TIMESCALE_COUNT; scale++)
        level +=
            weights[scale] * (scale == TIMESCALE_FAST ? recent : forecast->averages[scale].mean);
    return level;
}

static void update_errors(Forecast *forecast, int64_t span_ms, double cpu_used)
{
    int64_t scored_ms = MAX(forecast->observed_ms - span_ms, 0);
    double weight = weight_of(span_ms, scored_ms, VARIANCE_MEMORY_MS);
    double error = cpu_used - forecast_level(forecast, forecast->averages[TIMESCALE_FAST].mean);

    forecast->variance += weight * (error * error - forecast->variance);
    forecast->skew += weight * (error * error * error - forecast->skew);
    weight = weight_of(span_ms, scored_ms, ERROR_MEMORY_MS);
    for (Timescale scale = 0; scale < TIMESCALE_COUNT; scale++) {
        Average *average = &forecast->averages[scale];

        error = cpu_used - average->mean;
        average->error += weight * (error * error - average->error);
    }
}

static void finish_slot(Forecast *forecast)
{
    DailyCycle *old = forecast->cycle;
    History *history = forecast->history;

    if (old && old->known >= MIN_SLOTS_TO_SCORE) {
        double predicted = daily_cycle_swing(old, forecast->slot);
        double seen = forecast->slot_mean - old->mean;

        forecast->swing_seen += WEIGHT_OF_A_SLOT * (predicted * seen - forecast->swing_seen);
        forecast->swing_foretold +=
            WEIGHT_OF_A_SLOT * (predicted * predicted - forecast->swing_foretold);
    }
    forecast->cycle = daily_cycle_with(old, forecast->slot, forecast->slot_mean);
    g_clear_pointer(&old, daily_cycle_unref);
    forecast->history = history_with(history, forecast->slot, forecast->slot_mean,
                                     (double)forecast->slot_memory_bytes);
    g_clear_pointer(&history, history_unref);
}

static void update_slot(Forecast *forecast, int64_t local_ms, int64_t span_ms, double cpu_used,
                        int64_t memory_used_bytes)
{
    int64_t slot = daily_cycle_slot(MAX(local_ms - span_ms / 2, 0));

    if (slot != forecast->slot) {
        if (forecast->slot_ms >= CYCLE_SLOT_MS / 4)
            finish_slot(forecast);
        forecast->slot = slot;
        forecast->slot_ms = 0;
        forecast->slot_memory_bytes = 0;
    }
    forecast->slot_mean +=
        weight_of(span_ms, forecast->slot_ms, CYCLE_SLOT_MS) * (cpu_used - forecast->slot_mean);
    forecast->slot_mean = MAX(forecast->slot_mean, 0);
    forecast->slot_memory_bytes = MAX(forecast->slot_memory_bytes, memory_used_bytes);
    forecast->slot_ms += span_ms;
}

void forecast_observe(Forecast *forecast, int64_t local_ms, int64_t span_ms, double cpu_used,
                      int64_t memory_used_bytes)
{
    if (span_ms <= 0)
        return;
    if (forecast->observed_ms > 0)
        update_errors(forecast, span_ms, cpu_used);
    for (Timescale scale = 0; scale < TIMESCALE_COUNT; scale++) {
        double *mean = &forecast->averages[scale].mean;

        *mean += weight_of(span_ms, forecast->observed_ms, MEMORY_MS[scale]) * (cpu_used - *mean);
    }
    update_slot(forecast, local_ms, span_ms, cpu_used, memory_used_bytes);
    forecast->moves *= 1 - weight_of(span_ms, MOVE_MEMORY_MS, MOVE_MEMORY_MS);
    forecast->observed_ms += span_ms;
}

double forecast_cycle_trust(const Forecast *forecast)
{
    if (!forecast->cycle || forecast->swing_foretold <= 0)
        return 0;

    double share = forecast->swing_seen / forecast->swing_foretold;
    return CLAMP((share - NO_TRUST_SHARE) / (FULL_TRUST_SHARE - NO_TRUST_SHARE), 0, 1);
}

/* The swing that the averages already contain, each lagging by its time constant. */
static double swing_in_level(const Forecast *forecast, int64_t local_ms)
{
    static const double QUARTILE_AGES[] = {0.13, 0.47, 0.98, 2.08}; /* of exponential weights */
    double weights[TIMESCALE_COUNT], swing = 0;

    weigh_averages(forecast, weights);
    for (Timescale scale = 0; scale < TIMESCALE_COUNT; scale++) {
        for (size_t n = 0; n < G_N_ELEMENTS(QUARTILE_AGES); n++) {
            int64_t age_ms = (int64_t)(QUARTILE_AGES[n] * (double)MEMORY_MS[scale]);

            swing += weights[scale] * daily_cycle_swing_at(forecast->cycle, local_ms - age_ms) / 4;
        }
    }
    return swing;
}

/* Includes the slot at `end` too, because the daily load does not always start on time. */
static double bound_by_last_week(const History *history, double level, double rise, int64_t first,
                                 int64_t end)
{
    double lowest = level, highest = level;

    for (int64_t slot = first; slot <= end; slot++) {
        uint8_t code = history ? history->codes[history_cpu_index(slot)] : HISTORY_UNKNOWN;
        double seen = history_amount(code) * HISTORY_CPU_UNIT;

        if (code == HISTORY_UNKNOWN)
            return rise;
        lowest = MIN(lowest, seen);
        highest = MAX(highest, seen);
    }
    return CLAMP(rise, lowest - level, highest - level);
}

double forecast_rise(const Forecast *forecast, double level, int64_t local_ms, int64_t until_ms)
{
    double trust = forecast_cycle_trust(forecast);

    if (trust == 0)
        return 0;

    const DailyCycle *cycle = forecast->cycle;
    double highest =
        MAX(daily_cycle_swing_at(cycle, local_ms), daily_cycle_swing_at(cycle, until_ms));
    int64_t first = daily_cycle_slot(local_ms + CYCLE_SLOT_MS / 2);
    int64_t end = MIN(daily_cycle_slot(until_ms + CYCLE_SLOT_MS / 2), first + CYCLE_SLOTS);

    for (int64_t slot = first; slot < end; slot++)
        highest = MAX(highest, daily_cycle_swing(cycle, slot));

    double rise = trust * (highest - swing_in_level(forecast, local_ms));
    return bound_by_last_week(forecast->history, level, rise, first, end);
}

Forecast forecast_copy(const Forecast *forecast)
{
    if (forecast->cycle)
        daily_cycle_ref(forecast->cycle);
    if (forecast->history)
        history_ref(forecast->history);
    return *forecast;
}

void forecast_clear(Forecast *forecast)
{
    g_clear_pointer(&forecast->cycle, daily_cycle_unref);
    g_clear_pointer(&forecast->history, history_unref);
    *forecast = (Forecast){0};
}

static const Field stored_fields[] = {
    {FIELD("observed_ms", FIELD_INT64, Forecast, observed_ms)},
    {FIELD("fast_mean", FIELD_DOUBLE, Forecast, averages[TIMESCALE_FAST].mean)},
    {FIELD("fast_error", FIELD_DOUBLE, Forecast, averages[TIMESCALE_FAST].error)},
    {FIELD("medium_mean", FIELD_DOUBLE, Forecast, averages[TIMESCALE_MEDIUM].mean)},
    {FIELD("medium_error", FIELD_DOUBLE, Forecast, averages[TIMESCALE_MEDIUM].error)},
    {FIELD("slow_mean", FIELD_DOUBLE, Forecast, averages[TIMESCALE_SLOW].mean)},
    {FIELD("slow_error", FIELD_DOUBLE, Forecast, averages[TIMESCALE_SLOW].error)},
    {FIELD("variance", FIELD_DOUBLE, Forecast, variance)},
    {FIELD("skew", FIELD_DOUBLE, Forecast, skew)},
    {FIELD("slot", FIELD_INT64, Forecast, slot)},
    {FIELD("slot_ms", FIELD_INT64, Forecast, slot_ms)},
    {FIELD("slot_mean", FIELD_DOUBLE, Forecast, slot_mean)},
    {FIELD("slot_memory", FIELD_INT64, Forecast, slot_memory_bytes)},
    {FIELD("moves", FIELD_DOUBLE, Forecast, moves)},
    {FIELD("swing_seen", FIELD_DOUBLE, Forecast, swing_seen)},
    {FIELD("swing_foretold", FIELD_DOUBLE, Forecast, swing_foretold)},
    {0},
};

GVariant *forecast_to_variant(const Forecast *forecast)
{
    GVariantBuilder dict = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE_VARDICT);

    for (const Field *field = stored_fields; field->key; field++) {
        const void *member = (const char *)forecast + field->offset;

        g_variant_builder_add(&dict, "{sv}", field->key,
                              field->type == FIELD_INT64
                                  ? g_variant_new_int64(*(const int64_t *)member)
                                  : g_variant_new_double(*(const double *)member));
    }
    if (forecast->cycle)
        g_variant_builder_add(&dict, "{sv}", "cycle",
                              g_variant_new_fixed_array(G_VARIANT_TYPE_INT32,
                                                        forecast->cycle->slots, CYCLE_SLOTS,
                                                        sizeof(int32_t)));
    if (forecast->history)
        g_variant_builder_add(&dict, "{sv}", "history",
                              g_variant_new_fixed_array(
                                  G_VARIANT_TYPE_BYTE, forecast->history->codes, HISTORY_SLOTS, 1));
    g_variant_builder_add(&dict, "{sv}", "local_time", g_variant_new_boolean(true));
    return g_variant_builder_end(&dict);
}

static void shift_to_local_time(Forecast *forecast, int64_t utc_offset_ms)
{
    DailyCycle *in_utc = forecast->cycle;
    int64_t slots = utc_offset_ms / CYCLE_SLOT_MS;

    forecast->slot += slots;
    forecast->cycle = in_utc ? daily_cycle_shifted(in_utc, slots) : NULL;
    g_clear_pointer(&in_utc, daily_cycle_unref);
}

Forecast forecast_from_variant(GVariant *stored, int64_t utc_offset_ms)
{
    g_autoptr(GVariant) cycle = g_variant_lookup_value(stored, "cycle", G_VARIANT_TYPE("ai"));
    g_autoptr(GVariant) history = g_variant_lookup_value(stored, "history", G_VARIANT_TYPE("ay"));
    Forecast forecast = {0};
    gboolean local = false;
    gsize count = 0;

    for (const Field *field = stored_fields; field->key; field++)
        g_variant_lookup(stored, field->key, field->type == FIELD_INT64 ? "x" : "d",
                         (char *)&forecast + field->offset);
    if (cycle && g_variant_n_children(cycle) == CYCLE_SLOTS)
        forecast.cycle = daily_cycle_new(g_variant_get_fixed_array(cycle, &count, sizeof(int32_t)));
    if (history && g_variant_n_children(history) == (gsize)HISTORY_SLOTS)
        forecast.history = history_new(g_variant_get_fixed_array(history, &count, 1));
    g_variant_lookup(stored, "local_time", "b", &local);
    if (!local)
        shift_to_local_time(&forecast, utc_offset_ms);
    return forecast;
}
