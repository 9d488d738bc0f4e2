#include "virt/host_cpu.h"

#include <string.h>

#define WANTED_FEATURES "feature[not(@policy) or @policy='require' or @policy='force']/@name"
#define UNWANTED_FEATURES "feature[@policy='disable' or @policy='forbid']/@name"

CpuModel host_cpu_read(xmlNode *cpu)
{
    CpuModel model = {
        .vendor = xml_text(cpu, "vendor"),
        .model = xml_text(cpu, "model"),
        .microcode = xml_text(cpu, "microcode/@version"),
        .features = xml_texts(cpu, WANTED_FEATURES),
    };
    strings_sort(model.features);
    return model;
}

void host_cpu_expand(virConnect *connection, xmlNode *cpu, const char *arch, CpuModel *model)
{
    if (!model->model || !arch)
        return;
    g_autofree char *bare =
        g_markup_printf_escaped("<cpu><arch>%s</arch><model>%s</model></cpu>", arch, model->model);
    g_autofree char *xml = virConnectBaselineCPU(connection, &(const char *){bare}, 1,
                                                 VIR_CONNECT_BASELINE_CPU_EXPAND_FEATURES);
    g_autoptr(xmlDoc) document = xml ? xml_parse(xml, strlen(xml), "cpu", NULL) : NULL;
    if (!document)
        return;

    g_auto(GStrv) implied = xml_texts(xmlDocGetRootElement(document), WANTED_FEATURES);
    g_auto(GStrv) unwanted = xml_texts(cpu, UNWANTED_FEATURES);
    for (char **feature = implied; feature && *feature; feature++) {
        if (!strings_contain(unwanted, *feature))
            strings_add(&model->features, *feature);
    }
    strings_sort(model->features);
}
