/* Tests the auction policy. The comment beside each expected figure derives it. */
#include "policy_rig.h"

#include "policies/prices.h"

START_TEST(prices_concede_with_time)
{
    AuctionParams settings = {.period_ms = 1000, .beta = 2, .mu_min = 1.25, .mu_max = 2};

    /* The square root of a quarter. */
    ck_assert_double_eq_tol(price_concession(&settings, 250), 0.5, 1e-12);
    ck_assert_double_eq(price_concession(&settings, 0), 0);
    ck_assert_double_eq(price_concession(&settings, INT64_MAX), 1);
    settings.beta = 0.5;
    ck_assert_double_eq_tol(price_concession(&settings, 250), 0.0625, 1e-12);

    /* A quarter of the way from 8 to 5, and from 5 to 8. */
    ck_assert_double_eq_tol(price_ask(&settings, 0.25, (Price){4, 0}).cpu, 7.25, 1e-12);
    ck_assert_double_eq_tol(price_bid(&settings, 0.25, (Price){0, 10}).memory, 5.75, 1e-12);
    ck_assert(price_covers((Price){2, 2}, (Price){2, 1}));
    ck_assert(!price_covers((Price){9, 2}, (Price){1, 3}));
}
END_TEST

START_TEST(distance_and_weight)
{
    /* Shares (0.3, 0.4) and (0.8, 0.6) point along (0.6, 0.8) and (0.8, 0.6). */
    ck_assert_double_eq_tol(price_distance((Price){3, 40}, (Price){8, 60}, (Price){10, 100}),
                            0.2 * G_SQRT2, 1e-12);

    /* Weights 3/4 and 1/4. */
    ck_assert_double_eq_tol(price_weight((Price){0.4, 0.2}, (Price){0.9, 0.3}), 0.35, 1e-12);
}
END_TEST

// clang-format off
START_TEST(the_scarcer_resource_picks_the_lot)
{
    /* Loads 0.9 and 0.5: x has (0.9 * 0.4 + 0.5 * 0.01) / 1.4, and y (0.09 + 0.24) / 1.4. */
    g_autoptr(Plan) plan = policy_rig_plan("auction", PLAIN("") "hosts:\n" HOST("a", "") HOST("b", "")
        "vms:\n" VM("y", "a", 48, 1, "") VM("x", "a", 1, 4, "") VM("z", "a", 1, 4, ", movable: never"));
    g_autofree char *seller = policy_rig_explain("auction", plan, 0);
    g_autofree char *buyer = policy_rig_explain("auction", plan, 1);

    assert_actions(plan, "x>b");
    assert_contains(seller, "Its lot is x, with a weighted use of 0.261, and it asks 4.20 threads");
    assert_contains(seller, "There is a match for x: b bids 7.62 threads");
    assert_contains(buyer, "opens at 5.33 threads and 60 GiB");
}
END_TEST

START_TEST(the_most_alike_trade_and_only_once)
{
    /* b has mostly memory to spare and c mostly CPU; d is no buyer. */
    g_autoptr(Plan) plan = policy_rig_plan("auction", PLAIN("")
        "hosts:\n" HOST("busy", "") HOST("full", "") HOST("b", "") HOST("c", "") HOST("d", "")
        "vms:\n" VM("cpu1", "busy", 1, 2, "") VM("cpu2", "busy", 1, 2, "")
        VM("pin1", "busy", 1, 7, ", movable: never")
        VM("ram", "full", 20, 0.5, "") VM("pin2", "full", 75, 0, ", movable: never")
        VM("p", "b", 1, 2.9, "") VM("q", "c", 28, 0, "") VM("r", "d", 80, 0, ""));

    assert_actions(plan, "ram>b cpu1>c");
    assert_contains(policy_rig_unresolved(plan), "sells again in the next");
}
END_TEST

#define BARGAIN(clock, more_vms) PLAIN("") "hosts:\n" HOST("a", ", overloaded_for: " clock) \
    HOST("b", "") "vms:\n" VM("pin", "a", 1, 4, ", movable: never") more_vms

START_TEST(bargaining_takes_time)
{
    /* At f = 1/2 the ask is 5 * 1.275 and the bid 8 * (1/1.5 + 1/1.05) / 2 = 6.476. */
    g_autoptr(Plan) early = policy_rig_plan("auction", BARGAIN("30s", VM("x", "a", 1, 5, "")));
    g_autoptr(Plan) later = policy_rig_plan("auction", BARGAIN("60s", VM("x", "a", 1, 5, "")));

    assert_actions(early, "");
    assert_contains(policy_rig_unresolved(early), "no bid covers the ask for x: b bids 5.90 threads");
    assert_contains(policy_rig_unresolved(early), "another 1m 30s");
    assert_actions(later, "x>b");
    assert_contains(policy_rig_reason(later, 0), "b bids 6.48 threads");
}
END_TEST

START_TEST(an_unsold_lot_gives_way_after_the_period)
{
#define TOO_LARGE VM("x", "a", 1, 7.5, "") VM("y", "a", 1, 1, "")
    assert_plans("auction", BARGAIN("119s", TOO_LARGE), "");
    assert_plans("auction", BARGAIN("120s", TOO_LARGE), "y>b");
}
END_TEST

START_TEST(load_is_converted_between_unlike_hosts)
{
    /* 5 threads are half of a, all of b and a quarter of c. */
    g_autoptr(Plan) plan = policy_rig_plan("auction", PLAIN("")
        "hosts:\n" HOST("a", "") HOST("b", ", cpu_speed: 0.5") HOST("c", ", cpu_speed: 2")
        "vms:\n" VM("x", "a", 1, 5, "") VM("y", "a", 1, 4, ""));

    assert_actions(plan, "x>c");
    assert_contains(policy_rig_reason(plan, 0), "c CPU 0% -> 25%");
}
END_TEST

START_TEST(a_host_is_powered_on_only_after_the_period)
{
#define ONE_OFF(clock, more) POWERED("") "hosts:\n" HOST("a", ", overloaded_for: " clock) \
    HOST("b", ", state: off") more "vms:\n" VM("x", "a", 1, 5, "") VM("y", "a", 1, 4, "")
    assert_plans("auction", ONE_OFF("1m", ""), "");
    assert_plans("auction", ONE_OFF("2m", ""), "+b x>b");
    assert_plans("auction", ONE_OFF("2m", HOST("c", ", warming: true")), "");
}
END_TEST
// clang-format on

SUITE(policy_auction, prices_concede_with_time, distance_and_weight,
      the_scarcer_resource_picks_the_lot, the_most_alike_trade_and_only_once, bargaining_takes_time,
      an_unsold_lot_gives_way_after_the_period, load_is_converted_between_unlike_hosts,
      a_host_is_powered_on_only_after_the_period)
