/* The fault tests' entry point. Runs seeds, and prints how to replay each one that fails. */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "tests/faults/world.h"

/* This many runs must together cover every event in `required_events`. */
#define RUNS_FOR_COVERAGE 200

#define PROGRESS_SEEDS 10000

static const char *const required_events[] = {
    "report lost",
    "report late",
    "report repeated",
    "report out of order",
    "answer lost",
    "answer repeated",
    "migration or start fails",
    "migration hangs",
    "success with the reply lost",
    "success reported as an error",
    "host dies",
    "host fails to power on",
    "host stays on",
    "BMC reads off falsely",
    "BMC sticks at off",
    "alarm about a guest started during a shutdown",
    "alarm about a power time-out",
    "clock jumps",
    "disk full",
    "guest started outside placerd",
    "guest moved outside placerd",
    "paused guest moved",
    "abort during a switch-over",
    "crash before storing",
    "crash before sending",
    "crash between steps",
    "drain",
    "approve",
    "submit again",
    "migrate done",
    "start done",
    "power on done",
    "power off done",
    "auto acts on overload",
    "auto acts for balance",
    "auto acts for energy",
    "partition suspected",
    "alarm about a duplicate",
    "alarm about autostart",
    "alarm about a name",
    "alarm about a disk",
    "alarm about a wedged migration",
    "guest remembered over a restart",
    "command for a removed host",
    "accept silence",
    NULL,
};

static const char *const required_recovery_events[] = {
    "host dies",
    "host isolated",
    "running host fenced",
    "host fenced automatically",
    "recover",
    "recover, confirmed down",
    "fence meets a silent device",
    "fence meets a swapped BMC",
    "guest restarted",
    "disk locked",
    "hook refuses a start",
    "guest given back after a boot",
    "stale definition removed",
    "protected guest runs again",
    "crash before storing",
    "crash before sending",
    NULL,
};

static const char *const required_storage_events[] = {
    "disk copied",
    "stopped guest's disk streamed",
    "volume made, with an error",
    "target has the file",
    "partial copy removed",
    "stale copy removed",
    "copy left in doubt",
    "snapshots defined",
    "snapshots refused",
    "crash before storing",
    "crash before sending",
    NULL,
};

static const char *const required_order_events[] = {
    "stopped guest started",
    "undrain and restore",
    "maintenance resumed",
    "command run",
    "health command run",
    "command fails",
    "answer to placerctl lost",
    "placerctl killed",
    NULL,
};

typedef struct {
    const char *program;
    GHashTable *counts;
    int runs;
    int failures;
    int64_t events;
    int64_t slowest_ms;
} Totals;

/* The replay command, formatted before each run so that the signal handler can print it. */
static char replay[256];

static void on_fatal_signal(int number)
{
    if (write(STDERR_FILENO, replay, strlen(replay)) < 0)
        _exit(1);
    signal(number, SIG_DFL);
    raise(number);
}

static int run_and_report(Totals *totals, RunOptions options)
{
    g_snprintf(replay, sizeof replay, "    replay: %s --trace --seed %u --crash-at %d%s%s%s%s%s\n",
               totals->program, options.seed, options.crash_at,
               options.recovery ? " --recovery" : "", options.storage ? " --storage" : "",
               options.orders ? " --orders" : "", options.without_fence ? " --without-fence" : "",
               options.without_hook ? " --without-hook" : "");

    RunResult result = run_seed(options, totals->counts);

    totals->runs++;
    totals->events += result.events;
    totals->slowest_ms = MAX(totals->slowest_ms, result.settling_ms);
    if (result.failure) {
        totals->failures++;
        printf("seed %u: %s\n%s", options.seed, result.failure, replay);
        g_free(result.failure);
    }
    return result.steps;
}

static void print_counts(GHashTable *counts)
{
    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(counts), (GCompareFunc)strcmp);

    for (const GList *name = names; name; name = name->next)
        printf("%10zu  %s\n", GPOINTER_TO_SIZE(g_hash_table_lookup(counts, name->data)),
               (const char *)name->data);
}

static void print_totals(const Totals *totals, int seeds)
{
    printf("seeds %d, runs %d, events %" PRId64 ", failures %d; the slowest settled in %s; "
           "%.1f s of CPU\n",
           seeds, totals->runs, totals->events, totals->failures,
           units_duration(totals->slowest_ms).text, (double)clock() / CLOCKS_PER_SEC);
}

static void check_coverage(Totals *totals, const char *const *events)
{
    for (; *events; events++) {
        if (!g_hash_table_contains(totals->counts, *events)) {
            printf("no run covered: %s\n", *events);
            totals->failures++;
        }
    }
}

int main(int argc, char **argv)
{
    int first = 1, seeds = 1, crash_at = 0;
    gboolean sweep = false, tracing = false, show_counts = false, orders = false;
    gboolean recovery = false, without_fence = false, without_hook = false, storage = false;
    const GOptionEntry options[] = {
        {"seed", 0, 0, G_OPTION_ARG_INT, &first, "The first seed", "N"},
        {"seeds", 0, 0, G_OPTION_ARG_INT, &seeds, "How many to run", "N"},
        {"sweep", 0, 0, G_OPTION_ARG_NONE, &sweep, "Run each again with a crash at every step", 0},
        {"crash-at", 0, 0, G_OPTION_ARG_INT, &crash_at, "Crash at that point of a sweep", "N"},
        {"recovery", 0, 0, G_OPTION_ARG_NONE, &recovery, "Fence hosts and restart guests", NULL},
        {"without-fence", 0, 0, G_OPTION_ARG_NONE, &without_fence, "Cut no power", NULL},
        {"without-hook", 0, 0, G_OPTION_ARG_NONE, &without_hook, "Ignore boot stamps", NULL},
        {"storage", 0, 0, G_OPTION_ARG_NONE, &storage, "Copy disks and carry snapshots", NULL},
        {"orders", 0, 0, G_OPTION_ARG_NONE, &orders, "Start guests and run maintenances", NULL},
        {"trace", 0, 0, G_OPTION_ARG_NONE, &tracing, "Print all that happens", NULL},
        {"counts", 0, 0, G_OPTION_ARG_NONE, &show_counts, "Print how often each thing happened",
         NULL},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new("- fault simulation");
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GError) error = NULL;
    Totals totals = {.program = argv[0], .counts = counts};

    g_option_context_add_main_entries(context, options, NULL);
    if (!g_option_context_parse(context, &argc, &argv, &error) || argc > 1 || seeds < 1) {
        fprintf(stderr, "%s\n", error ? error->message : "see --help");
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    signal(SIGABRT, on_fatal_signal);
    signal(SIGSEGV, on_fatal_signal);
    for (int i = 0; i < seeds; i++) {
        RunOptions run = {(uint32_t)first + (uint32_t)i,
                          crash_at,
                          tracing,
                          recovery,
                          without_fence,
                          without_hook,
                          storage,
                          orders};
        int steps = run_and_report(&totals, run);

        for (run.crash_at = 2; sweep && run.crash_at <= 2 * steps + 1; run.crash_at++)
            run_and_report(&totals, run);
        if ((i + 1) % PROGRESS_SEEDS == 0 && i + 1 < seeds)
            print_totals(&totals, i + 1);
    }
    replay[0] = '\0';
    if (seeds >= RUNS_FOR_COVERAGE)
        check_coverage(&totals, orders     ? required_order_events
                                : storage  ? required_storage_events
                                : recovery ? required_recovery_events
                                           : required_events);
    if (show_counts)
        print_counts(counts);
    print_totals(&totals, seeds);
    return totals.failures > 0;
}
