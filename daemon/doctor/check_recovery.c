/* The doctor's check that a host's death would be recovered from. */
#include "daemon/doctor/checks.h"

static void check_host(const DoctorInput *input, int index, Findings *findings)
{
    const char *name = input->hosts[index].access->name;
    const HostRecoveryStatus *host = &input->hosts[index].recovery;

    if (host->libvirt_error)
        findings_add(findings, FINDING_PROBLEM, name,
                     "placerd needs read-write access to libvirt on each host.",
                     "its guests' definitions cannot be fetched: %s", host->libvirt_error);
    else if (!host->hook_proved && input->config->control->mode != MODE_DRY_RUN)
        findings_add(findings, FINDING_WARNING, name,
                     "Check that /etc/libvirt/hooks/qemu.d/placer-hook is installed there. Reload "
                     "libvirtd, which ignores a first hook until then, and then reload placerd.",
                     "%s", host->hook_error ? host->hook_error : "its libvirt hook is not proved");
    if (host->devices->len == 0)
        findings_add(findings, FINDING_WARNING, name,
                     "Add `fence:` to it. Until then it is recovered only by `placerctl recover "
                     "--confirm-down`.",
                     "it has no fence device");
    for (guint i = 0; i < host->devices->len; i++) {
        if (host->devices->pdata[i])
            findings_add(findings, FINDING_WARNING, name, "See recovery.md in the manual.",
                         "its fence device %u %s", i + 1, (const char *)host->devices->pdata[i]);
    }
}

void check_recovery(const DoctorInput *input, Findings *findings)
{
    RecoveryMode mode = input->config->control->recovery.mode;

    if (mode == RECOVERY_OFF) {
        findings_pass(findings, "recovery.mode is off, so a dead host's guests stay down");
        return;
    }
    for (int i = 0; i < input->count; i++) {
        HostState state = input->snapshot->hosts[i].state;

        if (state == HOST_UP || state == HOST_MAINTENANCE)
            check_host(input, i, findings);
    }
    for (guint i = 0; i < input->unprotected->len; i++) {
        const VmRecovery *vm = &g_array_index(input->unprotected, VmRecovery, i);

        findings_add(findings, FINDING_NOTE, vm->spec->name,
                     "It stays down if its host dies; see recovery.md in the manual.",
                     "it is not protected: %s", vm->reason);
    }
    findings_pass(findings, "recovery.mode is %s, and %d guest%s protected",
                  recovery_mode_names[mode], input->protected_vms,
                  input->protected_vms == 1 ? " is" : "s are");
}
