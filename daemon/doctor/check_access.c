/* The doctor's checks that placerd can monitor and control each host. */
#include "daemon/doctor/checks.h"

#include "base/strings.h"
#include "net/certificate.h"

#include <string.h>

void check_daemon_state(const DoctorInput *input, Findings *findings)
{
    for (GStrv alarm = input->alarms; alarm && *alarm; alarm++)
        findings_add(findings, FINDING_PROBLEM, NULL,
                     "This needs an operator; see failures.md in the manual.", "%s", *alarm);
    if (input->reload_refusal)
        findings_add(findings, FINDING_PROBLEM, NULL,
                     "Correct that and reload again. Until then placerd might not start if it were "
                     "restarted.",
                     "the last reload was refused, and the old settings stay: %s",
                     input->reload_refusal);
    if (input->hold)
        findings_add(findings, FINDING_WARNING, NULL,
                     "It resumes by itself once the cause is gone.", "placerd is not acting: %s",
                     input->hold);
    if (input->paused)
        findings_add(findings, FINDING_WARNING, NULL, "Run `placerctl resume` when it should act.",
                     "placerd is paused");
    findings_pass(findings, "placerd " PLACERD_VERSION " is running in %s mode",
                  mode_names[input->config->control->mode]);
}

static const char *access_advice(const char *uri)
{
    const char *scheme = g_uri_peek_scheme(uri);
    g_autofree char *host = virt_uri_host(uri);

    if (strstr(scheme, "ssh"))
        return "placerd connects as its own user, which needs a key that the host accepts and the "
               "host in its known_hosts. Try `sudo -u placerd virsh -c URI list`.";
    if (host && !strstr(scheme, "+tcp"))
        return "Check that the host runs libvirtd-tls.socket, and that placerd's own user can read "
               "libvirt's client certificate and key. Try `sudo -u placerd virsh -c URI list`.";
    if (host)
        return "Check that the host runs libvirtd-tcp.socket and asks for no password.";
    return "Check that libvirtd is running, and that placerd's own user may use its socket: "
           "`adduser placerd libvirt`, then restart placerd.";
}

void check_libvirt_access(const DoctorInput *input, Findings *findings)
{
    int answering = 0;

    for (int i = 0; i < input->count; i++) {
        const HostAccess *access = input->hosts[i].access;
        const HostProbe *probe = &input->hosts[i].probe;
        const HostFacts *reported = input->snapshot->hosts[i].spec->facts;
        const HostFacts *seen = probe->survey.facts;

        answering += seen != NULL;
        if (probe->libvirt_problem)
            findings_add(findings, FINDING_PROBLEM, access->name, access_advice(access->uri), "%s",
                         probe->libvirt_problem);
        else if (seen && reported && strings_known_to_differ(seen->uuid, reported->uuid))
            findings_add(findings, FINDING_PROBLEM, access->name,
                         "Correct its uri in placerd.yaml, or the name in the agent's file.",
                         "its agent reports from host %s, but %s leads to host %s", reported->uuid,
                         access->uri, seen->uuid);
    }
    findings_pass(findings, "%d of %d hosts answer, %s", answering, input->count,
                  input->config->control->mode == MODE_DRY_RUN
                      ? "read-only; dry-run does not try for more"
                      : "with write access");
}

static const char handshake_advice[] =
    "`journalctl -u placer-agent` there gives the agent's side. Each side needs the other's "
    "authority in its tls.ca. `placerctl cert renew` replaces a certificate, and its --address "
    "adds a name.";

static void check_agent(const HostCheck *check, const Host *host, Findings *findings)
{
    const char *name = check->access->name;
    const char *problem = check->agent_problem;

    if (check->handshake_failed)
        findings_add(findings, FINDING_PROBLEM, name, handshake_advice,
                     "its agent is not connected: %s", problem);
    else if (!check->agent_connected)
        findings_add(findings, FINDING_PROBLEM, name,
                     "Start placer-agent there, and read `journalctl -u placer-agent`. It must "
                     "reach placerd's `listen` port, with a certificate for this host's name.",
                     "its agent %s%s%s", check->agent_version ? "has gone" : "has never connected",
                     check->agent_version ? ": " : "", check->agent_version ? problem : "");
    else if (problem || host->state == HOST_UNKNOWN)
        findings_add(findings, FINDING_PROBLEM, name,
                     "Check libvirtd there, and read `journalctl -u placer-agent`.",
                     "its agent is connected but not reporting%s%s", problem ? ": " : "",
                     problem ? problem : "");
    else if (g_strcmp0(check->agent_version, PLACERD_VERSION) != 0)
        findings_add(findings, FINDING_NOTE, name,
                     "Upgrade the older of the two. An old agent may not report all that the "
                     "safety checks use.",
                     "its agent is version %s, and placerd " PLACERD_VERSION,
                     check->agent_version ? check->agent_version : "unknown");
}

