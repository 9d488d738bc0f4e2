/*
 * A packed frame is a sequence of base-128 varints: the number of columns, then for each row the
 * difference from the previous id, and each value in quanta plus one. 0 means unknown.
 */
#include "daemon/load/frame.h"

#include "base/units.h"

#include <math.h>

#define MAX_COLUMNS OF_CLUSTER_COUNT
#define MAX_NUMBER_BYTES 8
#define MAX_QUANTA 1e15

static const FrameColumn cluster_columns[OF_CLUSTER_COUNT + 1] = {
    [OF_CLUSTER_CPU] = {"cpu", 1e-4, MERGE_MEAN},
    [OF_CLUSTER_MEMORY] = {"memory", 1e-4, MERGE_MEAN},
    [OF_CLUSTER_HOSTS_ON] = {"hosts_on", 1e-3, MERGE_MEAN},
    [OF_CLUSTER_HOSTS_OFF] = {"hosts_off", 1e-3, MERGE_MEAN},
    [OF_CLUSTER_HOSTS_UNKNOWN] = {"hosts_unknown", 1e-3, MERGE_MEAN},
    [OF_CLUSTER_VMS] = {"active_vms", 1e-3, MERGE_MEAN},
    [OF_CLUSTER_WATTS] = {"watts", 0.01, MERGE_MEAN},
    [OF_CLUSTER_SAVED_WATTS] = {"saved_watts", 0.01, MERGE_MEAN},
    [OF_CLUSTER_VM_CPU] = {"vm_cpu_used", 1e-3, MERGE_MEAN},
    [OF_CLUSTER_VM_MEMORY] = {"vm_memory_used_bytes", MIB, MERGE_MEAN},
    [OF_CLUSTER_ALLOCATED] = {"vm_memory_bytes", MIB, MERGE_MEAN},
};

static const FrameColumn host_columns[OF_HOST_COUNT + 1] = {
    [OF_HOST_ON] = {"on", 0.01, MERGE_MEAN},
    [OF_HOST_CPU] = {"cpu", 1e-4, MERGE_MEAN},
    [OF_HOST_MEMORY] = {"memory", 1e-4, MERGE_MEAN},
    [OF_HOST_VMS] = {"active_vms", 0.01, MERGE_MEAN},
    [OF_HOST_WATTS] = {"watts", 0.1, MERGE_MEAN},
    [OF_HOST_CPU_OTHER] = {"cpu_other", 1e-3, MERGE_MEAN},
    [OF_HOST_MEMORY_OTHER] = {"memory_other_bytes", MIB, MERGE_MEAN},
};

static const FrameColumn vm_columns[OF_VM_COUNT + 1] = {
    [OF_VM_HOST] = {"host_id", 1, MERGE_FIRST},
    [OF_VM_CPU] = {"cpu_used", 1e-3, MERGE_SPREAD},
    [OF_VM_MEMORY] = {"memory_used_bytes", MIB, MERGE_MEAN},
};

const FrameColumn *const frame_columns[] = {cluster_columns, host_columns, vm_columns};
static const int widths[] = {OF_CLUSTER_COUNT, OF_HOST_COUNT, OF_VM_COUNT};

typedef struct {
    double mean;
    double weight_ms; /* 0: unknown */
} Cell;

/* Has one cell for each column of the frame's kind. */
typedef struct {
    int64_t id;
    Cell cells[];
} Row;

static GArray *rows_new(FrameKind kind, guint room)
{
    return g_array_sized_new(false, false, sizeof(Row) + widths[kind] * sizeof(Cell), room);
}

static Row *row_at(const Frame *frame, guint index)
{
    size_t size = sizeof(Row) + widths[frame->kind] * sizeof(Cell);

    return (Row *)(void *)(frame->rows->data + index * size);
}

static Row *append_row(Frame *frame, int64_t id)
{
    g_array_set_size(frame->rows, frame->rows->len + 1);

    Row *row = row_at(frame, frame->rows->len - 1);
    row->id = id;
    return row;
}

Frame *frame_new(FrameKind kind, int64_t start_ms, int64_t span_ms, int64_t recorded_ms)
{
    Frame frame = {kind, start_ms, span_ms, recorded_ms, rows_new(kind, 0)};

    return g_memdup2(&frame, sizeof frame);
}

void frame_free(Frame *frame)
{
    g_array_unref(frame->rows);
    g_free(frame);
}

void frame_add(Frame *frame, int64_t id, const double *values)
{
    Row *row = append_row(frame, id);

    for (int i = 0; i < widths[frame->kind]; i++)
        row->cells[i] = isnan(values[i]) ? (Cell){0} : (Cell){values[i], frame->recorded_ms};
}

static int by_id(const void *left, const void *right)
{
    const Row *a = left, *b = right;

    return (a->id > b->id) - (a->id < b->id);
}

