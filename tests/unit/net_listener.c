/* Tests that the listener drops connections that have waited too long in the backlog. */
#include "suite.h"

#include "net/listener.h"

#include <unistd.h>

#define MAX_WAIT_MS 500

static bool always(void *data G_GNUC_UNUSED)
{
    return true;
}

static void greet(void *data, int fd, const char *address G_GNUC_UNUSED)
{
    ++*(int *)data;
    ck_assert_int_eq(write(fd, "!", 1), 1);
    close(fd);
}

static int dial(const Listener *listener)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons(listener_port(listener)),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    ck_assert_int_eq(connect(fd, (struct sockaddr *)&address, sizeof address), 0);
    return fd;
}

START_TEST(a_peer_that_is_about_to_give_up_is_not_served)
{
    uv_loop_t loop;
    int served = 0;
    char byte;
    uv_loop_init(&loop);
    Listener *listener = listener_new(&loop, "127.0.0.1:0", MAX_WAIT_MS,
                                      &(ListenerCallbacks){always, greet, &served}, NULL);
    int early = dial(listener);
    g_usleep((gulong)(MAX_WAIT_MS + 50) * 1000);
    int late = dial(listener);

    /* If this process stalls, the late peer has waited too long as well, and another tries. */
    for (uv_run(&loop, UV_RUN_ONCE); served == 0; uv_run(&loop, UV_RUN_ONCE)) {
        if (recv(late, &byte, 1, MSG_PEEK | MSG_DONTWAIT) == 0) {
            close(late);
            late = dial(listener);
        }
    }
    ck_assert_int_eq(read(early, &byte, 1), 0);
    ck_assert_int_eq(read(late, &byte, 1), 1);

    close(early);
    close(late);
    listener_close(listener);
    uv_run(&loop, UV_RUN_DEFAULT);
    ck_assert_int_eq(uv_loop_close(&loop), 0);
}
END_TEST

SUITE(net_listener, a_peer_that_is_about_to_give_up_is_not_served)
