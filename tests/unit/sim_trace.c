/* Tests the reading of load traces. */
#include "base/error.h"
#include "codec/cluster_file.h"
#include "sim/trace.h"
#include "tests/unit/suite.h"

#define HEADER "time,vm,cpu_used\n"
#define CLEAN "step 300 end 900: 0 a 1.5, 0 b 0, 300 a 2, 300 b 0.25, 600 a 2, 600 b 1"

#define SERIES(labels, values) "{\"metric\": {" labels "}, \"values\": [" values "]}"
#define MATRIX(series)                                                                             \
    "{\"status\": \"success\", \"data\": {\"resultType\": \"matrix\", \"result\": [" series "]}}"
#define VM_A "\"vm\": \"a\""

typedef struct {
    const char *memory_trace;
    bool skip_unknown;
    bool clip;
} Options;

static bool add_text(TraceRows *rows, const char *name, const char *text, size_t length,
                     TraceFigure figure, GError **error)
{
    g_autofree char *exact = g_memdup2(text, length);
    g_autoptr(FILE) stream = file_open_text(exact ? exact : "", length);

    return trace_read(rows, name, stream, figure, error);
}

/* Returns the workload as one line of text, or the error. With `options`, its notes follow. */
static char *read_bytes(const char *text, size_t length, const Options *options)
{
    g_autoptr(Snapshot) cluster =
        cluster_file_parse("hosts: [{name: h, cpus: 4, memory: 8GiB}]\n"
                           "vms: [{name: a, host: h, vcpus: 2, memory: 1GiB, cpu_used: 0.75},\n"
                           "      {name: b, uuid: b-id, host: h, vcpus: 2, memory: 8GiB},\n"
                           "      {name: twin, uuid: t1, host: h, vcpus: 2, memory: 1GiB},\n"
                           "      {name: twin, uuid: t2, host: h, vcpus: 2, memory: 1GiB}]\n",
                           NULL);
    const char *memory = options ? options->memory_trace : NULL;
    g_autoptr(TraceRows) rows = trace_rows_new(cluster);
    g_autoptr(GError) error = NULL;
    g_autoptr(Workload) workload = NULL;

    rows->skip_unknown = options && options->skip_unknown;
    rows->clip = options && options->clip;
    if (add_text(rows, "t.csv", text, length, TRACE_CPU, &error) &&
        (!memory || add_text(rows, "m.csv", memory, strlen(memory), TRACE_MEMORY, &error)))
        workload = trace_finish(rows, &error);
    if (!workload) {
        ck_assert_int_eq(error_exit_status(error), EXIT_USAGE);
        return g_strdup(error->message);
    }

    GString *line = g_string_new(NULL);

    g_string_printf(line, "step %g end %g:", (double)workload->step_ms / 1000,
                    (double)workload->end_ms / 1000);
    for (guint i = 0; i < workload->demands->len; i++) {
        const DemandChange *demand = &g_array_index(workload->demands, DemandChange, i);

        g_string_append_printf(line, "%s %g %s %g", i ? "," : "", (double)demand->at_ms / 1000,
                               cluster->vms[demand->vm].spec->name, demand->cpu);
        if (demand->memory_bytes >= 0)
            g_string_append_printf(line, " %s", units_exact_size(demand->memory_bytes).text);
    }
    for (guint i = 0; options && i < workload->notes->len; i++)
        g_string_append_printf(line, " | %s", (const char *)workload->notes->pdata[i]);
    return g_string_free(line, false);
}

static void assert_reads(const char *text, const char *expected)
{
    g_autofree char *line = read_bytes(text, strlen(text), NULL);

    ck_assert_str_eq(line, expected);
}

