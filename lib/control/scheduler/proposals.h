/* What dry-run shows and approve mode offers: batches that wait under ids that stay the same. */
#pragma once

#include "control/state/state.h"

/* Brings the proposals into line with a new plan's batches, and steals those that are new. */
void proposals_update(Controller *controller, GPtrArray *batches, const Event *planned);

void proposals_expire_all(Controller *controller, const char *why);

/* Gives one that an earlier process made the time to be wanted again. */
void proposals_restore(const Controller *controller, Batch *batch);

bool proposals_approve(Controller *controller, int64_t id, GError **error);
bool proposals_reject(Controller *controller, int64_t id, GError **error);

/* Keeps the next plans from asking for the same again. */
void proposals_veto(Controller *controller, const Batch *batch, const char *why);
