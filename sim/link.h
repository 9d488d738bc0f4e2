/*
 * The only channel between the controller and the virtual cluster. Every command, result, report
 * and request passes through link_send(), so that is the place to drop, delay or repeat them.
 */
#pragma once

#include "control/interface/controller.h"
#include "sim/timer_queue.h"

/* Names each host's only fence device. */
#define FENCE_PATH "bmc"

/* Either a command for the cluster, or an event for the controller. */
typedef struct {
    Command *command;
    Event event; /* `at` is set on delivery; it points only to static, workload or Message data */
    Report *report;
    Plan *plan;
    GArray *definitions;
    Submission submission;
} Message;

typedef struct {
    void (*receive)(void *context, const Message *message);
    void *context;
} LinkEnd;

typedef struct {
    TimerQueue *timers;
    LinkEnd cluster;
    LinkEnd controller;
} Link;

/* Takes over what the message holds. Messages arrive in order, at the same virtual time. */
void link_send(Link *link, Message message);