void check_agents(const DoctorInput *input, Findings *findings)
{
    int powered_on = 0;
    bool unexplained = false;

    for (int i = 0; i < input->count; i++) {
        if (input->hosts[i].powered_off)
            continue;
        powered_on++;
        check_agent(&input->hosts[i], &input->snapshot->hosts[i], findings);
        unexplained |= !input->hosts[i].agent_connected && !input->hosts[i].handshake_failed;
    }
    for (GStrv failure = input->unnamed_failures; unexplained && failure && *failure; failure++)
        findings_add(findings, FINDING_WARNING, NULL, handshake_advice,
                     "%s; this peer may be a missing agent", *failure);
    findings_pass(findings, "%d of %d hosts are reporting%s", powered_on, input->count,
                  powered_on < input->count ? "; placerd has powered off the rest" : "");
}

static void check_expiry(const DoctorInput *input, const char *host, int64_t expiry_s,
                         Findings *findings)
{
    g_autofree char *when = certificate_format_time(expiry_s);
    bool expired = expiry_s <= input->now_s;

    if (expiry_s - input->now_s < CERTIFICATE_WARNING_S)
        findings_add(findings, expired ? FINDING_PROBLEM : FINDING_WARNING, host,
                     "Run `placerctl cert renew`, put the new files in place, and reload.",
                     "%s %s on %s",
                     host ? "its agent's certificate" : "placerd's certificate or authority",
                     expired ? "expired" : "expires", when);
}

void check_certificates(const DoctorInput *input, Findings *findings)
{
    int64_t first_s = credentials_expiry_s(input->config->credentials);

    check_expiry(input, NULL, first_s, findings);
    for (int i = 0; i < input->count; i++) {
        const HostCheck *check = &input->hosts[i];

        if (check->certificate_expiry_s == 0)
            continue;
        check_expiry(input, check->access->name, check->certificate_expiry_s, findings);
        first_s = MIN(first_s, check->certificate_expiry_s);
    }

    g_autofree char *when = certificate_format_time(first_s);
    findings_pass(findings, "the first to expire does so on %s", when);
}

static void check_bmc_certificate(const HostCheck *check, Findings *findings)
{
    const BmcSurvey *bmc = &check->probe.bmc;
    const char *name = check->access->name;

    if (bmc->untrusted)
        findings_add(findings, FINDING_PROBLEM, name,
                     "Compare that with the certificate on the BMC itself. If it is the same, put "
                     "it in the host's `power:` as `fingerprint`, with no `ca`.",
                     "%s; the certificate's SHA-256 fingerprint is %s", check->probe.power_problem,
                     bmc->fingerprint);
    else if (bmc->fingerprint)
        findings_add(findings, FINDING_OK, name, NULL,
                     "its BMC's certificate has the SHA-256 fingerprint %s", bmc->fingerprint);
}

static void check_power_path(const HostCheck *check, const PowerSettings *settings,
                             Findings *findings)
{
    const HostAccess *access = check->access;

    if (check->probe.bmc.untrusted)
        return;
    if (check->probe.power_problem)
        findings_add(
            findings, FINDING_PROBLEM, access->name,
            "Correct its `power:` in placerd.yaml, or repair the BMC or command that it names.",
            "its power state cannot be read by %s: %s", power_driver_name(access->power.driver),
            check->probe.power_problem);
    else if (check->probe.bmc.lacks_shutdown)
        findings_add(findings, FINDING_PROBLEM, access->name,
                     "Update the BMC's firmware, or use the ipmi or command driver.",
                     "its BMC does not offer GracefulShutdown, so it cannot be powered off");
    else if (!check->wake_proved && settings->require_test)
        findings_add(findings, settings->enabled ? FINDING_WARNING : FINDING_NOTE, access->name,
                     "Run `placerctl power test HOST`.",
                     "powering it on has not been tested, so it will not be powered off");
}

void check_power_paths(const DoctorInput *input, Findings *findings)
{
    const PowerSettings *settings = &input->snapshot->settings->power;
    int with_driver = 0;

    for (int i = 0; i < input->count; i++) {
        const HostCheck *check = &input->hosts[i];

        if (check->access->power.driver == POWER_DRIVER_NONE)
            continue;
        with_driver++;
        check_bmc_certificate(check, findings);
        check_power_path(check, settings, findings);
    }
    if (settings->enabled && with_driver == 0)
        findings_add(findings, FINDING_WARNING, NULL,
                     "Give each host that may be powered off a `power:` in placerd.yaml.",
                     "power is enabled, but no host has a power driver");
    findings_pass(findings, "power management is %s; %d of %d hosts have a driver",
                  settings->enabled ? "on" : "off", with_driver, input->count);
}
