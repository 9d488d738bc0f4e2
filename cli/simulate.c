/* placerctl simulate: compares policies on a virtual cluster. */
#include "base/file.h"
#include "cli/replay.h"
#include "cli/trace_options.h"
#include "codec/cluster_file.h"
#include "codec/tables.h"
#include "policies/policies.h"
#include "sim/comparison.h"
#include "sim/host_changes.h"
#include "sim/page.h"
#include "sim/scenario.h"
#include "sim/summary.h"
#include "sim/trace.h"

#include <errno.h>
#include <unistd.h>

#define RECORDED_NAME "the recorded load"
#define MAX_SEEDS 10000
#define FIRST_PROGRESS_US (2 * G_TIME_SPAN_SECOND)
#define TERMINAL_PROGRESS_US (G_TIME_SPAN_SECOND / 4)
#define LOGGED_PROGRESS_US (10 * G_TIME_SPAN_SECOND)

typedef struct {
    char *cluster;
    TraceOptions traces;
    char *since;
    char *scenario;
    GStrv counts;
    char *planetlab;
    GStrv without;
    GStrv added;
    char *policy;
    GStrv set;
    char *seed;
    char *seeds;
    char *warm_up;
    char *events;
    char *report;
} Options;

typedef struct {
    Options options;
    Settings *settings; /* borrowed from the input */
    Snapshot *cluster;  /* exactly one of `cluster` and `scenario` is set */
    Scenario *scenario;
    FILE *recorded; /* the trace of the daemon's recorded load, or NULL */
    Workload *workload;
    int64_t warm_up_ms; /* -1: the workload's own */
    int64_t progress_due_us;
    bool progress_on_screen;
} SimulateRun;

static void simulate_run_clear(SimulateRun *sim)
{
    g_clear_pointer(&sim->scenario, scenario_free);
    g_clear_pointer(&sim->recorded, fclose);
    g_clear_pointer(&sim->cluster, snapshot_unref);
    g_clear_pointer(&sim->workload, workload_free);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SimulateRun, simulate_run_clear)

static bool check_sources(const Cli *cli, const Options *options, GError **error)
{
    bool traced = trace_options_are_given(&options->traces);
    int sources = (options->cluster || traced) + !!options->scenario + !!options->since;

    if (sources > 1 || traced != !!options->cluster ||
        (sources == 0 && !options->without && !options->added))
        return cli_misuse(cli, error,
                          "expected either --cluster with --trace, or --scenario, or --since");
    if (!options->scenario && (options->counts || options->planetlab))
        return cli_misuse(cli, error, "--count and --planetlab go with --scenario");
    return true;
}

static bool parse_options(Cli *cli, Options *options, GError **error)
{
    const GOptionEntry entries[] = {
        {"cluster", 0, 0, G_OPTION_ARG_STRING, &options->cluster, "The hosts and VMs at the start",
         "FILE"},
        TRACE_OPTIONS(options->traces),
        {"since", 0, 0, G_OPTION_ARG_STRING, &options->since,
         "Take placerd's recorded load instead; by default " REPLAY_DEFAULT_SINCE, "WHEN"},
        {"scenario", 0, 0, G_OPTION_ARG_STRING, &options->scenario,
         "Generate hosts, VMs and load from a scenario instead", "FILE"},
        {"count", 0, 0, G_OPTION_ARG_STRING_ARRAY, &options->counts,
         "Change how many of a kind the scenario has; repeatable", "KIND=N"},
        {"planetlab", 0, 0, G_OPTION_ARG_STRING, &options->planetlab,
         "Take the scenario's load from a day of PlanetLab files", "DIR"},
        {"without", 0, 0, G_OPTION_ARG_STRING_ARRAY, &options->without,
         "Run without this host; repeatable", "HOST"},
        {"add-host", 0, 0, G_OPTION_ARG_STRING_ARRAY, &options->added,
         "Run with one more host like this, or HOST=N more", "HOST"},
        {"policy", 0, 0, G_OPTION_ARG_STRING, &options->policy,
         "The policies to compare; by default the file's", "NAME,..."},
        {"set", 0, 0, G_OPTION_ARG_STRING_ARRAY, &options->set, "Change a setting; repeatable",
         "KEY=VALUE"},
        {"seed", 0, 0, G_OPTION_ARG_STRING, &options->seed,
         "The seed for all that is random; by default 1", "N"},
        {"seeds", 0, 0, G_OPTION_ARG_STRING, &options->seeds,
         "Run with this many seeds, and give mean and spread", "N"},
        {"warm-up", 0, 0, G_OPTION_ARG_STRING, &options->warm_up,
         "Leave this much of the start unscored", "DURATION"},
        {"events", 0, 0, G_OPTION_ARG_STRING, &options->events,
         "Write each action as a line of JSON", "FILE"},
        {"report", 0, 0, G_OPTION_ARG_STRING, &options->report,
         "Write the results as one HTML page with charts", "FILE"},
        {0},
    };

    return cli_parse(cli, entries, 0, 0, error) && check_sources(cli, options, error);
}

