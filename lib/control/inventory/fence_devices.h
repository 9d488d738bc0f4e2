/*
 * What is known of a host's fence devices. A device may fence only if it has passed its test, and
 * has read "on" between two reports of the boot that is to be fenced; it is then "armed".
 */
#pragma once

#include "control/state/state.h"

int fence_devices_count(const InventoryHost *host);

/* The UUID that the device gave in its test, or "" if it gave none; NULL if it has not passed. */
const char *fence_devices_tested_uuid(const InventoryHost *host, const char *path);
void fence_devices_note_test(Controller *controller, InventoryHost *host, const char *entry);
char *fence_devices_entry(const char *path, const char *uuid); /* for HostRecovery.tested */

bool fence_devices_is_armed(const InventoryHost *host, const char *path);

/* Why placerd could not fence the host now, as a new clause; or NULL. */
char *fence_devices_why_not(const Controller *controller, const InventoryHost *host);

/* What is wrong with one device, as a new clause that follows its name; or NULL. */
char *fence_devices_problem(const InventoryHost *host, const char *path);

/* Call with each report, once the host's boot id has been noted. Reads the devices now and then. */
void fence_devices_take_report(Controller *controller, InventoryHost *host);
void fence_devices_take_reading(Controller *controller, const Event *event);