START_TEST(untidy_traces_read_as_the_clean_one)
{
    static const char *const traces[] = {
        HEADER "0,a,1.5\n0,b,0\n300,a,2\n300,b,0.25\n600,a,2\n600,b,1\n",
        "\xef\xbb\xbf\"Time\",VM,CPU_Used\r\n0,a,1.5\r\n0,b,0\r\n\r\n300,a,2\r\n,,\r\n300,b,0."
        "25\r\n600,a,2\r\n600,b,1",
        "\r\rtime,vm,cpu_used\r0,a,1.5\r0,b,0\r300,a,2\r300,b,.25\r600,a,2\r600,b,1\r",
        ",cpu_used,note,vm,time\n1,1,,b,600\n2,2,\"x,\ny\",a,600\n3,0.25,,b,300\n4,2,,a,300\n5,0,,"
        "b,0\n6,1.5,,a,0\n",
        "Load, by "
        "VM\nVM;all\n\ntime;vm;cpu_used\n0;a;1,5\n0;b;0\n300;a;2\n300;b;0,25\n600;a;2\n600;b;1",
        "sep=;\ntime;vm;cpu_used\n0;a;1,5\n0;b;0\n300;a;2\n300;b;0,25\n600;a;2\n600;b;1\n",
        "time\tvm\tcpu_used\t\n0\ta\t1.5\t\n0\tb\t0\n300\ta\t2\n300\tb\t2.5e-"
        "1\n600\ta\t2\n600\tb\t1\n",
        " time , vm , cpu_used \n 0 , a , 1.5 \n0,\" b "
        "\",0\n300,a,2\n300,b-id,0.25\n600,a,NaN\n600,b,1\n600,b,1\n",
        HEADER "1700000000,a,1.5\n1700000000.0,b,0\n1700000300,a,2\n1700000300,b,0.25\n1700000600,"
               "a,\n1700000600,b,1\n",
        HEADER
        "2030-01-31T23:55:00Z,a,1.5\n2030-02-01T00:55:00+01:00,b,0\n2030-02-01 00:00:00,a,2\n"
        "2030-02-01 00:00,b,0.25\n2030-02-01T00:05:00.000Z,a,2\n2030-02-01T00:05:00Z,b,1\n",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(traces); i++)
        assert_reads(traces[i], CLEAN);
}

START_TEST(wide_csv_and_prometheus_json_read_as_the_clean_one)
{
    static const char *const traces[] = {
        "time,a,b\n0,1.5,0\n300,2,0.25\n600,2,1\n",
        "Date,2030-01-31\r\n\r\n\"Timestamp\";a;b-id\r\n0;1,5;0\r\n300;2;0,25\r\n600;n/a;1",
        "\ta\tTime\tb\n0\t1.5\t2030-01-31 08:00\t0\n1\t2\t2030-01-31 08:05\t.25\n"
        "2\t#N/A\t2030-01-31 08:10\t1\n",
        MATRIX(SERIES(
            VM_A,
            "[1896076800, \"1.5\"], [1896077100, \"2\"], [1896077400, "
            "\"NaN\"]") "," SERIES("\"domain\": \"b\", \"instance\": \"h1\"",
                                   "[1896076800, \"0\"]") "," SERIES("\"domain\": \"instance-01\", "
                                                                     "\"name\": "
                                                                     "\"b\"",
                                                                     "[1896077100.0, \"0.25\"], "
                                                                     "[1896077400, 1]")),
        "\xef\xbb\xbf [" SERIES(VM_A, "[0, \"1.5\"], [300, \"2\"], [600, \"2\"]") "," SERIES(
            "\"name\": \"b\"", "[0, \"0\"], [300, "
                               "\"0.25\"], [600, "
                               "\"1\"]") "]",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(traces); i++)
        assert_reads(traces[i], CLEAN);
}

