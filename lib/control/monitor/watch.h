/* Noticing what no event announces: hosts that fell silent, and guests that came or went. */
#pragma once

#include "control/state/state.h"

/* Also meters energy, and sets `watch_ms` to when a host could next fall silent. */
void watch_hosts(Controller *controller);

/* A report from the host is about to be taken. One that is very late does not end a silence. */
void watch_heard(Controller *controller, InventoryHost *node, int64_t sampled_ms);

void watch_guests(Controller *controller);

/* Whether any host that is reporting has yet to send one taken at that time or later. */
bool watch_awaits_reports(const Controller *controller, int64_t since_ms);

/* The operator knows of the hosts that are silent now, so they no longer cast doubt on placerd. */
void watch_accept_silence(Controller *controller);

/* An estimate of the host's draw. */
double watch_watts(const InventoryHost *node, int64_t now_ms);
