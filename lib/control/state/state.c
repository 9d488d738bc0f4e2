#include "control/state/state.h"

/* The least time between two plans. A larger cluster gets a longer one. */
#define MIN_GAP_MS (SECOND_MS / 2)
#define VMS_PER_GAP_MS 20

Command *controller_command(Controller *controller, CommandType type)
{
    Command *command = effects_add_command(controller->effects, type);

    command->id = ++controller->last_command_id;
    return command;
}

void replan_soon(Controller *controller)
{
    Planning *planning = &controller->planning;
    int64_t gap_ms = MIN_GAP_MS + controller->vms->len / VMS_PER_GAP_MS;

    planning->dirty = true;
    planning->due_ms = MIN(planning->due_ms, MAX(controller->now.ms, planning->began_ms + gap_ms));
    controller_wake_at(controller, planning->due_ms);
}
