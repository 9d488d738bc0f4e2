/* Tests the M/M/n model and the queueing policy. */
#include "policy_rig.h"

#include "base/units.h"
#include "policies/queue_model.h"
#include "query/query.h"

START_TEST(small_queues_by_hand)
{
    /* M/M/1: C = rho, and N_w = rho^2 / (1 - rho). */
    QueueFigures one = queue_figures(1, 3, 4);

    ck_assert_double_eq_tol(one.wait_chance, 0.75, 1e-12);
    ck_assert_double_eq_tol(one.mean_waiting, 2.25, 1e-12);
    ck_assert_double_eq_tol(one.mean_wait_s, 0.75, 1e-12);

    /* M/M/3 at a = 2: C = 4 / (1 + 2 + 2 + 4), and N_w is twice that. */
    QueueFigures three = queue_figures(3, 4, 2);

    ck_assert_double_eq_tol(three.intensity, 2.0 / 3, 1e-12);
    ck_assert_double_eq_tol(three.wait_chance, 4.0 / 9, 1e-12);
    ck_assert_double_eq_tol(three.mean_waiting, 8.0 / 9, 1e-12);
    ck_assert_double_eq_tol(three.mean_wait_s, 2.0 / 9, 1e-12);

    ck_assert_double_infinite(queue_figures(2, 4, 2).mean_wait_s);
    ck_assert_double_infinite(queue_figures(0, 4, 2).mean_waiting);
    ck_assert_double_eq(queue_figures(2, 0, 0).intensity, 0);
}
END_TEST

/* From the defining sum of a^k / k!, in decimal arithmetic of 60 digits. */
START_TEST(erlang_c_is_stable_for_large_n)
{
    ck_assert_double_eq_tol(queue_figures(178, 151.3, 1).wait_chance, 2.139699475466e-2, 1e-13);
    ck_assert_double_eq_tol(queue_figures(1000, 900, 1).wait_chance, 5.926699663788e-4, 1e-15);
    ck_assert_double_eq_tol(queue_figures(100000, 99500, 1).wait_chance, 7.090619935511e-2, 1e-12);
    ck_assert_double_eq_tol(queue_figures(100000, 99990, 1).wait_chance, 9.609654282997e-1, 1e-11);
    ck_assert_double_eq(queue_figures(100000, 85000, 1).wait_chance, 0);
}
END_TEST

// clang-format off
START_TEST(templates_are_built_in_and_can_be_replaced)
{
    g_autoptr(Settings) plain = settings_new();
    g_autoptr(GPtrArray) twelve = settings_all_templates(plain);
    g_autoptr(Snapshot) snapshot = policy_rig_parse(
        PLAIN(", templates: [{name: mixed-small, vcpus: 3, memory: 1GiB},"
              "              {name: own, vcpus: 1, memory: 1GiB}]") "hosts: []");
    g_autoptr(GPtrArray) thirteen = settings_all_templates(snapshot->settings);

    ck_assert_uint_eq(twelve->len, 12);
    ck_assert_uint_eq(thirteen->len, 13);
    ck_assert_int_eq(settings_template(plain, "mixed-small")->vcpus, 1);
    ck_assert_int_eq(settings_template(snapshot->settings, "mixed-small")->vcpus, 3);
    ck_assert_int_eq(settings_template(snapshot->settings, "storage-large")->memory_bytes, 16 * GIB);
}
END_TEST

/* Below 80% of 10 threads, a host holds 16 VMs of half a thread or 2 of 4, so it adds 9 to n. */
START_TEST(the_model_joins_the_templates_rates)
{
    /* Busy: 0.02 / 0.004 = 5, and 1 by Little's law for the template of which none has ended. */
    g_autoptr(Snapshot) snapshot = policy_rig_parse(PLAIN("")
        "hosts:\n" HOST("a", "") HOST("b", "") HOST("c", ", state: off")
        "vms:\n" VM("x", "a", 1, 0, ", template: young") WAITING("y", 1, 0, "")
        "traffic:\n"
        "- {template: old, arrivals_per_s: 0.02, services_per_s: 0.004}\n"
        "- {template: young, arrivals_per_s: 0.01}\n"
        "- {template: faded, arrivals_per_s: 1e-9, services_per_s: 1e-15}\n");
    g_autoptr(json_t) model = query_queue_model(snapshot, NULL, NULL);

    ck_assert_int_eq(json_get_integer(model, "n"), 18);
    ck_assert_str_eq(json_get_text(model, "largest"), "compute-large");
    ck_assert_int_eq(json_get_integer(model, "n_d"), 1);
    ck_assert_double_eq_tol(json_get_number(model, "lambda"), 0.03, 1e-12);
    ck_assert_double_eq_tol(json_get_number(model, "mu"), 0.005, 1e-12);
    ck_assert_double_eq_tol(json_get_number(model, "rho"), 1.0 / 3, 1e-12);
}
END_TEST

