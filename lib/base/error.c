#include "base/error.h"

#include <stdlib.h>

#include "base/message.h"

G_DEFINE_QUARK(placer_error, error)

bool error_set(GError **error, ErrorCode code, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_set_error_literal(error, PLACER_ERROR, code, message_shorten(message));
    return false;
}

int error_exit_status(const GError *error)
{
    bool users_fault = error->domain == G_OPTION_ERROR ||
                       g_error_matches(error, PLACER_ERROR, ERROR_INVALID) ||
                       g_error_matches(error, PLACER_ERROR, ERROR_NOT_FOUND);

    return users_fault ? EXIT_USAGE : EXIT_FAILURE;
}
