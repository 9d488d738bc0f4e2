/* Summarises the daemon's state in one line, for `systemctl status`. */
#pragma once

#include "control/interface/status.h"

/* As in: active; 3 of 4 hosts up; 41 guests; 1 action under way */
char *summary_line(const Controller *controller, Instant now);
