/*
 * mu is departures over the time that VMs have spent running, rather than one over the mean life of
 * those that have ended, which would leave out exactly the long-lived ones.
 */
#include "control/state/turnover.h"

#include "base/units.h"

typedef struct {
    char *template_name;
    double arrivals;
    double departures;
    double running_s;
    int census;
} Tally;

struct TurnoverMeter {
    GPtrArray *tallies;
    int64_t closed_ms;
    double watched_s;
};

static void free_tally(void *data)
{
    Tally *tally = data;

    g_free(tally->template_name);
    g_free(tally);
}

TurnoverMeter *turnover_meter_new(int64_t now_ms)
{
    TurnoverMeter *meter = g_new0(TurnoverMeter, 1);

    meter->tallies = g_ptr_array_new_with_free_func(free_tally);
    meter->closed_ms = now_ms;
    return meter;
}

void turnover_meter_free(TurnoverMeter *meter)
{
    g_ptr_array_unref(meter->tallies);
    g_free(meter);
}

static Tally *tally_for(TurnoverMeter *meter, const char *template_name)
{
    for (guint i = 0; i < meter->tallies->len; i++) {
        Tally *tally = meter->tallies->pdata[i];

        if (g_strcmp0(tally->template_name, template_name) == 0)
            return tally;
    }

    Tally *tally = g_new0(Tally, 1);

    tally->template_name = g_strdup(template_name);
    g_ptr_array_add(meter->tallies, tally);
    return tally;
}

void turnover_meter_arrive(TurnoverMeter *meter, const char *template_name)
{
    tally_for(meter, template_name)->arrivals++;
}

void turnover_meter_depart(TurnoverMeter *meter, const char *template_name)
{
    tally_for(meter, template_name)->departures++;
}

void turnover_meter_count(TurnoverMeter *meter, const char *template_name)
{
    tally_for(meter, template_name)->census++;
}

void turnover_meter_close_census(TurnoverMeter *meter, int64_t now_ms, int64_t memory_ms)
{
    double elapsed_s = (double)(now_ms - meter->closed_ms) / SECOND_MS;
    double kept = exp((double)(meter->closed_ms - now_ms) / (double)memory_ms);

    for (guint i = 0; i < meter->tallies->len; i++) {
        Tally *tally = meter->tallies->pdata[i];

        tally->arrivals *= kept;
        tally->departures *= kept;
        tally->running_s = (tally->running_s + tally->census * elapsed_s) * kept;
        tally->census = 0;
    }
    meter->watched_s = (meter->watched_s + elapsed_s) * kept;
    meter->closed_ms = now_ms;
}

void turnover_meter_read(const TurnoverMeter *meter, GArray *turnover)
{
    for (guint i = 0; i < meter->tallies->len && meter->watched_s > 0; i++) {
        const Tally *tally = meter->tallies->pdata[i];

        if (tally->arrivals == 0 && tally->departures == 0)
            continue;

        Turnover rates = {
            .template_name = g_strdup(tally->template_name),
            .arrivals_per_s = tally->arrivals / meter->watched_s,
            .services_per_s = tally->running_s > 0 ? tally->departures / tally->running_s : 0,
        };

        g_array_append_val(turnover, rates);
    }
}
