/* A VM's `forecast` in a cluster file. */
#include "codec/cluster_parts.h"

#define MAX_SQUARE ((double)MAX_THREADS * MAX_THREADS)
#define MAX_CUBE (MAX_SQUARE * MAX_THREADS)
#define MAX_MOVES 1e6
#define MAX_OBSERVED_MS (100 * 366.0 * DAY_MS)

static bool read_cycle(const YamlFile *file, const YamlNode *node,
                       const YamlField *field G_GNUC_UNUSED, void *value, GError **error)
{
    static const YamlField each = {.min = CYCLE_UNKNOWN, .max = MAX_THREADS};
    g_autoptr(GArray) threads = NULL;
    int32_t slots[CYCLE_SLOTS];
    DailyCycle **cycle = value;

    if (!yaml_numbers.read(file, node, &each, &threads, error))
        return false;
    if (threads->len != CYCLE_SLOTS)
        return yaml_fail(file, node, error, "expected %d numbers, one for each half hour, not %u",
                         CYCLE_SLOTS, threads->len);
    for (int n = 0; n < CYCLE_SLOTS; n++) {
        double usual = g_array_index(threads, double, n);

        slots[n] = usual < 0 ? CYCLE_UNKNOWN : (int32_t)round(usual * CYCLE_UNITS_PER_THREAD);
    }
    g_clear_pointer(cycle, daily_cycle_unref);
    *cycle = daily_cycle_new(slots);
    return true;
}

static void write_cycle(YamlWriter *writer, const YamlField *field G_GNUC_UNUSED, const void *value)
{
    const DailyCycle *cycle = *(DailyCycle *const *)value;

    yaml_write_open(writer, NODE_LIST, true);
    for (int n = 0; n < CYCLE_SLOTS; n++)
        yaml_write_number(writer, !cycle || cycle->slots[n] < 0
                                      ? CYCLE_UNKNOWN
                                      : (double)cycle->slots[n] / CYCLE_UNITS_PER_THREAD);
    yaml_write_close(writer);
}

static const YamlType cycle_type = {.read = read_cycle, .write = write_cycle};

static bool read_history(const YamlFile *file, const YamlNode *node,
                         const YamlField *field G_GNUC_UNUSED, void *value, GError **error)
{
    gsize count = 0;
    g_autofree uint8_t *codes =
        node->kind == NODE_SCALAR ? g_base64_decode(node->text, &count) : NULL;
    History **history = value;

    if (count != (gsize)HISTORY_SLOTS)
        return yaml_fail(file, node, error,
                         "expected %d bytes in base64, as placerctl snapshot writes them",
                         HISTORY_SLOTS);
    g_clear_pointer(history, history_unref);
    *history = history_new(codes);
    return true;
}

static void write_history(YamlWriter *writer, const YamlField *field G_GNUC_UNUSED,
                          const void *value)
{
    static const History unknown;
    const History *history = *(History *const *)value;
    g_autofree char *text = g_base64_encode((history ? history : &unknown)->codes, HISTORY_SLOTS);

    yaml_write_string(writer, text);
}

static const YamlType history_type = {.read = read_history, .write = write_history};

static const YamlTable average_table = {
    YAML_FIELDS({YAML_KEY("mean", yaml_number, Average, mean), .max = MAX_THREADS},
                {YAML_KEY("error", yaml_number, Average, error), .max = MAX_SQUARE})};

const YamlTable forecast_table = {YAML_FIELDS(
    {YAML_KEY("observed", yaml_duration, Forecast, observed_ms), .max = MAX_OBSERVED_MS},
    {YAML_KEY("fast", yaml_struct, Forecast, averages[TIMESCALE_FAST]), .table = &average_table},
    {YAML_KEY("medium", yaml_struct, Forecast, averages[TIMESCALE_MEDIUM]),
     .table = &average_table},
    {YAML_KEY("slow", yaml_struct, Forecast, averages[TIMESCALE_SLOW]), .table = &average_table},
    {YAML_KEY("variance", yaml_number, Forecast, variance), .max = MAX_SQUARE},
    {YAML_KEY("skew", yaml_number, Forecast, skew), .min = -MAX_CUBE, .max = MAX_CUBE},
    {YAML_KEY("slot", yaml_int, Forecast, slot)},
    {YAML_KEY("slot_observed", yaml_duration, Forecast, slot_ms)},
    {YAML_KEY("slot_mean", yaml_number, Forecast, slot_mean), .max = MAX_THREADS},
    {YAML_KEY("slot_memory", yaml_size, Forecast, slot_memory_bytes)},
    {YAML_KEY("moves", yaml_number, Forecast, moves), .max = MAX_MOVES},
    {YAML_KEY("swing_seen", yaml_number, Forecast, swing_seen), .min = -MAX_SQUARE,
     .max = MAX_SQUARE},
    {YAML_KEY("swing_foretold", yaml_number, Forecast, swing_foretold), .max = MAX_SQUARE},
    {YAML_KEY("cycle", cycle_type, Forecast, cycle)},
    {YAML_KEY("history", history_type, Forecast, history)})};
