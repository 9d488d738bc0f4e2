#include "base/log.h"

#include <stdio.h>
#include <syslog.h>
#include <unistd.h>

#include "base/message.h"
#include "base/text.h"

/* Written once by log_init, before there is a second thread. */
static struct {
    const char *program;
    bool verbose;
    bool to_journal;
} output;

static const struct {
    const char *name;
    const char *priority;
} levels[] = {
    [LEVEL_ERROR] = {"error", G_STRINGIFY(LOG_ERR)},
    [LEVEL_WARNING] = {"warning", G_STRINGIFY(LOG_WARNING)},
    [LEVEL_INFO] = {"info", G_STRINGIFY(LOG_INFO)},
    [LEVEL_DEBUG] = {"debug", G_STRINGIFY(LOG_DEBUG)},
};

void log_init(const char *program, bool verbose)
{
    output.program = program;
    output.verbose = verbose;
    output.to_journal = g_log_writer_is_journald(STDERR_FILENO);
}

static bool write_to_journal(LogLevel level, const char *host, const char *vm, const char *message)
{
    g_autofree char *safe_host = host ? text_printable(host) : NULL;
    g_autofree char *safe_vm = vm ? text_printable(vm) : NULL;
    GLogField fields[5] = {
        {"MESSAGE", message, -1},
        {"PRIORITY", levels[level].priority, -1},
        {"SYSLOG_IDENTIFIER", output.program, -1},
    };
    size_t count = 3;

    if (host)
        fields[count++] = (GLogField){"PLACERD_HOST", safe_host, -1};
    if (vm)
        fields[count++] = (GLogField){"PLACERD_VM", safe_vm, -1};
    return g_log_writer_journald(G_LOG_LEVEL_MESSAGE, fields, count, NULL) == G_LOG_WRITER_HANDLED;
}

static void write_to_stderr(LogLevel level, const char *message)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *time = g_date_time_format(now, "%F %T");

    fprintf(stderr, "%s %s: %s\n", time, levels[level].name, message);
}

void log_about(LogLevel level, const char *host, const char *vm, const char *format, ...)
{
    if (level == LEVEL_DEBUG && !output.verbose)
        return;

    va_list arguments;
    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autofree char *message = text_printable(message_shorten(raw));
    if (!output.to_journal || !write_to_journal(level, host, vm, message))
        write_to_stderr(level, message);
}
