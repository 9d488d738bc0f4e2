#include "control/state/attempts.h"

#define ANSWER_WAIT_MS (150 * SECOND_MS) /* longer than the runner allows any such job to begin */
#define POSTPONE_MS (2 * SECOND_MS)
#define MAX_DOUBLINGS 8 /* of a second, which gives about four minutes */

void attempts_reset(Attempts *attempts)
{
    g_free(attempts->error);
    *attempts = (Attempts){.due_ms = LONG_AGO};
}

bool attempts_are_due(Controller *controller, Attempts *attempts)
{
    if (!controller_is_due(controller, attempts->due_ms))
        return false;
    if (attempts->awaited_id == 0)
        return true;
    attempts_fail(controller, attempts, "libvirt does not answer");
    return false;
}

void attempts_await(Controller *controller, Attempts *attempts, const Command *command)
{
    attempts->awaited_id = command->id;
    attempts->due_ms = controller->now.ms + ANSWER_WAIT_MS;
    controller_wake_at(controller, attempts->due_ms);
}

void attempts_fail(Controller *controller, Attempts *attempts, const char *error)
{
    attempts->awaited_id = 0;
    attempts->due_ms = controller->now.ms + (SECOND_MS << MIN(attempts->failures, MAX_DOUBLINGS));
    attempts->failures++;
    replace_text(&attempts->error, error);
    controller_wake_at(controller, attempts->due_ms);
}

void attempts_postpone(Controller *controller)
{
    controller_wake_at(controller, controller->now.ms + POSTPONE_MS);
}
