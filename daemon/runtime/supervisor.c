/*
 * The supervisor is the process that GLib forks. It forks again, and the new process goes on to run
 * the program. A socket joins it to placerd: it sends a ProgramExit, and takes the end of its input
 * as the order to kill. As a subreaper, it inherits every descendant whose parent has ended.
 */
#include "daemon/runtime/supervisor.h"

#include "base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXIT_CANNOT_RUN 126 /* as in the shell */
#define KILLED W_EXITCODE(0, SIGKILL)

/* The supervisor's descriptors, which are all that it keeps. */
enum {
    FD_PLACERD,
    FD_TIMER,
    FD_SIGCHLD,
    FD_COUNT
};

typedef struct {
    int socket;
    const ProgramSpec *spec;
} Setup;

/* The functions down to become_supervisor() run after a fork, so they may not allocate or lock. */

static void kill_children(void)
{
    int fd = open("/proc/thread-self/children", O_RDONLY);
    pid_t pid = 0;
    char digit;

    while (read(fd, &digit, 1) == 1) {
        if (g_ascii_isdigit(digit)) {
            pid = pid * 10 + g_ascii_digit_value(digit);
        } else if (pid > 0) {
            kill(pid, SIGKILL);
            pid = 0;
        }
    }
    close(fd);
}

static void report(ProgramExit outcome)
{
    send(FD_PLACERD, &outcome, sizeof outcome, MSG_NOSIGNAL);
}

/* Reports the program's exit, and sets `program` to 0 then. False once no process is left. */
static bool reap(pid_t *program)
{
    struct signalfd_siginfo info;
    int status = 0;
    pid_t pid;

    TEMP_FAILURE_RETRY(read(FD_SIGCHLD, &info, sizeof info));
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
        if (pid == *program) {
            report((ProgramExit){.wait_status = status});
            *program = 0;
        }
    }
    return pid == 0;
}

/* Returns at the time-out, at placerd's order or end, or when no process is left. */
static void watch(pid_t *program, int64_t timeout_ms, const sigset_t *blocked)
{
    struct itimerspec timeout = {
        .it_value = {timeout_ms / SECOND_MS, timeout_ms % SECOND_MS * 1000000 + 1}};
    struct pollfd fds[FD_COUNT] = {
        {FD_PLACERD, POLLIN, 0}, {FD_TIMER, POLLIN, 0}, {FD_SIGCHLD, POLLIN, 0}};

    if (timerfd_create(CLOCK_BOOTTIME, 0) != FD_TIMER ||
        signalfd(-1, blocked, SFD_NONBLOCK) != FD_SIGCHLD ||
        timerfd_settime(FD_TIMER, 0, &timeout, NULL) != 0)
        return;
    while (reap(program) && !fds[FD_PLACERD].revents && !fds[FD_TIMER].revents)
        poll(fds, FD_COUNT, -1);
    if (*program && fds[FD_TIMER].revents)
        report((ProgramExit){.wait_status = KILLED, .timed_out = true});
}

G_NORETURN static void supervise(pid_t program, const Setup *setup, const sigset_t *blocked)
{
    prctl(PR_SET_NAME, "supervisor");
    dup2(setup->socket, FD_PLACERD);
    closefrom(FD_PLACERD + 1);
    watch(&program, setup->spec->timeout_ms, blocked);
    if (program)
        kill(-program, SIGKILL);
    do
        kill_children();
    while (wait(NULL) > 0);
    _exit(EXIT_SUCCESS);
}

/* GLib would close an output that is also placerd's standard error, so it is not given them. */
static void prepare_program(const ProgramSpec *spec)
{
    sigset_t none;

    dup2(spec->in_fd, STDIN_FILENO);
    dup2(spec->out_fd, STDOUT_FILENO);
    dup2(spec->err_fd, STDERR_FILENO);
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* in case someone kills the supervisor */
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

/* Returns only in the program's process. The supervisor must outlast placerd and its signals. */
static void become_supervisor(void *data)
{
    const Setup *setup = data;
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setsid();
    prctl(PR_SET_PDEATHSIG, 0); /* virt_init() sets it for every fork */
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    pid_t program = fork();

    if (program < 0)
        _exit(EXIT_CANNOT_RUN);
    if (program > 0)
        supervise(program, setup, &all);
    prepare_program(setup->spec);
}

typedef struct {
    GPid pid;
    int socket;
} Supervisor;

/* Holds the socket open after supervisor_finish(), for the sake of the program's background work.
 */
static void *await_supervisor(void *data)
{
    g_autofree Supervisor *supervisor = data;

    TEMP_FAILURE_RETRY(waitpid(supervisor->pid, NULL, 0));
    close(supervisor->socket);
    return NULL;
}

static bool spawn(const ProgramSpec *spec, int socket, GPid *pid, GError **error)
{
    g_auto(GStrv) environment = g_environ_unsetenv(g_strdupv(spec->environment), "NOTIFY_SOCKET");
    g_autoptr(GError) cause = NULL;
    Setup setup = {socket, spec};

    return g_spawn_async(NULL, spec->argv, environment,
                         G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, become_supervisor, &setup,
                         pid, &cause) ||
           error_set(error, ERROR_FAILED, "%s", cause->message);
}

int supervisor_start(const ProgramSpec *spec, GError **error)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        error_set(error, ERROR_FAILED, "cannot run %s: %s", spec->argv[0], g_strerror(errno));
        return -1;
    }

    Supervisor supervisor = {.socket = fcntl(ends[0], F_DUPFD_CLOEXEC, 0)};
    bool started = supervisor.socket >= 0 ? spawn(spec, ends[1], &supervisor.pid, error)
                                          : error_set(error, ERROR_FAILED, "cannot run %s: %s",
                                                      spec->argv[0], g_strerror(errno));

    close(ends[1]);
    if (!started) {
        close(ends[0]);
        close(supervisor.socket);
        return -1;
    }
    g_thread_unref(
        g_thread_new("supervisor", await_supervisor, g_memdup2(&supervisor, sizeof supervisor)));
    return ends[0];
}

ProgramExit supervisor_finish(int fd)
{
    ProgramExit outcome;

    /* A supervisor that says nothing was killed, and its program with it. */
    if (recv(fd, &outcome, sizeof outcome, MSG_DONTWAIT) != sizeof outcome)
        outcome = (ProgramExit){.wait_status = KILLED};
    close(fd);
    return outcome;
}

void supervisor_kill(int fd)
{
    shutdown(fd, SHUT_RDWR);
    close(fd);
}
