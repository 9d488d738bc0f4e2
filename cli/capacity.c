/* placerctl capacity: how much more the cluster can take, and how much of it could go. */
#include "query/capacity.h"
#include "base/units.h"
#include "cli/client.h"
#include "cli/query.h"
#include "cli/trace_options.h"

#include <inttypes.h>
#include <math.h>

#define MOST_HOSTS_NAMED 10

static const char *plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

static void print_fit(const json_t *answer)
{
    const json_t *size = json_object_get(answer, "size");
    int64_t fits = json_get_integer(answer, "fits");
    int64_t at_most = json_get_integer(answer, "fits_at_most");
    int64_t without_failover = json_get_integer(answer, "fits_without_failover");
    int64_t vcpus = json_get_integer(size, "vcpus");
    g_autoptr(GString) line = g_string_new(NULL);

    g_string_printf(line, "%s%" PRId64 " more VM%s of %" PRId64 " vCPU%s and %s",
                    at_most > fits ? "at least " : "", fits, plural(fits), vcpus, plural(vcpus),
                    units_size(json_get_integer(size, "memory_bytes")).text);
    if (json_get_number(size, "cpu_used") > 0)
        g_string_append_printf(line, ", using %g threads each", json_get_number(size, "cpu_used"));
    if (json_get_flag(size, "most_common"))
        g_string_append(line, ", the most common size");
    if (without_failover > fits)
        g_string_append_printf(line, " (%" PRId64 " without failover capacity)", without_failover);
    output_line("Room for:      %s", line->str);
    output_line("Limited by:    %s; %s", json_get_text(answer, "limited_by"),
                json_get_text(answer, "reason"));
}

static void print_hosts(const json_t *answer)
{
    int64_t hosts = json_get_integer(answer, "hosts"), off = json_get_integer(answer, "hosts_off");
    int64_t can_retire = json_get_integer(answer, "can_retire");
    g_autoptr(GString) line = g_string_new(NULL);

    g_string_printf(line, "%s%" PRId64 " of %" PRId64 " host%s",
                    json_get_flag(answer, "can_lose_exact") ? "" : "at least ",
                    json_get_integer(answer, "can_lose"), hosts, plural(hosts));
    if (off > 0)
        g_string_append_printf(line, ", counting %" PRId64 " that can be powered on", off);
    output_line("Could lose:    %s (failover is set to %" PRId64 ")", line->str,
                json_get_integer(answer, "failover"));

    g_string_printf(line, "%" PRId64 " host%s", can_retire, plural(can_retire));
    for (int n = 0; n < MIN(can_retire, MOST_HOSTS_NAMED); n++)
        g_string_append_printf(
            line, "%s%s", n == 0 ? ": " : ", ",
            json_string_value(json_array_get(json_object_get(answer, "retire"), n)));
    if (can_retire > MOST_HOSTS_NAMED)
        g_string_append_printf(line, " and %" PRId64 " more", can_retire - MOST_HOSTS_NAMED);
    output_line("Could retire:  %s", line->str);
}

static void add_amount(Table *table, const json_t *usage, const char *key)
{
    double amount = json_get_number(usage, key);

    if (!json_is_number(json_object_get(usage, key)))
        table_cell(table, "-");
    else if (json_has_text(usage, "resource", "cpu"))
        table_cell(table, "%.1f threads", amount);
    else
        table_cell(table, "%s%s", amount < 0 ? "-" : "", units_size(llround(fabs(amount))).text);
}

static void print_usage(const json_t *answer)
{
    static const char *const titles[TOTAL_COUNT] = {"CPU", "Memory in use", "Allocated memory"};
    static const char *const keys[] = {"used", "limit", "peak", "growth_per_day"};
    g_autoptr(Table) table = table_new("RESOURCE", ">NOW", ">LIMIT", ">WEEK'S PEAK",
                                       ">DAILY GROWTH", ">DAYS LEFT", NULL);

    for (LoadTotal t = 0; t < TOTAL_COUNT; t++) {
        const json_t *usage = json_array_get(json_object_get(answer, "resources"), t);

        table_cell(table, "%s", titles[t]);
        for (size_t n = 0; n < G_N_ELEMENTS(keys); n++)
            add_amount(table, usage, keys[n]);
        if (json_is_number(json_object_get(usage, "days_left")))
            table_cell(table, "%" PRId64, json_get_integer(usage, "days_left"));
        else
            table_cell(table, "-");
    }
    output_line("%s", "");
    output_table(table);
}

static void print(const json_t *answer)
{
    int64_t unplaced = json_get_integer(answer, "unplaced_vms");

    if (json_is_object(json_object_get(answer, "size")))
        print_fit(answer);
    if (unplaced > 0)
        output_line("Without room:  %" PRId64
                    " VM%s, waiting or on a drained host; see placerctl plan",
                    unplaced, plural(unplaced));
    print_hosts(answer);
    output_line("Trend:         %s", json_get_text(json_object_get(answer, "trend"), "text"));
    print_usage(answer);
}

