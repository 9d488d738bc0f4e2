#include "policies/auto/demand.h"

/* Until it has been watched, a VM is taken to vary by this share of its mean... */
#define PRIOR_SPREAD 0.5

/* ...on the strength of this many samples. */
#define PRIOR_SAMPLES 2

#define USUAL_SAMPLE_MS (10 * SECOND_MS)
#define FARTHEST_DEVIATE 8
#define BISECTIONS 20

/* A plain cluster file gives a steady number, or samples that are all there is to know. */
static Demand from_samples(const Vm *vm)
{
    Demand demand = {.mean = {vm->cpu_used, vm->cpu_used, vm->cpu_used}};
    double mean = 0;

    for (int n = 0; n < vm->sample_count; n++)
        mean += vm->samples[n] / vm->sample_count;
    for (int n = 0; n < vm->sample_count; n++) {
        double miss = vm->samples[n] - mean;

        demand.variance += miss * miss / vm->sample_count;
        demand.skew += miss * miss * miss / vm->sample_count;
    }
    return demand;
}

static Demand from_forecast(const Snapshot *snapshot, const Vm *vm, const int64_t *ahead_ms)
{
    const Forecast *forecast = &vm->forecast;
    int64_t sample_ms = snapshot->sample_ms > 0 ? snapshot->sample_ms : USUAL_SAMPLE_MS;
    double level =
        forecast_level(forecast, vm->cpu_used + (isnan(vm->cpu_delay) ? 0 : vm->cpu_delay));
    double prior = PRIOR_SPREAD * level;
    double ignorance =
        PRIOR_SAMPLES / (PRIOR_SAMPLES + (double)forecast->observed_ms / (double)sample_ms);
    bool cyclic = demand_has_cycle(snapshot, vm);
    Demand demand = {
        .variance = forecast->variance, .doubt = ignorance * prior * prior, .skew = forecast->skew};

    for (Horizon horizon = 0; horizon < HORIZON_COUNT; horizon++) {
        int64_t now_ms = snapshot_local_ms(snapshot);
        double rise =
            cyclic ? forecast_rise(forecast, level, now_ms, now_ms + ahead_ms[horizon]) : 0;

        demand.mean[horizon] = MAX(level + rise, 0);
    }
    return demand;
}

Demand demand_of_vm(const Snapshot *snapshot, const Vm *vm, const int64_t ahead_ms[HORIZON_COUNT])
{
    bool learnt = vm->forecast.observed_ms > 0 && vm->state == VM_RUNNING;
    Demand demand = learnt ? from_forecast(snapshot, vm, ahead_ms) : from_samples(vm);

    demand.utmost = vm->spec->vcpus;
    return demand;
}

bool demand_has_cycle(const Snapshot *snapshot, const Vm *vm)
{
    return snapshot->settings->policies.automatic.forecast && snapshot->wall_ms > 0 &&
           vm->state == VM_RUNNING && forecast_cycle_trust(&vm->forecast) > 0;
}

DayShape demand_day_shape(const Snapshot *snapshot, const Vm *vm)
{
    const int slots_a_part = CYCLE_SLOTS / DAY_PARTS;
    DayShape shape = {0};

    if (!demand_has_cycle(snapshot, vm))
        return shape;

    double weight = forecast_cycle_trust(&vm->forecast) / slots_a_part;
    for (int slot = 0; slot < CYCLE_SLOTS; slot++)
        shape.swing[slot / slots_a_part] += weight * daily_cycle_swing(vm->forecast.cycle, slot);
    return shape;
}

static double chance_beyond(double deviate)
{
    return erfc(deviate / G_SQRT2) / 2;
}

/* Bisection stops far above the last bit, in which erfc() may differ between processors. */
double demand_deviate(double chance)
{
    double low = 0, high = FARTHEST_DEVIATE;

    for (int n = 0; n < BISECTIONS; n++) {
        double middle = (low + high) / 2;

        *(chance_beyond(middle) > chance ? &low : &high) = middle;
    }
    return low;
}

double demand_risk(const Demand *demand, Horizon horizon, double capacity)
{
    double low = -FARTHEST_DEVIATE, high = FARTHEST_DEVIATE;

    for (int n = 0; n < BISECTIONS; n++) {
        double middle = (low + high) / 2;

        *(demand_peak(demand, horizon, middle) <= capacity ? &low : &high) = middle;
    }
    return chance_beyond(low);
}
