/* The handlers of the routes, by file. routes.c has their parameters, and docs/api.md the replies.
 */
#pragma once

#include "daemon/api/call.h"

/* status.c */
void handle_status(Call *call);

/* page.c */
void handle_page(Call *call);

/* metrics.c */
void handle_metrics(Call *call);

/* health.c */
void handle_health(Call *call);

/* lists.c */
void handle_operations(Call *call);
void handle_history(Call *call);
void handle_queue(Call *call);

/* questions.c */
void handle_vms(Call *call);
void handle_snapshot(Call *call);
void handle_plan(Call *call);
void handle_explain(Call *call);
void handle_place(Call *call);
void handle_place_container(Call *call);
void handle_queue_model(Call *call);
void handle_drain_check(Call *call);
void handle_doctor(Call *call);

/* load.c */
void handle_load(Call *call);
void handle_load_names(Call *call);
void handle_load_frames(Call *call);

/* orders.c */
void handle_drain(Call *call);
void handle_undrain(Call *call);
void handle_pause(Call *call);
void handle_resume(Call *call);
void handle_approve(Call *call);
void handle_reject(Call *call);
void handle_migrate(Call *call);
void handle_cancel(Call *call);
void handle_power_on(Call *call);
void handle_power_off(Call *call);
void handle_power_test(Call *call);
void handle_withdraw(Call *call);

/* submit.c */
void handle_submit(Call *call);
