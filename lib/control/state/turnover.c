/*
 * The departure rate, mu, is departures divided by the time that VMs have spent running. One over
 * the mean life of the VMs that have ended would leave out exactly the long-lived ones.
 */
#include "control/state/turnover.h"

#include "base/units.h"

typedef struct {
    char *template_name;
    double arrivals;
    double departures;
    double running_s;
    int running;
} TemplateCounts;

struct TurnoverMeter {
    GPtrArray *templates;
    int64_t closed_ms;
    double watched_s;
};

static void free_counts(void *data)
{
    TemplateCounts *counts = data;

    g_free(counts->template_name);
    g_free(counts);
}

TurnoverMeter *turnover_meter_new(int64_t now_ms)
{
    TurnoverMeter *meter = g_new0(TurnoverMeter, 1);

    meter->templates = g_ptr_array_new_with_free_func(free_counts);
    meter->closed_ms = now_ms;
    return meter;
}

void turnover_meter_free(TurnoverMeter *meter)
{
    g_ptr_array_unref(meter->templates);
    g_free(meter);
}

static TemplateCounts *counts_for(TurnoverMeter *meter, const char *template_name)
{
    for (guint i = 0; i < meter->templates->len; i++) {
        TemplateCounts *counts = meter->templates->pdata[i];

        if (g_strcmp0(counts->template_name, template_name) == 0)
            return counts;
    }

    TemplateCounts *counts = g_new0(TemplateCounts, 1);

    counts->template_name = g_strdup(template_name);
    g_ptr_array_add(meter->templates, counts);
    return counts;
}

void turnover_meter_arrive(TurnoverMeter *meter, const char *template_name)
{
    counts_for(meter, template_name)->arrivals++;
}

void turnover_meter_depart(TurnoverMeter *meter, const char *template_name)
{
    counts_for(meter, template_name)->departures++;
}

void turnover_meter_count(TurnoverMeter *meter, const char *template_name)
{
    counts_for(meter, template_name)->running++;
}

void turnover_meter_end_count(TurnoverMeter *meter, int64_t now_ms, int64_t memory_ms)
{
    double elapsed_s = (double)(now_ms - meter->closed_ms) / SECOND_MS;
    double kept = exp((double)(meter->closed_ms - now_ms) / (double)memory_ms);

    for (guint i = 0; i < meter->templates->len; i++) {
        TemplateCounts *counts = meter->templates->pdata[i];

        counts->arrivals *= kept;
        counts->departures *= kept;
        counts->running_s = (counts->running_s + counts->running * elapsed_s) * kept;
        counts->running = 0;
    }
    meter->watched_s = (meter->watched_s + elapsed_s) * kept;
    meter->closed_ms = now_ms;
}

void turnover_meter_read(const TurnoverMeter *meter, GArray *turnover)
{
    for (guint i = 0; i < meter->templates->len && meter->watched_s > 0; i++) {
        const TemplateCounts *counts = meter->templates->pdata[i];

        if (counts->arrivals == 0 && counts->departures == 0)
            continue;

        Turnover rates = {
            .template_name = g_strdup(counts->template_name),
            .arrivals_per_s = counts->arrivals / meter->watched_s,
            .services_per_s = counts->running_s > 0 ? counts->departures / counts->running_s : 0,
        };

        g_array_append_val(turnover, rates);
    }
}