static bool read_bounded(const char *option, const char *text, guint64 min, guint64 max,
                         guint64 *number, GError **error)
{
    return !text || g_ascii_string_to_unsigned(text, 10, min, max, number, NULL) ||
           error_set(error, ERROR_INVALID,
                     "%s: expected a whole number from %" G_GUINT64_FORMAT " to %" G_GUINT64_FORMAT
                     ", not \"%s\"",
                     option, min, max, text);
}

static bool read_numbers(SimulateRun *sim, Comparison *comparison, GError **error)
{
    const Options *options = &sim->options;
    guint64 seed = 1;
    guint64 seeds = 1;

    if (!read_bounded("--seed", options->seed, 0, UINT32_MAX, &seed, error) ||
        !read_bounded("--seeds", options->seeds, 1, MAX_SEEDS, &seeds, error))
        return false;
    comparison->seed = (uint32_t)seed;
    comparison->seeds = (int)seeds;
    return cli_read_duration("--warm-up", options->warm_up, &sim->warm_up_ms, error);
}

static bool load_scenario(SimulateRun *sim, GError **error)
{
    const Options *options = &sim->options;

    sim->scenario = scenario_load(options->scenario, error);
    if (!sim->scenario)
        return false;
    if (sim->warm_up_ms >= 0)
        sim->scenario->warm_up_ms = 0;
    for (GStrv assignment = options->counts; assignment && *assignment; assignment++) {
        if (!scenario_set_count(sim->scenario, *assignment, error)) {
            g_prefix_error(error, "--count: ");
            return false;
        }
    }
    return !options->planetlab || scenario_use_planetlab(sim->scenario, options->planetlab, error);
}

static bool fetch_recorded(const Cli *cli, SimulateRun *sim, GError **error)
{
    const char *since = sim->options.since ? sim->options.since : REPLAY_DEFAULT_SINCE;
    g_autoptr(Recording) recording =
        recording_open(cli, json_pack("{s:o}", "since", json_from_text(since)), error);
    g_autoptr(Snapshot) present = recording ? replay_fetch_present(cli, error) : NULL;
    Replay replay = {0};

    if (!present)
        return false;
    sim->recorded = tmpfile();

    bool made = sim->recorded && replay_make(&replay, recording, present, sim->recorded, error);

    sim->cluster = replay.cluster;
    if (sim->recorded && !made)
        return false;
    return (made && !ferror(sim->recorded) && fseeko(sim->recorded, 0, SEEK_SET) == 0) ||
           error_set(error, ERROR_FAILED, "cannot write a temporary file: %s", g_strerror(errno));
}

static bool load_source(const Cli *cli, SimulateRun *sim, GError **error)
{
    if (sim->options.scenario)
        return load_scenario(sim, error);
    if (!sim->options.cluster)
        return fetch_recorded(cli, sim, error);
    sim->cluster = cluster_file_load(sim->options.cluster, error);
    return sim->cluster != NULL;
}

static bool load_input(const Cli *cli, SimulateRun *sim, GError **error)
{
    if (!load_source(cli, sim, error))
        return false;
    sim->settings = sim->scenario ? sim->scenario->settings : sim->cluster->settings;
    for (GStrv assignment = sim->options.set; assignment && *assignment; assignment++) {
        if (!settings_assign(sim->settings, *assignment, error))
            return false;
    }
    return true;
}

static bool find_policies(const char *list, GPtrArray *policies, GError **error)
{
    g_auto(GStrv) names = g_strsplit(list, ",", -1);

    for (GStrv name = names; *name; name++) {
        const Policy *policy = policies_find(g_strstrip(*name), error);

        if (!policy)
            return false;
        g_ptr_array_add(policies, (Policy *)policy);
    }
    return policies->len > 0 || error_set(error, ERROR_INVALID, "--policy: expected a name");
}

static Workload *make_workload(const SimulateRun *sim, uint32_t seed, GError **error)
{
    if (sim->scenario)
        return scenario_draw(sim->scenario, seed, error);
    if (!sim->recorded)
        return trace_options_load(&sim->options.traces, sim->cluster, error);

    g_autoptr(TraceRows) rows = trace_rows_new(sim->cluster);

    return trace_read(rows, RECORDED_NAME, sim->recorded, TRACE_CPU, error)
               ? trace_finish(rows, error)
               : NULL;
}

/* Adds hosts first, so that they can take the VMs of those that go. */
static bool change_hosts(const Options *options, Workload *workload, GError **error)
{
    for (GStrv added = options->added; added && *added; added++) {
        if (!host_changes_add(workload, *added, error)) {
            g_prefix_error(error, "--add-host: ");
            return false;
        }
    }
    return !options->without || host_changes_remove(workload, options->without, error);
}

