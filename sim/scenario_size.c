/*
 * Checks a scenario's size before anything is generated. Random arrivals and lifetimes count with
 * their means, so the check takes no time and has the same result for every seed.
 */
#include "sim/scenario.h"

#include "base/error.h"

static double mean_gap_ms(const Arrivals *arrivals)
{
    double every_ms = (double)MAX(arrivals->every_ms, 0);

    return arrivals->users > 0 ? every_ms / (arrivals->users * arrivals->chance) : every_ms;
}

static double mean_life_ms(const Lifetime *life)
{
    if (life->mean_ms > 0)
        return (double)life->mean_ms;
    return life->to_ms > 0 ? (double)(life->from_ms + life->to_ms) / 2 : INFINITY;
}

static double count_vms(const Scenario *scenario, const VmKind *vms)
{
    double count = vms->kind.count == NO_LIMIT ? INFINITY : (double)vms->kind.count;
    double gap_ms = mean_gap_ms(&vms->arrivals);

    if (scenario->duration_ms == 0 || gap_ms == 0)
        return count;

    /* Even the shortest run has a whole round. */
    double rounds = ceil((double)scenario->duration_ms / (double)vms->arrivals.every_ms);
    return MIN(count, rounds * (double)vms->arrivals.every_ms / gap_ms);
}

/* A VM has samples for as long as it could be running, however long a policy delays it. */
static double count_vm_samples(const Scenario *scenario, const VmKind *vms, double end_ms)
{
    double count = count_vms(scenario, vms);

    if (vms->runs_containers)
        return 0;
    if (load_is_steady(&vms->load, scenario->recordings))
        return count;

    double wait_ms = vms->arrivals.every_ms < 0 ? 0 : (double)vms->max_wait_ms;
    double mean_arrival_ms = MIN(count * mean_gap_ms(&vms->arrivals), end_ms) / 2;
    double span_ms = MIN(wait_ms + mean_life_ms(&vms->life), end_ms - mean_arrival_ms);
    return count * (floor(span_ms / (double)scenario->step_ms) + 1);
}

static bool check_count(double count, int limit, const char *what, GError **error)
{
    return count <= limit ||
           error_set(error, ERROR_INVALID, "more than the limit of %d %s", limit, what);
}

static bool check_members(const Scenario *scenario, GError **error)
{
    double hosts = 0, vms = 0, containers = 0;

    for (guint i = 0; i < scenario->hosts->len; i++)
        hosts += ((const Kind *)scenario->hosts->pdata[i])->count;
    for (guint i = 0; i < scenario->vms->len; i++)
        vms += count_vms(scenario, scenario->vms->pdata[i]);
    for (guint i = 0; i < scenario->containers->len; i++)
        containers += ((const Kind *)scenario->containers->pdata[i])->count;
    if (hosts == 0)
        return error_set(error, ERROR_INVALID, "expected at least one host");
    return check_count(hosts, SCENARIO_MAX_HOSTS, "hosts", error) &&
           check_count(vms, SCENARIO_MAX_VMS, "VMs", error) &&
           check_count(containers, SCENARIO_MAX_VMS, "containers", error);
}

bool scenario_check_length(const Scenario *scenario, double end_ms, GError **error)
{
    double step_ms = (double)scenario->step_ms;
    double samples = 0;

    if (end_ms > WORKLOAD_MAX_MS)
        return error_set(error, ERROR_INVALID, "VMs still arrive or wait after the limit of %s",
                         units_duration(WORKLOAD_MAX_MS).text);
    for (guint i = 0; i < scenario->vms->len; i++)
        samples += count_vm_samples(scenario, scenario->vms->pdata[i], end_ms);
    for (guint i = 0; i < scenario->containers->len; i++) {
        const ContainerKind *kind = scenario->containers->pdata[i];

        samples += kind->kind.count * ceil(MIN(mean_life_ms(&kind->life), end_ms) / step_ms);
    }
    return check_count(floor(end_ms / step_ms), WORKLOAD_MAX_STEPS, "steps", error) &&
           check_count(samples, WORKLOAD_MAX_DEMANDS, "samples of load; take a longer step", error);
}

static double expected_end_ms(const Scenario *scenario)
{
    double end_ms = (double)scenario->duration_ms;

    for (guint i = 0; scenario->duration_ms == 0 && i < scenario->vms->len; i++) {
        const VmKind *vms = scenario->vms->pdata[i];
        double wait_ms = vms->max_wait_ms == INT64_MAX ? 0 : (double)vms->max_wait_ms;

        end_ms = MAX(end_ms, vms->kind.count * mean_gap_ms(&vms->arrivals) + wait_ms);
    }
    return end_ms;
}

bool scenario_check_size(const Scenario *scenario, GError **error)
{
    return check_members(scenario, error) &&
           scenario_check_length(scenario, expected_end_ms(scenario), error);
}
