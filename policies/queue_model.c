#include "policies/queue_model.h"

#include "base/units.h"

/* Bounds n, and so the work, however small a template is. */
#define MAX_PLACES_PER_HOST 100000

/* Rates decay but never reach zero, and the ratio of two negligible rates is meaningless. */
#define MIN_ARRIVALS_PER_S ((double)SECOND_MS / DAY_MS)

/*
 * Uses the recurrence B(k) = a B(k-1) / (k + a B(k-1)), which never leaves [0, 1]. Below k = a each
 * step shrinks an error by k / a, so the error of a guess 12 deviations below a falls to e^-72.
 * Above a, B soon vanishes. The work is therefore O(sqrt(a)).
 */
static double erlang_b(int64_t servers, double offered)
{
    int64_t first = (int64_t)MAX(offered - 12 * sqrt(offered), 0);
    double blocked = 1 - (double)first / offered;

    for (int64_t k = first + 1; k <= servers; k++) {
        blocked = offered * blocked / ((double)k + offered * blocked);
        if (blocked < 1e-300)
            return 0;
    }
    return blocked;
}

QueueFigures queue_figures(int64_t servers, double arrivals_per_s, double services_per_s)
{
    if (arrivals_per_s == 0)
        return (QueueFigures){0};

    double offered = arrivals_per_s / services_per_s;
    double rho = servers > 0 ? offered / (double)servers : INFINITY;

    if (rho >= 1)
        return (QueueFigures){rho, 1, INFINITY, INFINITY};

    double blocked = offered > 0 ? erlang_b(servers, offered) : 0;
    double wait_chance = blocked / (1 - rho * (1 - blocked));
    double mean_waiting = wait_chance * rho / (1 - rho);

    return (QueueFigures){rho, wait_chance, mean_waiting, mean_waiting / arrivals_per_s};
}

/* Returns how many VMs of the template the ledger would admit to the host if it were empty. */
static int64_t places_on(const Ledger *ledger, int host, const Template *template)
{
    const LedgerHost *h = &ledger->hosts[host];
    const double demand[RESOURCE_COUNT] = {template->cpu_used, (double)template->memory_bytes,
                                           (double)template->network_bytes_per_s};
    double per_thread = ledger->settings->vcpus_per_thread;
    double places =
        MIN((double)h->allocatable_bytes / demand[RESOURCE_MEMORY], MAX_PLACES_PER_HOST);

    if (template->vcpus > h->cpus)
        return 0;
    if (per_thread > 0)
        places = MIN(places, per_thread * h->cpus / template->vcpus);
    for (Resource r = 0; r < RESOURCE_COUNT; r++)
        if (h->capacity[r] > 0 && demand[r] > 0)
            places = MIN(places, h->thresholds.of[r].high * h->capacity[r] / demand[r]);
    return (int64_t)(places + LOAD_EPSILON);
}

/* Templates have several dimensions, so compare them by how many all hosts, on or off, hold. */
static void choose_templates(QueueModel *model, const Ledger *ledger)
{
    g_autoptr(GPtrArray) templates = settings_all_templates(ledger->settings);
    int64_t most = -1, fewest = INT64_MAX;

    for (guint n = 0; n < templates->len; n++) {
        int64_t places = 0;

        for (int host = 0; host < ledger->host_count; host++)
            places += places_on(ledger, host, templates->pdata[n]);
        if (places > most) {
            most = places;
            model->smallest = templates->pdata[n];
        }
        if (places < fewest) {
            fewest = places;
            model->largest = templates->pdata[n];
        }
    }
}

static int count_present(const Snapshot *snapshot, const char *template_name)
{
    int count = 0;

    for (int vm = 0; vm < snapshot->vm_count; vm++)
        count += snapshot->vms[vm].state != VM_STOPPED &&
                 g_strcmp0(snapshot->vms[vm].spec->template_name, template_name) == 0;
    return count;
}

/*
 * Each template keeps lambda / mu servers busy. Until one of its VMs has ended, mu is unknown, and
 * by Little's law the number of its VMs present is the best estimate of that ratio.
 */
static void estimate_rates(QueueModel *model, const Snapshot *snapshot)
{
    double busy = 0;

    for (guint n = 0; n < snapshot->turnover->len; n++) {
        const Turnover *turnover = &g_array_index(snapshot->turnover, Turnover, n);

        if (turnover->arrivals_per_s < MIN_ARRIVALS_PER_S)
            continue;
        model->arrivals_per_s += turnover->arrivals_per_s;
        if (turnover->services_per_s > 0)
            busy += turnover->arrivals_per_s / turnover->services_per_s;
        else
            busy += fmax(count_present(snapshot, turnover->template_name), 1);
    }
    model->services_per_s = busy > 0 ? model->arrivals_per_s / busy : 0;
}

static int64_t both_places_on(const QueueModel *model, const Ledger *ledger, int host)
{
    return places_on(ledger, host, model->smallest) + places_on(ledger, host, model->largest);
}

void queue_model_recount(QueueModel *model, const Ledger *ledger)
{
    model->places = model->running = model->waiting = 0;
    for (int host = 0; host < ledger->host_count; host++) {
        model->running += ledger->hosts[host].vm_count;
        if (ledger->hosts[host].state == HOST_UP)
            model->places += both_places_on(model, ledger, host);
    }
    for (int vm = 0; vm < ledger->vm_count; vm++)
        model->waiting += ledger->vms[vm].host == NO_HOST && !ledger->vms[vm].stopped;
}

QueueModel queue_model_make(const Ledger *ledger)
{
    QueueModel model = {0};

    choose_templates(&model, ledger);
    estimate_rates(&model, ledger->snapshot);
    queue_model_recount(&model, ledger);
    return model;
}

QueueModel queue_model_with_power(const QueueModel *model, const Ledger *ledger, int host, bool on)
{
    QueueModel changed = *model;

    changed.places += (on ? 1 : -1) * both_places_on(model, ledger, host);
    return changed;
}

QueueFigures queue_model_figures(const QueueModel *model)
{
    return queue_figures(queue_model_servers(model), model->arrivals_per_s, model->services_per_s);
}
