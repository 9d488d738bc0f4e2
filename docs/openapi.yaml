openapi: 3.0.3
info:
  title: placerd
  version: "1"
  description: >
    The control socket serves every route, and the `http` listener the GET routes. Times are in UTC,
    keys ending in `_s` are seconds, and loads are shares from 0 to 1. An unknown parameter is an
    error. Replies may gain keys. api.md and load.md say what each key means.
  license: {name: Apache-2.0}
servers:
  - url: http://127.0.0.1:7448
paths:
  /metrics:
    get:
      operationId: metrics
      summary: Metrics for Prometheus
      responses:
        "200": {description: Prometheus's text format, content: {text/plain: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Error"}
  /healthz:
    get:
      operationId: health
      summary: Whether the daemon can use its state
      parameters:
        - {name: leader, in: query, description: Fail on a standby too, schema: {type: boolean}}
      responses:
        "200":
          description: It can
          content:
            application/json:
              schema:
                type: object
                required: [status, leader]
                properties: {status: {type: string, enum: [ok]}, leader: {type: boolean}}
        default: {$ref: "#/components/responses/Error"}

  /v1/status:
    get:
      operationId: status
      summary: Hosts, open operations and what is unresolved; the parameters choose among the hosts
      parameters:
        - {name: host, in: query, schema: {type: string}}
        - {name: state, in: query, schema: {type: string, enum: [up, maintenance, excluded, "off", unknown]}}
        - {$ref: "#/components/parameters/after"}
        - {$ref: "#/components/parameters/limit"}
      responses:
        "200":
          description: The current state
          content:
            application/json: {schema: {$ref: "#/components/schemas/Status"}}
        default: {$ref: "#/components/responses/Error"}
  /v1/vms:
    get:
      operationId: vms
      summary: The VMs, by name
      parameters:
        - {name: host, in: query, schema: {type: string}}
        - {name: vm, in: query, description: "One VM, by name or UUID; 404 if there is none", schema: {type: string}}
        - {name: name, in: query, description: A name or a pattern such as web*, schema: {type: string}}
        - {name: state, in: query, schema: {type: string, enum: [running, paused, stopped, waiting, unknown]}}
        - {name: tag, in: query, schema: {type: string}}
        - {$ref: "#/components/parameters/after"}
        - {$ref: "#/components/parameters/limit"}
      responses:
        "200":
          description: The VMs
          content:
            application/json: {schema: {$ref: "#/components/schemas/Vms"}}
        default: {$ref: "#/components/responses/Error"}
  /v1/operations:
    get:
      operationId: operations
      summary: Open operations; with batch or since, the matching ones that have ended too
      parameters:
        - {name: batch, in: query, schema: {type: integer, minimum: 1}}
        - {name: vm, in: query, schema: {type: string}}
        - {name: host, in: query, schema: {type: string}}
        - {$ref: "#/components/parameters/since"}
      responses:
        "200": {$ref: "#/components/responses/Operations"}
        default: {$ref: "#/components/responses/Error"}
  /v1/history:
    get:
      operationId: history
      summary: Operations, orders and moves by hand, oldest first
      parameters:
        - {name: vm, in: query, schema: {type: string}}
        - {name: host, in: query, schema: {type: string}}
        - {name: user, in: query, description: Only this account's orders, schema: {type: string}}
        - {name: kind, in: query, description: Kinds or categories, schema: {type: array, items: {type: string}}}
        - {name: outcome, in: query, schema: {type: array, items: {type: string}}}
        - {name: expired, in: query, description: Include expired proposals, schema: {type: boolean}}
        - {$ref: "#/components/parameters/since"}
        - {name: until, in: query, description: A time or a duration before now, schema: {type: string}}
        - {name: before, in: query, description: Only lower ids; the next of the previous page, schema: {type: integer, minimum: 1}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 5000, default: 50}}
      responses:
        "200":
          description: The newest entries that match
          content:
            application/json:
              schema:
                type: object
                required: [entries, operations]
                properties:
                  entries: {type: array, items: {$ref: "#/components/schemas/HistoryEntry"}}
                  next: {type: integer, description: Present if there are older entries}
                  operations:
                    description: The same query, for operations alone
                    type: array
                    items: {$ref: "#/components/schemas/Operation"}
        default: {$ref: "#/components/responses/Error"}
  /v1/queue:
    get:
      operationId: queue
      summary: Submitted VMs
      parameters:
        - {name: id, in: query, schema: {type: integer, minimum: 1}}
        - {name: state, in: query, schema: {type: string, enum: [waiting, starting, started, failed, cancelled]}}
        - {name: after, in: query, description: The next of the previous page, schema: {type: integer, minimum: 1}}
        - {$ref: "#/components/parameters/limit"}
      responses:
        "200":
          description: The requests
          content:
            application/json: {schema: {$ref: "#/components/schemas/Queue"}}
        default: {$ref: "#/components/responses/Error"}
  /v1/queue/model:
    get:
      operationId: queueModel
      summary: The figures of the queueing policy's model
      parameters:
        - {$ref: "#/components/parameters/drain"}
        - {$ref: "#/components/parameters/fail"}
        - {$ref: "#/components/parameters/set"}
        - {$ref: "#/components/parameters/policy"}
      responses:
        "200":
          description: The figures
          content:
            application/json: {schema: {$ref: "#/components/schemas/QueueModel"}}
        default: {$ref: "#/components/responses/Error"}
  /v1/load:
    get:
      operationId: load
      summary: Recorded load of the cluster, a host or a VM
      parameters:
        - {$ref: "#/components/parameters/since"}
        - {$ref: "#/components/parameters/until"}
        - {$ref: "#/components/parameters/step"}
        - {name: host, in: query, schema: {type: string}}
        - {name: vm, in: query, schema: {type: string}}
      responses:
        "200":
          description: Means over each step
          content:
            application/json: {schema: {$ref: "#/components/schemas/LoadSeries"}}
        default: {$ref: "#/components/responses/Error"}
  /v1/load/names:
    get:
      operationId: loadNames
      summary: The hosts and VMs that recorded load refers to
      parameters:
        - {$ref: "#/components/parameters/since"}
        - {$ref: "#/components/parameters/until"}
        - {$ref: "#/components/parameters/step"}
      responses:
        "200":
          description: Their ids and names
          content:
            application/json: {schema: {$ref: "#/components/schemas/LoadNames"}}
        default: {$ref: "#/components/responses/Error"}
  /v1/load/frames:
    get:
      operationId: loadFrames
      summary: Recorded load of every host or VM
      parameters:
        - {$ref: "#/components/parameters/since"}
        - {$ref: "#/components/parameters/until"}
        - {$ref: "#/components/parameters/step"}
        - {name: of, in: query, required: true, schema: {type: string, enum: [hosts, vms]}}
      responses:
        "200":
          description: A page of frames
          content:
            application/json: {schema: {$ref: "#/components/schemas/LoadFrames"}}
        default: {$ref: "#/components/responses/Error"}
  /v1/snapshot:
    get:
      operationId: snapshot
      summary: A cluster file, of the present or of a kept plan
      parameters:
        - {name: plan, in: query, schema: {type: integer, minimum: 1}}
        - {name: format, in: query, schema: {type: string, enum: [json, yaml]}}
      responses:
        "200":
          description: The file
          content:
            application/json: {schema: {$ref: "#/components/schemas/ClusterFile"}}
            application/yaml: {schema: {$ref: "#/components/schemas/ClusterFile"}}
        default: {$ref: "#/components/responses/Error"}
  /v1/plan:
    get:
      operationId: plan
      summary: A fresh plan, which is not acted on
      parameters:
        - {$ref: "#/components/parameters/drain"}
        - {$ref: "#/components/parameters/fail"}
        - {$ref: "#/components/parameters/set"}
        - {$ref: "#/components/parameters/policy"}
      responses:
        "200":
          description: The plan
          content:
            application/json: {schema: {$ref: "#/components/schemas/Plan"}}
        default: {$ref: "#/components/responses/Error"}
  /v1/explain:
    get:
      operationId: explain
      summary: Why a VM or a host is treated as it is; give one of name, vm and host
      parameters:
        - {$ref: "#/components/parameters/drain"}
        - {$ref: "#/components/parameters/fail"}
        - {$ref: "#/components/parameters/set"}
        - {$ref: "#/components/parameters/policy"}
        - {name: name, in: query, schema: {type: string}}
        - {name: vm, in: query, schema: {type: string}}
        - {name: host, in: query, schema: {type: string}}
      responses:
        "200":
          description: The reasons
          content:
            application/json: {schema: {$ref: "#/components/schemas/Explanation"}}
        default: {$ref: "#/components/responses/Error"}
  /v1/place:
    get:
      operationId: place
      summary: Where a new VM should go
      parameters:
        - {$ref: "#/components/parameters/drain"}
        - {$ref: "#/components/parameters/fail"}
        - {$ref: "#/components/parameters/set"}
        - {$ref: "#/components/parameters/policy"}
        - {name: vcpus, in: query, schema: {type: integer, minimum: 1}}
        - {name: memory, in: query, description: A size such as 8GiB, schema: {type: string}}
        - {name: cpu_used, in: query, description: The threads that it keeps busy, schema: {type: string}}
        - {name: template, in: query, schema: {type: string}}
        - {name: name, in: query, schema: {type: string}}
        - {name: tag, in: query, schema: {type: array, items: {type: string}}}
        - {name: count, in: query, schema: {type: integer, minimum: 1, maximum: 10000}}
      responses:
        "200":
          description: A host that has room now
          content:
            application/json: {schema: {$ref: "#/components/schemas/Placement"}}
        default: {$ref: "#/components/responses/Error"}
  /v1/place/container:
    get:
      operationId: placeContainer
      summary: Which VM a new container should go in
      parameters:
        - {$ref: "#/components/parameters/drain"}
        - {$ref: "#/components/parameters/fail"}
        - {$ref: "#/components/parameters/set"}
        - {$ref: "#/components/parameters/policy"}
        - {name: vcpus, in: query, description: May be a fraction, schema: {type: string}}
        - {name: memory, in: query, description: A size such as 8GiB, schema: {type: string}}
        - {name: template, in: query, schema: {type: string}}
      responses:
        "200":
          description: A VM that has room now
          content:
            application/json: {schema: {$ref: "#/components/schemas/ContainerPlacement"}}
        default: {$ref: "#/components/responses/Error"}
  /v1/capacity:
    get:
      operationId: capacity
      summary: How many more VMs fit, and how many hosts are spare
      parameters:
        - {$ref: "#/components/parameters/drain"}
        - {$ref: "#/components/parameters/fail"}
        - {$ref: "#/components/parameters/set"}
        - {$ref: "#/components/parameters/policy"}
        - {name: vcpus, in: query, schema: {type: integer, minimum: 1}}
        - {name: memory, in: query, description: A size such as 8GiB, schema: {type: string}}
        - {name: cpu_used, in: query, description: The threads that it keeps busy, schema: {type: string}}
        - {name: template, in: query, schema: {type: string}}
        - {name: name, in: query, schema: {type: string}}
        - {name: tag, in: query, schema: {type: array, items: {type: string}}}
      responses:
        "200":
          description: The capacity for that size of VM, or with no size for the most common one
          content:
            application/json: {schema: {$ref: "#/components/schemas/Capacity"}}
        default: {$ref: "#/components/responses/Error"}
  /v1/drain/check:
    get:
      operationId: drainCheck
      summary: What a drain would do
      parameters:
        - {name: hosts, in: query, required: true, schema: {type: array, items: {type: string}}}
        - {name: stopped, in: query, schema: {type: boolean}}
        - {name: copy_storage, in: query, schema: {type: boolean}}
      responses:
        "200":
          description: The plan, with `stopped`, `blockers` and `estimate`
          content:
            application/json: {schema: {$ref: "#/components/schemas/Plan"}}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: drainCheckMany
      summary: The same, for more hosts than a URL holds. It changes nothing.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [hosts]
              properties:
                hosts: {type: array, items: {type: string}}
                stopped: {type: boolean}
                copy_storage: {type: boolean}
      responses:
        "200":
          description: The plan, with `stopped`, `blockers` and `estimate`
          content:
            application/json: {schema: {$ref: "#/components/schemas/Plan"}}
        default: {$ref: "#/components/responses/Error"}
  /v1/disks:
    get:
      operationId: disks
      summary: Local pools, and the copies that migrations are making or have left
      parameters:
        - {name: host, in: query, schema: {type: string}}
        - {name: vm, in: query, description: "Only this VM's copies, and no pools", schema: {type: string}}
      responses:
        "200":
          description: The pools in the order of their hosts, and the copies, oldest first
          content:
            application/json:
              schema:
                type: object
                required: [pools, copies]
                properties:
                  pools:
                    type: array
                    items:
                      type: object
                      required: [host, name, path, capacity_bytes, free_bytes, incoming_bytes, stale_bytes]
                      properties:
                        host: {type: string}
                        name: {type: string}
                        path: {type: string}
                        capacity_bytes: {type: integer}
                        free_bytes: {type: integer, description: As of the pool's last refresh}
                        incoming_bytes: {type: integer, description: Of copies in flight}
                        stale_bytes: {type: integer, description: Of the other copies}
                  copies:
                    type: array
                    items:
                      type: object
                      required: [vm, host, path, state, kind, operation, from, to, bytes, since, remove_after, note]
                      properties:
                        vm: {type: string}
                        host: {type: string, description: The host that has this copy}
                        path: {type: string}
                        state: {type: string, enum: [copying, in_doubt, partial, stale]}
                        kind: {type: string, enum: [writable, read-only, nvram]}
                        operation: {type: integer}
                        from: {type: string}
                        to: {type: string}
                        bytes: {type: integer}
                        since: {type: string, format: date-time}
                        remove_after: {type: string, format: date-time, nullable: true}
                        note: {type: string, nullable: true, description: Why it has not been removed}
        default: {$ref: "#/components/responses/Error"}
  /v1/recovery:
    get:
      operationId: recovery
      summary: Whether a host could be fenced, and the VMs that it has or that went down with it
      parameters:
        - {name: host, in: query, required: true, schema: {type: string}}
      responses:
        "200":
          description: The host's fence devices and VMs
          content:
            application/json: {schema: {$ref: "#/components/schemas/HostRecovery"}}
        default: {$ref: "#/components/responses/Error"}
  /v1/recover/check:
    get:
      operationId: recoverCheck
      summary: What would be restarted where if a host were fenced now
      parameters:
        - {name: host, in: query, required: true, schema: {type: string}}
        - {name: unguarded, in: query, schema: {type: boolean}}
      responses:
        "200":
          description: A plan of the restarts alone
          content:
            application/json: {schema: {$ref: "#/components/schemas/Plan"}}
        default: {$ref: "#/components/responses/Error"}

  /v1/doctor:
    post:
      operationId: doctor
      summary: Check every host, certificate and power driver
      responses:
        "200":
          description: The findings
          content:
            application/json: {schema: {$ref: "#/components/schemas/Examination"}}
        default: {$ref: "#/components/responses/Error"}
  /v1/backup:
    post:
      operationId: backup
      summary: A copy of state.db
      responses:
        "200":
          description: The file
          content:
            application/vnd.sqlite3: {schema: {type: string, format: binary}}
        default: {$ref: "#/components/responses/Error"}
  /v1/drain:
    post:
      operationId: drain
      summary: Empty hosts and keep them empty
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [hosts]
              properties:
                hosts: {type: array, items: {type: string}}
                stopped: {type: boolean, description: Move stopped VMs too}
                copy_storage: {type: boolean, description: Copy local disks}
                reason: {type: string, description: Kept in the history}
      responses:
        "200": {$ref: "#/components/responses/Stored"}
        default: {$ref: "#/components/responses/Error"}
  /v1/undrain:
    post:
      operationId: undrain
      summary: Return hosts to service
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [hosts]
              properties:
                hosts: {type: array, items: {type: string}}
                restore:
                  type: boolean
                  description: Move their VMs back. The reply's `id` is that of the first move.
                reason: {type: string, description: Kept in the history}
      responses:
        "200": {$ref: "#/components/responses/Stored"}
        default: {$ref: "#/components/responses/Error"}
  /v1/maintain/check:
    post:
      operationId: maintainCheck
      summary: Select hosts, and check that each could be drained. It changes nothing.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              description: Give one of hosts, group, label and all
              properties:
                hosts: {type: array, items: {type: string}}
                group: {type: string}
                label: {type: array, items: {type: string}, description: "KEY=VALUE; a host needs all"}
                all: {type: boolean}
                stopped: {type: boolean}
                copy_storage: {type: boolean}
      responses:
        "200":
          description: The hosts, and what would stop their drains
          content:
            application/json: {schema: {$ref: "#/components/schemas/MaintenanceCheck"}}
        default: {$ref: "#/components/responses/Error"}
  /v1/maintain:
    post:
      operationId: maintain
      summary: Begin or resume a rolling maintenance, which advances only through /v1/maintain/step
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                hosts: {type: array, items: {type: string}, description: Optional with `resume`}
                resume: {type: boolean}
                parallel: {type: integer, description: The most hosts to take at once; 1 by default}
                timeout: {type: string, description: For a host to report again; 30m by default}
                reboot: {type: boolean, description: Wait for each host's new boot id}
                health: {type: boolean, description: The client has a health command}
                stopped: {type: boolean}
                copy_storage: {type: boolean}
                reason: {type: string, description: "Kept in the history, and shown with each drain"}
      responses:
        "200": {$ref: "#/components/responses/Maintained"}
        default: {$ref: "#/components/responses/Error"}
  /v1/maintain/step:
    post:
      operationId: maintainStep
      summary: Ask which commands to run, or say how one has ended
      description: >
        The client calls this about once a second. It runs the command of each host that has the
        stage `exec` or `health` in the reply. After 15 s without a call, the maintenance is
        interrupted. The status is 404 if another client has resumed it.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [session]
              properties:
                session: {type: integer}
                running: {type: array, items: {type: string}, description: The hosts whose commands run}
                host: {type: string, description: Its command has ended. No other host advances.}
                error: {type: string, description: "Why that command failed, or why the host's drain is blocked"}
                stopping: {type: boolean, description: The client waits for its commands and begins no more}
                interrupted: {type: boolean, description: The client is about to exit}
      responses:
        "200": {$ref: "#/components/responses/Maintained"}
        default: {$ref: "#/components/responses/Error"}
  /v1/maintain/cancel:
    post:
      operationId: maintainCancel
      summary: Give up a maintenance that has failed or was interrupted
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                reason: {type: string, description: Kept in the history}
      responses:
        "200": {$ref: "#/components/responses/Maintained"}
        default: {$ref: "#/components/responses/Error"}
  /v1/start:
    post:
      operationId: start
      summary: Start a stopped VM, moving its definition if need be
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [vm]
              properties:
                vm: {type: string}
                host: {type: string, description: By default placerd chooses}
                reason: {type: string, description: Kept in the history}
      responses:
        "200": {$ref: "#/components/responses/Stored"}
        default: {$ref: "#/components/responses/Error"}
  /v1/pause:
    post:
      operationId: pause
      summary: Stop acting
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                reason: {type: string, description: Kept in the history}
      responses:
        "200": {$ref: "#/components/responses/Stored"}
        default: {$ref: "#/components/responses/Error"}
  /v1/reload:
    post:
      operationId: reload
      summary: Read the configuration and the certificates again
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                reason: {type: string, description: Kept in the history}
      responses:
        "200":
          description: The new settings apply
          content:
            application/json:
              schema:
                type: object
                required: [changed, restart_needed]
                properties:
                  changed: {type: boolean, description: Always true}
                  restart_needed: {type: string, nullable: true, description: The changed keys that take a restart}
        default: {$ref: "#/components/responses/Error"}
  /v1/resume:
    post:
      operationId: resume
      summary: End a pause
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                accept_silence: {type: boolean, description: The hosts that are silent now are really down.}
                reason: {type: string, description: Kept in the history}
      responses:
        "200": {$ref: "#/components/responses/Stored"}
        default: {$ref: "#/components/responses/Error"}
  /v1/approve:
    post:
      operationId: approve
      summary: Carry out a proposed batch
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [id]
              properties:
                id: {type: integer, minimum: 1}
                reason: {type: string, description: Kept in the history}
      responses:
        "200": {$ref: "#/components/responses/Stored"}
        default: {$ref: "#/components/responses/Error"}
  /v1/reject:
    post:
      operationId: reject
      summary: Reject a proposed batch
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [id]
              properties:
                id: {type: integer, minimum: 1}
                reason: {type: string, description: Kept in the history}
      responses:
        "200": {$ref: "#/components/responses/Stored"}
        default: {$ref: "#/components/responses/Error"}
  /v1/migrate:
    post:
      operationId: migrate
      summary: Move a VM
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [vm]
              properties:
                vm: {type: string}
                host: {type: string, description: By default placerd chooses}
                copy_storage: {type: boolean, description: Copy its local disks}
                reason: {type: string, description: Kept in the history}
      responses:
        "200": {$ref: "#/components/responses/Stored"}
        default: {$ref: "#/components/responses/Error"}
  /v1/snapshots/discard:
    post:
      operationId: discardSnapshots
      summary: Give up the stored snapshots and checkpoints that could not be defined after a move
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [vm]
              properties:
                vm: {type: string}
                reason: {type: string, description: Kept in the history}
      responses:
        "200": {$ref: "#/components/responses/Stored"}
        default: {$ref: "#/components/responses/Error"}
  /v1/cancel:
    post:
      operationId: cancel
      summary: Cancel an operation or a pending restart; give id or vm
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                id: {type: integer, minimum: 1}
                vm: {type: string}
                reason: {type: string, description: Kept in the history}
      responses:
        "200": {$ref: "#/components/responses/Stored"}
        default: {$ref: "#/components/responses/Error"}
  /v1/power/on:
    post:
      operationId: powerOn
      summary: Power on a host
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [host]
              properties:
                host: {type: string}
                reason: {type: string, description: Kept in the history}
      responses:
        "200": {$ref: "#/components/responses/Stored"}
        default: {$ref: "#/components/responses/Error"}
  /v1/power/off:
    post:
      operationId: powerOff
      summary: Power off a host
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [host]
              properties:
                host: {type: string}
                reason: {type: string, description: Kept in the history}
      responses:
        "200": {$ref: "#/components/responses/Stored"}
        default: {$ref: "#/components/responses/Error"}
  /v1/power/test:
    post:
      operationId: powerTest
      summary: Power a host off and on, to test its driver
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [host]
              properties:
                host: {type: string}
                force: {type: boolean, description: Go ahead even if the power driver cannot identify the host}
                reason: {type: string, description: Kept in the history}
      responses:
        "200": {$ref: "#/components/responses/Stored"}
        default: {$ref: "#/components/responses/Error"}
  /v1/recover:
    post:
      operationId: recover
      summary: Fence a dead host, and restart its VMs on other hosts
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [host]
              properties:
                host: {type: string}
                confirm_down: {type: boolean, description: The host is known to be off and is not fenced}
                unguarded: {type: boolean, description: Also restart VMs that the host could start again}
                reason: {type: string, description: Kept in the history}
      responses:
        "200": {$ref: "#/components/responses/Stored"}
        default: {$ref: "#/components/responses/Error"}
  /v1/fence/test:
    post:
      operationId: fenceTest
      summary: Test a host's fence devices, which cuts its power if it runs no VM
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [host]
              properties:
                host: {type: string}
                force: {type: boolean, description: Go ahead even if a device cannot identify the host}
                reason: {type: string, description: Kept in the history}
      responses:
        "200": {$ref: "#/components/responses/Stored"}
        default: {$ref: "#/components/responses/Error"}
  /v1/submit:
    post:
      operationId: submit
      summary: Queue a new VM
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [xml]
              properties:
                xml: {type: string, description: libvirt's domain XML}
                template: {type: string}
                max_wait: {type: string, description: A duration or `forever`}
                token: {type: string, description: Makes a retry find the first request}
                autostart: {type: boolean, description: libvirt starts it when its host boots}
                reason: {type: string, description: Kept in the history}
      responses:
        "200":
          description: The request
          content:
            application/json: {schema: {$ref: "#/components/schemas/Request"}}
        default: {$ref: "#/components/responses/Error"}
  /v1/tag:
    post:
      operationId: tag
      summary: Change a VM's tags, rules, priority or reservations
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [vm]
              properties:
                vm: {type: string}
                tags: {type: array, items: {type: string}, description: Tags to add}
                remove: {type: array, items: {type: string}, description: Tags or rules to remove}
                clear: {type: boolean, description: Remove everything first}
                movable: {type: string, description: "always, drain-only or never; empty to unset"}
                template: {type: string, description: Empty for none}
                network: {type: string, description: A rate such as 10MiB/s; empty for none}
                priority: {type: number, multipleOf: 1, minimum: -1000000, maximum: 1000000}
                reserved_cpu: {type: number, minimum: 0, description: Threads}
                reserved_memory: {type: string, description: A size such as 8GiB; empty for none}
                apart: {type: array, items: {type: string}, description: Anti-affinity rules to join}
                together: {type: array, items: {type: string}, description: Affinity rules to join}
                only_on: {type: array, items: {type: string}, description: Hosts or globs or key=value labels}
                never_on: {type: array, items: {type: string}, description: Hosts or globs or key=value labels}
                across: {type: string, description: A label for the rules in apart}
                soft: {type: boolean, description: The rules given are preferences}
                yield_on_drain: {type: boolean, description: A drain may break them}
                reason: {type: string, description: Kept in the history}
      responses:
        "200": {$ref: "#/components/responses/Stored"}
        default: {$ref: "#/components/responses/Error"}
  /v1/queue/cancel:
    post:
      operationId: withdraw
      summary: Withdraw a submitted VM; give id or vm
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                id: {type: integer, minimum: 1}
                vm: {type: string}
                reason: {type: string, description: Kept in the history}
      responses:
        "200": {$ref: "#/components/responses/Stored"}
        default: {$ref: "#/components/responses/Error"}

components:
  parameters:
    after:
      {name: after, in: query, description: The next of the previous page, schema: {type: string}}
    limit:
      {name: limit, in: query, description: The most to list; all if absent, schema: {type: integer, minimum: 1}}
    since:
      {name: since, in: query, description: A time or a duration such as 2h, schema: {type: string}}
    until:
      {name: until, in: query, description: A time or a duration such as 2h, schema: {type: string}}
    step:
      {name: step, in: query, description: A duration, schema: {type: string}}
    drain:
      {name: drain, in: query, description: What if these hosts were drained, schema: {type: array, items: {type: string}}}
    fail:
      {name: fail, in: query, description: What if these hosts were lost, schema: {type: array, items: {type: string}}}
    set:
      {name: set, in: query, description: What if KEY=VALUE were set, schema: {type: array, items: {type: string}}}
    policy:
      {name: policy, in: query, description: What if this policy planned, schema: {type: string}}

  responses:
    Error:
      description: The request was not carried out
      content:
        application/json:
          schema:
            type: object
            required: [error]
            properties:
              error:
                type: object
                required: [code, message]
                properties:
                  code:
                    type: string
                    enum: [invalid, forbidden, not_found, refused, too_large, failed, busy, unhealthy]
                  message: {type: string}
    Stored:
      description: The change is stored, and will survive a restart
      content:
        application/json:
          schema:
            type: object
            required: [changed]
            properties:
              id: {type: integer, description: Of the batch or the request that it concerns}
              changed: {type: boolean}
              message: {type: string, description: Why nothing was changed}
    Maintained:
      description: The rolling maintenance, as it has been stored
      content:
        application/json:
          schema:
            type: object
            required: [time, maintenance]
            properties:
              time: {type: string, format: date-time}
              maintenance: {$ref: "#/components/schemas/Maintenance"}
              session: {type: integer, description: "From /v1/maintain, for /v1/maintain/step"}
              changed: {type: boolean}
              message: {type: string, description: Why nothing was changed}
    Operations:
      description: The operations
      content:
        application/json:
          schema:
            type: object
            required: [operations]
            properties:
              operations: {type: array, items: {$ref: "#/components/schemas/Operation"}}

  schemas:
    ActionType:
      type: string
      enum: [migrate, start, power_on, power_off, fence, fence_test]
    Cause:
      type: string
      enum: [drain, rule, overload, placement, failover, recovery, balance, energy, operator]
    HostState:
      type: string
      enum: [up, maintenance, excluded, "off", unknown]
    Movable:
      type: string
      enum: [always, drain-only, never]
    Load:
      type: object
      nullable: true
      required: [cpu, memory, allocated]
      properties:
        cpu: {type: number}
        memory: {type: number}
        network: {type: number}
        allocated: {type: number}
    Threshold:
      type: object
      required: [low, high]
      properties:
        low: {type: number}
        high: {type: number}
    Thresholds:
      type: object
      required: [cpu, memory, network]
      properties:
        cpu: {$ref: "#/components/schemas/Threshold"}
        memory: {$ref: "#/components/schemas/Threshold"}
        network: {$ref: "#/components/schemas/Threshold"}
    Failover:
      type: object
      nullable: true
      required: [wanted, room]
      properties:
        wanted: {type: integer}
        room: {type: integer}
    Unresolved:
      type: object
      required: [kind, subject, reason]
      properties:
        kind: {$ref: "#/components/schemas/Cause"}
        subject: {type: string}
        reason: {type: string}
    Status:
      type: object
      required: [version, time, uptime_s, mode, policy, power_enabled, window_s, thresholds, paused,
                 pause_reason, quiet, hold, leadership, alarms, hosts, operations, proposals,
                 unresolved, warnings, failover, counts, estimates, recovery, maintenance]
      properties:
        next: {type: string, description: Present if the limit left some out}
        version: {type: string}
        time: {type: string, format: date-time}
        uptime_s: {type: number, nullable: true}
        mode: {type: string, enum: [dry-run, approve, active]}
        policy: {type: string}
        power_enabled: {type: boolean}
        window_s: {type: number}
        thresholds: {$ref: "#/components/schemas/Thresholds"}
        paused: {type: boolean}
        pause_reason: {type: string, nullable: true}
        reload_refused:
          description: Null unless the last reload was refused, so that the old settings stay
          type: object
          nullable: true
          required: [time, message]
          properties:
            time: {type: string, format: date-time}
            message: {type: string}
        quiet: {type: boolean}
        hold: {type: string, nullable: true}
        leadership:
          type: object
          required: [shared, leading, leader, problem]
          properties:
            shared: {type: boolean}
            leading: {type: boolean}
            leader: {type: string, nullable: true}
            problem: {type: string, nullable: true}
        alarms: {type: array, items: {type: string}}
        hosts: {type: array, items: {$ref: "#/components/schemas/Host"}}
        operations: {type: array, items: {$ref: "#/components/schemas/Operation"}}
        proposals: {type: array, items: {$ref: "#/components/schemas/Operation"}}
        unresolved: {type: array, items: {$ref: "#/components/schemas/Unresolved"}}
        warnings: {type: array, items: {type: string}}
        failover: {$ref: "#/components/schemas/Failover"}
        counts:
          type: object
          required: [operations, proposals, unresolved, waiting_vms]
          properties:
            operations: {type: integer}
            proposals: {type: integer}
            unresolved: {type: integer}
            waiting_vms: {type: integer}
        estimates:
          type: object
          required: [watts, saved_watts, used_kwh, saved_kwh]
          properties:
            watts: {type: number}
            saved_watts: {type: number}
            used_kwh: {type: number}
            saved_kwh: {type: number}
        recovery:
          type: object
          required: [mode, protected_vms, unprotected_vms, unprotected]
          properties:
            mode: {type: string, enum: ["off", manual, auto]}
            protected_vms: {type: integer}
            unprotected_vms: {type: integer}
            unprotected: {type: array, items: {$ref: "#/components/schemas/VmRecovery"}}
        maintenance: {$ref: "#/components/schemas/Maintenance"}
    Maintenance:
      type: object
      nullable: true
      description: The latest rolling maintenance; null if there has been none
      required: [id, state, user, reason, parallel, started, ended, detail, hosts]
      properties:
        id: {type: integer}
        state: {type: string, enum: [running, interrupted, failed, done, cancelled]}
        user: {type: string, nullable: true, description: Who began or last resumed it}
        reason: {type: string, nullable: true}
        parallel: {type: integer}
        started: {type: string, format: date-time}
        ended: {type: string, format: date-time, nullable: true}
        detail: {type: string, nullable: true, description: "Why no further host is taken, or why it stopped"}
        hosts:
          type: array
          description: In the order in which they are taken
          items:
            type: object
            required: [name, uri, stage, failed, detail]
            properties:
              name: {type: string}
              uri: {type: string, nullable: true}
              stage: {type: string, enum: [pending, draining, exec, reporting, health, done]}
              failed: {type: boolean}
              detail: {type: string, nullable: true, description: "What it waits for, or why it failed"}
    MaintenanceCheck:
      type: object
      required: [hosts, blockers]
      properties:
        hosts:
          type: array
          items:
            type: object
            required: [name, keeps_failover]
            properties:
              name: {type: string}
              keeps_failover: {type: boolean, description: While this host alone is drained}
        blockers:
          type: array
          items:
            type: object
            required: [vm, host, reason, transient]
            properties:
              vm: {type: string, nullable: true}
              host: {type: string}
              reason: {type: string}
              transient: {type: boolean}
    Host:
      type: object
      required: [name, uri, cpus, memory_bytes, state, drained, warming, overloaded, report_age_s,
                 load, active_vms, stopped_vms, power, power_driver, wake_proved, estimated_watts]
      properties:
        name: {type: string}
        uri: {type: string, nullable: true}
        cpus: {type: integer}
        memory_bytes: {type: integer}
        state: {$ref: "#/components/schemas/HostState"}
        drained: {type: boolean}
        drain_reason: {type: string, description: Present only if the drain has one}
        warming: {type: boolean}
        overloaded: {type: boolean}
        report_age_s: {type: number, nullable: true}
        problem: {type: string}
        load: {$ref: "#/components/schemas/Load"}
        thresholds: {$ref: "#/components/schemas/Thresholds"}
        active_vms: {type: integer}
        stopped_vms: {type: integer}
        power: {type: string, enum: ["on", stopping, "off", waking]}
        power_driver: {type: string, nullable: true}
        wake_proved: {type: boolean}
        power_note: {type: string}
        fenced: {type: boolean, description: Present only if true}
        suspect: {type: boolean, description: Present only if true}
        estimated_watts: {type: number}
    HostRecovery:
      type: object
      required: [host, hook_proved, fence_problem, fence_devices, fence_tested, vms]
      properties:
        host: {type: string}
        hook_proved: {type: boolean}
        fence_problem: {type: string, nullable: true}
        fence_devices:
          type: array
          items:
            type: object
            required: [problem]
            properties:
              problem: {type: string, nullable: true}
        fence_tested: {type: boolean}
        vms: {type: array, items: {$ref: "#/components/schemas/VmRecovery"}}
    VmRecovery:
      type: object
      required: [vm, uuid, host, lost_from, state, priority, protected, reason]
      properties:
        vm: {type: string}
        uuid: {type: string, nullable: true}
        host: {type: string, nullable: true}
        lost_from: {type: string, nullable: true}
        state: {type: string, enum: [running, paused, stopped, waiting, blocked]}
        priority: {type: integer}
        protected: {type: boolean}
        reason: {type: string, nullable: true}
    HistoryEntry:
      type: object
      required: [id, time, category, kind, summary, user, outcome, reason, detail, batch, hosts]
      properties:
        id: {type: integer}
        time: {type: string, format: date-time}
        category: {type: string, enum: [operation, order, manual]}
        kind: {type: string, description: "An operation's type, or an order's route, such as drain or power_on"}
        summary: {type: string}
        user: {type: string, nullable: true, description: Who gave the order}
        outcome: {type: string, description: "An operation's stage; for an order accepted, unchanged or refused"}
        reason: {type: string, nullable: true}
        detail: {type: string, nullable: true}
        batch: {type: integer, nullable: true}
        hosts: {type: array, items: {type: string}}
        vm: {type: string}
        uuid: {type: string}
        from: {type: string}
        to: {type: string}
        host: {type: string, description: This and the rest are as in an Operation}
        plan: {type: integer, nullable: true}
        type: {$ref: "#/components/schemas/ActionType"}
        cause: {$ref: "#/components/schemas/Cause"}
        stage: {type: string}
        created: {type: string, format: date-time, nullable: true}
        started: {type: string, format: date-time, nullable: true}
        ended: {type: string, format: date-time, nullable: true}
    Operation:
      type: object
      required: [id, batch, plan, type, cause, stage, reason, detail, created, started, ended]
      properties:
        id: {type: integer, nullable: true}
        batch: {type: integer, nullable: true}
        plan: {type: integer, nullable: true}
        type: {$ref: "#/components/schemas/ActionType"}
        vm: {type: string}
        uuid: {type: string}
        from: {type: string}
        to: {type: string}
        host: {type: string}
        cause: {$ref: "#/components/schemas/Cause"}
        stage:
          type: string
          enum: [proposed, queued, checking, running, aborting, unknown, finishing, done, failed,
                 cancelled, dropped, rejected, expired]
        reason: {type: string, nullable: true}
        detail: {type: string, nullable: true}
        created: {type: string, format: date-time, nullable: true}
        started: {type: string, format: date-time, nullable: true}
        ended: {type: string, format: date-time, nullable: true}
        progress:
          type: object
          required: [total_bytes, remaining_bytes, bytes_per_s, dirty_bytes_per_s, iteration,
                     throttle_percent]
          properties:
            total_bytes: {type: integer}
            remaining_bytes: {type: integer}
            disk_total_bytes: {type: integer, description: The part of total_bytes that is disks}
            disk_remaining_bytes: {type: integer}
            bytes_per_s: {type: integer}
            dirty_bytes_per_s: {type: integer}
            iteration: {type: integer}
            throttle_percent: {type: integer}
    Vms:
      type: object
      required: [vms]
      properties:
        vms: {type: array, items: {$ref: "#/components/schemas/Vm"}}
        next: {type: string, description: Present if the limit left some out}
    Vm:
      type: object
      required: [name, uuid, host, state, vcpus, memory_bytes, cpu_used, memory_used_bytes, movable]
      properties:
        name: {type: string}
        uuid: {type: string, nullable: true}
        host: {type: string, nullable: true}
        state: {type: string, enum: [running, paused, stopped, waiting, unknown]}
        last_state: {type: string, enum: [running, paused, stopped], description: While its host is silent.}
        host_uri: {type: string, nullable: true, description: The libvirt URI of its host.}
        last_seen: {type: string, format: date-time, nullable: true, description: When its silent host last reported.}
        also_on: {type: string, description: Where a second copy of it runs.}
        vcpus: {type: integer}
        memory_bytes: {type: integer}
        cpu_used: {type: number}
        memory_used_bytes: {type: integer}
        movable: {$ref: "#/components/schemas/Movable"}
        migrating_to: {type: string}
        template: {type: string}
        tags: {type: array, items: {type: string}}
        blockers: {type: array, items: {type: string}}
        warnings: {type: array, items: {type: string}}
        frozen: {type: string}
        cooldown_s: {type: number}
        priority: {type: integer, description: Absent if it is 0}
        reserved_cpu: {type: number}
        reserved_memory_bytes: {type: integer}
    Queue:
      type: object
      required: [requests]
      properties:
        requests: {type: array, items: {$ref: "#/components/schemas/Request"}}
        next: {type: integer, description: Present if the limit left some out}
    Request:
      type: object
      required: [id, vm, uuid, vcpus, memory_bytes, template, state, host, detail, submitted, ended,
                 max_wait_s]
      properties:
        id: {type: integer}
        vm: {type: string}
        uuid: {type: string, nullable: true}
        vcpus: {type: integer}
        memory_bytes: {type: integer}
        template: {type: string, nullable: true}
        state: {type: string, enum: [waiting, starting, started, failed, cancelled]}
        host: {type: string, nullable: true}
        detail: {type: string, nullable: true}
        submitted: {type: string, format: date-time}
        ended: {type: string, format: date-time, nullable: true}
        changed: {type: boolean, description: Only in the reply to a submission}
        message: {type: string, description: Why that changed nothing}
        max_wait_s: {type: number, nullable: true}
        priority: {type: integer}
    Plan:
      type: object
      required: [policy, actions, unresolved, warnings, failover, hosts]
      properties:
        policy: {type: string}
        actions:
          type: array
          items:
            type: object
            required: [type, cause, batch, reason]
            properties:
              type: {$ref: "#/components/schemas/ActionType"}
              vm: {type: string}
              uuid: {type: string}
              from: {type: string}
              to: {type: string}
              host: {type: string}
              cause: {$ref: "#/components/schemas/Cause"}
              batch: {type: integer}
              reason: {type: string}
        unresolved: {type: array, items: {$ref: "#/components/schemas/Unresolved"}}
        warnings: {type: array, items: {type: string}}
        failover: {$ref: "#/components/schemas/Failover"}
        hosts:
          type: array
          items:
            type: object
            required: [name, state, before, after]
            properties:
              name: {type: string}
              state: {$ref: "#/components/schemas/HostState"}
              before: {$ref: "#/components/schemas/Load"}
              after: {$ref: "#/components/schemas/Load"}
        estimate:
          type: object
          description: Of a drain
          required: [duration_s, bytes, measured]
          properties:
            duration_s: {type: integer}
            bytes: {type: integer, description: Of memory and disks}
            measured: {type: boolean, description: The speeds are those of recent migrations}
        stopped:
          type: array
          items:
            type: object
            required: [vm, host]
            properties:
              vm: {type: string}
              host: {type: string}
              to: {type: string}
        blockers:
          type: array
          items:
            type: object
            required: [vm, host, reason, transient]
            properties:
              vm: {type: string, nullable: true}
              host: {type: string}
              reason: {type: string}
              transient: {type: boolean}
    Explanation:
      type: object
      required: [kind, name, summary, verdicts]
      properties:
        kind: {type: string, enum: [vm, host]}
        name: {type: string}
        summary: {type: array, items: {type: string}}
        verdicts:
          type: array
          items:
            type: object
            required: [name, possible, text]
            properties:
              name: {type: string}
              possible: {type: boolean}
              text: {type: string}
    Placement:
      type: object
      required: [host, uri, reason]
      properties:
        host: {type: string}
        uri: {type: string}
        reason: {type: string}
        placements:
          description: With count, one for each VM
          type: array
          items:
            type: object
            required: [vm, host, uri, reason]
            properties:
              vm: {type: string}
              host: {type: string}
              uri: {type: string}
              reason: {type: string}
    Capacity:
      type: object
      required: [size, fits, fits_at_most, fits_without_failover, limited_by, reason, hosts, hosts_off, unplaced_vms,
                 failover, can_lose, can_lose_exact, can_retire, retire, resources, trend]
      properties:
        size:
          description: This and the next five are null if no size is given and no VM runs
          type: object
          nullable: true
          required: [vcpus, memory_bytes, cpu_used, most_common]
          properties:
            vcpus: {type: integer}
            memory_bytes: {type: integer}
            cpu_used: {type: number}
            most_common: {type: boolean}
        fits: {type: integer, nullable: true}
        fits_at_most: {type: integer, nullable: true, description: Above fits if the search could not rule out more}
        fits_without_failover: {type: integer, nullable: true}
        limited_by:
          type: string
          nullable: true
          enum: [memory, cpu, network, vcpus, rule, failover, hosts, null]
        reason: {type: string, nullable: true}
        hosts: {type: integer}
        hosts_off: {type: integer}
        unplaced_vms: {type: integer}
        failover: {type: integer}
        can_lose: {type: integer}
        can_lose_exact: {type: boolean}
        can_retire: {type: integer}
        retire: {type: array, items: {type: string}}
        resources:
          type: array
          items:
            description: CPU is in threads of speed 1.0, and memory in bytes
            type: object
            required: [resource, used, limit, peak, growth_per_day, days_left]
            properties:
              resource: {type: string, enum: [cpu, memory, allocated_memory]}
              used: {type: number}
              limit: {type: number}
              peak: {type: number, nullable: true}
              growth_per_day: {type: number, nullable: true}
              days_left: {type: integer, nullable: true}
        trend:
          type: object
          required: [days, full_at, resource, text]
          properties:
            days: {type: integer}
            full_at: {type: string, format: date-time, nullable: true}
            resource: {type: string, nullable: true}
            text: {type: string}
    ContainerPlacement:
      type: object
      required: [vm, host, reason]
      properties:
        vm: {type: string}
        host: {type: string}
        reason: {type: string}
    QueueModel:
      type: object
      required: ["n", smallest, largest, lambda, mu, rho, n_d, n_w, t_w_s, traffic]
      properties:
        "n": {type: integer}
        smallest: {type: string, nullable: true}
        largest: {type: string, nullable: true}
        lambda: {type: number, nullable: true}
        mu: {type: number, nullable: true}
        rho: {type: number, nullable: true}
        n_d: {type: integer}
        n_w: {type: number, nullable: true}
        t_w_s: {type: number, nullable: true}
        traffic:
          type: array
          items:
            type: object
            required: [template, lambda, mu]
            properties:
              template: {type: string, nullable: true}
              lambda: {type: number, nullable: true}
              mu: {type: number, nullable: true}
    ClusterFile:
      type: object
      description: See cluster-file.md.
      required: [version, hosts]
    Examination:
      type: object
      required: [findings, migration]
      properties:
        findings:
          type: array
          items:
            type: object
            required: [check, level, subject, message, advice]
            properties:
              check: {type: string}
              level: {type: string, enum: [ok, note, warning, problem]}
              subject: {type: string, nullable: true}
              message: {type: string}
              advice: {type: string, nullable: true}
        migration:
          type: object
          required: [tls, encrypted, hosts]
          properties:
            tls: {type: boolean, description: migration.tls is true.}
            encrypted: {type: boolean, description: migration.tls is not false.}
            hosts:
              type: array
              items:
                type: object
                required: [name, uri, peer_uri, migration_address, qemu_tls]
                properties:
                  name: {type: string}
                  uri: {type: string}
                  peer_uri: {type: string}
                  migration_address: {type: string, nullable: true}
                  qemu_tls: {type: boolean, description: Its QEMU has certificates for migration.}
    LoadSeries:
      type: object
      required: [since, until, step_s, points]
      properties:
        since: {type: string, format: date-time}
        until: {type: string, format: date-time}
        step_s: {type: number}
        used_kwh: {type: number}
        saved_kwh: {type: number}
        points:
          type: array
          items:
            type: object
            required: [time, span_s, recorded_s]
            properties:
              time: {type: string, format: date-time}
              span_s: {type: number}
              recorded_s: {type: number}
              cpu: {type: number, nullable: true}
              memory: {type: number, nullable: true}
              hosts_on: {type: number, nullable: true}
              hosts_off: {type: number, nullable: true}
              hosts_unknown: {type: number, nullable: true}
              active_vms: {type: number, nullable: true}
              watts: {type: number, nullable: true}
              saved_watts: {type: number, nullable: true}
              vm_cpu_used: {type: number, nullable: true}
              vm_memory_used_bytes: {type: number, nullable: true}
              vm_memory_bytes: {type: number, nullable: true}
              "on": {type: number, nullable: true}
              cpu_other: {type: number, nullable: true}
              memory_other_bytes: {type: number, nullable: true}
              cpu_used: {type: number, nullable: true}
              memory_used_bytes: {type: number, nullable: true}
    LoadNames:
      type: object
      required: [since, until, step_s, hosts, vms]
      properties:
        since: {type: string, format: date-time, nullable: true}
        until: {type: string, format: date-time, nullable: true}
        step_s: {type: number, nullable: true}
        hosts:
          type: array
          items:
            type: object
            required: [id, name]
            properties:
              id: {type: integer}
              name: {type: string}
        vms:
          type: array
          items:
            type: object
            required: [id, name, uuid, vcpus, memory_bytes, movable, template]
            properties:
              id: {type: integer}
              name: {type: string}
              uuid: {type: string, nullable: true}
              vcpus: {type: integer}
              memory_bytes: {type: integer}
              movable: {$ref: "#/components/schemas/Movable"}
              template: {type: string, nullable: true}
    LoadFrames:
      type: object
      required: [columns, next, frames]
      properties:
        columns: {type: array, items: {type: string}}
        next: {type: string, format: date-time, nullable: true}
        frames:
          type: array
          items:
            type: object
            required: [time, span_s, recorded_s, rows]
            properties:
              time: {type: string, format: date-time}
              span_s: {type: number}
              recorded_s: {type: number}
              rows: {type: array, items: {type: array, items: {type: number, nullable: true}}}
