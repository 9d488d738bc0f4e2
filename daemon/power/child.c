#include "daemon/power/child.h"

#include "daemon/runtime/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define OUTPUT_KEPT_BYTES 65536

static char **child_environment(const PowerCall *call, const char *password_variable)
{
    char **environment = g_get_environ();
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
static bool await_exit(PowerChild *child, const PowerCall *call, const char *program, int exit_fd,
                       int out_fd, int err_fd, GError **error)
{
    struct pollfd fds[] = {{exit_fd, POLLIN, 0},
                           {out_fd, POLLIN, 0},
                           {err_fd, POLLIN, 0},
                           {call->cancel_fd, POLLIN, 0}};

    g_unix_set_fd_nonblocking(out_fd, true, NULL);
    g_unix_set_fd_nonblocking(err_fd, true, NULL);
    do {
        poll(fds, G_N_ELEMENTS(fds), power_call_left_ms(call));
        if (!power_call_check(call, program, error)) {
            supervisor_kill(exit_fd);
            return false;
        }
        collect(out_fd, child->out);
        collect(err_fd, child->err);
    } while (!fds[0].revents);
    child->wait_status = supervisor_finish(exit_fd).wait_status;
    return true;
}

typedef struct {
    int ends[2];
} Pipe;

static void pipe_clear(Pipe *pipe)
{
    for (size_t i = 0; i < G_N_ELEMENTS(pipe->ends); i++) {
        if (pipe->ends[i] >= 0)
            close(pipe->ends[i]);
    }
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pipe, pipe_clear)

static bool run(PowerChild *child, const PowerCall *call, const char *const *argv,
                const char *password_variable, int in_fd, GError **error)
{
    *child = (PowerChild){.out = g_string_new(NULL), .err = g_string_new(NULL)};
    if (!power_call_check(call, argv[0], error))
        return false;

    g_auto(Pipe) out = {{-1, -1}};
    g_auto(Pipe) err = {{-1, -1}};
    if (pipe2(out.ends, O_CLOEXEC) != 0 || pipe2(err.ends, O_CLOEXEC) != 0)
        return error_set(error, ERROR_FAILED, "cannot run %s: %s", argv[0], g_strerror(errno));

    g_auto(GStrv) environment = child_environment(call, password_variable);
    int exit_fd = supervisor_start(&(ProgramSpec){(char **)argv, environment, out.ends[1],
                                                  err.ends[1], power_call_left_ms(call), in_fd},
                                   error);
    return exit_fd >= 0 &&
           await_exit(child, call, argv[0], exit_fd, out.ends[0], err.ends[0], error);
}

bool power_child_run(PowerChild *child, const PowerCall *call, const char *const *argv,
                     const char *password_variable, GError **error)
{
    return run(child, call, argv, password_variable, 0, error);
}

bool power_child_feed(PowerChild *child, const PowerCall *call, const char *const *argv,
                      const char *input, GError **error)
{
    int fd = memfd_create("input", MFD_CLOEXEC);
    if (fd < 0)
        return error_set(error, ERROR_FAILED, "cannot run %s: %s", argv[0], g_strerror(errno));

    bool ran = pwrite(fd, input, strlen(input), 0) == (ssize_t)strlen(input)
                   ? run(child, call, argv, NULL, fd, error)
                   : error_set(error, ERROR_FAILED, "cannot write the input of %s", argv[0]);
    close(fd);
    return ran;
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
