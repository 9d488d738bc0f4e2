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

bool host_cpu_expand(virConnect *connection, xmlNode *cpu, const char *arch, CpuModel *model)
{
    if (!model->model || !arch)
        return false;
    g_autofree char *bare =
        g_markup_printf_escaped("<cpu><arch>%s</arch><model>%s</model></cpu>", arch, model->model);
    g_autofree char *xml = virConnectBaselineCPU(connection, &(const char *){bare}, 1,
                                                 VIR_CONNECT_BASELINE_CPU_EXPAND_FEATURES);
    g_autoptr(xmlDoc) document = xml ? xml_parse(xml, strlen(xml), "cpu", NULL) : NULL;
    if (!document)
        return false;

    g_auto(GStrv) implied = xml_texts(xmlDocGetRootElement(document), WANTED_FEATURES);
    g_auto(GStrv) unwanted = xml_texts(cpu, UNWANTED_FEATURES);
    for (char **feature = implied; feature && *feature; feature++) {
        if (!strings_contain(unwanted, *feature))
            strings_add(&model->features, *feature);
    }
    strings_sort(model->features);
    return true;
}

static xmlDoc *fetch_definition(virDomain *domain, unsigned flags)
{
    g_autofree char *xml = virDomainGetXMLDesc(domain, VIR_DOMAIN_XML_INACTIVE | flags);
    return xml ? xml_parse(xml, strlen(xml), "domain", NULL) : NULL;
}

/* Where the host has KVM, what QEMU can emulate without it is of no interest. */
static bool has_plain_host_model(xmlNode *domain, const HostFacts *facts)
{
    g_autofree char *virt_type = xml_text(domain, "@type");
    g_autofree char *arch = xml_text(domain, "os/type/@arch");
    return xml_node(domain, "cpu[@mode='host-model'][not(feature)]") &&
           g_strcmp0(arch, facts->arch) == 0 &&
           g_strcmp0(virt_type, strings_contain(facts->virt_types, "kvm") ? "kvm" : "qemu") == 0;
}

bool host_cpu_read_hypervisor(virDomain *domain, HostFacts *facts)
{
    g_autoptr(xmlDoc) defined = fetch_definition(domain, 0);
    if (!defined || !has_plain_host_model(xmlDocGetRootElement(defined), facts))
        return false;
    g_autoptr(xmlDoc) expanded = fetch_definition(domain, VIR_DOMAIN_XML_UPDATE_CPU);
    xmlNode *cpu =
        expanded ? xml_node(xmlDocGetRootElement(expanded), "cpu[@mode='custom']") : NULL;
    if (!cpu)
        return false;

    CpuModel model = host_cpu_read(cpu);
    bool complete = host_cpu_expand(virDomainGetConnect(domain), cpu, facts->arch, &model);
    if (complete) {
        g_strfreev(facts->hypervisor_features);
        facts->hypervisor_features = g_steal_pointer(&model.features);
    }
    cpu_model_clear(&model);
    return complete;
}
