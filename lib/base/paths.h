/* Default paths that placerd and placerctl must agree on. */
#pragma once

#define DEFAULT_CONFIG_PATH "/etc/placerd.yaml"
#define DEFAULT_CONTROL_SOCKET "/run/placerd/control.sock"
