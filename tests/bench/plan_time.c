/* Plans a cluster file several times, and prints the cost as JSON. Reading it is not timed. */
#include "base/error.h"
#include "codec/cluster_file.h"
#include "policies/policies.h"

#include <stdio.h>
#include <sys/resource.h>
#include <time.h>

#define RUNS 9

static double cpu_seconds(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("Usage: plan-time CLUSTER-FILE POLICY\n", stderr);
        return EXIT_USAGE;
    }

    g_autoptr(GError) error = NULL;
    const Policy *policy = policies_find(argv[2], &error);
    g_autoptr(Snapshot) snapshot = policy ? cluster_file_load(argv[1], &error) : NULL;

    if (!snapshot) {
        fprintf(stderr, "plan-time: %s\n", error->message);
        return error_exit_status(error);
    }

    double least_s = INFINITY;
    guint actions = 0;
    struct rusage usage;

    for (int run = 0; run < RUNS; run++) {
        double start_s = cpu_seconds();
        g_autoptr(Plan) plan = planner_plan(snapshot, policy);

        least_s = fmin(least_s, cpu_seconds() - start_s);
        actions = plan->actions->len;
    }
    getrusage(RUSAGE_SELF, &usage);
    printf("{\"seconds\": %.6f, \"actions\": %u, \"peak_mib\": %ld}\n", least_s, actions,
           usage.ru_maxrss >> 10);
    return EXIT_SUCCESS;
}
