/* Proposals are the batches that dry-run shows and approve mode offers. Their ids are stable. */
#pragma once

#include "control/state/state.h"

/* Updates the proposals from a new plan's batches, and steals the batches that are new. */
void proposals_update(Controller *controller, GPtrArray *batches, const Event *event);

void proposals_expire_all(Controller *controller, const char *why);

/* Gives a restored proposal time to be repeated by a plan before it expires. */
void proposals_restore(const Controller *controller, Batch *batch);

bool proposals_approve(Controller *controller, int64_t id, GError **error);
bool proposals_reject(Controller *controller, int64_t id, GError **error);

/* Sets back-offs, so that the next plans do not ask for the same batch again. */
void proposals_veto(Controller *controller, const Batch *batch, const char *why);
