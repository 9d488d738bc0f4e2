/* Tests of load forecasts, and of storing them. */
#include "codec/cluster_file.h"
#include "model/forecast.h"
#include "tests/unit/suite.h"

#define STEP_MS (5 * MINUTE_MS)
#define MIDNIGHT_MS (20000 * DAY_MS)

static double level_of(const Forecast *forecast)
{
    return forecast_level(forecast, forecast->averages[TIMESCALE_FAST].mean);
}

/*
 * One thread by night and `by_day` from 08:00 to 18:00, with noise of up to half a thread. The last
 * two days of each seven are like the night.
 */
static Forecast observe_days(int days, double by_day)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    Forecast forecast = {0};

    for (int64_t ms = 0; ms < days * DAY_MS; ms += STEP_MS) {
        bool day = ms % DAY_MS >= 8 * HOUR_MS && ms % DAY_MS < 18 * HOUR_MS && ms / DAY_MS % 7 < 5;

        forecast_observe(&forecast, MIDNIGHT_MS + ms + STEP_MS, STEP_MS,
                         (day ? by_day : 1) + g_rand_double_range(rand, -0.5, 0.5),
                         day ? 8 * GIB : GIB);
    }
    return forecast;
}

/* The predicted rise in the hour that begins `ms` after midnight. */
static double rise_at(const Forecast *forecast, int64_t ms)
{
    return forecast_rise(forecast, level_of(forecast), MIDNIGHT_MS + ms,
                         MIDNIGHT_MS + ms + HOUR_MS);
}

START_TEST(noise_is_averaged_away_and_measured)
{
    Forecast forecast = observe_days(1, 1);

    ck_assert_double_eq_tol(forecast_level(&forecast, 1.5), 1, 0.1);
    ck_assert_double_eq_tol(forecast.variance, 1.0 / 12, 0.02);
    forecast_clear(&forecast);
}
END_TEST

START_TEST(a_lasting_change_is_followed_within_minutes)
{
    Forecast forecast = observe_days(1, 1);

    for (int n = 1; n <= 3; n++)
        forecast_observe(&forecast, MIDNIGHT_MS + DAY_MS + n * STEP_MS, STEP_MS, 6, GIB);
    ck_assert_double_gt(level_of(&forecast), 5);
    forecast_clear(&forecast);
}
END_TEST

START_TEST(a_cycle_is_trusted_only_once_it_has_predicted_well)
{
    Forecast young = observe_days(0, 4), cyclic = observe_days(3, 4), noisy = observe_days(7, 1);

    ck_assert_double_eq(forecast_cycle_trust(&young), 0);
    ck_assert_double_eq(forecast_cycle_trust(&noisy), 0);
    ck_assert_double_eq(forecast_cycle_trust(&cyclic), 1);
    ck_assert_double_eq_tol(rise_at(&cyclic, 3 * HOUR_MS), 0, 0.4);
    ck_assert_double_eq_tol(rise_at(&cyclic, 7 * HOUR_MS + 30 * MINUTE_MS), 3, 0.4);
    forecast_clear(&cyclic);
    forecast_clear(&noisy);
}
END_TEST

static void assert_same(const Forecast *a, const Forecast *b)
{
    ck_assert_mem_eq(a, b, offsetof(Forecast, cycle));
    ck_assert_mem_eq(a->cycle->slots, b->cycle->slots, sizeof a->cycle->slots);
    ck_assert_mem_eq(a->history->codes, b->history->codes, sizeof a->history->codes);
}

START_TEST(a_morning_is_expected_on_monday_and_not_on_saturday)
{
    const int64_t dawn_ms = 7 * HOUR_MS + 30 * MINUTE_MS;
    Forecast friday = observe_days(12, 4), sunday = observe_days(14, 4);

    ck_assert_double_lt(rise_at(&friday, 12 * DAY_MS + dawn_ms), 0.5);
    ck_assert_double_gt(rise_at(&sunday, 14 * DAY_MS + dawn_ms), 1.5);
    forecast_clear(&friday);
    forecast_clear(&sunday);
}
END_TEST

