/* Benchmarks one hardware thread, so that load can be compared between different hosts. */
#pragma once

/*
 * Speed 1.0 is 250 million integer steps, and as many floating-point ones, in a second of CPU
 * time. Only the ratio between hosts matters. Takes about two seconds.
 */
double calibrate_cpu_speed(void);
