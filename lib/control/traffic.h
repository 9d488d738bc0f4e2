/* Estimates, for each template, how fast VMs arrive and how long they stay. The recent counts most.
 */
#pragma once

#include "model/snapshot.h"

typedef struct TrafficMeter TrafficMeter;

TrafficMeter *traffic_meter_new(int64_t now_ms);
void traffic_meter_free(TrafficMeter *meter);

/* `template_name` is NULL for VMs that have none. */
void traffic_meter_arrive(TrafficMeter *meter, const char *template_name);
void traffic_meter_depart(TrafficMeter *meter, const char *template_name);

/* A census: count each running VM, then close it. What is `memory_ms` old weighs 1/e. */
void traffic_meter_count(TrafficMeter *meter, const char *template_name);
void traffic_meter_close_census(TrafficMeter *meter, int64_t now_ms, int64_t memory_ms);

/* Appends a Traffic for each template that has had an arrival or a departure. */
void traffic_meter_read(const TrafficMeter *meter, GArray *traffic);
