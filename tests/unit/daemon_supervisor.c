/* Tests the supervisor. tests/lab/test_children.py kills the process that started it. */
#include "suite.h"

#include "base/units.h"
#include "daemon/runtime/supervisor.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

/* The script's output, which reaches its end only when every process that it started has ended. */
static int output_fd;

static int start(const char *script, int64_t timeout_ms)
{
    const char *argv[] = {"sh", "-c", script, NULL};
    g_auto(GStrv) environment = g_get_environ();
    int ends[2];

    ck_assert_int_eq(pipe2(ends, O_CLOEXEC), 0);

    int fd = supervisor_start(
        &(ProgramSpec){(char **)argv, environment, ends[1], ends[1], timeout_ms, 0}, NULL);

    ck_assert_int_ge(fd, 0);
    close(ends[1]);
    output_fd = ends[0];
    return fd;
}

static ProgramExit finish(int fd)
{
    poll(&(struct pollfd){fd, POLLIN, 0}, 1, -1);
    return supervisor_finish(fd);
}

static void assert_next_output(const char *expected)
{
    char text[100] = "";

    ck_assert_int_ge(read(output_fd, text, sizeof text - 1), 0);
    ck_assert_str_eq(text, expected);
}

START_TEST(the_time_out_kills_descendants_in_any_session)
{
    int fd = start("timeout 999 sleep 999 & (setsid sleep 999 &); wait", SECOND_MS);

    assert_next_output("");
    ck_assert(finish(fd).timed_out);
}
END_TEST

START_TEST(an_order_to_kill_does_the_same)
{
    int fd = start("(setsid sh -c 'echo up; exec sleep 999' &); sleep 999", HOUR_MS);

    assert_next_output("up\n");
    supervisor_kill(fd);
    assert_next_output("");
}
END_TEST

/* Such as a mailer, which delivers after its command has returned. */
START_TEST(background_work_may_go_on_after_the_program)
{
    ProgramExit outcome = finish(
        start("(while kill -0 $$; do sleep 0.1; done 2>/dev/null; sleep 0.2; echo sent) & exit 3",
              HOUR_MS));

    ck_assert_int_eq(outcome.wait_status, W_EXITCODE(3, 0));
    ck_assert(!outcome.timed_out);
    assert_next_output("sent\n");
}
END_TEST

START_TEST(background_work_ends_at_the_time_out)
{
    finish(start("setsid sleep 999 &", SECOND_MS));
    assert_next_output("");
}
END_TEST

START_TEST(a_program_inherits_no_descriptor)
{
    ck_assert_int_eq(dup2(STDIN_FILENO, 9), 9);
    finish(start("test -e /proc/$$/fd/9 || echo closed", HOUR_MS));
    assert_next_output("closed\n");
}
END_TEST

START_TEST(a_program_ends_with_its_supervisor)
{
    ProgramExit outcome = finish(start("kill -9 $PPID; exec sleep 999", HOUR_MS));

    ck_assert_int_eq(outcome.wait_status, W_EXITCODE(0, SIGKILL));
    assert_next_output("");
}
END_TEST

SUITE(daemon_supervisor, a_program_inherits_no_descriptor,
      the_time_out_kills_descendants_in_any_session, an_order_to_kill_does_the_same,
      background_work_may_go_on_after_the_program, background_work_ends_at_the_time_out,
      a_program_ends_with_its_supervisor)