static void apply_demand(Snapshot *cluster, const DemandChange *demand, double *sums)
{
    Vm *vm = &cluster->vms[demand->vm];

    if (vm->state == VM_STOPPED)
        return;
    sums[TOTAL_CPU] += demand->cpu - vm->cpu_used;
    vm->cpu_used = demand->cpu;
    vm->sample_count = vm->window_count = 0;
    if (demand->memory_bytes < 0)
        return;
    sums[TOTAL_MEMORY] += (double)(demand->memory_bytes - vm->memory_used_bytes);
    vm->memory_used_bytes = demand->memory_bytes;
}

/* Returns the trace's load as an array of HourlyLoad, and leaves each VM with its last load. */
static GArray *replay_hours(const Workload *workload, Snapshot *cluster)
{
    GArray *hours = g_array_new(false, false, sizeof(HourlyLoad));
    const DemandChange *demands = (const void *)workload->demands->data;
    double sums[TOTAL_COUNT] = {[TOTAL_ALLOCATED] = NAN};
    guint next = 0;

    for (const Vm *vm = cluster->vms; vm < cluster->vms + cluster->vm_count; vm++) {
        sums[TOTAL_CPU] += vm->state == VM_STOPPED ? 0 : vm->cpu_used;
        sums[TOTAL_MEMORY] += vm->state == VM_STOPPED ? 0 : (double)vm->memory_used_bytes;
    }
    for (int64_t start_ms = 0; start_ms < workload->end_ms; start_ms += HOUR_MS) {
        int64_t end_ms = MIN(start_ms + HOUR_MS, workload->end_ms);
        HourlyLoad hour = {
            .wall_ms = start_ms + (workload->dated ? workload->start_wall_ms : -workload->end_ms)};

        for (int64_t at_ms = start_ms, until_ms; at_ms < end_ms; at_ms = until_ms) {
            while (next < workload->demands->len && demands[next].at_ms <= at_ms)
                apply_demand(cluster, &demands[next++], sums);
            until_ms = next < workload->demands->len ? MIN(demands[next].at_ms, end_ms) : end_ms;
            for (LoadTotal t = 0; t < TOTAL_COUNT; t++)
                hour.of[t] += sums[t] * (double)(until_ms - at_ms) / (double)(end_ms - start_ms);
        }
        g_array_append_val(hours, hour);
    }
    return hours;
}

static json_t *answer_from_files(const CliQuery *query, const TraceOptions *traces,
                                 const json_t *params, GError **error)
{
    g_autoptr(Snapshot) cluster = cli_query_load(query, error);
    g_autoptr(GArray) hours = NULL;

    if (cluster && trace_options_are_given(traces)) {
        g_autoptr(Workload) workload = trace_options_load(traces, cluster, error);

        if (!workload)
            return NULL;
        for (guint n = 0; n < workload->notes->len; n++)
            output_note("%s", (const char *)workload->notes->pdata[n]);
        hours = replay_hours(workload, cluster);
    }
    return cluster ? query_capacity(cluster, hours, params, error) : NULL;
}

static bool run(Cli *cli, GError **error)
{
    CliQuery query = {0};
    NewVmOptions vm = {0};
    TraceOptions traces = {0};
    const GOptionEntry options[] = {
        NEW_VM_OPTIONS(vm),
        CLUSTER_OPTION(query),
        TRACE_OPTIONS(traces),
        WHAT_IF_OPTIONS(query),
        {0},
    };
    g_autoptr(json_t) params = json_object();

    if (!cli_parse(cli, options, 0, 0, error) || !cli_set_number(params, "vcpus", vm.vcpus, error))
        return false;
    if (!vm.template && !vm.vcpus != !vm.memory)
        return cli_misuse(cli, error, "expected both --vcpus and --memory, or --template");
    if (!query.cluster && trace_options_are_given(&traces))
        return cli_misuse(cli, error, "a trace goes with --cluster");
    cli_query_set_new_vm(&vm, params);
    cli_query_set_what_ifs(&query, params);

    g_autoptr(json_t) answer = query.cluster
                                   ? answer_from_files(&query, &traces, params, error)
                                   : client_get(cli, "/v1/capacity", json_incref(params), error);
    return cli_print(cli, answer, print);
}

const CliCommand capacity_command = {
    .name = "capacity",
    .usage = "[--vcpus N --memory SIZE] [--cpu-used THREADS]\n"
             "--template NAME\n"
             "--cluster FILE [--trace FILE]",
    .summary = "Show how many more VMs fit, and how many hosts are spare",
    .details = "Counts the VMs of one size that fit within thresholds, hard rules and failover\n"
               "capacity, with no VM moved. Each uses all its memory and, without --cpu-used or a\n"
               "template that says otherwise, no CPU. With no size, it takes the most common one.\n"
               "It also shows how many hosts could be lost or retired, and when the growth of the\n"
               "recorded load fills the cluster.",
    .examples = "placerctl capacity --vcpus 4 --memory 8GiB --cpu-used 1\n"
                "placerctl capacity --template mixed-small --drain h3\n"
                "placerctl capacity --cluster cluster.yaml --trace load.csv",
    .run = run,
};
