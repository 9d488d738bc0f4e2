#include "sim/link.h"

static void free_message(void *data)
{
    Message *message = data;

    g_clear_pointer(&message->command, command_free);
    g_clear_pointer(&message->report, report_free);
    g_clear_pointer(&message->plan, plan_unref);
    g_clear_pointer(&message->definitions, g_array_unref);
    g_free(message);
}

static void deliver(void *context, void *subject)
{
    const Link *link = context;
    const Message *message = subject;
    const LinkEnd *end = message->command ? &link->cluster : &link->controller;

    end->receive(end->context, message);
}

void link_send(Link *link, Message message)
{
    timer_queue_add(link->timers, link->timers->now_ms, deliver, link,
                    g_memdup2(&message, sizeof message), free_message);
}
