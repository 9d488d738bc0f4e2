/*
 * The one way between the controller and the virtual cluster. Every command, answer, report and
 * request passes through link_send(), so that is the place to lose, delay or repeat them.
 */
#pragma once

#include "control/controller.h"
#include "sim/timer_queue.h"

/* A command on its way to the cluster, or else an event on its way to the controller. */
typedef struct {
    Command *command;
    Event
        event; /* `at` is set on delivery; what it points to is static, the workload's, or below */
    Report *report;
    Plan *plan;
    Submission submission;
} Message;

typedef struct {
    void (*receive)(void *context, const Message *message);
    void *context;
} LinkEnd;

typedef struct {
    Agenda *agenda;
    LinkEnd cluster;
    LinkEnd controller;
} Link;

/* Takes over the message's command, report and plan. It arrives in this instant, in its turn. */
void link_send(Link *link, Message message);