#define TURNOVER(lambda, mu) "traffic: [{arrivals_per_s: " #lambda ", services_per_s: " #mu "}]\n"

/* With n = 9: at a = 8, N_w is 5.2; at a = 4, 0.02. */
#define FULL(more, turnover) POWERED("") "hosts:\n" HOST("a", "") HOST("b", ", state: off") \
    "vms:\n" VM("x", "a", 80, 1, "") WAITING("new", 30, 1, more) turnover

START_TEST(waits_or_powers_on)
{
    g_autoptr(Plan) waits = policy_rig_plan("queueing", FULL("", TURNOVER(0.8, 0.1)));
    g_autoptr(Plan) powers_on = policy_rig_plan("queueing", FULL("", TURNOVER(0.4, 0.1)));

    assert_actions(waits, "");
    assert_contains(policy_rig_unresolved(waits), "it can wait 2m 30s");
    assert_contains(policy_rig_unresolved(waits), "n = 9, rho = 0.889");
    assert_actions(powers_on, "+b new>b");
    assert_contains(policy_rig_reason(powers_on, 0), "n = 9, rho = 0.444");

    /* T_w is 6.5 s, a boot takes 120 s and plans are 30 s apart. */
    assert_plans("queueing", FULL(", max_wait: 160s", TURNOVER(0.8, 0.1)), "");
    assert_plans("queueing", FULL(", max_wait: 155s", TURNOVER(0.8, 0.1)), "+b new>b");
    assert_plans("queueing", FULL(", waited: 145s", TURNOVER(0.8, 0.1)), "+b new>b");
    assert_plans("queueing", FULL("", TURNOVER(0.9, 0.1)), "+b new>b");
    assert_plans("queueing", FULL("", ""), "+b new>b");
}
END_TEST

START_TEST(makes_room_before_it_powers_on)
{
    assert_plans("queueing", POWERED("") "hosts:\n" HOST("a", "") HOST("b", "") HOST("c", ", state: off")
        "vms:\n" VM("x", "a", 40, 1, "") VM("y", "b", 45, 1, ", movable: never")
        WAITING("new", 60, 1, ""), "x>b new>a");
}
END_TEST

START_TEST(powers_on_until_there_is_a_steady_state)
{
#define ONE_UP POWERED("") "hosts:\n" HOST("a", "") HOST("b", ", state: off") \
    HOST("c", ", state: off") HOST("d", ", state: off")
    assert_plans("queueing", ONE_UP TURNOVER(2, 0.1), "+b +c");

    /* The same rho, but the nine free places would last a day. */
    assert_plans("queueing", ONE_UP TURNOVER(0.0001, 0.000005), "");
}
END_TEST

START_TEST(powers_off_while_the_queue_allows)
{
#define THREE_UP(more) POWERED("") "hosts:\n" HOST("a", "") HOST("b", "") HOST("c", more) \
    "vms:\n" VM("x", "a", 1, 2, "") VM("y", "b", 1, 1, "") VM("z", "c", 1, 4, "")
    g_autoptr(Plan) plan = policy_rig_plan("queueing", THREE_UP("") TURNOVER(1.2, 0.1));
    g_autofree char *explained = policy_rig_explain("queueing", plan, 0);

    assert_actions(plan, "y>a -b");
    assert_contains(policy_rig_reason(plan, 1), "without it n = 18, rho = 0.667");
    assert_contains(explained, "n = 27, rho = 0.444");
    assert_plans("queueing", THREE_UP(", surplus: true") TURNOVER(1.2, 0.1), "z>a -c");
    assert_plans("queueing", THREE_UP("") TURNOVER(1.8, 0.1), "");

    /* rho would be 17/18, but T_w over two hours. */
    assert_plans("queueing", THREE_UP("") TURNOVER(0.0017, 0.0001), "");
}
END_TEST
// clang-format on

SUITE(policy_queueing, small_queues_by_hand, erlang_c_is_stable_for_large_n,
      templates_are_built_in_and_can_be_replaced, the_model_joins_the_templates_rates,
      waits_or_powers_on, makes_room_before_it_powers_on, powers_on_until_there_is_a_steady_state,
      powers_off_while_the_queue_allows)
