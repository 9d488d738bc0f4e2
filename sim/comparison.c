#include "sim/comparison.h"

#include "planner/policy_api.h"
#include "sim/recommendation.h"

/* One row of figures for each seed. */
typedef struct {
    const FigureInfo *info;
    int count;
    const double **rows;
    int row_count;
} Figures;

static json_t *seconds_to_json(int64_t ms)
{
    return ms == FOREVER ? json_null() : json_real((double)ms / SECOND_MS);
}

static json_t *action_to_json(const Snapshot *cluster, const ActionRecord *action)
{
    const ActionKind *kind = &action_kinds[action->type];
    json_t *event = json_object();

    json_object_set_new(event, "time", seconds_to_json(action->began_ms));
    json_set_text(event, "type", kind->name);
    if (kind->has_vm) {
        json_set_text(event, "vm", cluster->vms[action->vm].spec->name);
        json_set_text(event, "uuid", cluster->vms[action->vm].spec->uuid);
    }
    if (kind->has_source)
        json_set_text(event, "from", cluster->hosts[action->from].spec->name);
    json_set_text(event, kind->has_vm ? "to" : "host", cluster->hosts[action->to].spec->name);
    if (action->type == ACTION_MIGRATE)
        json_object_set_new(event, "done", seconds_to_json(action->done_ms));
    json_set_flag(event, "failed", action->failed);
    json_set_text(event, "reason", action->reason);
    return event;
}

/* Appends the controller's actions in a run as one JSON object a line, in time order. */
static void write_event_log(const World *world, GString *out)
{
    for (guint i = 0; i < world->actions->len; i++) {
        g_autoptr(json_t) event = action_to_json(world->workload->cluster,
                                                 &g_array_index(world->actions, ActionRecord, i));
        g_autofree char *line = json_to_text(event, false);

        g_string_append(out, line);
    }
}

static Score *run_one(const Comparison *comparison, const Workload *workload, guint policy,
                      int round, GError **error)
{
    g_autoptr(Simulation) simulation = simulation_new(workload, comparison->policies->pdata[policy],
                                                      comparison->seed + (uint32_t)round);
    double runs_before = (double)round * comparison->policies->len + policy;

    while (simulation_advance(simulation)) {
        double share = (double)simulation->timers->now_ms / (double)workload->end_ms;

        if (comparison->progress)
            comparison->progress(comparison->context, (runs_before + share) / comparison->seeds /
                                                          comparison->policies->len);
    }
    if (simulation->world->violation) {
        g_propagate_prefixed_error(error, g_steal_pointer(&simulation->world->violation),
                                   "policy %s, seed %u: ", simulation->driver->config->policy->name,
                                   simulation->driver->config->seed);
        return NULL;
    }
    if (comparison->events)
        write_event_log(simulation->world, comparison->events);
    return meter_score(simulation->meter);
}

/* Computes a figure's mean and standard deviation over the seeds in which it applies. */
static void summarise(const Figures *figures, int key, double *mean, double *spread)
{
    double sum = 0;
    double squares = 0;
    int count = 0;

    for (int i = 0; i < figures->row_count; i++) {
        if (!isnan(figures->rows[i][key])) {
            sum += figures->rows[i][key];
            count++;
        }
    }
    *mean = count > 0 ? sum / count : NAN;
    for (int i = 0; i < figures->row_count; i++) {
        if (!isnan(figures->rows[i][key]))
            squares += pow(figures->rows[i][key] - *mean, 2);
    }
    *spread = count > 1 ? sqrt(squares / (count - 1)) : NAN;
}

static json_t *precise(double figure)
{
    return isfinite(figure) ? json_real(round(figure * 1e6) / 1e6) : json_null();
}

static void set_figures(json_t *object, const Figures *figures)
{
    g_autoptr(json_t) means = json_object();
    g_autoptr(json_t) spreads = json_object();

    for (int i = 0; i < figures->count; i++) {
        double mean, spread;

        summarise(figures, i, &mean, &spread);
        json_object_set_new(means, figures->info[i].key, precise(mean));
        json_object_set_new(spreads, figures->info[i].key, precise(spread));
    }
    json_object_set(object, "figures", means);
    if (figures->row_count > 1)
        json_object_set(object, "spread", spreads);
}

