# `dashboard.schemas` adds the version, and the schemas that come from structs.
openapi: 3.1.0
info:
  title: Cyclescope
  description: >-
    Upload a cluster dump, follow its replay and fetch the report. Cycles also stream from the WebSocket
    `/ws/replays/{id}?after=N`, as `Message` objects. A recorded cluster's `ClusterState` streams from
    `/ws/clusters/{id}`.
security: [{token: []}, {}]
paths:
  /api/replays:
    get:
      operationId: listReplays
      summary: List your replays and the team's, newest first
      parameters:
        - {name: offset, in: query, schema: {type: integer, minimum: 0}}
      responses:
        "200":
          description: Up to 100 replays, and the address of the next page.
          content: {application/json: {schema: {$ref: "#/components/schemas/Listing"}}}
        default: &error
          $ref: "#/components/responses/Error"
    post:
      operationId: createReplay
      summary: Upload files to replay, or an exported replay to import
      requestBody:
        required: true
        content:
          multipart/form-data:
            schema:
              type: object
              properties:
                files: {type: array, items: {type: string, contentMediaType: application/octet-stream}}
                text: {type: string, description: Read like one more file.}
                name: {type: string, description: "Default: the names of the files."}
                redact: {type: string, enum: ["0", "1"], description: Replace names before anything is stored.}
      responses:
        "202":
          description: Stored and queued. It will end as done, failed or cancelled.
          content: {application/json: {schema: {$ref: "#/components/schemas/Accepted"}}}
        default: *error
  /api/replays/{id}:
    parameters: &replay
      - &id {name: id, in: path, required: true, schema: {type: string}}
      - &key {name: key, in: query, description: The key of a share link., schema: {type: string}}
    get:
      operationId: getReplay
      summary: See how a replay is going
      responses: &state
        "200":
          description: The replay.
          content: {application/json: {schema: {$ref: "#/components/schemas/State"}}}
        default: *error
    patch:
      operationId: renameReplay
      summary: Rename a replay
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Rename"}}}
      responses: *state
    delete:
      operationId: deleteReplay
      summary: Delete a replay, but not its forks
      responses:
        "204": {description: Deleted.}
        default: *error
  /api/replays/{id}/cancel:
    parameters: *replay
    post:
      operationId: cancelReplay
      summary: Stop a run and its searches, and keep the cycles so far
      responses: *state
  /api/replays/{id}/report:
    parameters: *replay
    get:
      operationId: getReport
      summary: Fetch the report
      description: It exists once `hasReport` is true, and is final once the status is `done`.
      responses:
        "200":
          description: What `cyclescope replay --json` prints.
          content: {application/json: {schema: {$ref: "#/components/schemas/Report"}}}
        default: *error
  /api/replays/{id}/overview:
    parameters: *replay
    get:
      operationId: getOverview
      summary: Fetch what is used, idle and down at the end, each team's quota, and the waiting workloads by cause
      responses:
        "200":
          description: The overview, in the units of a report's `requests`.
          content: {application/json: {schema: {$ref: "#/components/schemas/Overview"}}}
        default: *error
  /api/replays/{id}/export:
    parameters: *replay
    get:
      operationId: exportReplay
      summary: Download a finished replay as one file
      responses:
        "200":
          description: A file that any instance of this or a later release imports.
          content: {application/octet-stream: {}}
        default: *error
  /api/replays/{id}/upgrade:
    parameters:
      - *id
      - *key
      - name: to
        in: query
        description: The other release of Kueue. By default the newest, or main if the cluster runs the newest.
        schema: {type: string, examples: [v0.19.2]}
    post:
      operationId: startUpgrade
      summary: Start comparing the cluster's release of Kueue with another
      responses:
        "202": &job
          description: The job's state. Its `result` is what the command prints with `--json`.
          content: {application/json: {schema: {$ref: "#/components/schemas/Job"}}}
        default: *error
    get:
      operationId: getUpgrade
      summary: Follow that comparison, and fetch its result
      responses: &jobState
        "200": *job
        default: *error
    delete:
      operationId: stopUpgrade
      summary: Stop it
      responses: *jobState
  /api/replays/{id}/usage:
    parameters: &usage
      - *id
      - *key
      - &from
        name: from
        in: query
        description: Where the window begins. An RFC 3339 time, a date, or a span such as 2d before the record's end.
        schema: {type: string, examples: [2d]}
      - &to
        name: to
        in: query
        description: Where it ends, in the same forms.
        schema: {type: string}
      - name: by
        in: query
        description: The rows of the page and of the CSV. The JSON has all four.
        schema: {enum: [queue, local-queue, cohort, priority]}
    post:
      operationId: startUsage
      summary: Start adding up what each team used and waited
      responses: &jobStarted
        "202": *job
        default: *error
    get: {operationId: getUsage, summary: Follow that job and fetch the usage, responses: *jobState}
    delete: {operationId: stopUsage, summary: Stop it, responses: *jobState}
  /api/replays/{id}/usage.csv:
    parameters: *usage
    get:
      operationId: getUsageCsv
      summary: A usage that has been added up, with a row for each group
      responses:
        "200":
          description: What `cyclescope usage --csv` prints.
          content: {text/csv; charset=utf-8: {}}
        default: *error
  /api/replays/{id}/starts:
    parameters: [*id, *key]
    post: {operationId: startStarts, summary: Start estimating when each waiting workload starts, responses: *jobStarted}
    get: {operationId: getStarts, summary: Follow that job and fetch the start times, responses: *jobState}
    delete: {operationId: stopStarts, summary: Stop it, responses: *jobState}
  /api/replays/{id}/changes:
    parameters: [*id]
    post:
      operationId: createChange
      summary: Store a change, stripped like any upload, for a plan or a check
      requestBody:
        required: true
        content:
          multipart/form-data:
            schema:
              type: object
              properties:
                files: {type: array, items: {type: string, contentMediaType: application/octet-stream}}
                text: {type: string, description: Pasted manifests or Helm values.}
                quota: {type: string, description: "In place of files: a ClusterQueue and a flavor, as research/h100."}
                more: {type: integer, description: "With `quota`, how many more GPUs it gets."}
      responses:
        "201":
          description: The change's id.
          content: {application/json: {schema: {type: object, required: [change], properties: {change: {type: string}}}}}
        default: *error
  /api/replays/{id}/plan:
    parameters:
      - *id
      - *key
      - &change
        name: change
        in: query
        required: true
        description: The id of a stored change.
        schema: {type: string}
      - *from
      - *to
    post: {operationId: startPlan, summary: Start replaying the record without and with the change, responses: *jobStarted}
    get: {operationId: getPlan, summary: Follow that job and fetch the plan, responses: *jobState}
    delete: {operationId: stopPlan, summary: Stop it, responses: *jobState}
  /api/replays/{id}/check:
    parameters: [*id, *key, *change]
    post: {operationId: startCheck, summary: Start checking the change as a whole configuration, responses: *jobStarted}
    get: {operationId: getCheck, summary: Follow that job and fetch the verdict, responses: *jobState}
    delete: {operationId: stopCheck, summary: Stop it, responses: *jobState}
  /r/{id}/whatif/forks:
    parameters: &subject
      - *id
      - *key
      - &finding
        name: finding
        in: query
        description: A finding's `id`, or its place in the report from 0.
        schema: {type: string, examples: ["0"]}
      - &workload
        name: workload
        in: query
        description: A workload as `namespace/name`, in place of a finding.
        schema: {type: string}
    post:
      operationId: forkReplay
      summary: Replay the cluster with changes, from the start or from a cycle
      description: Only `fix` needs the query, which names what the fix was searched for.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/ForkRequest"}}}
      responses:
        "202":
          description: The fork is a replay of its own, stored and queued.
          content: {application/json: {schema: {$ref: "#/components/schemas/Forked"}}}
        default: *error
  /r/{id}/whatif/fixes:
    parameters: *subject
    post:
      operationId: startFixSearch
      summary: Start searching for changes that cure a finding, or admit a workload
      responses:
        "202": &fixes
          description: The search's state, with the proven fixes once it is done.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Job"
                properties: {result: {anyOf: [{$ref: "#/components/schemas/Found"}, {type: "null"}]}}
        default: *error
    get:
      operationId: getFixSearch
      summary: Follow that search, and fetch its fixes
      responses: &fixesState
        "200": *fixes
        default: *error
    delete:
      operationId: stopFixSearch
      summary: Stop it
      responses: *fixesState
  /r/{id}/whatif/shrink:
    parameters:
      - *id
      - *key
      - *finding
      - *workload
      - {name: redact, in: query, description: Replace names., schema: {type: string, enum: ["0", "1"]}}
    post:
      operationId: startShrinking
      summary: Start reducing the cluster to a minimal one with the same finding, or the same answer for a workload
      responses:
        "202": &shrunk
          description: The job's state, with the minimal dump once it is done.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Job"
                properties: {result: {anyOf: [{$ref: "#/components/schemas/Attachment"}, {type: "null"}]}}
        default: *error
    get:
      operationId: getShrinking
      summary: Follow that job, and fetch the dump
      responses: &shrunkState
        "200": *shrunk
        default: *error
    delete:
      operationId: stopShrinking
      summary: Stop it
      responses: *shrunkState
  /api/replays/{id}/sharing:
    parameters: *replay
    get:
      operationId: getSharing
      summary: See whom your replay is shared with
      responses: &sharing
        "200":
          description: Whether the team sees it, and its link.
          content: {application/json: {schema: {$ref: "#/components/schemas/Sharing"}}}
        default: *error
    patch:
      operationId: changeSharing
      summary: Share a replay, or stop
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/SharingChange"}}}
      responses: *sharing
  /api/clusters:
    get:
      operationId: listClusters
      summary: List the recorded clusters that you may read
      responses:
        "200":
          description: The clusters. Here and below, times are seconds since 1970.
          content:
            application/json:
              schema:
                type: object
                required: [clusters]
                properties: {clusters: {type: array, items: {$ref: "#/components/schemas/ClusterState"}}}
        default: *error
  /api/clusters/{id}:
    parameters: *replay
    get:
      operationId: getCluster
      summary: See how a cluster's recording is going
      responses: &cluster
        "200":
          description: The cluster.
          content: {application/json: {schema: {$ref: "#/components/schemas/ClusterState"}}}
        default: *error
    patch:
      operationId: renameCluster
      summary: Rename a cluster
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Rename"}}}
      responses: *cluster
    delete:
      operationId: deleteCluster
      summary: Delete a cluster's history, but not the replays of its stretches
      responses:
        "204": {description: Deleted.}
        default: *error
  /api/clusters/{id}/now:
    parameters: *replay
    get:
      operationId: getClusterNow
      summary: See who runs and who waits, and what the latest check found
      responses:
        "200":
          description: As of the end of the history. `check` has the `findings`, as in a report, and the `agreement`.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: "#/components/schemas/ClusterNow"
                  - {type: object, required: [check], properties: {check: {type: [object, "null"]}}}
        default: *error
  /api/clusters/{id}/strip:
    parameters: *replay
    get:
      operationId: getClusterStrip
      summary: Get the waits, evictions and shares of a stretch
      parameters:
        - {name: from, in: query, description: "A time, a date, or a span such as 2h.", schema: {type: string}}
        - {name: to, in: query, schema: {type: string}}
      responses:
        "200":
          description: The steps, with the stretch's `from`, `to` and `gaps`.
          content: {application/json: {schema: {$ref: "#/components/schemas/Strip"}}}
        default: *error
  /api/clusters/{id}/workloads:
    parameters: *replay
    get:
      operationId: findWorkloads
      summary: Find jobs by name, with their stories
      parameters:
        - {name: name, in: query, required: true, schema: {type: string, minLength: 1}}
      responses:
        "200":
          description: Up to 50, with whole names first and then the latest.
          content:
            application/json:
              schema:
                type: object
                required: [workloads]
                properties: {workloads: {type: array, items: {$ref: "#/components/schemas/Story"}}}
        default: *error
  /api/clusters/{id}/replays:
    parameters: *replay
    post:
      operationId: replayStretch
      summary: Make a replay of a stretch of the history
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/StretchRequest"}}}
      responses:
        "202":
          description: Stored and queued, or made before.
          content: {application/json: {schema: {$ref: "#/components/schemas/Accepted"}}}
        default: *error
  /api/clusters/{id}/sharing:
    parameters: *replay
    get:
      operationId: getClusterSharing
      summary: See whom your cluster's history is shared with
      responses: *sharing
    patch:
      operationId: changeClusterSharing
      summary: Share a cluster's history, or stop
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/SharingChange"}}}
      responses: *sharing
  /healthz:
    get:
      operationId: checkHealth
      summary: Check that the server and its database answer
      security: []
      responses:
        "200": &health
          description: "`ok`, or what is wrong."
          content:
            application/json:
              schema: {type: object, required: [status], properties: {status: {type: string}}}
        "503": *health
components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: An API token. Not needed where there is no login.}
  responses:
    Error:
      description: Refused.
      content:
        application/json:
          schema: {type: object, required: [error], properties: {error: {type: string}}}
  schemas:
    Job:
      type: object
      required: [status]
      properties:
        status: {enum: [none, running, done, failed, cancelled]}
        progress: {type: [string, "null"]}
        error: {type: [string, "null"]}
        result: {type: [object, "null"]}
    Message:
      type: object
      additionalProperties: false
      anyOf: [{required: [cycles]}, {required: [status]}]
      properties:
        status: {enum: [queued, running, done, failed, cancelled]}
        error: {type: string}
        hasReport: {type: boolean}
        cycles:
          type: array
          items:
            type: object
            required: [cycle]
            additionalProperties: false
            properties:
              cycle: {type: integer}
              at: {type: number, description: Seconds after the start.}
              outcomes: {type: object, additionalProperties: {type: integer}, description: Heads by outcome.}
              through: {type: integer, description: The last cycle of a folded repeat.}
              period: {type: integer}
