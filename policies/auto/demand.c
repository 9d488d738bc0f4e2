#include "policies/auto/demand.h"

#include "policies/auto/params.h"

/* The prior: a VM varies by this share of its mean. It weighs as much as one window of samples. */
#define PRIOR_SPREAD 0.5

/* Bisection within this many deviations finds a probability to a few parts in a million. */
#define FARTHEST_DEVIATE 8
#define BISECTIONS 20

/* How many standard deviations above its mean a VM's bursts are taken to reach. */
#define BURST_DEVIATIONS 3

/* For a VM with no forecast, as in a plain cluster file: uses its samples or its steady load. */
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

static Demand from_forecast(const Ledger *ledger, const Vm *vm, const int64_t *ahead_ms)
{
    const Forecast *forecast = &vm->forecast;
    double window_ms = (double)ledger->settings->window_ms;
    double level =
        forecast_level(forecast, vm->cpu_used + (isnan(vm->cpu_delay) ? 0 : vm->cpu_delay));
    double prior = PRIOR_SPREAD * level;
    double prior_weight = window_ms / (window_ms + (double)forecast->observed_ms);
    bool cyclic = demand_has_cycle(ledger, vm);
    Demand demand = {.variance = forecast->variance,
                     .prior_variance = prior_weight * prior * prior,
                     .skew = forecast->skew};

    for (Horizon horizon = 0; horizon < HORIZON_COUNT; horizon++) {
        int64_t now_ms = snapshot_local_ms(ledger->snapshot);
        double rise =
            cyclic ? forecast_rise(forecast, level, now_ms, now_ms + ahead_ms[horizon]) : 0;

        demand.mean[horizon] = MAX(level + rise, 0);
    }
    return demand;
}

/* Bursts that stay within the reservation are already counted, so the spread shrinks by as much. */
static void apply_reservation(Demand *demand, const VmSpec *spec)
{
    double unused = vm_counted_cpu(spec, demand->mean[HORIZON_NOW]) - demand->mean[HORIZON_NOW];
    double reach = BURST_DEVIATIONS * sqrt(demand->variance + demand->prior_variance);
    double scale = reach > unused ? 1 - unused / reach : 0;

    for (Horizon horizon = 0; horizon < HORIZON_COUNT; horizon++)
        demand->mean[horizon] = vm_counted_cpu(spec, demand->mean[horizon]);
    demand->variance *= scale * scale;
    demand->prior_variance *= scale * scale;
    demand->skew *= scale * scale * scale;
}

Demand demand_of_vm(const Ledger *ledger, const Vm *vm, const int64_t ahead_ms[HORIZON_COUNT])
{
    bool learnt = vm->forecast.observed_ms > 0 && vm->state == VM_RUNNING;
    Demand demand = learnt ? from_forecast(ledger, vm, ahead_ms) : from_samples(vm);

    if (vm->spec->reserved_cpu > 0)
        apply_reservation(&demand, vm->spec);
    demand.max_threads = vm->spec->vcpus;
    return demand;
}

bool demand_has_cycle(const Ledger *ledger, const Vm *vm)
{
    const AutoParams *params = ledger->params;

    return params->forecast && ledger->snapshot->wall_ms > 0 && vm->state == VM_RUNNING &&
           forecast_cycle_trust(&vm->forecast) > 0;
}

double demand_lasting(const Vm *vm)
{
    double least = vm->cpu_used;

    if (vm->forecast.observed_ms > 0 && vm->state == VM_RUNNING)
        return vm_counted_cpu(vm->spec, vm->forecast.averages[TIMESCALE_SLOW].mean);
    for (int n = 0; n < vm->sample_count; n++)
        least = MIN(least, vm->samples[n]);
    return vm_counted_cpu(vm->spec, least);
}

static double chance_beyond(double deviate)
{
    return erfc(deviate / G_SQRT2) / 2;
}

/* Bisection stops well short of the last bit, in which erfc() may differ between processors. */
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
