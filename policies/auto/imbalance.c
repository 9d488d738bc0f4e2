#include "policies/auto/imbalance.h"

#include "policies/auto/cost.h"

static double held(const Ledger *ledger, int host, Resource resource)
{
    return resource == RESOURCE_CPU ? projection_of(ledger)->hosts[host].lasting_cpu
                                    : ledger->hosts[host].used[resource];
}

static double size_of(const Ledger *ledger, int host, Resource resource)
{
    const LedgerHost *h = &ledger->hosts[host];
    double usual = ledger->settings->thresholds.of[resource].high;

    return h->capacity[resource] * (usual > 0 ? h->thresholds.of[resource].high / usual : 1);
}

static double beyond_tolerance(const Imbalance *imbalance, double distance)
{
    double beyond = fabs(distance) - imbalance->ledger->settings->tolerance;

    return beyond > LOAD_EPSILON ? beyond : 0;
}

/* Whether `load` is on the host's current side of the mean, by more than half the tolerance. */
static bool was_on_same_side(const Imbalance *imbalance, int host, Resource resource, double load,
                             double mean)
{
    const Ledger *ledger = imbalance->ledger;
    const Deviation *h = &imbalance->hosts[host];
    double distance = load * ledger->hosts[host].capacity[resource] * h->unit.of[resource] - mean;

    return copysign(1, h->distance.of[resource]) * distance > ledger->settings->tolerance / 2;
}

/* Returns how long the deviation has lasted: in the window, and in each half hour before it. */
static int64_t lasted_in(const Imbalance *imbalance, int host, Resource resource)
{
    const Ledger *ledger = imbalance->ledger;
    const Projection *projection = projection_of(ledger);
    const LastWeek *week = projection->week;
    int age = 1;

    if (!was_on_same_side(imbalance, host, resource, ledger_load(ledger, host, resource),
                          imbalance->measured_mean.of[resource]))
        return 0;
    if (projection->observed_ms == 0 || resource >= RECORDED_RESOURCES)
        return STEADY_MS;
    while (week && age <= HISTORY_CPU_SLOTS &&
           was_on_same_side(imbalance, host, resource, last_week_load(week, host, resource, age),
                            imbalance->past[resource][age - 1] / imbalance->sizes.of[resource]))
        age++;
    return MIN(MAX(age - 1, 1) * CYCLE_SLOT_MS, projection->observed_ms);
}

Imbalance imbalance_make(const Ledger *ledger)
{
    Imbalance imbalance = {.ledger = ledger,
                           .price = cost_gain_price(ledger, GAIN_IMBALANCE),
                           .hosts = g_new0(Deviation, ledger->host_count)};
    Vector total = {0}, measured = {0}, sizes = {0};

    for (int host = 0; host < ledger->host_count; host++) {
        for (Resource r = 0; r < RESOURCE_COUNT && ledger_is_measured(ledger, host); r++) {
            double size = size_of(ledger, host, r);

            if (size > 0) {
                imbalance.hosts[host].unit.of[r] = 1 / size;
                total.of[r] += held(ledger, host, r);
                measured.of[r] += ledger->hosts[host].used[r];
                sizes.of[r] += size;
            }
        }
    }
    for (Resource r = 0; r < RESOURCE_COUNT; r++) {
        imbalance.mean.of[r] = sizes.of[r] > 0 ? total.of[r] / sizes.of[r] : 0;
        imbalance.measured_mean.of[r] = sizes.of[r] > 0 ? measured.of[r] / sizes.of[r] : 0;
    }
    imbalance.sizes = sizes;
    for (Resource r = 0; r < RECORDED_RESOURCES && projection_of(ledger)->week; r++)
        last_week_cluster_load(projection_of(ledger)->week, r, imbalance.past[r]);
    for (int host = 0; host < ledger->host_count; host++)
        imbalance_update(&imbalance, host);
    return imbalance;
}

void imbalance_clear(Imbalance *imbalance)
{
    g_clear_pointer(&imbalance->hosts, g_free);
}

void imbalance_update(Imbalance *imbalance, int host)
{
    Deviation *h = &imbalance->hosts[host];

    h->lasted_ms = 0;
    h->furthest = RESOURCE_CPU;
    for (Resource r = 0; r < RESOURCE_COUNT; r++) {
        if (h->unit.of[r] == 0)
            continue;
        h->distance.of[r] =
            held(imbalance->ledger, host, r) * h->unit.of[r] - imbalance->mean.of[r];

        int64_t lasted_ms =
            beyond_tolerance(imbalance, h->distance.of[r]) > 0 ? lasted_in(imbalance, host, r) : 0;
        if (lasted_ms > h->lasted_ms ||
            (lasted_ms == h->lasted_ms &&
             fabs(h->distance.of[r]) > fabs(h->distance.of[h->furthest]))) {
            h->lasted_ms = lasted_ms;
            h->furthest = r;
        }
    }
}

Vector imbalance_group_amounts(const Ledger *ledger, const MoveGroup *group)
{
    Vector sum = {0};

    for (int n = 0; n < group->count; n++) {
        int vm = move_group_vm(group, n);

        sum.of[RESOURCE_CPU] += demand_lasting(&ledger->snapshot->vms[vm]);
        for (Resource r = RESOURCE_CPU + 1; r < RESOURCE_COUNT; r++)
            sum.of[r] += ledger->vms[vm].demand[r];
    }
    return sum;
}

double imbalance_of_pair(const Imbalance *imbalance, int a, int b)
{
    const double *x = imbalance->hosts[a].distance.of, *y = imbalance->hosts[b].distance.of;
    double sum = 0;

    for (Resource r = 0; r < RESOURCE_COUNT; r++)
        sum += x[r] * x[r] + y[r] * y[r];
    return sum;
}

double imbalance_price(const Imbalance *imbalance, int a, int b)
{
    int64_t lasted_ms = MAX(imbalance->hosts[a].lasted_ms, imbalance->hosts[b].lasted_ms);

    return imbalance->price * (double)lasted_ms / SECOND_MS;
}

static double outside_gain(const Imbalance *imbalance, int host, const Vector *amounts, int sign)
{
    const Deviation *h = &imbalance->hosts[host];
    double gain = 0;

    for (Resource r = 0; r < RESOURCE_COUNT; r++) {
        double before = beyond_tolerance(imbalance, h->distance.of[r]);
        double after =
            beyond_tolerance(imbalance, h->distance.of[r] + sign * amounts->of[r] * h->unit.of[r]);

        gain += before * before - after * after;
    }
    return gain;
}

bool imbalance_nears_tolerance(const Imbalance *imbalance, const Vector *amounts, int from, int to)
{
    return outside_gain(imbalance, from, amounts, -1) + outside_gain(imbalance, to, amounts, 1) >
           LOAD_EPSILON;
}

double imbalance_fair_load(const Imbalance *imbalance, int host, Resource resource)
{
    return ledger_share(imbalance->ledger, host, resource,
                        imbalance->mean.of[resource] * size_of(imbalance->ledger, host, resource));
}

double imbalance_load(const Imbalance *imbalance, int host, Resource resource)
{
    return ledger_share(imbalance->ledger, host, resource, held(imbalance->ledger, host, resource));
}

char *imbalance_lasted_text(const Deviation *host)
{
    if (host->lasted_ms == STEADY_MS)
        return g_strdup("and steadily so");
    return g_strdup_printf("and has been for %s", units_duration(host->lasted_ms).text);
}