START_TEST(the_history_keeps_cpu_and_memory_to_a_few_percent)
{
    for (int step = 0; step < 1000; step++) {
        double threads = 0.02 * pow(1.01, step);
        History *history = history_with(NULL, step, threads, threads * 8 * GIB);
        double cpu = history_amount(history->codes[history_cpu_index(step)]) * HISTORY_CPU_UNIT;
        double bytes =
            history_amount(history->codes[history_memory_index(step)]) * HISTORY_MEMORY_UNIT;

        ck_assert_double_eq_tol(cpu / threads, 1, 0.032);
        ck_assert_double_eq_tol(bytes / (threads * 8 * GIB), 1, 0.032);
        ck_assert_int_eq(history->codes[history_cpu_index(step + 1)], HISTORY_UNKNOWN);
        history_unref(history);
    }
}
END_TEST

START_TEST(both_ways_of_decoding_agree)
{
    History history;
    float amounts[HISTORY_SLOTS];

    for (int n = 0; n < HISTORY_SLOTS; n++)
        history.codes[n] = (uint8_t)n;
    history_decode(&history, amounts);
    for (int n = 0; n < HISTORY_SLOTS; n++)
        ck_assert_double_eq(amounts[n], history_amount(history.codes[n]));
}
END_TEST

START_TEST(a_cycle_that_was_stored_in_utc_moves_to_local_time)
{
    Forecast forecast = observe_days(3, 4);
    g_autoptr(GVariant) stored = g_variant_ref_sink(forecast_to_variant(&forecast));
    g_autoptr(GVariantDict) members = g_variant_dict_new(stored);

    g_variant_dict_remove(members, "local_time");
    g_variant_dict_remove(members, "history");

    g_autoptr(GVariant) first_version = g_variant_ref_sink(g_variant_dict_end(members));
    Forecast back = forecast_from_variant(first_version, -5 * HOUR_MS);

    for (int slot = 0; slot < CYCLE_SLOTS; slot++)
        ck_assert_int_eq(back.cycle->slots[slot], forecast.cycle->slots[(slot + 10) % CYCLE_SLOTS]);
    ck_assert_int_eq(back.slot, forecast.slot - 10);
    ck_assert_int_eq(back.observed_ms, 3 * DAY_MS);
    forecast_clear(&forecast);
    forecast_clear(&back);
}
END_TEST

START_TEST(a_forecast_survives_the_store)
{
    Forecast forecast = observe_days(3, 4);
    g_autoptr(GVariant) stored = g_variant_ref_sink(forecast_to_variant(&forecast));
    Forecast back = forecast_from_variant(stored, HOUR_MS);

    assert_same(&forecast, &back);
    forecast_clear(&forecast);
    forecast_clear(&back);
}
END_TEST

START_TEST(a_forecast_survives_a_cluster_file)
{
    g_autoptr(Snapshot) snapshot =
        cluster_file_parse("vms: [{name: a, vcpus: 4, memory: 1GiB}]\nhosts: []\n", NULL);

    snapshot->vms[0].forecast = observe_days(3, 4);

    g_autofree char *text = cluster_file_write(snapshot, SYNTAX_YAML);
    g_autoptr(Snapshot) back = cluster_file_parse(text, NULL);

    assert_same(&snapshot->vms[0].forecast, &back->vms[0].forecast);
}
END_TEST

SUITE(model_forecast, noise_is_averaged_away_and_measured,
      a_lasting_change_is_followed_within_minutes,
      a_cycle_is_trusted_only_once_it_has_predicted_well,
      a_morning_is_expected_on_monday_and_not_on_saturday,
      the_history_keeps_cpu_and_memory_to_a_few_percent, both_ways_of_decoding_agree,
      a_cycle_that_was_stored_in_utc_moves_to_local_time, a_forecast_survives_the_store,
      a_forecast_survives_a_cluster_file)
