/* One run: some minutes of faults, and then calm until the cluster settles. */
#include "tests/faults/world.h"

#define FAULTS_MS (5 * MINUTE_MS)
#define SETTLE_MS (2 * HOUR_MS)
#define MAX_TURNS_AT_ONCE 1000

/* Monday 2024-01-01, 00:00 UTC. */
#define START_WALL_MS INT64_C(1704067200000)

static World *world_new(Trial trial, GHashTable *tally)
{
    World *world = g_new0(World, 1);

    world->trial = trial;
    world->tally = tally;
    world->dice = g_rand_new_with_seed(trial.seed);
    world->wall_ms = START_WALL_MS;
    world->daemon = (Daemon){
        .clock_ms = DAY_MS,
        .deadline_ms = NOT_YET,
        .effects = effects_new(),
        .store =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_variant_unref),
        .unstored = record_array_new(),
    };
    draw_cluster(world);
    job_add(world, 0, daemon_start);
    job_add(world, 20 * SECOND_MS, mischief_strike);
    job_add(world, 20 * SECOND_MS, operator_act);
    job_add(world, FAULTS_MS, mischief_end);
    return world;
}

static void world_free(World *world)
{
    while (world->agenda.length > 0)
        job_free(g_queue_pop_head_link(&world->agenda)->data);
    g_clear_pointer(&world->daemon.controller, controller_free);
    effects_free(world->daemon.effects);
    g_hash_table_unref(world->daemon.store);
    g_array_unref(world->daemon.unstored);
    for (int m = 0; m < world->machine_count; m++)
        host_facts_unref(world->machines[m].facts);
    for (int t = 0; t < world->tenant_count; t++)
        vm_spec_unref(world->tenants[t].spec);
    control_config_unref(world->config);
    control_config_unref(world->whole_config);
    g_rand_free(world->dice);
    g_free(world);
}

/* As in the daemon, input that is waiting comes before a tick. */
static void take_turn(World *world)
{
    Job *job = g_queue_peek_head(&world->agenda);
    int64_t tick_ms = MAX(world->daemon.deadline_ms, MAX(world->daemon.stalled_ms, world->now_ms));

    world->turn++;
    world->now_ms = MIN(tick_ms, job->at_ms);
    if (tick_ms < job->at_ms) {
        daemon_step(world, (Event){.type = EVENT_TICK});
        return;
    }

    JobFunc run = g_steal_pointer(&job->run);

    g_queue_pop_head_link(&world->agenda);
    run(world, job);
    if (!job->run)
        job_free(job);
}

static void run_until(World *world, int64_t end_ms)
{
    for (int at_once = 0; !world->failure && world->now_ms < end_ms;) {
        int64_t before_ms = world->now_ms;

        take_turn(world);
        check_world(world);
        at_once = world->now_ms == before_ms ? at_once + 1 : 0;
        if (at_once > MAX_TURNS_AT_ONCE)
            fail(world, "unsettled", "the controller spins");
    }
}

Outcome run_trial(Trial trial, GHashTable *tally)
{
    World *world = world_new(trial, tally);

    run_until(world, FAULTS_MS + 1);
    while (!world->failure && !is_settled(world)) {
        run_until(world, world->now_ms + REPORT_MS);
        if (world->now_ms > FAULTS_MS + SETTLE_MS)
            fail(world, "unsettled", "the cluster has not come to rest");
    }
    if (!world->failure)
        check_settled(world);

    Outcome outcome = {world->failure, world->daemon.steps, world->turn,
                       MAX(world->acted_ms - FAULTS_MS, 0)};

    world_free(world);
    return outcome;
}
