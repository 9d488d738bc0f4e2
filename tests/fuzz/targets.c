#include "tests/fuzz/targets.h"

#include "agent/config.h"
#include "codec/cluster_file.h"
#include "policies/policies.h"
#include "sim/scenario.h"
#include "sim/trace.h"
#include "tests/unit/daemon_site.h"
#include "virt/domain_xml.h"

#include <stdio.h>
#include <stdlib.h>

/* Larger inputs are parsed but not planned or simulated, because that is legitimately slow. */
#define FEW 12
#define FEW_STEPS 200

#define TLS "\ntls: {ca: ca.pem, cert: daemon.pem, key: daemon.key}\n"

static Site *site;

static void remove_site(void)
{
    site_remove(site);
}

const char *fuzz_site(void)
{
    if (!site) {
        site = site_new();
        g_assert(atexit(remove_site) == 0);
    }
    return site;
}

/* Returns the path of a file that holds the bytes and then `ending`. */
static char *save(const char *bytes, size_t length, const char *ending)
{
    char *path = g_build_filename(fuzz_site(), "input", NULL);
    FILE *file = fopen(path, "w");
    g_assert(file && fwrite(bytes, 1, length, file) == length && fputs(ending, file) >= 0);
    g_assert(fclose(file) == 0);
    return path;
}

static bool read_config(const char *bytes, size_t length, GError **error)
{
    g_autofree char *path = save(bytes, length, TLS);
    g_autoptr(DaemonConfig) config = daemon_config_load(path, false, error);
    return config != NULL;
}

static bool read_agent_config(const char *bytes, size_t length, GError **error)
{
    g_autofree char *path = save(bytes, length, TLS);
    g_autoptr(AgentConfig) config = agent_config_load(path, error);
    return config != NULL;
}

/* An accepted cluster must survive being written and read back, and must be safe to plan with. */
static bool read_cluster(const char *bytes, size_t length, GError **error)
{
    g_autofree char *path = save(bytes, length, "");
    g_autoptr(Snapshot) snapshot = cluster_file_load(path, error);
    if (!snapshot)
        return false;
    g_autofree char *written = cluster_file_write(snapshot, SYNTAX_YAML);
    g_autoptr(GError) failure = NULL;
    g_autoptr(Snapshot) copy = cluster_file_parse(written, &failure);
    g_assert_no_error(failure);
    g_autofree char *rewritten = cluster_file_write(copy, SYNTAX_YAML);
    g_assert_cmpstr(written, ==, rewritten);

    const Policy *policy = policies_find(snapshot->settings->policy, NULL);
    if (policy && snapshot->host_count <= FEW && snapshot->vm_count <= FEW)
        plan_unref(planner_plan(snapshot, policy));
    return true;
}

static bool are_few(const GPtrArray *kinds)
{
    for (unsigned i = 0; i < kinds->len; i++) {
        const Kind *kind = kinds->pdata[i];
        if (kind->count == NO_LIMIT || kind->count > FEW)
            return false;
    }
    return true;
}

static bool read_scenario(const char *bytes, size_t length, GError **error)
{
    g_autofree char *path = save(bytes, length, "");
    g_autoptr(Scenario) scenario = scenario_load(path, error);
    if (!scenario)
        return false;
    if (!are_few(scenario->hosts) || !are_few(scenario->vms) || !are_few(scenario->containers) ||
        scenario->duration_ms == 0 || scenario->duration_ms / scenario->step_ms > FEW_STEPS)
        return true;
    g_autoptr(Workload) workload = scenario_draw(scenario, 1, error);
    return workload != NULL;
}

static bool read_trace(const char *bytes, size_t length, GError **error)
{
    g_autoptr(Snapshot) cluster =
        cluster_file_parse("hosts: [{name: h1, cpus: 8, memory: 32GiB}]\n"
                           "vms: [{name: a, host: h1, vcpus: 2, memory: 4GiB},\n"
                           "      {name: b, host: h1, vcpus: 4, memory: 8GiB}]\n",
                           NULL);
    g_autoptr(Workload) workload = trace_parse("trace", bytes, length, cluster, error);
    return workload != NULL;
}

/* A submitted domain is amended, and must then still be a domain. */
static bool read_domain_xml(const char *bytes, size_t length, GError **error)
{
    static const char uuid[] = "0a1b2c3d-0000-4000-8000-abcdef012345";
    g_autoptr(VmSpec) spec = domain_xml_parse(bytes, length, error);
    if (!spec)
        return false;
    g_autofree char *text = g_strndup(bytes, length);
    g_autofree char *amended = domain_xml_amend(text, uuid, "small", error);
    if (!amended)
        return false;
    g_autoptr(GError) failure = NULL;
    g_autoptr(VmSpec) again = domain_xml_parse(amended, strlen(amended), &failure);
    g_assert_no_error(failure);
    g_assert_cmpstr(again->uuid, ==, uuid);
    g_assert_cmpstr(again->name, ==, spec->name);
    return true;
}

const FuzzTarget fuzz_targets[] = {
    {"frame", fuzz_frame},
    {"report", fuzz_report},
    {"config", read_config},
    {"agent_config", read_agent_config},
    {"cluster", read_cluster},
    {"scenario", read_scenario},
    {"trace", read_trace},
    {"domain_xml", read_domain_xml},
    {0},
};

bool fuzz_run(const FuzzTarget *target, const void *bytes, size_t length, GError **error)
{
    g_autoptr(GError) failure = NULL;
    bool accepted = target->read(bytes, length, &failure);
    g_assert(accepted == !failure);
    if (accepted)
        return true;
    if (error_exit_status(failure) != EXIT_USAGE || !*failure->message ||
        !g_utf8_validate(failure->message, -1, NULL))
        g_error("a bad refusal, of code %d: %s", failure->code, failure->message);
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}
