/* The routes' handlers. routes.c lists their parameters, and docs/api.md describes the replies. */
#pragma once

#include "daemon/api/call.h"

/* Each of these is in the file of its name. */
void handle_status(Call *call);
void handle_metrics(Call *call);
void handle_health(Call *call);
void handle_disks(Call *call);
void handle_doctor(Call *call);
void handle_backup(Call *call);
void handle_reload(Call *call);
void handle_submit(Call *call);
void handle_tag(Call *call);
void handle_load(Call *call);
LoadQuery load_query_series, load_query_names, load_query_frames;

/* lists.c */
void handle_operations(Call *call);
void handle_queue(Call *call);

/* maintenance.c */
void handle_maintenance(Call *call);
json_t *encode_maintenance(const Controller *controller); /* null if there has been none */

/* queries.c */
void handle_query(Call *call);
void handle_place(Call *call);
void handle_capacity(Call *call);
void handle_vms(Call *call);
void handle_snapshot(Call *call);

/* recovery.c */
void handle_recovery(Call *call);
void handle_recover_check(Call *call);

/* requests.c */
void handle_request(Call *call);
void handle_request_by_id_or_vm(Call *call);
