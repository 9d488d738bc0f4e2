/* The parts of the API's replies that the page reads. docs/api.md says what each means. */

/** @typedef {Record<string, {low: number, high: number}>} Thresholds by resource */

/**
 * @typedef {object} Host
 * @property {string} name
 * @property {"up" | "maintenance" | "excluded" | "off" | "unknown"} state
 * @property {"on" | "stopping" | "off" | "waking"} power
 * @property {boolean} drained
 * @property {string} [drain_reason]
 * @property {boolean} [fenced]
 * @property {boolean} [suspect]
 * @property {boolean} warming
 * @property {boolean} overloaded
 * @property {number | null} report_age_s
 * @property {string} [problem]
 * @property {string} [power_note]
 * @property {number} cpus
 * @property {number} memory_bytes
 * @property {Record<string, number> | null} load by resource, and "allocated"
 * @property {Thresholds} [thresholds]
 * @property {number} active_vms
 * @property {number} stopped_vms
 * @property {number} estimated_watts
 */

/**
 * @typedef {object} Vm
 * @property {string} name
 * @property {string | null} uuid
 * @property {string | null} host
 * @property {string} state
 * @property {number} vcpus
 * @property {number} memory_bytes
 * @property {number} cpu_used
 * @property {string} [migrating_to]
 * @property {string} [frozen]
 * @property {string} [also_on]
 * @property {string} [last_state]
 * @property {string | null} [last_seen]
 */

/**
 * @typedef {object} Operation
 * @property {number | null} id
 * @property {number | null} batch
 * @property {string} type
 * @property {string} [vm]
 * @property {string} [uuid]
 * @property {string} [from]
 * @property {string} [to]
 * @property {string} [host]
 * @property {string} cause
 * @property {string} stage
 * @property {string | null} reason
 * @property {string | null} detail
 * @property {string} created
 * @property {string | null} started
 * @property {string | null} ended
 * @property {Record<`${"" | "disk_"}${"total" | "remaining"}_bytes` | "bytes_per_s", number>} [progress]
 */

/**
 * @typedef {object} EntryFields
 * @property {"operation" | "order" | "manual"} category
 * @property {string} summary
 * @property {string} time
 * @property {string | null} user
 * @property {string} outcome
 * @property {string[]} hosts
 * @typedef {EntryFields & Operation} Entry only an operation's has every member of Operation
 */

/**
 * @typedef {object} Pool
 * @property {string} name
 * @property {string} path
 * @property {number} capacity_bytes
 * @property {number} free_bytes
 * @property {number} incoming_bytes
 * @property {number} stale_bytes
 */

/**
 * @typedef {object} DiskCopy
 * @property {string} vm
 * @property {string} host
 * @property {string} path
 * @property {"copying" | "in_doubt" | "partial" | "stale"} state
 * @property {number} bytes
 * @property {string | null} remove_after
 * @property {string | null} note
 */

/**
 * @typedef {object} Capacity
 * @property {{vcpus: number, memory_bytes: number, most_common: boolean} | null} size
 * @property {number} fits
 * @property {number} fits_at_most
 * @property {number} fits_without_failover
 * @property {string | null} reason
 * @property {number} failover
 * @property {number} can_lose
 * @property {boolean} can_lose_exact
 * @property {number} can_retire
 * @property {string[]} retire
 * @property {{resource: string, used: number, limit: number}[]} resources
 * @property {{text: string}} trend
 */

/**
 * @typedef {object} VmRecovery
 * @property {string} vm
 * @property {string | null} uuid
 * @property {string | null} host
 * @property {string | null} lost_from
 * @property {"running" | "paused" | "stopped" | "waiting" | "blocked"} state
 * @property {boolean} protected
 * @property {string | null} reason
 */

/**
 * @typedef {object} Maintenance
 * @property {"running" | "interrupted" | "failed" | "done" | "cancelled"} state
 * @property {string | null} user
 * @property {string | null} reason
 * @property {string} started
 * @property {string | null} detail
 * @property {{name: string, stage: string, failed: boolean, detail: string | null}[]} hosts
 */

/**
 * @typedef {object} Status
 * @property {string} version
 * @property {"dry-run" | "approve" | "active"} mode
 * @property {string} policy
 * @property {Thresholds} thresholds
 * @property {boolean} paused
 * @property {string | null} pause_reason
 * @property {boolean} quiet
 * @property {string | null} hold
 * @property {{leading: boolean, leader: string | null, problem: string | null}} leadership
 * @property {string[]} alarms
 * @property {string[]} warnings
 * @property {Host[]} hosts
 * @property {Operation[]} operations
 * @property {Operation[]} proposals
 * @property {{kind: string, subject: string, reason: string}[]} unresolved
 * @property {{wanted: number, room: number} | null} failover
 * @property {Record<"operations" | "proposals" | "unresolved" | "waiting_vms", number>} counts
 * @property {{watts: number, saved_watts: number}} estimates
 * @property {{mode: string, protected_vms: number, unprotected_vms: number, unprotected: VmRecovery[]}} recovery
 * @property {Maintenance | null} maintenance
 * @property {{time: string, message: string} | null} reload_refused
 */

/**
 * @typedef {{time: string, span_s: number} & Record<string, number | null>} Point
 * @typedef {{points: Point[], used_kwh?: number, saved_kwh?: number}} Series
 * @typedef {{name: string, possible: boolean, text: string}} Candidate
 * @typedef {{name: string, summary: string[], verdicts: Candidate[]}} Explanation
 * @typedef {{host: string, hook_proved: boolean, fence_problem: string | null, vms: VmRecovery[]}} HostRecovery
 * @typedef {{entries: Entry[], next?: number}} History
 * @typedef {{pools: Pool[], copies: DiskCopy[]}} Disks
 */

export {};
