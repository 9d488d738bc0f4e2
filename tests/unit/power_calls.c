/* Tests calls to the power drivers. tests/lab/test_power_drivers.py adds BMCs and libvirt. */
#include "suite.h"

#include "base/error.h"
#include "base/units.h"
#include "daemon/power/power.h"

#include <arpa/inet.h>
#include <glib/gstdio.h>
#include <poll.h>
#include <unistd.h>

#define COMMAND(...) ((char **)(const char *[]){__VA_ARGS__, NULL})
#define SCRIPT(text) COMMAND("sh", "-c", text)

static PowerConfig commands(void)
{
    return (PowerConfig){.driver = POWER_DRIVER_COMMAND, .timeout_ms = MINUTE_MS};
}

static void assert_off_fails(const PowerConfig *config, PowerCancel *cancel, const char *part)
{
    g_autoptr(GError) error = NULL;
    ck_assert(!power_off(config, NULL, NULL, cancel, &error));
    assert_contains(error->message, part);
}

static char *temporary_file(const char *text)
{
    char *path = NULL;
    close(g_file_open_tmp(NULL, &path, NULL));
    ck_assert(g_file_set_contents(path, text, -1, NULL));
    return path;
}

static int loopback_socket(int type, char **address)
{
    int fd = socket(AF_INET, type | SOCK_CLOEXEC, 0);
    struct sockaddr_in bound = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    ck_assert_int_eq(bind(fd, (struct sockaddr *)&bound, sizeof bound), 0);
    ck_assert_int_eq(getsockname(fd, (struct sockaddr *)&bound, &(socklen_t){sizeof bound}), 0);
    *address = g_strdup_printf("127.0.0.1:%d", ntohs(bound.sin_port));
    return fd;
}

START_TEST(arguments_reach_the_program_as_they_are)
{
    PowerConfig config = commands();
    config.off_command = COMMAND("test", "$HOME; *", "=", "$HOME; *");
    ck_assert(power_off(&config, NULL, NULL, NULL, NULL));
}
END_TEST

START_TEST(a_failure_says_why_but_shows_no_argument)
{
    PowerConfig config = commands();
    config.off_command = COMMAND("sh", "-c", "printf 'no\\033[2J route\\n' >&2; exit 7", "hunter2");
    g_autoptr(GError) error = NULL;
    ck_assert(!power_off(&config, NULL, NULL, NULL, &error));
    ck_assert(g_str_has_prefix(error->message, "sh exited with status 7: no"));
    ck_assert(g_str_has_suffix(error->message, " route"));
    ck_assert(!strstr(error->message, "hunter2") && !strchr(error->message, '\033'));

    config.off_command = COMMAND("/nonexistent/pdu");
    assert_off_fails(&config, NULL, "No such file");
    config.off_command = SCRIPT("kill -9 $$");
    assert_off_fails(&config, NULL, "signal 9");
    config.off_command = SCRIPT("seq 100000 >&2; exit 1");
    assert_off_fails(&config, NULL, "99999 100000");
    assert_off_fails(&(PowerConfig){0}, NULL, "no power driver");
}
END_TEST

START_TEST(the_state_is_the_last_word)
{
    static const struct {
        const char *script;
        bool succeeds;
        PowerReading reading;
    } cases[] = {
        {"echo Chassis Power is on", true, POWER_READING_ON},
        {"printf 'outlet=Off\\r\\n\\n'", true, POWER_READING_OFF},
        {"echo Status: OFF; exit 2", true, POWER_READING_OFF},
        {"echo unknown", true, POWER_READING_UNKNOWN},
        {"echo bad option; exit 2", false, POWER_READING_UNKNOWN},
        {"echo off; exit 1", false, POWER_READING_UNKNOWN},
        {"echo no connection", false, POWER_READING_UNKNOWN},
        {"true", false, POWER_READING_UNKNOWN},
    };
    PowerConfig config = commands();
    PowerReading reading = POWER_READING_ON;
    ck_assert(power_read(&config, NULL, NULL, &reading, NULL) && reading == POWER_READING_UNKNOWN);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        config.state_command = SCRIPT(cases[i].script);
        ck_assert_int_eq(power_read(&config, NULL, NULL, &reading, NULL), cases[i].succeeds);
        ck_assert_int_eq(reading, cases[i].reading);
    }
}
END_TEST

START_TEST(a_password_file_may_come_from_any_editor)
{
    static const char *const texts[] = {"a b ", "a b \n", "a b \r\n\r\n", "\357\273\277a b \r\n"};
    PowerConfig config = commands();
    config.off_command = SCRIPT("test \"$PLACERD_PASSWORD\" = 'a b '");
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autofree char *path = config.password_file = temporary_file(texts[i]);
        ck_assert(power_off(&config, NULL, NULL, NULL, NULL));
        g_unlink(path);
    }
}
END_TEST

START_TEST(a_file_that_is_no_password_is_refused)
{
    g_autofree char *long_line = g_strnfill(5000, 'x');
    const char *const texts[] = {"", "\n", "user\npassword\n", long_line};
    PowerConfig config = commands();
    config.off_command = COMMAND("true");
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autofree char *path = config.password_file = temporary_file(texts[i]);
        assert_off_fails(&config, NULL, "as one line");
        g_unlink(path);
        assert_off_fails(&config, NULL, "No such file");
    }
}
END_TEST