void frame_sort(Frame *frame)
{
    g_array_sort(frame->rows, by_id);
}

guint frame_length(const Frame *frame)
{
    return frame->rows->len;
}

int64_t frame_id(const Frame *frame, guint row)
{
    return row < frame->rows->len ? row_at(frame, row)->id : INT64_MAX;
}

double frame_value(const Frame *frame, guint row, int column)
{
    Cell cell = row_at(frame, row)->cells[column];

    return cell.weight_ms > 0 ? cell.mean : NAN;
}

/* `row` is NULL if the frame lacks it. */
static Cell cell_of(const Frame *frame, const Row *row, int column)
{
    if (row)
        return row->cells[column];
    return (Cell){0, frame_columns[frame->kind][column].merge == MERGE_SPREAD ? frame->recorded_ms
                                                                              : 0};
}

static Cell merge_cells(Cell first, Cell second, Merge merge)
{
    double weight_ms = first.weight_ms + second.weight_ms;

    if (first.weight_ms == 0)
        return second;
    if (merge == MERGE_FIRST)
        return first;
    return (Cell){first.mean + (second.mean - first.mean) * second.weight_ms / weight_ms,
                  weight_ms};
}

void frame_merge(Frame *frame, const Frame *later)
{
    Frame earlier = *frame;

    frame->rows = rows_new(frame->kind, MAX(earlier.rows->len, later->rows->len));
    frame->recorded_ms += later->recorded_ms;
    for (guint i = 0, j = 0; i < earlier.rows->len || j < later->rows->len;) {
        int64_t id = MIN(frame_id(&earlier, i), frame_id(later, j));
        const Row *first = frame_id(&earlier, i) == id ? row_at(&earlier, i++) : NULL;
        const Row *second = frame_id(later, j) == id ? row_at(later, j++) : NULL;
        Row *row = append_row(frame, id);

        for (int k = 0; k < widths[frame->kind]; k++)
            row->cells[k] = merge_cells(cell_of(&earlier, first, k), cell_of(later, second, k),
                                        frame_columns[frame->kind][k].merge);
    }
    g_array_unref(earlier.rows);
}

static uint8_t *put_number(uint8_t *at, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *at++ = number | 0x80;
    *at++ = number;
    return at;
}

static uint64_t to_quanta(double value, double quantum)
{
    return isnan(value) ? 0 : (uint64_t)(CLAMP(value / quantum, 0, MAX_QUANTA) + 0.5) + 1;
}

GByteArray *frame_pack(const Frame *frame)
{
    const FrameColumn *columns = frame_columns[frame->kind];
    int width = widths[frame->kind];
    uint8_t *bytes = g_malloc_n(1 + frame->rows->len * (1 + width), MAX_NUMBER_BYTES);
    uint8_t *at = put_number(bytes, width);

    for (guint i = 0; i < frame->rows->len; i++) {
        at = put_number(at, frame_id(frame, i) - (i > 0 ? frame_id(frame, i - 1) : 0));
        for (int k = 0; k < width; k++)
            at = put_number(at, to_quanta(frame_value(frame, i, k), columns[k].quantum));
    }
    return g_byte_array_new_take(bytes, at - bytes);
}

/* Returns -1 if the number is truncated or too long. */
static int64_t take_number(const uint8_t **at, const uint8_t *end)
{
    int64_t number = 0;

    for (int i = 0; i < MAX_NUMBER_BYTES && *at < end; i++) {
        uint8_t byte = *(*at)++;

        number |= (int64_t)(byte & 0x7f) << 7 * i;
        if (byte < 0x80)
            return number;
    }
    return -1;
}

bool frame_unpack(Frame *frame, const uint8_t *bytes, size_t size, int64_t only_id)
{
    if (size == 0)
        return false;

    const FrameColumn *columns = frame_columns[frame->kind];
    const uint8_t *end = bytes + size;
    int64_t width = take_number(&bytes, end);
    double values[MAX_COLUMNS];

    if (width < 1 || width > widths[frame->kind])
        return false;
    /* Columns that were added after the frame was written read as unknown. */
    for (int k = 0; k < MAX_COLUMNS; k++)
        values[k] = NAN;
    for (int64_t id = 0; bytes < end && (only_id == 0 || id < only_id);) {
        int64_t step = take_number(&bytes, end);

        if (step < 1 || step >= INT64_MAX - id)
            return false;
        id += step;
        for (int k = 0; k < width; k++) {
            int64_t quanta = take_number(&bytes, end);

            if (quanta < 0)
                return false;
            values[k] = quanta == 0 ? NAN : (double)(quanta - 1) * columns[k].quantum;
        }
        if (only_id == 0 || id == only_id)
            frame_add(frame, id, values);
    }
    return true;
}
