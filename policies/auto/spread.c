#include "policies/auto/spread.h"

/* Less than this is a rounding error in a sum of squares. */
#define LEAST_GAIN 1e-12

static double held(const Ledger *ledger, int host, Resource resource)
{
    return resource == RESOURCE_CPU ? outlook_of(ledger)->hosts[host].demand.mean[HORIZON_NOW]
                                    : ledger->hosts[host].used[resource];
}

static double size_of(const Ledger *ledger, int host, Resource resource)
{
    const LedgerHost *h = &ledger->hosts[host];
    double usual = ledger->settings->thresholds.of[resource].high;

    return h->capacity[resource] * (usual > 0 ? h->thresholds.of[resource].high / usual : 1);
}

Spread spread_make(const Ledger *ledger)
{
    Spread spread = {.ledger = ledger, .hosts = g_new0(Standing, ledger->host_count)};
    Vector total = {0}, sizes = {0};

    for (int host = 0; host < ledger->host_count; host++) {
        for (Resource r = 0; r < RESOURCE_COUNT && ledger_is_measured(ledger, host); r++) {
            double size = size_of(ledger, host, r);

            if (size > 0) {
                spread.hosts[host].unit.of[r] = 1 / size;
                total.of[r] += held(ledger, host, r);
                sizes.of[r] += size;
            }
        }
    }
    for (Resource r = 0; r < RESOURCE_COUNT; r++)
        spread.mean.of[r] = sizes.of[r] > 0 ? total.of[r] / sizes.of[r] : 0;
    for (int host = 0; host < ledger->host_count; host++)
        spread_update(&spread, host);
    return spread;
}

void spread_clear(Spread *spread)
{
    g_clear_pointer(&spread->hosts, g_free);
}

void spread_update(Spread *spread, int host)
{
    Standing *h = &spread->hosts[host];

    for (Resource r = 0; r < RESOURCE_COUNT; r++)
        if (h->unit.of[r] > 0)
            h->distance.of[r] = held(spread->ledger, host, r) * h->unit.of[r] - spread->mean.of[r];
}

Vector spread_cargo_amounts(const Ledger *ledger, const Cargo *cargo)
{
    Vector sum = {0};

    for (int n = 0; n < cargo->count; n++) {
        Vector one = spread_amounts(ledger, cargo_vm(cargo, n));

        for (Resource r = 0; r < RESOURCE_COUNT; r++)
            sum.of[r] += one.of[r];
    }
    return sum;
}

double spread_imbalance(const Spread *spread, int a, int b)
{
    const double *x = spread->hosts[a].distance.of, *y = spread->hosts[b].distance.of;
    double sum = 0;

    for (Resource r = 0; r < RESOURCE_COUNT; r++)
        sum += x[r] * x[r] + y[r] * y[r];
    return sum;
}

static double beyond_tolerance(const Spread *spread, double distance)
{
    double beyond = fabs(distance) - spread->ledger->settings->tolerance;

    return beyond > LOAD_EPSILON ? beyond : 0;
}

bool spread_is_outside(const Spread *spread, int host)
{
    return beyond_tolerance(spread,
                            spread->hosts[host].distance.of[spread_furthest(spread, host)]) > 0;
}

static double outside_gain(const Spread *spread, int host, const Vector *amounts, int sign)
{
    const Standing *h = &spread->hosts[host];
    double gain = 0;

    for (Resource r = 0; r < RESOURCE_COUNT; r++) {
        double before = beyond_tolerance(spread, h->distance.of[r]);
        double after =
            beyond_tolerance(spread, h->distance.of[r] + sign * amounts->of[r] * h->unit.of[r]);

        gain += before * before - after * after;
    }
    return gain;
}

bool spread_is_called_for(const Spread *spread, const Vector *amounts, int from, int to)
{
    return outside_gain(spread, from, amounts, -1) + outside_gain(spread, to, amounts, 1) >
           LEAST_GAIN;
}

Resource spread_furthest(const Spread *spread, int host)
{
    const double *distance = spread->hosts[host].distance.of;
    Resource furthest = RESOURCE_CPU;

    for (Resource r = 0; r < RESOURCE_COUNT; r++)
        if (fabs(distance[r]) > fabs(distance[furthest]))
            furthest = r;
    return furthest;
}

double spread_fair_load(const Spread *spread, int host, Resource resource)
{
    return ledger_share(spread->ledger, host, resource,
                        spread->mean.of[resource] * size_of(spread->ledger, host, resource));
}

double spread_load(const Spread *spread, int host, Resource resource)
{
    return ledger_share(spread->ledger, host, resource, held(spread->ledger, host, resource));
}
