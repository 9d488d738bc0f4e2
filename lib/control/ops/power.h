/*
 * The state machine of a host's power, shared by power_on.c and power_off.c. Its probes and its
 * time-out belong to the host, because a host is also watched while it has no operation: when it is
 * off, or when it turns out to be still shutting down.
 *
 * A power driver's reading is never proof by itself. A host is off when its libvirt does not answer
 * and its driver reads "off" or, if the driver cannot tell, its agent is silent too. Once asked to
 * power off, it returns to service only when it has booted again, has resumed from a suspend, or
 * has outlasted `power.sleep_timeout`.
 */
#pragma once

#include "control/queue/driver.h"

/* Operation.data of both drivers. */
typedef struct {
    bool test;  /* the operation is one half of a power test */
    bool force; /* that test goes ahead even if the power driver cannot identify the host */
} PowerTest;

static inline PowerTest *power_test_of(const Operation *op)
{
    return op->data;
}

/* For the controller */

void power_tick(Controller *controller);
void power_take_report(Controller *controller, InventoryHost *host);
void power_take_probe(Controller *controller, const Event *event);

/* Call once the host's record has been read. */
void power_restore_host(Controller *controller, InventoryHost *host);

/* For the drivers */

/* Refuses if `power.enabled` forbids it, or if there is a reason `why`, which it frees. */
bool power_check_limits(const Controller *controller, const Operation *op, char *why,
                        GError **error);

/* Puts the host in that state and the operation in STAGE_RUNNING. The caller sends the command. */
void power_begin(Controller *controller, Operation *op, PowerState state);

/* Enters a state, and ends the host's operation if it has one. `failure` is NULL for success. */
void power_settle(Controller *controller, InventoryHost *host, PowerState state,
                  const char *failure);
void power_fail_to_start(Controller *controller, InventoryHost *host, const char *why);

/* The host is known to be off. `cut_by` is the path of the fence device that did it, or NULL. */
void power_note_fenced(Controller *controller, InventoryHost *host, const char *cut_by);

void power_probe_in(Controller *controller, InventoryHost *host, int64_t delay_ms);
int64_t power_resend_gap_ms(const Controller *controller);

/* `delay_ms` is how much longer the request to power off may take to reach the host. */
void power_start_stop_timeout(Controller *controller, InventoryHost *host, int64_t delay_ms);

void power_resume(Controller *controller, Operation *op);
void power_ended(Controller *controller, const Operation *op);

/* Watches a host that has left the configuration, since power_tick() sees only the others. */
void power_tick_operation(Controller *controller, Operation *op);

extern const Field power_fields[];

/* The members of an OperationDriver that both drivers share. */
#define POWER_OPERATION_HOOKS                                                                      \
    .resume = power_resume, .tick = power_tick_operation, .ended = power_ended,                    \
    .fields = power_fields, .data_size = sizeof(PowerTest)
