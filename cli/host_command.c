#include "cli/host_command.h"

#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static void set_up_child(void *data)
{
    const HostCommand *command = data;

    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (command->output_to_stderr)
        dup2(STDERR_FILENO, STDOUT_FILENO);
}

bool host_command_start(const HostCommand *command, GPid *pid, GError **error)
{
    const char *argv[] = {"/bin/sh", "-c", "--", command->text, NULL};
    g_auto(GStrv) environment = g_get_environ();
    GSpawnFlags flags =
        G_SPAWN_DO_NOT_REAP_CHILD | (command->reads_input ? G_SPAWN_CHILD_INHERITS_STDIN : 0);

    environment = g_environ_setenv(environment, "PLACERD_HOST", command->host, true);
    environment = g_environ_setenv(environment, "PLACERD_URI", command->uri, true);
    return g_spawn_async(NULL, (char **)argv, environment, flags, set_up_child, (void *)command,
                         pid, error);
}

bool host_command_reap(GPid pid, char **failure)
{
    int status = 0;
    pid_t ended = waitpid(pid, &status, WNOHANG);

    if (ended < 0)
        *failure = g_strdup("ended with an unknown status");
    else if (ended > 0 && WIFSIGNALED(status))
        *failure = g_strdup_printf("was killed by signal %d (%s)", WTERMSIG(status),
                                   strsignal(WTERMSIG(status)));
    else if (ended > 0 && WEXITSTATUS(status) != 0)
        *failure = g_strdup_printf("exited with status %d", WEXITSTATUS(status));
    return ended != 0;
}