START_TEST(options_add_memory_and_skip_or_lower_load)
{
    static const struct {
        const char *trace;
        Options options;
        const char *expected;
    } cases[] = {
        {"time,a\n0,1\n60,2\n",
         {.memory_trace = "time,a\n0,512MiB\n60,1073741824\n"},
         "step 60 end 120: 0 a 1 512MiB, 60 a 2 1GiB | VMs with no CPU in the trace, which keep "
         "that of the cluster file: 3."},
        {"time,a\n0,1\n60,2\n",
         {.memory_trace = MATRIX(SERIES(VM_A, "[5, \"536870912\"]"))},
         "step 60 end 120: 0 a 1, 5 a 1 512MiB, 60 a 2 |"},
        {"time,vm,cpu_used,memory_used\n0,a,1,1GiB\n",
         {.memory_trace = "time,vm,memory_used\n0,a,1GB\n"},
         "m.csv:2: line 2 of t.csv gives a another load"},
        {"time,gone,a\n0,x,1\n60,700,2\n",
         {.skip_unknown = true},
         "0 a 1, 60 a 2 | VMs that were skipped because the cluster does not have them: 1."},
        {HEADER "0,gone,1\n", {.skip_unknown = true}, "t.csv: none of its VMs is in the cluster"},
        {HEADER "0,twin,1\n", {.skip_unknown = true}, "more than one VM is named"},
        {"time,vm,cpu_used,memory_used\n0,a,8,4GiB\n60,a,2.5,1100MiB\n",
         {.clip = true},
         "0 a 2 1GiB, 60 a 2.5 1100MiB |"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text =
            read_bytes(cases[i].trace, strlen(cases[i].trace), &cases[i].options);

        assert_contains(text, cases[i].expected);
    }
}

START_TEST(impossible_load_is_refused_with_its_likely_cause)
{
    static const char *const cases[][2] = {
        {HEADER "0,a,3\n60,a,45\n", "t.csv:3: cpu_used: a has 2 vCPUs and cannot keep 45 threads "
                                    "busy. The values look like percent:"},
        {HEADER "0,a,45\n60,a,3400\n", "t.csv:2: cpu_used: a has 2 vCPUs and cannot keep 45 "
                                       "threads busy. The values look like MHz"},
        {HEADER "0,a,8.1e12\n", "a counter of CPU time"},
        {"time,vm,cpu_used,memory_used\n0,b,1,3145728\n60,b,1,8388608\n",
         "t.csv:3: memory_used: 8388608 bytes of b's 8 GiB is the most that any VM uses. The "
         "values look like KiB"},
        {"time,vm,cpu_used,memory_used\n0,b,1,3GiB\n60,b,1,700GiB\n",
         "t.csv:3: memory_used: b has 8 GiB and cannot use 700 GiB"},
        {HEADER "47514.3333,a,1\n47514.3340,a,2\n47514.3347,a,1\n",
         "t.csv:2: time: 47514.333 to 47514.335 look like a spreadsheet's serial dates"},
        {"date,a,b\n47514,1,1\n47515,1,1\n", "serial dates"},
        {"time,a\n0,n/a\n", "t.csv: every value is a gap"},
        {"time,a,gone\n0,1,1\n", "t.csv:2: unknown VM \"gone\" (--skip-unknown"},
        {"time,x,y\n0,1,1\n", "t.csv:1: no column is headed vm; expected a header such as "
                              "time,vm,cpu_used, or one with time and the names"},
        {MATRIX(SERIES(VM_A, "[0, \"45\"]")), "t.csv: series 1: cpu_used: a has 2 vCPUs"},
        {MATRIX(SERIES(VM_A, "[0, \"1\"]") "," SERIES(VM_A, "[0, \"2\"]")),
         "series 2: series 1 gives a another load for this time; query one series"},
        {MATRIX(SERIES(VM_A ", \"__name__\": \"cpu_seconds_total\"", "[0, \"1\"]")),
         "cpu_seconds_total is a counter; query its rate()"},
        {MATRIX(SERIES("\"job\": \"a\"", "[0, \"1\"]")), "no vm, domain or name label"},
        {MATRIX("{\"metric\": {}, \"value\": [0, \"1\"]}"), "ask /api/v1/query_range"},
        {MATRIX(SERIES(VM_A, "[0]")), "expected samples such as"},
        {MATRIX(""), "t.csv: the query matched no series"},
        {"{\"status\": \"error\", \"error\": \"parse error\"}", "the query failed: parse error"},
        {"{\"data\": {\"result\": [", "t.csv:1: this is not valid JSON"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *message = read_bytes(cases[i][0], strlen(cases[i][0]), NULL);

        assert_contains(message, cases[i][1]);
    }
}

START_TEST(load_that_only_looks_odd_is_read)
{
    assert_reads(HEADER "47514,a,1\n47524,a,2\n", "step 10 end 20: 0 a 1, 10 a 2");
    assert_reads("time,vm,cpu_used,memory_used\n0,a,1,512MiB\n0,b,1,4194304\n",
                 "step 300 end 300: 0 a 1 512MiB, 0 b 1 4MiB");
    assert_reads(MATRIX(SERIES(VM_A, "[0, \"1\"]") "," SERIES(
                     VM_A ", \"__name__\": \"vm_memory_bytes\"", "[0, \"536870912\"]")),
                 "step 300 end 300: 0 a 1 512MiB");
}

START_TEST(gaps_leave_the_step_alone)
{
    assert_reads(HEADER "0,a,1\n900,a,2\n0,b,1\n300,b,2\n1200,b,3\n",
                 "step 300 end 1500: 0 a 1, 0 b 1, 300 b 2, 900 a 2, 1200 b 3");
    assert_reads(HEADER "0,a,\n60,a,1\n", "step 60 end 120: 0 a 0.75, 60 a 1");
    assert_reads(HEADER "0,a,1\n3,b,1\n10,a,1\n13,b,1\n",
                 "step 10 end 23: 0 a 1, 3 b 1, 10 a 1, 13 b 1");
}

START_TEST(memory_is_bytes_or_has_a_unit)
{
    assert_reads(
        "time,vm,cpu_used,memory_used\n0,a,1,512MiB\n60,a,1,1073741824\n120,a,1,\n180,a,1\n",
        "step 60 end 240: 0 a 1 512MiB, 60 a 1 1GiB, 120 a 1, 180 a 1");
}

START_TEST(errors_give_line_and_cause)
{
    static const char *const cases[][2] = {
        {"", "t.csv: no rows"},
        {HEADER, "t.csv: no rows"},
        {"0,a,1\n",
         "t.csv:1: no column is headed time; expected a header such as time,vm,cpu_used"},
        {"Load\ntime,vm,cpu\n", "t.csv:2: no column is headed cpu_used"},
        {"time;vm;cpu_used\n900;a;1\n1.200;a;1\n", "t.csv:3: time: the point in 1.200 may mark"},
        {"time,vm,cpu_used,VM\n", "t.csv:1: two columns are headed vm"},
        {HEADER "\r\n0,twim,1\n", "t.csv:3: unknown VM \"twim\"; did you mean \"twin\"?"},
        {HEADER "0,twin,1\n", "t.csv:2: more than one VM is named"},
        {HEADER "0,a,-1\n", "t.csv:2: cpu_used: -1 is negative"},
        {HEADER "0,a,50%\n", "t.csv:2: cpu_used: expected a number of busy threads"},
        {HEADER "0,a,+Inf\n", "t.csv:2: cpu_used: expected a number of busy threads"},
        {HEADER "0,a,1,5\n", "t.csv:2: 4 cells, but the header has 3; write decimals with a point"},
        {HEADER "0,a,1\n300,a", "t.csv:3: the row ends before its cpu_used"},
        {HEADER "0,a,1\n0,a,2\n", "t.csv:3: line 2 gives a another load for this time"},
        {HEADER "01/02/2030 08:00,a,1\n", "t.csv:2: time: expected seconds or a time such as"},
        {HEADER ",a,1\n", "t.csv:2: time: expected seconds"},
        {HEADER "1700000000000,a,1\n", "is it in milliseconds?"},
        {HEADER "0,a,1\n2030-01-31T08:00:00Z,a,1\n", "t.csv:3: time: earlier rows give seconds"},
        {HEADER "0,a,1\n1700000000,a,1\n", "after line 2"},
        {HEADER "0,a,1\n0,\"b,1\n60,a,1\n", "t.csv:3: a quote is left open"},
        {"time,vm,cpu_used,memory_used\n0,a,1,2048\n",
         "t.csv:2: memory_used: 2048 cannot be a VM's bytes"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *message = read_bytes(cases[i][0], strlen(cases[i][0]), NULL);

        assert_contains(message, cases[i][1]);
    }
}

START_TEST(other_encodings_and_endless_rows_are_refused)
{
    g_autofree char *wide = read_bytes("\xff\xfet\0i\0m\0e\0", 10, NULL);
    g_autofree char *row = g_strnfill(100000, ',');
    g_autofree char *endless = read_bytes(row, strlen(row), NULL);

    assert_contains(wide, "t.csv:1: this is not UTF-8 text");
    assert_contains(endless, "t.csv:1: the row is longer than the limit of 64 KiB");
}

SUITE(sim_trace, untidy_traces_read_as_the_clean_one,
      wide_csv_and_prometheus_json_read_as_the_clean_one, options_add_memory_and_skip_or_lower_load,
      impossible_load_is_refused_with_its_likely_cause, load_that_only_looks_odd_is_read,
      gaps_leave_the_step_alone, memory_is_bytes_or_has_a_unit, errors_give_line_and_cause,
      other_encodings_and_endless_rows_are_refused)
