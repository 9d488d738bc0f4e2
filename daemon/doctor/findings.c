#include "daemon/doctor/findings.h"

#define MAX_LISTED 100 /* for each check and level */

static const char *const level_names[] = {"ok", "note", "warning", "problem"};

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

void findings_end(Findings *findings)
{
    for (FindingLevel level = FINDING_NOTE; level <= FINDING_PROBLEM; level++) {
        int left_out = findings->counts[level] - MAX_LISTED;
        g_autofree char *message = g_strdup_printf("and %d more", left_out);

        if (left_out > 0)
            append(findings, level, NULL, "Fix those above, and run the doctor again.", message);
    }
}
