/* The hosts' local storage pools. libvirt's figures change only when a pool is refreshed. */
#pragma once

#include "control/state/state.h"

/* Keeps the pools of a report. While disks may be copied, it has them refreshed now and then. */
void pools_take_report(Controller *controller, InventoryHost *host, const Report *report);

/* Has every host's pools refreshed now, because the operator has asked for a copy. */
void pools_refresh_all(Controller *controller);

/* Note that placerd has made or removed a file, so that no plan has to wait for the next report. */
void pools_note_file(Controller *controller, InventoryHost *host, const char *path,
                     int64_t data_bytes);
void pools_note_removal(Controller *controller, InventoryHost *host, const char *path,
                        int64_t data_bytes);
