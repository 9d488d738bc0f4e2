/* Tests the pf policy and its placement of containers. */
#include "policy_rig.h"

#include "query/query.h"

// clang-format off
#define EFFICIENT ", watts: [40, 60, 120]"

START_TEST(energy_is_the_trapezoid_of_the_interpolated_curve)
{
    /* P(25%) = 50 and P(75%) = 90, so 70 W for 300 s. */
    g_autoptr(Plan) plan = policy_rig_plan("pf", PLAIN("") "sample_interval: 300s\n"
        "hosts:\n" HOST("a", EFFICIENT)
        "vms:\n- {name: x, host: a, vcpus: 8, memory: 1GiB, cpu_used: [5, 2.5, 7.5]}\n"
        WAITING("new", 1, 1, ""));
    g_autofree char *explained = policy_rig_explain("pf", plan, 0);

    assert_contains(policy_rig_reason(plan, 0), "a used 21000 J over the last 5m, at a mean of 70.0 W");
    assert_contains(explained, "21000 J");
}
END_TEST

START_TEST(hosts_are_tried_by_load_class_and_then_energy)
{
#define HELD ", movable: never"
#define LADDER(cpu) POWERED("") "since_pass: {elapsed: 0s}\n" \
    "hosts:\n" HOST("costly", "") HOST("cheap", EFFICIENT) HOST("light", EFFICIENT) \
    HOST("idle", EFFICIENT) HOST("off1", ", state: off, cpu_speed: 2") \
    HOST("off2", ", state: off, cpu_speed: 2" EFFICIENT) \
    "vms:\n" VM("p", "costly", 1, 4, HELD) VM("q", "cheap", 1, 6, HELD) VM("r", "light", 1, 1, HELD) \
    WAITING("x", 1, cpu, "")
    assert_plans("pf", LADDER(1), "x>cheap");
    assert_plans("pf", LADDER(3), "x>costly");
    assert_plans("pf", LADDER(5), "x>light");
    assert_plans("pf", LADDER(8), "x>idle");
    assert_plans("pf", LADDER(9), "+off2 x>off2");
}
END_TEST

START_TEST(the_busiest_vm_of_the_busiest_host_goes_first)
{
    assert_plans("pf", PLAIN("") "since_pass: {elapsed: 0s}\n"
        "hosts:\n" HOST("a", "") HOST("b", "") HOST("c", "") HOST("d", "")
        "vms:\n" VM("a1", "a", 1, 3.5, "") VM("a2", "a", 1, 5, "")
        VM("b1", "b", 1, 4, "") VM("b2", "b", 1, 5.5, ""), "b2>c a2>d");
}
END_TEST

#define LIGHT(since, more) POWERED("") "since_pass: {" since "}\n" \
    "hosts:\n" HOST("a", more) HOST("b", "") HOST("c", "") \
    "vms:\n" VM("x", "a", 1, 2, "") VM("y", "b", 1, 1, "") VM("z", "c", 1, 4, "")

static void assert_pass(const char *cluster, const char *trigger)
{
    g_autoptr(Plan) plan = policy_rig_plan("pf", cluster);

    assert_actions(plan, "y>c -b x>c -a");
    assert_contains(policy_rig_reason(plan, 0), trigger);
    ck_assert(plan->made_pass);
}

START_TEST(three_things_start_a_pass)
{
    assert_pass(LIGHT("elapsed: 5m", ""), "none has been made for 5m");
    assert_pass(LIGHT("elapsed: 1m, departures: 5", ""), "5 VMs have gone");
    assert_pass(LIGHT("elapsed: 1m", ", underloaded_for: 10s"), "a has crossed its low thresholds");
}
END_TEST

START_TEST(between_passes_only_a_surplus_host_goes)
{
    g_autoptr(Plan) no_pass = policy_rig_plan("pf", LIGHT("elapsed: 4m, departures: 4", ""));
    g_autoptr(Plan) holds = policy_rig_plan("pf", LIGHT("elapsed: 1m", ", surplus: true"));
    g_autofree char *explained = policy_rig_explain("pf", no_pass, 0);

    assert_actions(no_pass, "");
    assert_contains(explained, "The next pass is in 1m, after 1 more departure,");
    assert_actions(holds, "x>c -a");
    ck_assert(!no_pass->made_pass && !holds->made_pass);
}
END_TEST

#define CONTAINER_VM(name, host, cpu, more) "- {name: " name ", host: " host ", vcpus: 4, memory: 8GiB, " \
    "memory_used: 2GiB, tags: [container-host], cpu_used: " #cpu more "}\n"

static const char *const CONTAINER_VMS = PLAIN("")
    "hosts:\n" HOST("costly", "") HOST("cheap", EFFICIENT) HOST("light", EFFICIENT)
    HOST("drained", ", state: maintenance, watts: [1, 2]")
    "vms:\n" CONTAINER_VM("c1", "costly", 1, "") VM("plain", "costly", 64, 3, "")
    CONTAINER_VM("roomy", "cheap", 2, "") CONTAINER_VM("tight", "cheap", 3, "") CONTAINER_VM("l1", "light", 0, "")
    CONTAINER_VM("paused", "cheap", 0, ", state: paused") CONTAINER_VM("d1", "drained", 3, "");
// clang-format on

/* `expected` is part of the chosen VM's name, or of the error. */
static void assert_chosen(const char *cluster, const char *vcpus, const char *memory,
                          const char *expected)
{
    g_autoptr(Snapshot) snapshot = policy_rig_parse(cluster);
    g_autoptr(json_t) params = json_pack("{s:s, s:s}", "vcpus", vcpus, "memory", memory);
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) answer = query_container(snapshot, params, &error);

    assert_contains(answer ? json_get_text(answer, "vm") : error->message, expected);
}

START_TEST(a_container_goes_by_rated_size_onto_real_load)
{
    assert_chosen(CONTAINER_VMS, "0.5", "1GiB", "tight");
    assert_chosen(CONTAINER_VMS, "2", "1GiB", "roomy");
    assert_chosen(CONTAINER_VMS, "3", "1GiB", "c1");
    assert_chosen(CONTAINER_VMS, "4", "6GiB", "l1");
    assert_chosen(CONTAINER_VMS, "1", "7GiB",
                  "the most that any has free is 4.00 threads, and 6 GiB");
    assert_chosen(CONTAINER_VMS, "0", "1GiB", "expected vcpus and memory above 0");
    assert_chosen(CONTAINER_VMS, "two", "1GiB", "vcpus: ");
    assert_chosen("hosts: []", "1", "1GiB", "no VM has the tag container-host");
}
END_TEST

SUITE(policy_pf, energy_is_the_trapezoid_of_the_interpolated_curve,
      hosts_are_tried_by_load_class_and_then_energy, the_busiest_vm_of_the_busiest_host_goes_first,
      three_things_start_a_pass, between_passes_only_a_surplus_host_goes,
      a_container_goes_by_rated_size_onto_real_load)