START_TEST(a_credential_is_read_and_kept_out_of_messages)
{
    g_autofree char *path = temporary_file("hunter2\n");
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    PowerConfig config = commands();
    config.password_credential = name;
    config.off_command = SCRIPT("echo \"wrong password $PLACERD_PASSWORD!\"; exit 1");

    g_unsetenv("CREDENTIALS_DIRECTORY");
    assert_off_fails(&config, NULL, "LoadCredential=");
    g_setenv("CREDENTIALS_DIRECTORY", folder, true);
    assert_off_fails(&config, NULL, "wrong password ***!");
    g_unlink(path);
}
END_TEST

START_TEST(the_magic_packet_is_the_same_however_the_mac_is_written)
{
    static const char *const macs[] = {"3c:ec:ef:12:34:5a", "3C-EC-EF-12-34-5A", "3cec.ef12.345a",
                                       "3CECEF12345A"};
    g_autofree char *address = NULL;
    int fd = loopback_socket(SOCK_DGRAM, &address);
    PowerConfig config = commands();
    for (size_t i = 0; i < G_N_ELEMENTS(macs); i++) {
        config.wake_on_lan = (WakeOnLan){(char *)macs[i], address};
        ck_assert(power_on(&config, NULL, NULL, NULL));
        char packet[200];
        ck_assert_int_eq(recv(fd, packet, sizeof packet, 0), 102);
        ck_assert_mem_eq(packet, "\xff\xff\xff\xff\xff\xff", 6);
        for (size_t at = 6; at < 102; at += 6)
            ck_assert_mem_eq(packet + at, "\x3c\xec\xef\x12\x34\x5a", 6);
    }
    close(fd);
}
END_TEST

static bool has_ended(const char *pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%s/cmdline", pid);
    g_autofree char *words = NULL;
    return !g_file_get_contents(path, &words, NULL, NULL) || !*words;
}

START_TEST(a_timed_out_command_is_killed_with_its_children)
{
    g_autofree char *path = temporary_file("");
    PowerConfig config = commands();
    config.off_command = COMMAND("sh", "-c", "sleep 600 & printf $! >$0; wait", path);

    /* On a busy machine, the time may run out before the command has started its child. */
    g_autofree char *pid = NULL;
    for (config.timeout_ms = SECOND_MS; !pid || !*pid; config.timeout_ms *= 2) {
        assert_off_fails(&config, NULL, "no answer from sh within");
        g_free(pid);
        ck_assert(g_file_get_contents(path, &pid, NULL, NULL));
    }
    while (!has_ended(pid))
        g_usleep(1000);
    g_unlink(path);
}
END_TEST

typedef struct {
    int listener;
    PowerCancel *cancel;
} Canceller;

static void *cancel_once_connected(void *data)
{
    Canceller *canceller = data;
    poll(&(struct pollfd){.fd = canceller->listener, .events = POLLIN}, 1, -1);
    power_cancel_trigger(canceller->cancel);
    return NULL;
}

/* The peer listens and never answers; without the cancel, the test runner's limit ends the test. */
static void assert_cancellable(PowerConfig config, const char *message)
{
    g_autofree char *address = NULL;
    g_autoptr(PowerCancel) cancel = power_cancel_new();
    Canceller canceller = {loopback_socket(SOCK_STREAM, &address), cancel};
    ck_assert_int_eq(listen(canceller.listener, 1), 0);
    g_autofree char *uri = g_strdup_printf("test+tcp://%s/default", address);
    config.address = address;
    config.timeout_ms = 10 * MINUTE_MS;

    GThread *thread = g_thread_new("canceller", cancel_once_connected, &canceller);
    g_autoptr(GError) error = NULL;
    ck_assert(!power_off(&config, uri, NULL, cancel, &error));
    assert_contains(error->message, message);
    g_thread_join(thread);
    assert_off_fails(&config, cancel, "cancelled");
}

START_TEST(a_silent_bmc_does_not_hold_up_shutdown)
{
    assert_cancellable((PowerConfig){.driver = POWER_DRIVER_REDFISH},
                       "cancelled while waiting for the BMC");
}
END_TEST

START_TEST(a_silent_libvirtd_does_not_hold_up_shutdown)
{
    assert_cancellable((PowerConfig){.driver = POWER_DRIVER_SUSPEND, .sleep_ms = HOUR_MS},
                       "cancelled while waiting for libvirt");
}
END_TEST

SUITE(power_calls, arguments_reach_the_program_as_they_are,
      a_failure_says_why_but_shows_no_argument, the_state_is_the_last_word,
      a_password_file_may_come_from_any_editor, a_file_that_is_no_password_is_refused,
      a_credential_is_read_and_kept_out_of_messages,
      the_magic_packet_is_the_same_however_the_mac_is_written,
      a_timed_out_command_is_killed_with_its_children, a_silent_bmc_does_not_hold_up_shutdown,
      a_silent_libvirtd_does_not_hold_up_shutdown)
