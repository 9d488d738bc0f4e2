/* One run: some minutes of faults, and then none until the cluster settles. */
#include "tests/faults/world.h"

#define FAULTS_MS (5 * MINUTE_MS)
#define RECOVERY_FAULTS_MS (3 * MINUTE_MS)
#define SETTLE_MS (2 * HOUR_MS)
#define MAX_EVENTS_AT_ONCE 1000

/* Monday 2024-01-01, 00:00 UTC. */
#define START_WALL_MS INT64_C(1704067200000)

static int64_t faults_ms(RunOptions options)
{
    return options.recovery ? RECOVERY_FAULTS_MS : FAULTS_MS;
}

static FakeWorld *world_new(RunOptions options, GHashTable *counts)
{
    FakeWorld *world = g_new0(FakeWorld, 1);

    world->options = options;
    world->counts = counts;
    world->rng = g_rand_new_with_seed(options.seed);
    world->wall_ms = START_WALL_MS;
    world->daemon = (FakeDaemon){
        .clock_ms = DAY_MS,
        .deadline_ms = NOT_YET,
        .effects = effects_new(),
        .store =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_variant_unref),
        .unstored = record_array_new(),
    };
    generate_cluster(world);
    job_add(world, 0, daemon_start);
    for (int h = 0; options.recovery && h < world->host_count; h++)
        job_add(world, REPORT_MS + SECOND_MS, operator_test_fence)->to = h;
    job_add(world, (options.recovery ? 35 : 20) * SECOND_MS, inject_random_fault);
    job_add(world, 20 * SECOND_MS, operator_act);
    if (options.orders)
        job_add(world, 20 * SECOND_MS, orders_act);
    job_add(world, faults_ms(options), inject_stop);
    return world;
}

static void world_free(FakeWorld *world)
{
    while (world->jobs.length > 0)
        job_free(g_queue_pop_head_link(&world->jobs)->data);
    g_clear_pointer(&world->daemon.controller, controller_free);
    effects_free(world->daemon.effects);
    g_hash_table_unref(world->daemon.store);
    g_array_unref(world->daemon.unstored);
    for (int h = 0; h < world->host_count; h++) {
        host_facts_unref(world->hosts[h].facts);
        for (int v = 0; v < world->vm_count; v++)
            g_clear_pointer(&world->hosts[h].stamped_specs[v], vm_spec_unref);
    }
    for (int v = 0; v < world->vm_count; v++) {
        vm_spec_unref(world->vms[v].spec);
        g_clear_pointer(&world->vms[v].local_disks, g_array_unref);
        manifest_unref(world->vms[v].manifests[0]);
        manifest_unref(world->vms[v].manifests[1]);
    }
    control_config_unref(world->config);
    control_config_unref(world->full_config);
    g_rand_free(world->rng);
    g_free(world);
}

/* As in the daemon, pending input is handled before a tick. */
static void run_next_event(FakeWorld *world)
{
    FakeJob *job = g_queue_peek_head(&world->jobs);
    int64_t tick_ms = MAX(world->daemon.deadline_ms, MAX(world->daemon.stalled_ms, world->now_ms));

    world->seq++;
    world->now_ms = MIN(tick_ms, job->at_ms);
    if (tick_ms < job->at_ms) {
        daemon_step(world, (Event){.type = EVENT_TICK});
        return;
    }

    FakeJobFunc run = g_steal_pointer(&job->run);

    g_queue_pop_head_link(&world->jobs);
    run(world, job);
    if (!job->run)
        job_free(job);
}

static void run_until(FakeWorld *world, int64_t end_ms)
{
    for (int at_once = 0; !world->failure && world->now_ms < end_ms;) {
        int64_t before_ms = world->now_ms;

        run_next_event(world);
        check_world(world);
        at_once = world->now_ms == before_ms ? at_once + 1 : 0;
        if (at_once > MAX_EVENTS_AT_ONCE)
            fail(world, "unsettled", "the controller spins");
    }
}

RunResult run_seed(RunOptions options, GHashTable *counts)
{
    FakeWorld *world = world_new(options, counts);

    run_until(world, faults_ms(options) + 1);
    while (!world->failure && !is_settled(world)) {
        run_until(world, world->now_ms + REPORT_MS);
        if (world->now_ms > faults_ms(options) + SETTLE_MS)
            fail(world, "unsettled", "the cluster has not settled");
    }
    if (!world->failure)
        check_settled(world);

    RunResult result = {world->failure, world->daemon.steps, world->seq,
                        MAX(world->acted_ms - faults_ms(options), 0)};

    world_free(world);
    return result;
}
