#include "daemon/doctor/examination.h"

#include "codec/json.h"

#define MAX_LISTED 100 /* for each check and level */

static const char *const level_names[] = {"ok", "note", "warning", "problem"};

static const struct {
    const char *name;
    Check *run;
} checks[] = {
    {"daemon", check_daemon_state},   {"libvirt", check_libvirt_access},
    {"agents", check_agents},         {"certificates", check_certificates},
    {"uuids", check_host_uuids},      {"migration", check_migration_paths},
    {"encryption", check_encryption}, {"storage", check_shared_storage},
    {"cpus", check_processors},       {"power", check_power_paths},
    {"guests", check_guests},
};

struct Findings {
    json_t *list;
    const char *check;
    int counts[FINDING_PROBLEM + 1]; /* of this check */
};

static void append(Findings *findings, FindingLevel level, const char *subject, const char *advice,
                   const char *message)
{
    json_array_append_new(
        findings->list, json_pack("{s:s, s:s, s:o, s:o, s:o}", "check", findings->check, "level",
                                  level_names[level], "subject", json_from_text(subject), "message",
                                  json_from_text(message), "advice", json_from_text(advice)));
}

void findings_add(Findings *findings, FindingLevel level, const char *subject, const char *advice,
                  const char *format, ...)
{
    if (++findings->counts[level] > MAX_LISTED)
        return;

    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    append(findings, level, subject, advice, message);
}

void findings_pass(Findings *findings, const char *format, ...)
{
    if (findings->counts[FINDING_WARNING] + findings->counts[FINDING_PROBLEM] > 0)
        return;

    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    append(findings, FINDING_OK, NULL, NULL, message);
}

static void add_left_out(Findings *findings)
{
    for (FindingLevel level = FINDING_NOTE; level <= FINDING_PROBLEM; level++) {
        int left_out = findings->counts[level] - MAX_LISTED;
        g_autofree char *message = g_strdup_printf("and %d more", left_out);

        if (left_out > 0)
            append(findings, level, NULL, "See to those above, and run the doctor again.", message);
    }
}

/* How guests would travel, for `placerctl doctor --migrate`. */
static json_t *encode_paths(const Examination *examination)
{
    MigrationTls tls = examination->snapshot->settings->migration.tls;
    json_t *hosts = json_array();

    for (int i = 0; i < examination->count; i++) {
        const Patient *patient = &examination->patients[i];
        const HostAccess *access = patient->access;

        if (patient->visit.survey.facts && examination->snapshot->hosts[i].state != HOST_EXCLUDED)
            json_array_append_new(
                hosts,
                json_pack("{s:o, s:o, s:o, s:o, s:b}", "name", json_from_text(access->name), "uri",
                          json_from_text(access->uri), "peer_uri", json_from_text(access->peer_uri),
                          "migration_address", json_from_text(access->migration_address),
                          "qemu_tls", examination_has_qemu_tls(examination, i)));
    }
    return json_pack("{s:b, s:b, s:o}", "tls", tls == MIGRATION_TLS_ALWAYS, "encrypted",
                     tls != MIGRATION_TLS_NEVER, "hosts", hosts);
}

json_t *findings_of(const Examination *examination)
{
    json_t *list = json_array();

    for (size_t i = 0; i < G_N_ELEMENTS(checks); i++) {
        Findings findings = {.list = list, .check = checks[i].name};

        checks[i].run(examination, &findings);
        add_left_out(&findings);
    }
    return json_pack("{s:o, s:o}", "findings", list, "migration", encode_paths(examination));
}
