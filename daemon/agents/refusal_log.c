#include "daemon/agents/refusal_log.h"

#include "base/log.h"
#include "base/units.h"

#define PERIOD_MS (5 * MINUTE_MS)
#define MAX_MESSAGES 50 /* in each period */

void refusal_log_add(RefusalLog *log, const char *host, const char *address, const char *reason,
                     int64_t now_ms)
{
    if (now_ms - log->began_ms >= PERIOD_MS)
        refusal_log_clear(log);
    if (!log->messages)
        *log = (RefusalLog){g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL), now_ms};
    if (g_hash_table_size(log->messages) >= MAX_MESSAGES)
        return;

    char *text = host ? g_strdup_printf("dropped the agent of %s at %s: %s", host, address, reason)
                      : g_strdup_printf("refused a peer at %s: %s", address, reason);
    if (!g_hash_table_add(log->messages, text))
        return;
    log_about(LEVEL_WARNING, host, NULL, "%s", text);
    if (g_hash_table_size(log->messages) == MAX_MESSAGES)
        log_warning("further refusals are not logged for up to %s", units_duration(PERIOD_MS).text);
}

void refusal_log_clear(RefusalLog *log)
{
    g_clear_pointer(&log->messages, g_hash_table_unref);
}