static const Workload *get_workload(void *context, uint32_t seed, GError **error)
{
    SimulateRun *sim = context;

    if (sim->workload && !sim->scenario)
        return sim->workload;
    g_clear_pointer(&sim->workload, workload_free);
    sim->workload = make_workload(sim, seed, error);
    if (!sim->workload || !change_hosts(&sim->options, sim->workload, error))
        return NULL;
    if (sim->warm_up_ms < 0)
        return sim->workload;
    if (sim->warm_up_ms >= sim->workload->end_ms) {
        error_set(error, ERROR_INVALID, "--warm-up: leaves nothing of a run of %s to score",
                  units_duration(sim->workload->end_ms).text);
        return NULL;
    }
    sim->workload->warm_up_ms = sim->warm_up_ms;
    return sim->workload;
}

static void show_progress(void *context, double share)
{
    SimulateRun *sim = context;
    int64_t now_us = g_get_monotonic_time();

    if (now_us < sim->progress_due_us)
        return;
    sim->progress_on_screen = isatty(STDERR_FILENO);
    sim->progress_due_us =
        now_us + (sim->progress_on_screen ? TERMINAL_PROGRESS_US : LOGGED_PROGRESS_US);
    if (sim->progress_on_screen)
        fprintf(stderr, "\rSimulating %s", table_bar(share).text);
    else
        output_note("simulating: %s", units_share(share).text);
}

static void print_figures(const json_t *comparison)
{
    g_autofree char *caption = summary_caption(comparison);
    g_autoptr(GArray) rows = summary_rows(comparison);
    g_autoptr(Table) table = table_new("", NULL);

    JSON_EACH (result, json_object_get(comparison, "results"))
        table_add_column(table, json_get_text(result, "policy"), true);
    for (guint i = 0; i < rows->len; i++) {
        const SummaryRow *row = &g_array_index(rows, SummaryRow, i);

        table_cell(table, "%s", row->title);
        for (GStrv cell = row->cells; *cell; cell++)
            table_cell(table, "%s", *cell);
    }
    output_section(caption, table);
}

static void print_comparison(const json_t *comparison)
{
    g_autofree char *headline = summary_headline(comparison);

    output_line("%s.", headline);
    JSON_EACH (reason, json_object_get(json_object_get(comparison, "recommendation"), "reasons"))
        output_line("  %s", json_string_value(reason));
    JSON_EACH (note, json_object_get(comparison, "notes"))
        output_line("%s", json_string_value(note));
    print_figures(comparison);
}

static const char *source_name(const Options *options)
{
    if (options->traces.paths)
        return options->traces.paths[0];
    if (options->cluster)
        return options->cluster;
    return options->scenario ? options->scenario : RECORDED_NAME;
}

static bool write_report(const Options *options, const json_t *comparison, GError **error)
{
    g_autofree char *title = g_path_get_basename(source_name(options));
    g_autoptr(GString) page = page_write(title, comparison);

    return file_write(options->report, page, error);
}

static bool run(Cli *cli, GError **error)
{
    g_auto(SimulateRun)
        sim = {.warm_up_ms = -1, .progress_due_us = g_get_monotonic_time() + FIRST_PROGRESS_US};
    const Options *options = &sim.options;
    g_autoptr(GPtrArray) policies = g_ptr_array_new();
    g_autoptr(GString) events = g_string_new(NULL);
    Comparison comparison = {policies, .workload = get_workload, .progress = show_progress,
                             .context = &sim};

    if (!parse_options(cli, &sim.options, error) || !read_numbers(&sim, &comparison, error) ||
        !load_input(cli, &sim, error) ||
        !find_policies(options->policy ? options->policy : sim.settings->policy, policies, error))
        return false;
    if (options->events && (policies->len > 1 || comparison.seeds > 1))
        return cli_misuse(cli, error, "--events takes one policy and one seed");
    comparison.events = options->events ? events : NULL;
    comparison.set = options->set;
    comparison.with_timeline = options->report != NULL;

    g_autoptr(json_t) answer = comparison_run(&comparison, error);

    if (sim.progress_on_screen)
        fputs("\r\033[K", stderr);
    return cli_print(cli, answer, print_comparison) &&
           (!options->events || file_write(options->events, events, error)) &&
           (!options->report || write_report(options, answer, error));
}

const CliCommand simulate_command = {
    .name = "simulate",
    .usage = "--cluster FILE --trace FILE [--policy NAME,...]\n"
             "--scenario FILE [--policy NAME,...] [--seeds N]\n"
             "[--since WHEN] [--without HOST] [--add-host HOST]",
    .summary = "Replay load under one policy or several, and compare them",
    .details =
        "The daemon's own controller runs against a virtual cluster, in virtual time, and\n"
        "nothing is changed. With neither a cluster file nor a scenario, the cluster and its\n"
        "recorded load come from placerd.",
    .examples = "placerctl simulate --cluster cluster.yaml --trace load.csv --policy none,auto\n"
                "placerctl simulate --scenario week.yaml --policy auto,lr-mmt --report week.html\n"
                "placerctl simulate --without h3 --policy none,auto",
    .run = run,
};
