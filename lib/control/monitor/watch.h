/* Noticing what no event announces: hosts that fell silent, and guests that came or went. */
#pragma once

#include "control/state/state.h"

/* Also meters energy, and sets `heartbeat_ms` to when a host could next fall silent. */
void heartbeat_check(Controller *controller);

/* A report from the host is about to be taken. One that is very late does not end a silence. */
void heartbeat_note_report(Controller *controller, InventoryHost *host, int64_t sampled_ms);

void vm_events_check(Controller *controller);

/* Whether any host that is reporting has yet to send one taken at that time or later. */
bool heartbeat_awaits_reports(const Controller *controller, int64_t since_ms);

/* The operator knows of the hosts that are silent now, so they no longer cast doubt on placerd. */
void heartbeat_accept_silence(Controller *controller);

/* An estimate of the host's draw. */
double energy_host_watts(const InventoryHost *host, int64_t now_ms);
