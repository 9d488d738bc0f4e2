/* Tests the simple baselines, thr-mmt and lr-mmt. */
#include "policy_rig.h"

#include "policies/trend.h"

// clang-format off
#define FOUR_HOSTS                                                                                 \
    "hosts:\n" HOST("a", "") HOST("b", "") HOST("c", "") HOST("d", "")                             \
    "vms:\n" VM("p", "a", 1, 3, "") VM("q", "b", 1, 6, "") VM("r", "c", 1, 1, "")                  \
    VM("s", "d", 1, 2, "")

START_TEST(each_chooses_its_own_host)
{
    const char *cluster = PLAIN("") FOUR_HOSTS WAITING("x", 1, 1.5, "") WAITING("y", 1, 1.5, "")
                          "last_target: c\n";

    assert_plans("first-fit", cluster, "x>a y>a");
    assert_plans("least-full", cluster, "x>c y>d");
    assert_plans("most-full", cluster, "x>b y>a");
    assert_plans("round-robin", cluster, "x>d y>a");
}
END_TEST

START_TEST(random_is_even_and_follows_the_seed)
{
    int chosen[4] = {0};

    for (int seed = 0; seed < 400; seed++) {
        g_autofree char *cluster =
            g_strdup_printf(PLAIN("") FOUR_HOSTS WAITING("x", 1, 1, "") "seed: %d\n", seed);
        g_autoptr(Plan) plan = policy_rig_plan("random", cluster);
        g_autofree char *first = policy_rig_actions(plan);

        assert_plans("random", cluster, first);
        chosen[g_array_index(plan->actions, Action, 0).to]++;
    }

    /* Expect 100 each, within four standard deviations of 8.7. */
    for (int host = 0; host < 4; host++)
        ck_assert_double_eq_tol(chosen[host], 100, 35);
}
END_TEST

START_TEST(simple_baselines_power_off_too)
{
    assert_plans("first-fit", POWERED("") FOUR_HOSTS, "r>a -c s>a -d");
}
END_TEST

START_TEST(regression_matches_exact_arithmetic)
{
    static const double line[] = {99, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10};
    static const double digits[] = {3, 1, 4, 1, 5, 9, 2, 6, 5, 3};
    Trend trend = trend_make();
    Vm vm = vm_make(vm_spec_new("x"), 0);

    /* A straight line continues, whatever came before the last ten samples. */
    vm_set_samples(&vm, line, 11, 11);
    ck_assert_double_eq_tol(trend_forecast(&trend, &vm), 11, 1e-12);

    /* From the weighted normal equations, solved in rational numbers. */
    vm_set_samples(&vm, digits, 10, 10);
    ck_assert_double_eq_tol(trend_forecast(&trend, &vm), 4.296319457874, 1e-11);

    vm_set_samples(&vm, digits, 4, 4);
    ck_assert_double_eq(trend_forecast(&trend, &vm), 2.25);
    vm_clear(&vm);
}
END_TEST

START_TEST(mmt_moves_the_least_memory_to_the_least_rise)
{
    g_autoptr(Plan) plan = policy_rig_plan("thr-mmt", PLAIN("")
        "hosts:\n" HOST("a", "") HOST("b", ", watts: [50, 250]") HOST("c", ", watts: [200, 250]")
        "vms:\n" VM("big", "a", 8, 7.5, "") VM("tiny", "a", 1, 1, "") VM("small", "a", 2, 3, ""));

    /* The busier VM migrates first; 3 of 10 threads on a slope of 50 W is 15 W. */
    assert_actions(plan, "small>c tiny>c");
    assert_contains(policy_rig_reason(plan, 0), "c draws 15.0 W more");
}
END_TEST

START_TEST(mmt_passes_over_a_vm_with_nowhere_to_go)
{
    assert_plans("thr-mmt", PLAIN("") "hosts:\n" HOST("a", "") HOST("b", "")
        "vms:\n" VM("big", "a", 8, 5, "") VM("small", "a", 1, 4, "")
        "rules: [{name: r, type: only-on, vms: [small], hosts: [a]}]", "big>b");
}
END_TEST

#define RISING(name, host) \
    "- {name: " name ", host: " host ", vcpus: 8, memory: 8GiB, " \
    "cpu_used: [1.5, 2, 2.5, 3, 3.5, 4, 4.5, 5, 5.5, 6]}\n"

START_TEST(lr_mmt_acts_on_the_forecast)
{
    /* The mean is 3.75 + 2, and the forecast 6.5 + 2: 1.2 times 85% is past capacity. */
    const char *cluster = PLAIN("") "hosts:\n" HOST("a", "") HOST("b", "") HOST("c", "")
        "vms:\n" RISING("x", "a") VM("y", "a", 1, 2, "") RISING("z", "b");
    g_autoptr(Plan) plan = policy_rig_plan("lr-mmt", cluster);
    g_autofree char *explained = policy_rig_explain("lr-mmt", plan, 1);

    assert_actions(plan, "y>c");
    assert_contains(policy_rig_reason(plan, 0), "forecast at 85%");
    assert_contains(explained, "next CPU sample of b at 65%");
    assert_plans("thr-mmt", cluster, "");
}
END_TEST

START_TEST(lr_mmt_says_why_it_leaves_a_high_load)
{
    g_autoptr(Plan) plan = policy_rig_plan("lr-mmt", PLAIN("") "hosts:\n" HOST("a", "") HOST("b", "")
        "vms:\n" VM("x", "a", 1, 4.1, "") VM("y", "a", 1, 4.1, ""));

    assert_actions(plan, "");
    assert_contains(policy_rig_unresolved(plan), "forecast at 82%, and lr-mmt acts from 83%");
}
END_TEST

START_TEST(mmt_empties_the_lightest_or_the_surplus)
{
#define PAIR(more) POWERED("") "hosts:\n" HOST("a", "") HOST("b", more) \
    "vms:\n" VM("x", "a", 1, 3.5, "") VM("y", "b", 1, 4, "")
    assert_plans("lr-mmt", PAIR(""), "x>b -a");
    assert_plans("lr-mmt", PAIR(", surplus: true"), "y>a -b");
}
END_TEST
// clang-format on

SUITE(policy_baselines, each_chooses_its_own_host, random_is_even_and_follows_the_seed,
      simple_baselines_power_off_too, regression_matches_exact_arithmetic,
      mmt_moves_the_least_memory_to_the_least_rise, mmt_passes_over_a_vm_with_nowhere_to_go,
      lr_mmt_acts_on_the_forecast, lr_mmt_says_why_it_leaves_a_high_load,
      mmt_empties_the_lightest_or_the_surplus)
