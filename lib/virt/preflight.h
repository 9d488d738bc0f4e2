/*
 * The last checks before a move, on what libvirt says now rather than what agents last reported.
 * They leave nothing changed. What libvirt itself finds out before it copies any memory, such as a
 * missing bridge or processor feature, is left to it. The call blocks; any thread may make it.
 */
#pragma once

#include "model/settings.h"
#include "virt/connection.h"

/* The guest as the move was decided on. */
typedef struct {
    const char *uuid;
    bool offline; /* it is stopped, and only its definition moves */
    bool persistent;
    const Settings *settings;
    bool optional; /* neither a drain nor the operator asks for the move */
} Departure;

/* ERROR_REFUSED, with what stands in the way, or any error from libvirt. */
bool preflight_check(const Departure *departure, virConnect *source, virConnect *target,
                     GError **error);
