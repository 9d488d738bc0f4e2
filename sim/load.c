#include "sim/load.h"

#include "base/error.h"
#include "base/file.h"
#include "base/strings.h"

#define RECORDING_STEP_MS (5 * MINUTE_MS)
#define RECORDING_MAX_BYTES MIB

static bool read_recording(const char *path, GArray *shares, GError **error)
{
    g_autoptr(GString) text = file_read(path, RECORDING_MAX_BYTES, error);

    if (!text)
        return false;

    g_auto(GStrv) lines = g_strsplit(text->str, "\n", -1);

    for (guint i = 0; lines[i]; i++) {
        double percent;

        if (!*g_strstrip(lines[i]))
            continue;
        if (!units_parse_number(lines[i], &percent, NULL) || percent < 0 || percent > 100)
            return error_set(error, ERROR_INVALID, "%s:%u: expected a percentage from 0 to 100",
                             path, i + 1);
        percent /= 100;
        g_array_append_val(shares, percent);
    }
    return shares->len > 0 || error_set(error, ERROR_INVALID, "%s: no samples", path);
}

Recordings *load_read_recordings(const char *directory, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(GDir) listing = g_dir_open(directory, 0, &failure);
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    g_autoptr(GPtrArray) recordings = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);

    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        if (name[0] != '.')
            g_strv_builder_add(names, name);
    }
    g_auto(GStrv) files = g_strv_builder_end(names);
    if (!*files) {
        error_set(error, ERROR_INVALID,
                  "%s: expected a directory with a file for each VM of one PlanetLab day%s%s",
                  directory, failure ? ": " : "", failure ? failure->message : "");
        return NULL;
    }
    strings_sort(files);
    for (guint i = 0; files[i]; i++) {
        g_autofree char *path = g_build_filename(directory, files[i], NULL);
        g_ptr_array_add(recordings, g_array_new(false, false, sizeof(double)));
        if (!read_recording(path, recordings->pdata[i], error))
            return NULL;
    }
    return g_steal_pointer(&recordings);
}

/* The Box-Muller transform. */
static double draw_normal(GRand *rand)
{
    double radius = sqrt(-2 * log(1 - g_rand_double(rand)));

    return radius * cos(2 * G_PI * g_rand_double(rand));
}

LoadGenerator load_begin(const LoadModel *model, double mean, const Recordings *recordings,
                         int64_t step_ms, GRand *rand)
{
    LoadGenerator generator = {.model = model, .rand = rand};

    if (model->planetlab && recordings) {
        generator.recording = recordings->pdata[g_rand_int_range(rand, 0, (int)recordings->len)];
        return generator;
    }
    generator.mean = mean * (1 + model->spread * g_rand_double_range(rand, -1, 1));
    generator.peak_ms =
        model->peak_ms + llround((double)model->peak_spread_ms * g_rand_double_range(rand, -1, 1));
    generator.correlation =
        model->noise_time_ms > 0 ? exp(-(double)step_ms / (double)model->noise_time_ms) : 0;
    generator.noise = draw_normal(rand);
    return generator;
}

bool load_is_steady(const LoadModel *model, const Recordings *recordings)
{
    return !(model->planetlab && recordings) && model->noise == 0 && model->daily == 0;
}

/* The noise is a first-order autoregression in the logarithm, scaled to preserve the mean. */
double load_next(LoadGenerator *generator, int64_t at_ms)
{
    const LoadModel *model = generator->model;

    if (generator->recording)
        return g_array_index(generator->recording, double,
                             at_ms / RECORDING_STEP_MS % generator->recording->len);

    double day = 1 + model->daily * cos(2 * G_PI * (double)(at_ms - generator->peak_ms) / DAY_MS);

    generator->noise =
        generator->correlation * generator->noise +
        sqrt(1 - generator->correlation * generator->correlation) * draw_normal(generator->rand);
    return MIN(generator->mean * day * exp(model->noise * (generator->noise - model->noise / 2)),
               1);
}
