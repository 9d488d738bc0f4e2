/* Runs seeds, and says how to replay each one that fails. */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "tests/faults/world.h"

/* So many runs must between them reach everything in `expected`, or the checks prove little. */
#define RUNS_TO_REACH_ALL 200

#define PROGRESS_SEEDS 10000

static const char *const expected[] = {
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
    "host fails to wake",
    "host stays on",
    "BMC reads off falsely",
    "BMC sticks at off",
    "alarm about a guest started during a shutdown",
    "alarm about a power time-out",
    "clock jumps",
    "disk full",
    "guest started behind its back",
    "guest moved behind its back",
    "paused guest moved",
    "abort during a switch-over",
    "crash before storing",
    "crash before sending",
    "crash between steps",
    "drain",
    "approve",
    "submit again",
    "migration done",
    "start done",
    "wake done",
    "switching off done",
    "auto acts on overload",
    "auto acts for balance",
    "auto acts for energy",
    "suspects itself",
    "alarm about two copies",
    "alarm about autostart",
    "alarm about a name",
    "alarm about a disk",
    "alarm about a wedged migration",
    "guest remembered over a restart",
    "command for a removed host",
    "accept silence",
};

typedef struct {
    const char *program;
    GHashTable *tally;
    int runs;
    int failures;
    int64_t events;
    int64_t slowest_ms;
} Totals;

/* Made ready before each run, for a failed assertion or a sanitizer's abort to print. */
static char replay[256];

static void on_fatal_signal(int number)
{
    if (write(STDERR_FILENO, replay, strlen(replay)) < 0)
        _exit(1);
    signal(number, SIG_DFL);
    raise(number);
}

static int try(Totals *totals, Trial trial)
{
    g_snprintf(replay, sizeof replay, "    replay: %s --trace --seed %u --crash-at %d\n",
               totals->program, trial.seed, trial.crash_at);

    Outcome outcome = run_trial(trial, totals->tally);

    totals->runs++;
    totals->events += outcome.events;
    totals->slowest_ms = MAX(totals->slowest_ms, outcome.settling_ms);
    if (outcome.failure) {
        totals->failures++;
        printf("seed %u: %s\n%s", trial.seed, outcome.failure, replay);
        g_free(outcome.failure);
    }
    return outcome.steps;
}

static void print_tally(GHashTable *tally)
{
    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(tally), (GCompareFunc)strcmp);

    for (const GList *name = names; name; name = name->next)
        printf("%10zu  %s\n", GPOINTER_TO_SIZE(g_hash_table_lookup(tally, name->data)),
               (const char *)name->data);
}

static void print_totals(const Totals *totals, int seeds)
{
    printf("seeds %d, runs %d, events %" PRId64 ", failures %d; the slowest settled in %s; "
           "%.1f s of CPU\n",
           seeds, totals->runs, totals->events, totals->failures,
           units_duration(totals->slowest_ms).text, (double)clock() / CLOCKS_PER_SEC);
}

static void check_reach(Totals *totals)
{
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++) {
        if (!g_hash_table_contains(totals->tally, expected[i])) {
            printf("no run reached: %s\n", expected[i]);
            totals->failures++;
        }
    }
}

int main(int argc, char **argv)
{
    int first = 1, seeds = 1, crash_at = 0;
    gboolean sweep = false, tracing = false, counts = false;
    const GOptionEntry options[] = {
        {"seed", 0, 0, G_OPTION_ARG_INT, &first, "The first seed", "N"},
        {"seeds", 0, 0, G_OPTION_ARG_INT, &seeds, "How many to run", "N"},
        {"sweep", 0, 0, G_OPTION_ARG_NONE, &sweep, "Run each again with a crash at every step", 0},
        {"crash-at", 0, 0, G_OPTION_ARG_INT, &crash_at, "Crash at that point of a sweep", "N"},
        {"trace", 0, 0, G_OPTION_ARG_NONE, &tracing, "Print all that happens", NULL},
        {"counts", 0, 0, G_OPTION_ARG_NONE, &counts, "Print how often each thing happened", NULL},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new("- fault simulation");
    g_autoptr(GHashTable) tally = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GError) error = NULL;
    Totals totals = {.program = argv[0], .tally = tally};

    g_option_context_add_main_entries(context, options, NULL);
    if (!g_option_context_parse(context, &argc, &argv, &error) || argc > 1 || seeds < 1) {
        fprintf(stderr, "%s\n", error ? error->message : "see --help");
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    signal(SIGABRT, on_fatal_signal);
    signal(SIGSEGV, on_fatal_signal);
    for (int i = 0; i < seeds; i++) {
        uint32_t seed = (uint32_t)first + (uint32_t)i;
        int steps = try(&totals, (Trial){seed, crash_at, tracing});

        for (int point = 2; sweep && point <= 2 * steps + 1; point++)
            try(&totals, (Trial){seed, point, tracing});
        if ((i + 1) % PROGRESS_SEEDS == 0 && i + 1 < seeds)
            print_totals(&totals, i + 1);
    }
    replay[0] = '\0';
    if (seeds >= RUNS_TO_REACH_ALL)
        check_reach(&totals);
    if (counts)
        print_tally(tally);
    print_totals(&totals, seeds);
    return totals.failures > 0;
}
