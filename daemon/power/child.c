#include "daemon/power/child.h"

#include <errno.h>
#include <glib-unix.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define OUTPUT_KEPT_BYTES 65536
#define EXIT_POLL_MS 10

/* A new session can be killed as a group, and has no terminal on which ssh could prompt. */
static void prepare_child(void *data G_GNUC_UNUSED)
{
    setsid();
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGPIPE, SIG_DFL);
}

static char **child_environment(const PowerCall *call, const char *password_variable)
{
    char **environment = g_environ_unsetenv(g_get_environ(), "NOTIFY_SOCKET");
    if (password_variable && call->password)
        return g_environ_setenv(environment, password_variable, call->password, true);
    return environment;
}

/* The buffer is as large as a pipe's, so one read empties the pipe. */
static void collect(int fd, GString *text)
{
    char buffer[OUTPUT_KEPT_BYTES];
    ssize_t size = read(fd, buffer, sizeof buffer);
    if (size > 0)
        g_string_append_len(text, buffer, size);
    if (text->len > OUTPUT_KEPT_BYTES)
        g_string_erase(text, 0, (gssize)(text->len - OUTPUT_KEPT_BYTES));
}

/* Waits for the exit, not for the pipes to close: a shared ssh connection keeps them open. */
static bool await_exit(PowerChild *child, const PowerCall *call, const char *program, GPid pid,
                       const int fds[2], GError **error)
{
    g_unix_set_fd_nonblocking(fds[0], true, NULL);
    g_unix_set_fd_nonblocking(fds[1], true, NULL);
    while (power_call_check(call, program, error)) {
        pid_t ended = waitpid(pid, &child->wait_status, WNOHANG);
        if (ended < 0)
            return error_set(error, ERROR_FAILED, "cannot wait for %s: %s", program,
                             g_strerror(errno));
        collect(fds[0], child->out);
        collect(fds[1], child->err);
        if (ended)
            return true;
        power_call_wait(call, -1, EXIT_POLL_MS);
    }
    kill(-pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
    return false;
}

bool power_child_run(PowerChild *child, const PowerCall *call, const char *const *argv,
                     const char *password_variable, GError **error)
{
    *child = (PowerChild){.out = g_string_new(NULL), .err = g_string_new(NULL)};
    if (!power_call_check(call, argv[0], error))
        return false;

    g_auto(GStrv) environment = child_environment(call, password_variable);
    g_autoptr(GError) cause = NULL;
    GPid pid = 0;
    int fds[2];
    if (!g_spawn_async_with_pipes(NULL, (char **)argv, environment,
                                  G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, prepare_child,
                                  NULL, &pid, NULL, &fds[0], &fds[1], &cause))
        return error_set(error, ERROR_FAILED, "%s", cause->message);

    bool ended = await_exit(child, call, argv[0], pid, fds, error);
    close(fds[0]);
    close(fds[1]);
    return ended;
}

void power_child_clear(PowerChild *child)
{
    if (child->out) {
        g_string_free(child->out, true);
        g_string_free(child->err, true);
    }
    *child = (PowerChild){0};
}

bool power_child_succeeded(const PowerChild *child, const PowerCall *call, const char *program,
                           GError **error)
{
    if (child->wait_status == 0)
        return true;
    if (WIFSIGNALED(child->wait_status))
        return error_set(error, ERROR_FAILED, "%s was ended by signal %d", program,
                         WTERMSIG(child->wait_status));
    g_autofree char *output =
        power_call_quote(call, (child->err->len ? child->err : child->out)->str);
    return error_set(error, ERROR_FAILED, "%s exited with status %d%s%s", program,
                     WEXITSTATUS(child->wait_status), *output ? ": " : "", output);
}

const char *power_reading_name(PowerReading reading)
{
    static const char *const names[] = {
        [POWER_READING_UNKNOWN] = "unknown",
        [POWER_READING_ON] = "on",
        [POWER_READING_OFF] = "off",
    };
    return names[reading];
}

bool power_child_reading(const PowerChild *child, const PowerCall *call, const char *program,
                         PowerReading *reading, GError **error)
{
    g_autofree char *text = g_strchomp(g_strdup(child->out->str));
    const char *word = text + strlen(text);
    while (word > text && !strchr(" \t\n:=", word[-1]))
        word--;
    for (PowerReading each = POWER_READING_UNKNOWN; each <= POWER_READING_OFF; each++) {
        if (g_ascii_strcasecmp(word, power_reading_name(each)) == 0) {
            *reading = each;
            return true;
        }
    }
    g_autofree char *output = power_call_quote(call, text);
    return error_set(error, ERROR_FAILED,
                     "expected the output of %s to end in on, off or unknown, not \"%s\"", program,
                     output);
}
