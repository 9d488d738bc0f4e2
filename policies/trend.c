#include "policies/trend.h"

static double cube(double x)
{
    return x * x * x;
}

Trend trend_make(void)
{
    const double last = TREND_SAMPLES - 1;
    double weights[TREND_SAMPLES];
    double total = 0, centre = 0, spread = 0;
    Trend trend;

    for (int x = 0; x < TREND_SAMPLES; x++) {
        weights[x] = cube(1 - cube((last - x) / last));
        total += weights[x];
        centre += weights[x] * x;
    }
    centre /= total;
    for (int x = 0; x < TREND_SAMPLES; x++)
        spread += weights[x] * (x - centre) * (x - centre);
    for (int x = 0; x < TREND_SAMPLES; x++)
        trend.factors[x] = weights[x] * (1 / total + (x - centre) * (last + 1 - centre) / spread);
    return trend;
}

double trend_forecast(const Trend *trend, const Vm *vm)
{
    int first = vm->sample_count - TREND_SAMPLES;
    double forecast = 0;

    if (first < 0)
        return vm_counted_cpu(vm->spec, vm->cpu_used);
    for (int x = 0; x < TREND_SAMPLES; x++)
        forecast += trend->factors[x] * vm->samples[first + x];
    return vm->spec->reserved_cpu > 0 ? vm_counted_cpu(vm->spec, forecast) : forecast;
}
