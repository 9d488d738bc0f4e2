/* Reads a host's power curve: a list of watts, or the name of a server whose curve is known. */
#include "codec/tables.h"

#define PRESET_POINTS 11

/* Published SPECpower_ssj2008 results, at each tenth of full load. */
static const struct {
    const char *name;
    double watts[PRESET_POINTS];
} presets[] = {
    {"HpProLiantMl110G3PentiumD930", {105, 112, 118, 125, 131, 137, 147, 153, 157, 164, 169}},
    {"HpProLiantMl110G4Xeon3040", {86, 89.4, 92.6, 96, 99.5, 102, 106, 108, 112, 114, 117}},
    {"HpProLiantMl110G5Xeon3075", {93.7, 97, 101, 105, 110, 116, 121, 125, 129, 133, 135}},
    {"IbmX3250XeonX3470", {41.6, 46.7, 52.3, 57.9, 65.4, 73, 80.7, 89.5, 99.6, 105, 113}},
    {"IbmX3250XeonX3480", {42.3, 46.7, 49.7, 55.4, 61.8, 69.3, 76.1, 87, 96.1, 106, 113}},
    {"IbmX3550XeonX5670", {66, 107, 120, 131, 143, 156, 173, 191, 211, 229, 247}},
    {"IbmX3550XeonX5675", {58.4, 98, 109, 118, 128, 140, 153, 170, 189, 205, 222}},
};

static bool read_preset(const YamlFile *file, const YamlNode *node, GArray **watts, GError **error)
{
    const char *names[G_N_ELEMENTS(presets) + 1] = {0};
    int index;

    for (size_t i = 0; i < G_N_ELEMENTS(presets); i++)
        names[i] = presets[i].name;
    if (!yaml_enum.read(file, node, &(YamlField){.size = sizeof index, .names = names}, &index,
                        error))
        return false;
    g_clear_pointer(watts, g_array_unref);
    *watts = g_array_new(FALSE, FALSE, sizeof(double));
    g_array_append_vals(*watts, presets[index].watts, PRESET_POINTS);
    return true;
}

static bool read_watts(const YamlFile *file, const YamlNode *node,
                       const YamlField *field G_GNUC_UNUSED, void *value, GError **error)
{
    static const YamlField each = {.max = 1e6};

    if (node->kind == NODE_SCALAR && !g_ascii_isdigit(node->text[0]))
        return read_preset(file, node, value, error);
    if (node->kind != NODE_LIST || node->count == 0)
        return yaml_expected(file, node, "watts from idle to full load, such as [90, 250]", error);
    return yaml_numbers.read(file, node, &each, value, error);
}

const YamlType watts_type = {.read = read_watts, .write = yaml_numbers_write};
