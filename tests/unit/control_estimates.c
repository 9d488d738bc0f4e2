#include "base/units.h"
#include "control/state/turnover.h"
#include "control/state/window.h"
#include "tests/unit/suite.h"

static void add(Window *window, int64_t end_ms, double cpu, double memory)
{
    window_add(window, (WindowSample){end_ms, {cpu, memory, NAN, NAN}}, 1000, 3000);
}

START_TEST(jitter_does_not_change_how_many_samples_a_window_holds)
{
    Window window = {0};

    for (int i = 1; i <= 30; i++) {
        add(&window, 1000 * i + (i % 2 ? 90 : -90), i, NAN);
        ck_assert_int_eq(window.inside, MIN(i, 3));
    }
    ck_assert_double_eq(window_mean(&window, METRIC_CPU, -1), 29);
    ck_assert_int_eq(window.count, WINDOW_MIN_KEPT);
    window_clear(&window);
}
END_TEST

START_TEST(absent_is_not_zero_and_late_is_ignored)
{
    Window window = {0};

    add(&window, 1000, 1, 8);
    add(&window, 2000, 1, NAN);
    add(&window, 1500, 1, 100);
    ck_assert_double_eq(window_mean(&window, METRIC_MEMORY, -1), 8);
    ck_assert_double_eq(window_mean(&window, METRIC_CPU_WAIT, -1), -1);
    window_clear(&window);
}
END_TEST

START_TEST(samples_keep_five_decimals_and_every_byte_across_any_gap)
{
    Window window = {0};
    double cpu[2];

    add(&window, 1000, 1023.99999, 1);
    add(&window, 1000 + (INT64_C(1) << 32), 0.00001, (double)(TIB + 1));
    window_read_cpu(&window, cpu);
    ck_assert_double_eq(cpu[0], 1023.99999);
    ck_assert_double_eq(cpu[1], 0.00001);
    ck_assert_double_eq(window_mean(&window, METRIC_MEMORY, -1), (double)(TIB + 1));
    window_clear(&window);
}

START_TEST(forgotten_waiting_is_unknown_until_half_a_window_has_measured_it)
{
    Window window = {0};

    for (int i = 1; i <= 7; i++) {
        window_add(&window, (WindowSample){i * 1000, {1, NAN, i, NAN}}, 1000, 4000);
        if (i == 5)
            window_forget_waits(&window);
        ck_assert_int_eq(isnan(window_wait(&window, METRIC_CPU_WAIT)) != 0, i == 5 || i == 6);
    }
    ck_assert_double_eq(window_wait(&window, METRIC_CPU_WAIT), 6.5);
    window_clear(&window);
}
END_TEST

/* One arrival every 10 s, each staying 200 s, keeps 20 running. */
START_TEST(turnover_finds_the_rates_of_a_steady_stream)
{
    TurnoverMeter *meter = turnover_meter_new(0);
    g_autoptr(GArray) turnover = g_array_new(false, false, sizeof(Turnover));

    g_array_set_clear_func(turnover, (GDestroyNotify)turnover_clear);
    for (int i = 1; i <= 500; i++) {
        turnover_meter_arrive(meter, "web");
        turnover_meter_depart(meter, "web");
        turnover_meter_count(meter, NULL);
        for (int running = 0; running < 20; running++)
            turnover_meter_count(meter, "web");
        turnover_meter_end_count(meter, i * 10 * SECOND_MS, HOUR_MS);
    }
    turnover_meter_read(meter, turnover);
    turnover_meter_free(meter);

    ck_assert_int_eq(turnover->len, 1);
    ck_assert_double_eq_tol(g_array_index(turnover, Turnover, 0).arrivals_per_s, 0.1, 1e-9);
    ck_assert_double_eq_tol(g_array_index(turnover, Turnover, 0).services_per_s, 0.005, 1e-9);
}
END_TEST

SUITE(control_estimates, jitter_does_not_change_how_many_samples_a_window_holds,
      absent_is_not_zero_and_late_is_ignored,
      samples_keep_five_decimals_and_every_byte_across_any_gap,
      forgotten_waiting_is_unknown_until_half_a_window_has_measured_it,
      turnover_finds_the_rates_of_a_steady_stream)