static json_t *timeline_to_json(const Score *score)
{
    json_t *timeline = json_object();

    for (SliceFigure f = 0; f < SLICE_FIGURE_COUNT; f++) {
        json_t *series = json_array();

        for (int i = 0; i < score->slice_count; i++)
            json_array_append_new(series, json_from_rounded(score->slices[i].of[f]));
        json_object_set_new(timeline, score_slice_figures[f].key, series);
    }
    return timeline;
}

/* `scores` is ordered by seed, then by policy. */
static json_t *result_to_json(const Comparison *comparison, const Settings *settings,
                              const GPtrArray *scores, guint policy)
{
    Score *const *own = (Score *const *)scores->pdata + policy;
    size_t stride = comparison->policies->len;
    g_autofree const double **rows = g_new(const double *, comparison->seeds);
    json_t *result = json_object();
    json_t *groups = json_array();

    json_set_text(result, "policy", ((const Policy *)comparison->policies->pdata[policy])->name);
    for (int i = 0; i < comparison->seeds; i++)
        rows[i] = own[i * stride]->of;
    set_figures(result, &(Figures){score_figures, SCORE_COUNT, rows, comparison->seeds});
    for (guint g = 0; g < settings->groups->len; g++) {
        json_t *group = json_object();

        json_set_text(group, "name", ((const HostGroup *)settings->groups->pdata[g])->name);
        for (int i = 0; i < comparison->seeds; i++)
            rows[i] = own[i * stride]->groups[g].of;
        set_figures(group,
                    &(Figures){score_group_figures, GROUP_FIGURE_COUNT, rows, comparison->seeds});
        json_array_append_new(groups, group);
    }
    json_object_set_new(result, "groups", groups);
    if (comparison->with_timeline)
        json_object_set_new(result, "timeline", timeline_to_json(own[0]));
    return result;
}

static json_t *describe(const Comparison *comparison, const Workload *workload)
{
    return json_pack(
        "{si si sI si so so so so so}", "hosts", workload->cluster->host_count, "vms",
        workload->cluster->vm_count, "seed", (json_int_t)comparison->seed, "seeds",
        comparison->seeds, "step_s", seconds_to_json(workload->step_ms), "warm_up_s",
        seconds_to_json(workload->warm_up_ms), "end_s", seconds_to_json(workload->end_ms), "set",
        json_from_texts(comparison->set, comparison->set ? g_strv_length(comparison->set) : 0),
        "notes", json_from_texts((char **)workload->notes->pdata, workload->notes->len));
}

json_t *comparison_run(const Comparison *comparison, GError **error)
{
    g_autoptr(GPtrArray) scores = g_ptr_array_new_with_free_func((GDestroyNotify)score_free);
    g_autoptr(json_t) answer = NULL;
    const Workload *workload = NULL;

    g_assert(comparison->seeds > 0 && comparison->policies->len > 0);
    for (int round = 0; round < comparison->seeds; round++) {
        workload =
            comparison->workload(comparison->context, comparison->seed + (uint32_t)round, error);
        if (!workload)
            return NULL;
        if (!answer)
            answer = describe(comparison, workload);
        for (guint i = 0; i < comparison->policies->len; i++) {
            Score *score = run_one(comparison, workload, i, round, error);

            if (!score)
                return NULL;
            g_ptr_array_add(scores, score);
        }
    }

    json_t *results = json_array();

    for (guint i = 0; i < comparison->policies->len; i++)
        json_array_append_new(results,
                              result_to_json(comparison, workload->cluster->settings, scores, i));
    if (comparison->with_timeline)
        json_object_set_new(answer, "slice_s",
                            seconds_to_json(((const Score *)scores->pdata[0])->slice_ms));
    json_object_set_new(answer, "recommendation",
                        recommendation_make(results, workload->cluster->settings->policy));
    json_object_set_new(answer, "results", results);
    return g_steal_pointer(&answer);
}
