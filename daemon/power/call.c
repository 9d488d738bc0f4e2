#include "daemon/power/call.h"

#include "base/strings.h"
#include "base/text.h"
#include "base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define PASSWORD_MAX_BYTES 1024
#define QUOTE_MAX_CHARS 300

/* The timeout is this many pauses long, and the last try is left two of them. */
#define RETRY_PAUSES 12
#define LAST_TRY_PAUSES 2

struct PowerCancel {
    int fd;
};

PowerCancel *power_cancel_new(void)
{
    PowerCancel *cancel = g_new(PowerCancel, 1);
    cancel->fd = eventfd(0, EFD_CLOEXEC);
    if (cancel->fd < 0)
        g_error("cannot make an eventfd: %s", g_strerror(errno));
    return cancel;
}

void power_cancel_trigger(PowerCancel *cancel)
{
    eventfd_write(cancel->fd, 1);
}

void power_cancel_free(PowerCancel *cancel)
{
    if (cancel)
        close(cancel->fd);
    g_free(cancel);
}

/* Strips the byte order mark and line ends that editors add. Spaces are part of the password. */
static char *password_in(const char *path, const char *text, size_t size, GError **error)
{
    const char *start = g_str_has_prefix(text, "\xef\xbb\xbf") ? text + 3 : text;
    size_t length = strcspn(start, "\r\n");
    const char *end = start + length + strspn(start + length, "\r\n");
    if (length == 0 || end != text + size || size > PASSWORD_MAX_BYTES) {
        error_set(error, ERROR_INVALID, "%s must hold a password, as one line of UTF-8 text", path);
        return NULL;
    }
    return g_strndup(start, length);
}

static char *read_password(const char *path, GError **error)
{
    /* Not blocking, so that a FIFO cannot outlast the deadline. */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    char text[PASSWORD_MAX_BYTES + 2] = "";
    ssize_t size = fd < 0 ? -1 : read(fd, text, sizeof text - 1);
    if (size < 0)
        error_set(error, ERROR_FAILED, "cannot read the password in %s: %s", path,
                  g_strerror(errno));
    if (fd >= 0)
        close(fd);
    char *password = size < 0 ? NULL : password_in(path, text, (size_t)size, error);
    explicit_bzero(text, sizeof text);
    return password;
}

static char *read_credential(const char *name, GError **error)
{
    const char *folder = g_getenv("CREDENTIALS_DIRECTORY");
    if (!folder) {
        error_set(error, ERROR_FAILED,
                  "systemd passed no credentials; add LoadCredential=%s:FILE to the service", name);
        return NULL;
    }
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return read_password(path, error);
}

bool power_call_begin(PowerCall *call, const PowerConfig *config, const char *uri,
                      const PowerCancel *cancel, GError **error)
{
    *call = (PowerCall){
        .config = config,
        .uri = uri,
        .cancel_fd = cancel ? cancel->fd : -1,
        .deadline_ms = lease_clock_ms() + config->timeout_ms,
    };
    if (config->driver == POWER_DRIVER_NONE)
        return error_set(error, ERROR_REFUSED, "the host has no power driver");
    if (!power_call_check(call, "the power driver", error))
        return false;
    if (!config->password_file && !config->password_credential)
        return true;
    call->password = config->password_file ? read_password(config->password_file, error)
                                           : read_credential(config->password_credential, error);
    return call->password != NULL;
}

void power_call_clear(PowerCall *call)
{
    if (call->password)
        explicit_bzero(call->password, strlen(call->password));
    g_clear_pointer(&call->password, g_free);
    g_clear_pointer(&call->last_failure, g_free);
    g_clear_pointer(&call->pinned_key, g_free);
}

int power_call_left_ms(const PowerCall *call)
{
    int64_t left_ms = call->deadline_ms - lease_clock_ms();
    return (int)CLAMP(left_ms, 0, G_MAXINT);
}

bool power_call_check(const PowerCall *call, const char *who, GError **error)
{
    if (poll(&(struct pollfd){.fd = call->cancel_fd, .events = POLLIN}, 1, 0) > 0)
        return error_set(error, ERROR_FAILED, "cancelled while waiting for %s", who);
    if (power_call_left_ms(call) == 0)
        return error_set(error, ERROR_FAILED, "no answer from %s within %s%s%s", who,
                         units_duration(call->config->timeout_ms).text,
                         call->last_failure ? "; an earlier try gave: " : "",
                         call->last_failure ? call->last_failure : "");
    return true;
}

void power_call_wait(const PowerCall *call, int fd, int64_t ms)
{
    struct pollfd fds[] = {{.fd = call->cancel_fd, .events = POLLIN}, {.fd = fd, .events = POLLIN}};
    int left_ms = power_call_left_ms(call);
    poll(fds, G_N_ELEMENTS(fds), (int)MIN(ms, left_ms));
}

bool power_call_retry(PowerCall *call, BmcFault least, GError **error)
{
    int64_t pause_ms = call->config->timeout_ms / RETRY_PAUSES;
    int64_t spare_ms = power_call_left_ms(call) - LAST_TRY_PAUSES * pause_ms;

    if (call->fault < least || spare_ms < pause_ms)
        return false;
    power_call_wait(call, -1, CLAMP(call->retry_after_ms, pause_ms, spare_ms));
    if (!power_call_check(call, "the BMC", NULL))
        return false;
    call->fault = BMC_FAULT_LASTING;
    call->retry_after_ms = 0;
    replace_text(&call->last_failure, error ? (*error)->message : NULL);
    g_clear_error(error);
    return true;
}

char *power_call_quote(const PowerCall *call, const char *text)
{
    g_autoptr(GString) line = g_string_new(text);
    if (call->password)
        g_string_replace(line, call->password, "***", 0);
    g_autofree char *printable = text_printable(g_strstrip(g_strdelimit(line->str, "\r\n\t", ' ')));

    /* Keep the end, where a failing program gives its reason. */
    long length = g_utf8_strlen(printable, -1);
    if (length <= QUOTE_MAX_CHARS)
        return g_steal_pointer(&printable);
    return g_strconcat("...", g_utf8_offset_to_pointer(printable, length - QUOTE_MAX_CHARS), NULL);
}
