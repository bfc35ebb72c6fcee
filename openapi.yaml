openapi: 3.1.0
info:
  title: Tracewell
  version: 0.2.0
  description: |
    The Trace Server Protocol 0.6.0, as its clients use it, and three queries of Tracewell's own:
    `callgraph`, `explain` and `sql`. docs/api.md explains waiting, sampling, filters and
    configurations.

    Times are int64 nanoseconds, and can exceed 2^53. In a request, null means absent.
  license: {name: MIT, identifier: MIT}
servers:
  - url: http://localhost:8080/tsp/api
  - url: http://localhost:8080/token/{token}/tsp/api
    description: For clients that cannot set a header.
    variables:
      token: {default: TOKEN}
security:
  - {}
  - token: []
tags:
  - {name: Server}
  - {name: Access, description: docs/operations.md says what each role may do.}
  - {name: Traces}
  - {name: Experiments}
  - {name: Library, description: What is known of closed traces and experiments. See docs/library.md.}
  - {name: Queries, description: Questions about a whole experiment.}
  - {name: Outputs, description: The views of an experiment.}
  - {name: Scripts, description: What scripts read and write. See docs/scripting.md.}
  - {name: Time graphs}
  - {name: Charts}
  - {name: Tables}
  - {name: Bookmarks}
  - {name: Configurations, description: Those of the whole server.}

paths:
  /health:
    get:
      operationId: getHealth
      tags: [Server]
      summary: Tell whether the server is up
      security: []
      responses:
        "200":
          description: It is.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Health"}
        default: {$ref: "#/components/responses/Refused"}

  /identifier:
    get:
      operationId: getIdentifier
      tags: [Server]
      summary: Describe the server and its host
      responses:
        "200":
          description: The description.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Identifier"}
        default: {$ref: "#/components/responses/Refused"}

  /access:
    get:
      operationId: getAccess
      tags: [Access]
      summary: Tell who the caller is
      responses:
        "200":
          description: Without `--auth`, everyone is an admin with no name.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Access"}
        default: {$ref: "#/components/responses/Refused"}

  /tokens:
    get:
      operationId: listTokens
      tags: [Access]
      summary: List the tokens (admin, with `--auth`)
      responses:
        "200":
          description: Their names and roles, never the tokens themselves.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Token"}}
        default: {$ref: "#/components/responses/Refused"}
    post:
      operationId: addToken
      tags: [Access]
      summary: Make a token (admin, with `--auth`)
      requestBody: {$ref: "#/components/requestBodies/NewToken"}
      responses:
        "200":
          description: The only time that the token is shown.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Token"}
        "400": {$ref: "#/components/responses/Invalid"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Refused"}

  /tokens/{name}:
    parameters:
      - $ref: "#/components/parameters/name"
    delete:
      operationId: revokeToken
      tags: [Access]
      summary: Revoke a token (admin, with `--auth`)
      responses:
        "200":
          description: It no longer works.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Token"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /files:
    get:
      operationId: listFiles
      tags: [Traces]
      summary: List a folder under the trace roots
      parameters:
        - {name: path, in: query, description: "Without it, the roots are listed.", schema: {type: string}}
      responses:
        "200":
          description: Sorted by name, without hidden files or links that lead outside.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Listing"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "406": {$ref: "#/components/responses/Unreadable"}
        default: {$ref: "#/components/responses/Refused"}

  /uploads:
    get:
      operationId: listUploads
      tags: [Traces]
      summary: List the uploads
      responses:
        "200":
          description: Sorted by name.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Upload"}}
        default: {$ref: "#/components/responses/Refused"}

  /uploads/{name}:
    parameters:
      - $ref: "#/components/parameters/name"
    put:
      operationId: upload
      tags: [Traces]
      summary: Store a trace on the server, and record it
      parameters:
        - {name: if_taken, in: query, schema: {$ref: "#/components/schemas/IfTaken"}}
        - {name: open, in: query, description: Open all its traces as an experiment., schema: {type: boolean}}
        - {name: all, in: query, description: "Add all its traces, and make no experiment.", schema: {type: boolean}}
        - {name: tag, in: query, description: "Tags to add, with commas between.", schema: {type: string}}
        - {name: note, in: query, schema: {type: string}}
      requestBody:
        required: true
        description: A trace file, or a tar or zip archive. Only with `open` or `all` may that hold several traces.
        content:
          application/octet-stream: {}
      responses:
        "200":
          description: >-
            The trace, which is on disk and has the upload's name; with `open`, the experiment;
            or else with `all`, the traces.
            Sending the same bytes again gives the same one.
          content:
            application/json:
              schema:
                oneOf:
                  - $ref: "#/components/schemas/Trace"
                  - $ref: "#/components/schemas/Experiment"
                  - {type: array, items: {$ref: "#/components/schemas/Trace"}}
        "400": {$ref: "#/components/responses/Invalid"}
        "406": {$ref: "#/components/responses/Unreadable"}
        "409": {$ref: "#/components/responses/Conflict"}
        "501": {$ref: "#/components/responses/Unsupported"}
        default: {$ref: "#/components/responses/Refused"}
    delete:
      operationId: deleteUpload
      tags: [Traces]
      summary: Delete an upload, with its trace and index
      responses:
        "200":
          description: What was deleted.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Upload"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Refused"}

  /traces:
    get:
      operationId: listTraces
      tags: [Traces]
      summary: List the traces
      responses:
        "200":
          description: All are shown as CLOSED; their figures appear within an open experiment.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Trace"}}
        default: {$ref: "#/components/responses/Refused"}
    post:
      operationId: addTrace
      tags: [Traces]
      summary: Record a trace, without indexing it
      requestBody: {$ref: "#/components/requestBodies/NewTrace"}
      responses:
        "200":
          description: >-
            The trace. Posting it again gives the same one while the file holds the same recording;
            one that was recorded again is a new trace, with a new UUID.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Trace"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "406": {$ref: "#/components/responses/Unreadable"}
        "409": {$ref: "#/components/responses/Conflict"}
        "501": {$ref: "#/components/responses/Unsupported"}
        default: {$ref: "#/components/responses/Refused"}

  /traces/{uuid}:
    parameters:
      - $ref: "#/components/parameters/uuid"
    get:
      operationId: getTrace
      tags: [Traces]
      summary: Get a trace
      responses:
        "200":
          description: The trace, as CLOSED.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Trace"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}
    delete:
      operationId: deleteTrace
      tags: [Traces]
      summary: Forget a trace and its index
      responses:
        "200":
          description: The trace. Its own files are never touched.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Trace"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Refused"}

  /library/traces:
    get:
      operationId: searchTraces
      tags: [Library]
      summary: Search the traces, opening none
      parameters:
        - $ref: "#/components/parameters/search"
        - $ref: "#/components/parameters/tag"
        - $ref: "#/components/parameters/owner"
        - $ref: "#/components/parameters/state"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/before"
        - $ref: "#/components/parameters/sort"
        - $ref: "#/components/parameters/order"
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/limit"
        - {name: experiment, in: query, description: Only the traces of this one., schema: {$ref: "#/components/schemas/Uuid"}}
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/TracePage"}
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Refused"}

  /library/traces/{uuid}:
    parameters:
      - $ref: "#/components/parameters/uuid"
    get:
      operationId: getTraceEntry
      tags: [Library]
      summary: Get a trace's entry
      responses:
        "200":
          description: The entry.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/TraceEntry"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}
    patch:
      operationId: labelTrace
      tags: [Library]
      summary: Change a trace's tags or note
      requestBody: {$ref: "#/components/requestBodies/Labels"}
      responses:
        "200":
          description: The entry, changed.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/TraceEntry"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /library/experiments:
    get:
      operationId: searchExperiments
      tags: [Library]
      summary: Search the experiments, opening none
      parameters:
        - $ref: "#/components/parameters/search"
        - $ref: "#/components/parameters/tag"
        - $ref: "#/components/parameters/owner"
        - $ref: "#/components/parameters/state"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/before"
        - $ref: "#/components/parameters/sort"
        - $ref: "#/components/parameters/order"
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: One page. Words and tags also match through its traces.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ExperimentPage"}
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Refused"}

  /library/experiments/{expUUID}:
    parameters:
      - $ref: "#/components/parameters/expUUID"
    get:
      operationId: getExperimentEntry
      tags: [Library]
      summary: Get an experiment's entry
      responses:
        "200":
          description: The entry.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ExperimentEntry"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}
    patch:
      operationId: labelExperiment
      tags: [Library]
      summary: Change an experiment's note, or the tags of all its traces
      requestBody: {$ref: "#/components/requestBodies/Labels"}
      responses:
        "200":
          description: The entry, changed.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ExperimentEntry"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /library/tags:
    get:
      operationId: listTags
      tags: [Library]
      summary: List the tags in use
      responses:
        "200":
          description: Sorted by name.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/TagCount"}}
        default: {$ref: "#/components/responses/Refused"}

  /experiments:
    get:
      operationId: listExperiments
      tags: [Experiments]
      summary: List the experiments, opening none
      responses:
        "200":
          description: The experiments.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Experiment"}}
        default: {$ref: "#/components/responses/Refused"}
    post:
      operationId: addExperiment
      tags: [Experiments]
      summary: Open traces together, and start indexing them
      requestBody: {$ref: "#/components/requestBodies/NewExperiment"}
      responses:
        "200":
          description: The experiment, usually still RUNNING. The same name and traces give the same one.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Experiment"}
        "204": {$ref: "#/components/responses/UnknownTrace"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "406": {$ref: "#/components/responses/Unreadable"}
        "409": {$ref: "#/components/responses/Conflict"}
        "501": {$ref: "#/components/responses/Unsupported"}
        default: {$ref: "#/components/responses/Refused"}

  /experiments/{expUUID}:
    parameters:
      - $ref: "#/components/parameters/expUUID"
    get:
      operationId: getExperiment
      tags: [Experiments]
      summary: Get an experiment
      responses:
        "200":
          description: It is opened if need be, and sources that have changed are indexed again.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Experiment"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}
    delete:
      operationId: deleteExperiment
      tags: [Experiments]
      summary: Delete an experiment, with its bookmarks and configurations
      parameters:
        - {name: purge, in: query, description: "Also delete the traces, indexes and uploads that only it uses.", schema: {type: boolean}}
      responses:
        "200":
          description: The experiment, as CLOSED.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Experiment"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /experiments/{expUUID}/callgraph:
    parameters:
      - $ref: "#/components/parameters/expUUID"
    post:
      operationId: getCallGraph
      tags: [Queries]
      summary: Merge calls by their path
      requestBody: {$ref: "#/components/requestBodies/CallGraph"}
      responses:
        "200":
          description: The call graph.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/CallGraphAnswer"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /experiments/{expUUID}/explain:
    parameters:
      - $ref: "#/components/parameters/expUUID"
    post:
      operationId: explain
      tags: [Queries]
      summary: Tell where the time of a thread, call or span went, and what it waited for
      requestBody: {$ref: "#/components/requestBodies/Explain"}
      responses:
        "200":
          description: The split of its time, and its critical path.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ExplainAnswer"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /experiments/{expUUID}/compare:
    parameters:
      - $ref: "#/components/parameters/expUUID"
    post:
      operationId: compareRuns
      tags: [Queries]
      summary: Rank the regressions of runs against a baseline's, and judge them
      description: Each run is an experiment, and this one is the first new run.
      requestBody: {$ref: "#/components/requestBodies/Compare"}
      responses:
        "200":
          description: The call paths, the worst change first.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/CompareAnswer"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /experiments/{expUUID}/findings:
    parameters:
      - $ref: "#/components/parameters/expUUID"
    post:
      operationId: listFindings
      tags: [Queries]
      summary: List what cost the most time, and why
      requestBody: {$ref: "#/components/requestBodies/Findings"}
      responses:
        "200":
          description: The findings. A healthy trace has none.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/FindingsAnswer"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /experiments/{expUUID}/slow_calls:
    parameters:
      - $ref: "#/components/parameters/expUUID"
    post:
      operationId: listSlowCalls
      tags: [Queries]
      summary: List the calls that most exceeded the others of their name
      requestBody: {$ref: "#/components/requestBodies/SlowCalls"}
      responses:
        "200":
          description: The slowest first.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/SlowCallsAnswer"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /experiments/{expUUID}/call:
    parameters:
      - $ref: "#/components/parameters/expUUID"
    post:
      operationId: getCall
      tags: [Queries]
      summary: Describe one call, with its caller and callees
      requestBody: {$ref: "#/components/requestBodies/Call"}
      responses:
        "200":
          description: The call and its relatives.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/CallAnswer"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /experiments/{expUUID}/links:
    parameters:
      - $ref: "#/components/parameters/expUUID"
    post:
      operationId: listLinks
      tags: [Queries]
      summary: List the links into and out of one call
      requestBody: {$ref: "#/components/requestBodies/Links"}
      responses:
        "200":
          description: What caused the call, and what it caused.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/LinksAnswer"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /experiments/{expUUID}/sql:
    parameters:
      - $ref: "#/components/parameters/expUUID"
    post:
      operationId: runSql
      tags: [Queries]
      summary: Run one read-only SQLite statement
      requestBody: {$ref: "#/components/requestBodies/Sql"}
      responses:
        "200":
          description: The rows. FAILED if a limit on time, memory or disk was passed.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/SqlAnswer"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /experiments/{expUUID}/export:
    parameters:
      - $ref: "#/components/parameters/expUUID"
    post:
      operationId: exportRows
      tags: [Queries]
      summary: Download a whole table, or all the rows of a query, as a file
      description: It waits for the index. A limit that is passed is a 406, never a short file.
      requestBody: {$ref: "#/components/requestBodies/Export"}
      responses:
        "200": {$ref: "#/components/responses/File"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /experiments/{expUUID}/tables:
    parameters:
      - $ref: "#/components/parameters/expUUID"
    get:
      operationId: listTables
      tags: [Queries]
      summary: List the SQL tables and their columns
      description: The list is the same for every experiment, and does not wait for an index.
      responses:
        "200":
          description: The tables.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/SqlTable"}}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /experiments/{expUUID}/events:
    parameters:
      - $ref: "#/components/parameters/expUUID"
    post:
      operationId: readEvents
      tags: [Scripts]
      summary: Read a page of one trace's events
      description: >-
        A page ends after `max_events`, about 8 MiB, or about two million events looked at, so
        it may be empty though more follow. Times are the trace's own, without its offset.
      requestBody: {$ref: "#/components/requestBodies/Events"}
      responses:
        "200":
          description: The events that pass the filter, in order.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/EventsAnswer"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /experiments/{expUUID}/state:
    parameters:
      - $ref: "#/components/parameters/expUUID"
    post:
      operationId: queryState
      tags: [Scripts]
      summary: Read an attribute of a built-in analysis at a time
      requestBody: {$ref: "#/components/requestBodies/StateQuery"}
      responses:
        "200":
          description: The value, and the interval in which it holds.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/StateAnswer"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /experiments/{expUUID}/writers:
    parameters:
      - $ref: "#/components/parameters/expUUID"
    post:
      operationId: openWriter
      tags: [Scripts]
      summary: Start writing a named result
      description: >-
        Nothing shows until the commit. It ends any open writer of the same name. The server
        holds 16; one that is idle for a minute gives way to a new one, and after an hour it expires.
      requestBody: {$ref: "#/components/requestBodies/NewWriter"}
      responses:
        "200":
          description: The id of the writer.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Handle"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "406": {$ref: "#/components/responses/OverLimit"}
        "409": {$ref: "#/components/responses/WriterConflict"}
        default: {$ref: "#/components/responses/Refused"}

  /experiments/{expUUID}/writers/{writerId}:
    parameters:
      - $ref: "#/components/parameters/expUUID"
      - $ref: "#/components/parameters/writerId"
    delete:
      operationId: discardWriter
      tags: [Scripts]
      summary: Drop a writer and its changes
      responses:
        "200":
          description: The id of the writer.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Handle"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /experiments/{expUUID}/writers/{writerId}/changes:
    parameters:
      - $ref: "#/components/parameters/expUUID"
      - $ref: "#/components/parameters/writerId"
    post:
      operationId: writeChanges
      tags: [Scripts]
      summary: Add a batch of changes
      requestBody: {$ref: "#/components/requestBodies/Changes"}
      responses:
        "200":
          description: The id of the writer.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Handle"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "406": {$ref: "#/components/responses/OverLimit"}
        "409": {$ref: "#/components/responses/WriterConflict"}
        default: {$ref: "#/components/responses/Refused"}

  /experiments/{expUUID}/writers/{writerId}/commit:
    parameters:
      - $ref: "#/components/parameters/expUUID"
      - $ref: "#/components/parameters/writerId"
    post:
      operationId: commitWriter
      tags: [Scripts]
      summary: Make the changes the result of their name
      description: >-
        It ends the writer, whatever the answer. A change that is not valid, such as time running
        backwards, is a 400 with its number from 1, and leaves the earlier result as it was.
      requestBody: {$ref: "#/components/requestBodies/Commit"}
      responses:
        "200":
          description: The id of its time graph, which a replacement keeps. The result is durable.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Handle"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "406": {$ref: "#/components/responses/OverLimit"}
        "409": {$ref: "#/components/responses/WriterConflict"}
        default: {$ref: "#/components/responses/Refused"}

  /experiments/{expUUID}/outputs:
    parameters:
      - $ref: "#/components/parameters/expUUID"
    get:
      operationId: listOutputs
      tags: [Outputs]
      summary: List the outputs
      responses:
        "200":
          description: By name, and then the derived ones, oldest first. It waits for indexing.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Output"}}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /experiments/{expUUID}/outputs/markerSets:
    parameters:
      - $ref: "#/components/parameters/expUUID"
    get:
      operationId: listMarkerSets
      tags: [Time graphs]
      summary: List the marker sets
      responses:
        "200":
          description: Those of the server, and then those of the experiment.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/MarkerSetsAnswer"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /experiments/{expUUID}/outputs/{outputId}:
    parameters:
      - $ref: "#/components/parameters/expUUID"
      - $ref: "#/components/parameters/outputId"
    get:
      operationId: getOutput
      tags: [Outputs]
      summary: Get an output
      responses:
        "200":
          description: Its descriptor.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Output"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}
    post:
      operationId: deriveOutput
      tags: [Outputs]
      summary: Derive an output from this one
      requestBody: {$ref: "#/components/requestBodies/Configuration"}
      responses:
        "200":
          description: The new output, which may have children.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Output"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /experiments/{expUUID}/outputs/{outputId}/{derivedOutputId}:
    parameters:
      - $ref: "#/components/parameters/expUUID"
      - $ref: "#/components/parameters/outputId"
      - $ref: "#/components/parameters/derivedOutputId"
    delete:
      operationId: deleteDerivedOutput
      tags: [Outputs]
      summary: Delete a derived output, and all under it
      responses:
        "200":
          description: The output that was deleted.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Output"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /experiments/{expUUID}/outputs/{outputId}/rebuild:
    parameters:
      - $ref: "#/components/parameters/expUUID"
      - $ref: "#/components/parameters/outputId"
    post:
      operationId: rebuildScript
      tags: [Scripts]
      summary: Run a Lua script again, at its next use
      requestBody: {$ref: "#/components/requestBodies/Nothing"}
      responses:
        "200":
          description: The id of the output, which stays the same.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Handle"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /experiments/{expUUID}/outputs/{outputId}/script:
    parameters:
      - $ref: "#/components/parameters/expUUID"
      - $ref: "#/components/parameters/outputId"
    get:
      operationId: getScript
      tags: [Scripts]
      summary: Read a Lua script back, with the state of its run
      responses:
        "200":
          description: The script. Asking does not start it.
          content:
            application/json:
              schema:
                type: object
                required: [source, arguments, status]
                properties:
                  source: {type: string}
                  arguments: {type: string, description: "A JSON object as text, with every digit."}
                  timeout_ms: {type: integer}
                  trace: {type: string}
                  status: {type: string, enum: [unstarted, running, done, failed]}
                  error: {type: string, description: Why it failed.}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /experiments/{expUUID}/outputs/{outputId}/stop:
    parameters:
      - $ref: "#/components/parameters/expUUID"
      - $ref: "#/components/parameters/outputId"
    post:
      operationId: stopScript
      tags: [Scripts]
      summary: End the run of a Lua script, which then counts as failed
      requestBody: {$ref: "#/components/requestBodies/Nothing"}
      responses:
        "200":
          description: The id of the output. A script that is not running stays as it is.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Handle"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /experiments/{expUUID}/outputs/{outputId}/promote:
    parameters:
      - $ref: "#/components/parameters/expUUID"
      - $ref: "#/components/parameters/outputId"
    post:
      operationId: promoteScript
      tags: [Scripts]
      summary: Put this Lua script in the place of another, if it runs well
      description: >-
        Waits for the run. If that fails, the answer is a 406 with the reason, and nothing changes.
        Otherwise the other script keeps its id and name and gets this one's parameters and result,
        and this one is deleted.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [parameters]
              properties:
                parameters:
                  type: object
                  required: [replaces]
                  properties:
                    replaces: {type: string, description: The other script's output id.}
      responses:
        "200":
          description: The id of the other script's output.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Handle"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /experiments/{expUUID}/outputs/{outputId}/configTypes:
    parameters:
      - $ref: "#/components/parameters/expUUID"
      - $ref: "#/components/parameters/outputId"
    get:
      operationId: listOutputConfigTypes
      tags: [Outputs]
      summary: List what can be derived from an output
      responses:
        "200":
          description: The types, which may be none.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/ConfigurationType"}}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /experiments/{expUUID}/outputs/{outputId}/configTypes/{typeId}:
    parameters:
      - $ref: "#/components/parameters/expUUID"
      - $ref: "#/components/parameters/outputId"
      - $ref: "#/components/parameters/typeId"
    get:
      operationId: getOutputConfigType
      tags: [Outputs]
      summary: Get one of the types that an output offers
      responses:
        "200":
          description: The type.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ConfigurationType"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /experiments/{expUUID}/outputs/{outputId}/style:
    parameters:
      - $ref: "#/components/parameters/expUUID"
      - $ref: "#/components/parameters/outputId"
    post:
      operationId: getStyles
      tags: [Time graphs]
      summary: Get the styles that states and annotations refer to
      requestBody: {$ref: "#/components/requestBodies/Nothing"}
      responses:
        "200":
          description: The styles. They never change, so this does not wait for indexing.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/StylesAnswer"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "405": {$ref: "#/components/responses/WrongOutput"}
        default: {$ref: "#/components/responses/Refused"}

  /experiments/{expUUID}/outputs/{outputId}/annotations:
    parameters:
      - $ref: "#/components/parameters/expUUID"
      - $ref: "#/components/parameters/outputId"
    get:
      operationId: listAnnotationCategories
      tags: [Time graphs]
      summary: List the categories of annotations
      parameters:
        - name: markerSetId
          in: query
          description: Adds the categories of this set. An unknown id, such as -1, adds none.
          schema: {type: string}
      responses:
        "200":
          description: The categories.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/CategoriesAnswer"}
        "404": {$ref: "#/components/responses/NotFound"}
        "405": {$ref: "#/components/responses/WrongOutput"}
        default: {$ref: "#/components/responses/Refused"}
    post:
      operationId: getAnnotations
      tags: [Time graphs]
      summary: Get the instants, lost events and markers in a range
      requestBody: {$ref: "#/components/requestBodies/Annotations"}
      responses:
        "200":
          description: The annotations, by category.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/AnnotationsAnswer"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "405": {$ref: "#/components/responses/WrongOutput"}
        default: {$ref: "#/components/responses/Refused"}

  /experiments/{expUUID}/outputs/timeGraph/{outputId}/tree:
    parameters:
      - $ref: "#/components/parameters/expUUID"
      - $ref: "#/components/parameters/outputId"
    post:
      operationId: getTimeGraphTree
      tags: [Time graphs]
      summary: Get the tree of a time graph
      requestBody: {$ref: "#/components/requestBodies/Tree"}
      responses:
        "200":
          description: The entries. RUNNING while the trace is being indexed.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/TreeAnswer"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "405": {$ref: "#/components/responses/WrongOutput"}
        default: {$ref: "#/components/responses/Refused"}

  /experiments/{expUUID}/outputs/timeGraph/{outputId}/states:
    parameters:
      - $ref: "#/components/parameters/expUUID"
      - $ref: "#/components/parameters/outputId"
    post:
      operationId: getStates
      tags: [Time graphs]
      summary: Get the states of some rows
      requestBody: {$ref: "#/components/requestBodies/States"}
      responses:
        "200":
          description: A row for each requested entry that has states.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/StatesAnswer"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "405": {$ref: "#/components/responses/WrongOutput"}
        default: {$ref: "#/components/responses/Refused"}

  /experiments/{expUUID}/outputs/timeGraph/{outputId}/arrows:
    parameters:
      - $ref: "#/components/parameters/expUUID"
      - $ref: "#/components/parameters/outputId"
    post:
      operationId: getArrows
      tags: [Time graphs]
      summary: Get the arrows in a range
      requestBody: {$ref: "#/components/requestBodies/Arrows"}
      responses:
        "200":
          description: The arrows of all rows.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ArrowsAnswer"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "405": {$ref: "#/components/responses/WrongOutput"}
        default: {$ref: "#/components/responses/Refused"}

  /experiments/{expUUID}/outputs/timeGraph/{outputId}/tooltip:
    parameters:
      - $ref: "#/components/parameters/expUUID"
      - $ref: "#/components/parameters/outputId"
    post:
      operationId: getTooltip
      tags: [Time graphs]
      summary: Describe the state or annotation at a time
      requestBody: {$ref: "#/components/requestBodies/Tooltip"}
      responses:
        "200":
          description: Names and values, which may be none.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/TooltipAnswer"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "405": {$ref: "#/components/responses/WrongOutput"}
        default: {$ref: "#/components/responses/Refused"}

  /experiments/{expUUID}/outputs/timeGraph/{outputId}/search:
    parameters:
      - $ref: "#/components/parameters/expUUID"
      - $ref: "#/components/parameters/outputId"
    post:
      operationId: searchStates
      tags: [Time graphs]
      summary: Count and list the states and instants that have a name
      requestBody: {$ref: "#/components/requestBodies/Search"}
      responses:
        "200":
          description: The count, and the matches nearest to `from`. FAILED after 20 s of processor time.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/SearchAnswer"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "405": {$ref: "#/components/responses/WrongOutput"}
        default: {$ref: "#/components/responses/Refused"}

  /experiments/{expUUID}/outputs/XY/{outputId}/tree:
    parameters:
      - $ref: "#/components/parameters/expUUID"
      - $ref: "#/components/parameters/outputId"
    post:
      operationId: getXyTree
      tags: [Charts]
      summary: Get the tree of a chart over time
      requestBody: {$ref: "#/components/requestBodies/Tree"}
      responses:
        "200":
          description: The entries. RUNNING while the trace is being indexed.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/TreeAnswer"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "405": {$ref: "#/components/responses/WrongOutput"}
        default: {$ref: "#/components/responses/Refused"}

  /experiments/{expUUID}/outputs/XY/{outputId}/xy:
    parameters:
      - $ref: "#/components/parameters/expUUID"
      - $ref: "#/components/parameters/outputId"
    post:
      operationId: getXy
      tags: [Charts]
      summary: Get the series of a chart over time
      requestBody: {$ref: "#/components/requestBodies/Series"}
      responses:
        "200":
          description: The series.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/SeriesAnswer"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "405": {$ref: "#/components/responses/WrongOutput"}
        default: {$ref: "#/components/responses/Refused"}

  /experiments/{expUUID}/outputs/genericXY/{outputId}/tree:
    parameters:
      - $ref: "#/components/parameters/expUUID"
      - $ref: "#/components/parameters/outputId"
    post:
      operationId: getGenericXyTree
      tags: [Charts]
      summary: Get the tree of a chart whose x axis is not time
      requestBody: {$ref: "#/components/requestBodies/Tree"}
      responses:
        "200":
          description: The entries. RUNNING while the trace is being indexed.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/TreeAnswer"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "405": {$ref: "#/components/responses/WrongOutput"}
        default: {$ref: "#/components/responses/Refused"}

  /experiments/{expUUID}/outputs/genericXY/{outputId}/xy:
    parameters:
      - $ref: "#/components/parameters/expUUID"
      - $ref: "#/components/parameters/outputId"
    post:
      operationId: getGenericXy
      tags: [Charts]
      summary: Get the series of a chart whose x axis is not time
      requestBody: {$ref: "#/components/requestBodies/Series"}
      responses:
        "200":
          description: The series.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/SeriesAnswer"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "405": {$ref: "#/components/responses/WrongOutput"}
        default: {$ref: "#/components/responses/Refused"}

  /experiments/{expUUID}/outputs/data/{outputId}/tree:
    parameters:
      - $ref: "#/components/parameters/expUUID"
      - $ref: "#/components/parameters/outputId"
    post:
      operationId: getDataTree
      tags: [Tables]
      summary: Get a tree of figures, such as statistics
      requestBody: {$ref: "#/components/requestBodies/Tree"}
      responses:
        "200":
          description: The entries. RUNNING while the trace is being indexed.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/TreeAnswer"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "405": {$ref: "#/components/responses/WrongOutput"}
        default: {$ref: "#/components/responses/Refused"}

  /experiments/{expUUID}/outputs/data/{outputId}/export:
    parameters:
      - $ref: "#/components/parameters/expUUID"
      - $ref: "#/components/parameters/outputId"
    post:
      operationId: exportTree
      tags: [Tables]
      summary: Download a data tree as a file, with a row for each entry
      requestBody: {$ref: "#/components/requestBodies/TreeExport"}
      responses:
        "200": {$ref: "#/components/responses/File"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "405": {$ref: "#/components/responses/WrongOutput"}
        default: {$ref: "#/components/responses/Refused"}

  /experiments/{expUUID}/outputs/table/{outputId}/columns:
    parameters:
      - $ref: "#/components/parameters/expUUID"
      - $ref: "#/components/parameters/outputId"
    post:
      operationId: getColumns
      tags: [Tables]
      summary: Get the columns of a table
      requestBody: {$ref: "#/components/requestBodies/Nothing"}
      responses:
        "200":
          description: The columns.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ColumnsAnswer"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "405": {$ref: "#/components/responses/WrongOutput"}
        default: {$ref: "#/components/responses/Refused"}

  /experiments/{expUUID}/outputs/table/{outputId}/lines:
    parameters:
      - $ref: "#/components/parameters/expUUID"
      - $ref: "#/components/parameters/outputId"
    post:
      operationId: getLines
      tags: [Tables]
      summary: Get lines of a table by rank, time or search
      requestBody: {$ref: "#/components/requestBodies/Lines"}
      responses:
        "200":
          description: The lines.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/LinesAnswer"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "405": {$ref: "#/components/responses/WrongOutput"}
        default: {$ref: "#/components/responses/Refused"}

  /experiments/{expUUID}/outputs/table/{outputId}/matches:
    parameters:
      - $ref: "#/components/parameters/expUUID"
      - $ref: "#/components/parameters/outputId"
    post:
      operationId: matchLines
      tags: [Tables]
      summary: Count and list the lines that match a search
      requestBody: {$ref: "#/components/requestBodies/Matches"}
      responses:
        "200":
          description: Those found in about a second.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/MatchesAnswer"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "405": {$ref: "#/components/responses/WrongOutput"}
        default: {$ref: "#/components/responses/Refused"}

  /experiments/{expUUID}/outputs/table/{outputId}/export:
    parameters:
      - $ref: "#/components/parameters/expUUID"
      - $ref: "#/components/parameters/outputId"
    post:
      operationId: exportLines
      tags: [Tables]
      summary: Download all the lines, or those that match a search, as a file
      requestBody: {$ref: "#/components/requestBodies/LinesExport"}
      responses:
        "200": {$ref: "#/components/responses/File"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "405": {$ref: "#/components/responses/WrongOutput"}
        default: {$ref: "#/components/responses/Refused"}

  /experiments/{expUUID}/bookmarks:
    parameters:
      - $ref: "#/components/parameters/expUUID"
    get:
      operationId: listBookmarks
      tags: [Bookmarks]
      summary: List the bookmarks
      responses:
        "200":
          description: Oldest first.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Bookmark"}}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}
    post:
      operationId: addBookmark
      tags: [Bookmarks]
      summary: Add a bookmark
      requestBody: {$ref: "#/components/requestBodies/Bookmark"}
      responses:
        "200":
          description: The bookmark.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Bookmark"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /experiments/{expUUID}/bookmarks/{bookmarkUUID}:
    parameters:
      - $ref: "#/components/parameters/expUUID"
      - $ref: "#/components/parameters/bookmarkUUID"
    get:
      operationId: getBookmark
      tags: [Bookmarks]
      summary: Get a bookmark
      responses:
        "200":
          description: The bookmark.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Bookmark"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}
    put:
      operationId: replaceBookmark
      tags: [Bookmarks]
      summary: Replace a bookmark
      requestBody: {$ref: "#/components/requestBodies/Bookmark"}
      responses:
        "200":
          description: The bookmark as it is now.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Bookmark"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}
    delete:
      operationId: deleteBookmark
      tags: [Bookmarks]
      summary: Delete a bookmark
      responses:
        "200":
          description: The bookmark that was deleted.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Bookmark"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /config/types:
    get:
      operationId: listConfigTypes
      tags: [Configurations]
      summary: List the types of configuration
      responses:
        "200":
          description: The types.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/ConfigurationType"}}
        default: {$ref: "#/components/responses/Refused"}

  /config/types/{typeId}:
    parameters:
      - $ref: "#/components/parameters/typeId"
    get:
      operationId: getConfigType
      tags: [Configurations]
      summary: Get a type
      responses:
        "200":
          description: The type.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ConfigurationType"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}
    post:
      operationId: addConfigAtType
      tags: [Configurations]
      summary: Add a configuration, at the path that the TypeScript client uses
      requestBody: {$ref: "#/components/requestBodies/Configuration"}
      responses:
        "200":
          description: The configuration.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Configuration"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /config/types/{typeId}/configs:
    parameters:
      - $ref: "#/components/parameters/typeId"
    get:
      operationId: listConfigs
      tags: [Configurations]
      summary: List the configurations of a type
      responses:
        "200":
          description: Oldest first.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Configuration"}}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}
    post:
      operationId: addConfig
      tags: [Configurations]
      summary: Add a configuration
      requestBody: {$ref: "#/components/requestBodies/Configuration"}
      responses:
        "200":
          description: The configuration.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Configuration"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /config/types/{typeId}/configs/{configId}:
    parameters:
      - $ref: "#/components/parameters/typeId"
      - $ref: "#/components/parameters/configId"
    get:
      operationId: getConfig
      tags: [Configurations]
      summary: Get a configuration
      responses:
        "200":
          description: The configuration.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Configuration"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}
    put:
      operationId: replaceConfig
      tags: [Configurations]
      summary: Replace the parameters of a configuration
      requestBody: {$ref: "#/components/requestBodies/Configuration"}
      responses:
        "200":
          description: The configuration. A name or description that was left out is kept.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Configuration"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}
    delete:
      operationId: deleteConfig
      tags: [Configurations]
      summary: Delete a configuration
      responses:
        "200":
          description: The configuration that was deleted.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Configuration"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: Needed if the server runs with --auth.}

  parameters:
    name: {name: name, in: path, required: true, schema: {type: string}}
    uuid: {name: uuid, in: path, required: true, schema: {$ref: "#/components/schemas/Uuid"}}
    expUUID: {name: expUUID, in: path, required: true, schema: {$ref: "#/components/schemas/Uuid"}}
    bookmarkUUID: {name: bookmarkUUID, in: path, required: true, schema: {$ref: "#/components/schemas/Uuid"}}
    outputId: {name: outputId, in: path, required: true, schema: {type: string}}
    derivedOutputId: {name: derivedOutputId, in: path, required: true, schema: {type: string}}
    writerId: {name: writerId, in: path, required: true, schema: {type: string}}
    typeId: {name: typeId, in: path, required: true, schema: {type: string}}
    configId: {name: configId, in: path, required: true, description: "A UUID, or the name of an XML file.", schema: {type: string}}
    search: {name: search, in: query, description: "Words, each of which is in the name, path, owner or note, or in a tag.", schema: {type: string}}
    tag: {name: tag, in: query, description: "Tags, with commas between. It has them all.", schema: {type: string}}
    owner: {name: owner, in: query, schema: {type: string}}
    state: {name: state, in: query, schema: {$ref: "#/components/schemas/EntryState"}}
    since: {name: since, in: query, description: "Added at or after this date, or date and time.", schema: {type: string}}
    before: {name: before, in: query, description: "Added before this date, or date and time.", schema: {type: string}}
    sort: {name: sort, in: query, schema: {enum: [added, name, owner, size, duration, events], default: added}}
    order: {name: order, in: query, description: "By default, `asc` for text and otherwise `desc`.", schema: {enum: [asc, desc]}}
    offset: {name: offset, in: query, schema: {type: integer, minimum: 0}}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 0, maximum: 10000, default: 100}}

  responses:
    File:
      description: The whole file.
      content:
        application/vnd.apache.parquet: {}
        text/csv: {}
        application/vnd.sqlite3: {}
    UnknownTrace:
      description: One of the traces is unknown, and nothing was made.
    Invalid:
      description: The body is not JSON, or a parameter is missing or wrong.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    NotFound:
      description: Something that the request names does not exist.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    WrongOutput:
      description: The experiment has no such output, or it is of another type.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    Unreadable:
      description: The trace cannot be read.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    Conflict:
      description: The name is taken, or an experiment still lists the trace.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    OverLimit:
      description: A limit was passed, or the trace cannot be read.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    WriterConflict:
      description: The name is taken, or the number of batches is not the one that the server has.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    Unsupported:
      description: The file is of no format that this build reads.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    Refused:
      description: >
        401 for no token or a wrong one; 403 for too low a role, a path outside the trace roots, or a
        foreign origin or host; 413 for a large body or a full quota; 429 under load; or 500.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}

  requestBodies:
    Nothing:
      content:
        application/json:
          schema:
            type: object
            properties:
              parameters:
                type: object
    NewToken:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [parameters]
            properties:
              parameters:
                type: object
                required: [name, role]
                properties:
                  name: {type: string, maxLength: 64}
                  role: {$ref: "#/components/schemas/Role"}
    NewTrace:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [parameters]
            properties:
              parameters:
                type: object
                required: [uri]
                properties:
                  uri: {type: string, description: "A path on the server, or a file URI."}
                  name: {type: string, description: "By default, the last part of the path."}
                  typeID: {type: string, description: Ignored; the format is told from the contents.}
                  tags: {$ref: "#/components/schemas/Tags"}
                  note: {$ref: "#/components/schemas/Note"}
    NewExperiment:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [parameters]
            properties:
              parameters:
                type: object
                anyOf: [{required: [name, traces]}, {required: [paths]}]
                properties:
                  name: {$ref: "#/components/schemas/Name"}
                  traces: {type: array, maxItems: 4096, items: {$ref: "#/components/schemas/Uuid"}}
                  paths:
                    description: Traces, or folders or archives of them. The first gives the default name.
                    $ref: "#/components/schemas/Strings"
                  if_taken: {$ref: "#/components/schemas/IfTaken"}
                  tags: {$ref: "#/components/schemas/Tags"}
                  note: {$ref: "#/components/schemas/Note"}
    Labels:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [parameters]
            properties:
              parameters:
                description: What is absent stays. `tags` replaces all tags.
                type: object
                properties:
                  tags: {$ref: "#/components/schemas/Tags"}
                  add_tags: {$ref: "#/components/schemas/Tags"}
                  remove_tags: {$ref: "#/components/schemas/Tags"}
                  note: {$ref: "#/components/schemas/Note"}
    Bookmark:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [parameters]
            properties:
              parameters:
                type: object
                required: [name, start, end]
                properties:
                  name: {$ref: "#/components/schemas/Name"}
                  start: {$ref: "#/components/schemas/Time"}
                  end: {$ref: "#/components/schemas/Time"}
                  note: {type: string, maxLength: 16384, description: "If it is absent, a bookmark that is replaced keeps its own."}
    Configuration:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [parameters]
            properties:
              name:
                $ref: "#/components/schemas/Name"
                description: By default, that of the type. It must be new among an output's own.
              description: {type: string}
              sourceTypeId:
                type: string
                description: >-
                  For a derived output. By default, the first type that the parent offers, or
                  else the only one whose schema the parameters fit.
              parameters: {type: object, description: As the schema of the type says.}
    Tree:
      description: Any output answers on any of the four routes for trees. A table gives its columns.
      content:
        application/json:
          schema:
            type: object
            properties:
              parameters:
                type: object
                properties:
                  requested_timerange: {$ref: "#/components/schemas/Window"}
                  requested_times: {$ref: "#/components/schemas/Instants"}
                  isFiltered:
                    type: boolean
                    description: >-
                      The range is the user's selection, and a data tree adds its figures. Such a
                      request waits, and never answers RUNNING.
                  selection_range:
                    description: For a flame graph, the time whose calls it shows.
                    $ref: "#/components/schemas/RangeOrPair"
                  group_by:
                    description: For a flame graph.
                    $ref: "#/components/schemas/Grouping"
                  measure: {type: string, description: "For a flame graph, what it weighs."}
                  requested_cpus: {$ref: "#/components/schemas/Cpus"}
    States:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [parameters]
            properties:
              parameters:
                type: object
                required: [requested_items]
                properties:
                  requested_timerange: {$ref: "#/components/schemas/Window"}
                  requested_times: {$ref: "#/components/schemas/Instants"}
                  requested_items: {$ref: "#/components/schemas/Ids"}
                  filter_query_parameters: {$ref: "#/components/schemas/Filters"}
    Arrows:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [parameters]
            properties:
              parameters:
                type: object
                properties:
                  requested_timerange: {$ref: "#/components/schemas/Window"}
                  requested_times: {$ref: "#/components/schemas/Instants"}
    Annotations:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [parameters]
            properties:
              parameters:
                type: object
                properties:
                  requested_timerange: {$ref: "#/components/schemas/Window"}
                  requested_times: {$ref: "#/components/schemas/Instants"}
                  requested_items: {$ref: "#/components/schemas/Ids"}
                  requested_marker_set: {type: string}
                  requested_marker_categories:
                    description: All of them if it is absent.
                    type: array
                    items: {type: string}
    Tooltip:
      description: Of several times or items, the lowest counts.
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [parameters]
            properties:
              parameters:
                type: object
                required: [requested_times, requested_items]
                properties:
                  requested_times: {$ref: "#/components/schemas/Instants"}
                  requested_items: {$ref: "#/components/schemas/Ids"}
                  requested_element:
                    type: object
                    additionalProperties: true
                    properties:
                      elementType:
                        type: string
                        description: STATE (the default), ANNOTATION or ARROW, in either case.
    Series:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [parameters]
            properties:
              parameters:
                type: object
                required: [requested_items]
                properties:
                  requested_timerange: {$ref: "#/components/schemas/Window"}
                  requested_times: {$ref: "#/components/schemas/Instants"}
                  requested_items: {$ref: "#/components/schemas/Ids"}
                  requested_cpus: {$ref: "#/components/schemas/Cpus"}
                  isCumulative: {type: boolean, description: "For performance counters: their values, not what they rose by."}
    Lines:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [parameters]
            properties:
              parameters:
                type: object
                anyOf: [{required: [requested_table_count]}, {required: [requested_table_indexes]}]
                properties:
                  requested_table_indexes:
                    description: The ranks of the lines wanted, in place of a first line and a count.
                    type: array
                    items: {type: integer}
                  requested_table_count: {type: integer, minimum: 0}
                  requested_table_index: {type: integer, description: "The rank of the first line, from 0."}
                  requested_times:
                    description: Without an index, lines start at the first at or after this time.
                    $ref: "#/components/schemas/Instants"
                  requested_table_column_ids:
                    description: All if it is absent or empty. Unknown ids are dropped.
                    type: array
                    items: {type: integer}
                  table_search_expressions:
                    description: PCRE2 patterns by column id. A line that matches all gets the tag 8.
                    type: object
                    additionalProperties: {type: string}
                  table_search_direction:
                    description: Start at the nearest match that way, the first line included.
                    enum: [NEXT, PREVIOUS]
    CallGraph:
      content:
        application/json:
          schema:
            type: object
            properties:
              parameters:
                type: object
                properties:
                  requested_timerange: {$ref: "#/components/schemas/RangeOrPair"}
                  tids: {type: array, items: {type: [integer, string]}}
                  group_by: {$ref: "#/components/schemas/Grouping"}
                  measure: {type: string, description: One of the answer's `measures`; by default the first.}
                  split_by: {$ref: "#/components/schemas/SplitRules"}
                  merge_numbered: {type: boolean, description: Names that differ only in a number are one.}
                  inverted: {type: boolean, description: The roots are the functions that spent the time.}
                  baseline: {type: string, description: The UUID or name of an experiment to compare with.}
                  script: {type: string, description: The name of one whose stacks stand for the calls.}
                  max_nodes: {type: integer, minimum: 1, description: Keep only the heaviest.}
                  format: {enum: [nodes, folded, pprof], default: nodes}
    Explain:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [parameters]
            properties:
              parameters:
                type: object
                description: With no thread, call or span, it is the longest outermost call or root span.
                properties:
                  tid: {type: integer}
                  thread: {type: string, description: A name that only one thread has, or an id.}
                  call: {type: string, description: A name; its longest call is taken.}
                  call_id: {type: integer, description: As in the table `calls`.}
                  span: {type: string}
                  trace_id: {type: string, description: The request that the span belongs to.}
                  requested_timerange:
                    description: For a thread, by default its life. A call or span must touch it.
                    $ref: "#/components/schemas/RangeOrPair"
                  trace: {type: string, description: The name or UUID of the trace that has the thread.}
                  max_steps: {type: integer, minimum: 1, maximum: 1000000, default: 100000}
    Compare:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [parameters]
            properties:
              parameters:
                type: object
                required: [baselines]
                properties:
                  baselines: {$ref: "#/components/schemas/Strings", description: UUIDs or names of experiments.}
                  runs: {$ref: "#/components/schemas/Strings", description: Further new runs.}
                  fail_above: {$ref: "#/components/schemas/Strings", description: Limits such as 10% and 5ms.}
                  only: {$ref: "#/components/schemas/Strings", description: Regular expressions.}
                  ignore: {$ref: "#/components/schemas/Strings", description: Regular expressions.}
                  requested_timerange: {$ref: "#/components/schemas/RangeOrPair"}
                  tids: {type: array, items: {type: [integer, string]}}
                  group_by: {$ref: "#/components/schemas/Grouping"}
                  measure: {type: string}
                  split_by: {$ref: "#/components/schemas/SplitRules"}
                  inverted: {type: boolean}
                  max_nodes: {type: integer, minimum: 1, description: Keep only the worst changes.}
    Search:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [parameters]
            properties:
              parameters:
                type: object
                required: [text, requested_items]
                properties:
                  text: {type: string, minLength: 1, maxLength: 4096}
                  syntax:
                    description: Plain text in a name, a PCRE2 pattern for it, or a filter.
                    enum: [text, regex, filter]
                    default: text
                  case_sensitive: {type: boolean, default: false, description: A filter always is.}
                  requested_items: {type: array, items: {type: integer}, description: The rows to search.}
                  from:
                    description: Matches that start at this time or beyond it are listed. By default, from the first or the last.
                    $ref: "#/components/schemas/Time"
                  direction: {enum: [NEXT, PREVIOUS], default: NEXT}
                  max_matches: {type: integer, minimum: 1, maximum: 100000, default: 100}
    Matches:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [parameters]
            properties:
              parameters:
                type: object
                required: [table_search_expressions]
                properties:
                  table_search_expressions:
                    description: PCRE2 patterns by column id. A malformed one is a 400.
                    type: object
                    additionalProperties: {type: string}
                  requested_table_index: {type: integer, minimum: 0, default: 0, description: The rank of the first line to test.}
                  max_indexes: {type: integer, minimum: 0, maximum: 100000, default: 100000, description: "With 0, it only counts."}
    SlowCalls:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [parameters]
            properties:
              parameters:
                type: object
                properties:
                  max_calls: {type: integer, minimum: 1, maximum: 100, default: 8}
    Call:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [parameters]
            properties:
              parameters:
                type: object
                properties:
                  call_id: {type: integer, description: The `id` of a row of the table `calls`.}
                  entry: {type: integer, description: "In its place: a row of the Flame Chart, with `ts`."}
                  ts: {$ref: "#/components/schemas/Time"}
                  max_callees: {type: integer, minimum: 0, maximum: 100000, default: 100}
    Links:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [parameters]
            properties:
              parameters:
                type: object
                required: [call_id]
                properties:
                  call_id: {type: integer, description: The `id` of a row of the table `calls`.}
                  max_links: {type: integer, minimum: 1, maximum: 100000, default: 1000}
    Findings:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [parameters]
            properties:
              parameters:
                type: object
                properties:
                  requested_timerange: {$ref: "#/components/schemas/RangeOrPair"}
    Events:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [parameters]
            properties:
              parameters:
                type: object
                properties:
                  trace: {type: string, description: Its name or UUID; needed if there are several.}
                  names: {type: array, maxItems: 64, items: {type: string}}
                  kinds: {$ref: "#/components/schemas/Strings"}
                  cpus: {type: array, items: {type: integer}}
                  requested_timerange: {$ref: "#/components/schemas/RangeOrPair"}
                  fields: {type: array, maxItems: 64, items: {type: string}, description: "By default, all."}
                  max_events: {type: integer, minimum: 1, maximum: 100000, default: 10000}
                  cursor: {type: string, description: The `next` of the page before.}
    StateQuery:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [parameters]
            properties:
              parameters:
                type: object
                required: [analysis, attribute, time]
                properties:
                  trace: {type: string, description: Its name or UUID; needed if there are several.}
                  analysis: {enum: [kernel, callstack]}
                  attribute: {type: string, description: A path such as CPUs/0/Current_thread.}
                  time: {$ref: "#/components/schemas/Time"}
    NewWriter:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [parameters]
            properties:
              parameters:
                type: object
                required: [name]
                properties:
                  name: {$ref: "#/components/schemas/Name"}
                  description: {type: string}
                  trace: {type: string, description: Its name or UUID; needed if there are several.}
                  replace: {type: boolean, default: false, description: Allow an earlier result of this name.}
    Changes:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [parameters]
            properties:
              parameters:
                type: object
                required: [batch, changes]
                properties:
                  batch: {type: integer, minimum: 0, description: Counts from 0. Repeating the last does nothing.}
                  changes: {type: array, items: {$ref: "#/components/schemas/Change"}}
    Commit:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [parameters]
            properties:
              parameters:
                type: object
                required: [batches]
                properties:
                  batches: {type: integer, minimum: 0, description: How many were sent.}
    Export:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [parameters]
            properties:
              parameters:
                type: object
                description: Give `table` or `query`. With neither, `sqlite` has every table.
                properties:
                  table: {type: string}
                  query: {type: string}
                  format: {$ref: "#/components/schemas/FileFormat"}
    TreeExport:
      content:
        application/json:
          schema:
            type: object
            properties:
              parameters:
                type: object
                properties:
                  requested_timerange: {$ref: "#/components/schemas/RangeOrPair"}
                  isFiltered: {type: boolean, description: As for the tree.}
                  format: {$ref: "#/components/schemas/FileFormat"}
    LinesExport:
      content:
        application/json:
          schema:
            type: object
            properties:
              parameters:
                type: object
                properties:
                  requested_table_column_ids: {type: array, items: {type: integer}}
                  table_search_expressions: {$ref: "#/components/schemas/StringMap"}
                  format: {$ref: "#/components/schemas/FileFormat"}
    Sql:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [parameters]
            properties:
              parameters:
                type: object
                required: [query]
                properties:
                  query: {type: string}
                  max_rows: {type: integer, minimum: 1, maximum: 10000000, default: 100000}
                  timeout_ms: {type: integer, minimum: 1, maximum: 300000, default: 30000}

  schemas:
    Time: {type: integer, format: int64, description: Nanoseconds.}
    Uuid: {type: string, format: uuid}
    FileFormat: {type: string, enum: [parquet, csv, sqlite], default: parquet}
    Name: {type: string, minLength: 1, description: At most 1024 bytes.}
    Id: {type: integer, minimum: 0, maximum: 2147483647, description: Of an entry.}
    IdOrNone: {type: integer, minimum: -1, maximum: 2147483647, description: -1 for none.}
    Ids: {type: array, items: {type: integer}, description: Of entries. Unknown ones are passed over.}
    Cpus: {type: array, items: {type: integer}, description: "For CPU Usage, the CPUs that count."}
    Strings: {type: array, items: {type: string}}
    StringMap: {type: object, additionalProperties: {type: string}}
    Grouping: {enum: [all, process, thread]}
    SplitRules:
      description: FIELD or NAME=FIELD. A call that has the field gets its value added to its name.
      type: [string, array]
      items: {type: string}
      maxItems: 16
    DataType: {enum: [STRING, NUMBER, BINARY_NUMBER, TIMESTAMP, DURATION, TIME_RANGE]}
    IndexingStatus: {enum: [RUNNING, COMPLETED, CLOSED]}
    Range:
      description: Both ends are included.
      type: object
      required: [start, end]
      properties:
        start: {$ref: "#/components/schemas/Time"}
        end: {$ref: "#/components/schemas/Time"}
    RangeOrPair:
      anyOf:
        - $ref: "#/components/schemas/Range"
        - {type: array, minItems: 2, maxItems: 2, items: {$ref: "#/components/schemas/Time"}}
    Window:
      description: Only trees can do without it, or `requested_times` in its place.
      type: object
      required: [start, end]
      properties:
        start: {$ref: "#/components/schemas/Time"}
        end: {$ref: "#/components/schemas/Time"}
        nbTimes:
          type: integer
          minimum: 0
          description: About one for each pixel. 0 means absent, and above 65536 means 65536.
        nbSamples: {type: integer, minimum: 0, description: The bars of a generic chart; 50 if absent.}
    Instants:
      type: array
      maxItems: 131072
      items: {$ref: "#/components/schemas/Time"}
    Filters:
      type: object
      properties:
        filter_expressions_map:
          description: Filters by the tag that they set, which is 1, 2, 4 or 8.
          type: object
          additionalProperties: {$ref: "#/components/schemas/Strings"}
        strategy: {enum: [SAMPLED, DEEP], default: SAMPLED}

    Error:
      type: object
      required: [title]
      properties:
        title: {type: string, description: "What went wrong, for people."}
        trace: {$ref: "#/components/schemas/Trace", description: The one in conflict.}
        experiment: {$ref: "#/components/schemas/Experiment", description: The one in conflict.}
    Envelope:
      description: Unless the status is COMPLETED, the model is an empty one.
      type: object
      required: [model, status, statusMessage]
      properties:
        model: {}
        status: {enum: [RUNNING, COMPLETED, FAILED, CANCELLED]}
        statusMessage: {type: string}

    Health:
      type: object
      required: [status]
      properties:
        status: {const: UP}
    Role: {enum: [reader, writer, admin]}
    Access:
      type: object
      required: [auth, name, role]
      properties:
        auth: {type: boolean, description: Whether the server asks for tokens.}
        name: {type: string}
        role: {$ref: "#/components/schemas/Role"}
    Token:
      type: object
      required: [name]
      properties:
        name: {type: string}
        role: {$ref: "#/components/schemas/Role"}
        created: {type: string, format: date-time}
        token: {type: string}
    Listing:
      type: object
      required: [path, entries, truncated]
      properties:
        path: {type: string, description: Empty for the list of roots.}
        truncated: {type: boolean, description: "The folder has more than 20,000 entries."}
        entries:
          type: array
          items:
            type: object
            required: [name, path, type, size]
            properties:
              name: {type: string}
              path: {type: string}
              type: {enum: [file, folder]}
              size: {type: integer, description: In bytes; 0 for a folder.}
    Upload:
      type: object
      required: [name, path, size, sha256]
      properties:
        name: {type: string}
        path: {type: string, description: Of its trace.}
        size: {type: integer, description: The bytes that it counts against the quota.}
        sha256: {type: string, description: Of the bytes that were sent.}
    Identifier:
      type: object
      required: [productId, version, tspVersion, os]
      properties:
        productId: {type: string}
        launcherName: {type: string}
        version: {type: string}
        tspVersion: {type: string}
        os: {type: string}
        osArch: {type: string}
        osVersion: {type: string}
        cpuCount: {type: integer}
        maxMemory: {type: integer, description: "The host's memory, in bytes."}
    Trace:
      type: object
      required: [UUID, name, path, nbEvents, start, end, indexingStatus, properties]
      properties:
        UUID: {$ref: "#/components/schemas/Uuid"}
        name: {type: string}
        path: {type: string}
        nbEvents: {type: integer}
        start: {$ref: "#/components/schemas/Time"}
        end: {$ref: "#/components/schemas/Time"}
        indexingStatus: {$ref: "#/components/schemas/IndexingStatus"}
        properties:
          description: >-
            What the trace says of itself, and `warning.KIND` for each kind of damage or loss. Also
            `progress` while it is indexed, `error` if that failed, and `time_offset` if it has one.
            Those that begin with `clock_` tell how its clock was aligned.
          $ref: "#/components/schemas/StringMap"
    Experiment:
      description: While it is RUNNING, `start` equals `end`.
      type: object
      required: [UUID, name, nbEvents, start, end, indexingStatus, traces]
      properties:
        UUID: {$ref: "#/components/schemas/Uuid"}
        name: {type: string}
        nbEvents: {type: integer}
        start: {$ref: "#/components/schemas/Time"}
        end: {$ref: "#/components/schemas/Time"}
        indexingStatus: {$ref: "#/components/schemas/IndexingStatus"}
        traces: {type: array, items: {$ref: "#/components/schemas/Trace"}}
        removed:
          description: In the answer to a purge, how many went with it.
          type: object
          properties:
            traces: {type: integer}
            uploads: {type: integer}
    IfTaken: {enum: [fail, rename], default: fail, description: What to do if other contents have the name.}
    Tags: {type: array, maxItems: 64, items: {type: string, description: "1 to 100 bytes, with no comma."}}
    Note: {type: string, description: At most 16 KiB.}
    EntryState: {enum: [new, indexed, failed], description: How the last indexing ended; `new` before the first.}
    TraceEntry:
      description: What is not known is null.
      type: object
      required: [UUID, name, path, added, owner, size, duration, events, format, state, error, tags, note, experiments]
      properties:
        UUID: {$ref: "#/components/schemas/Uuid"}
        name: {type: string}
        path: {type: string}
        added: {type: [string, "null"], format: date-time}
        owner: {type: [string, "null"], description: The token or the account that added it.}
        size: {type: [integer, "null"], description: Of its source in bytes.}
        duration: {type: [integer, "null"], description: Nanoseconds.}
        events: {type: [integer, "null"]}
        format: {type: [string, "null"]}
        state: {$ref: "#/components/schemas/EntryState"}
        error: {type: [string, "null"]}
        tags: {$ref: "#/components/schemas/Strings"}
        note: {type: string}
        experiments:
          type: array
          items:
            type: object
            properties:
              UUID: {$ref: "#/components/schemas/Uuid"}
              name: {type: string}
    ExperimentEntry:
      description: It has the sums, the longest duration, the tags and one error of its traces.
      type: object
      required: [UUID, name, added, owner, size, duration, events, state, error, tags, note, traces, failed]
      properties:
        UUID: {$ref: "#/components/schemas/Uuid"}
        name: {type: string}
        added: {type: [string, "null"], format: date-time}
        owner: {type: [string, "null"]}
        size: {type: [integer, "null"]}
        duration: {type: [integer, "null"]}
        events: {type: [integer, "null"]}
        state: {$ref: "#/components/schemas/EntryState"}
        error: {type: [string, "null"]}
        tags: {$ref: "#/components/schemas/Strings"}
        note: {type: string, description: "Its own, or else its first trace's."}
        traces: {type: integer}
        failed: {type: integer}
    TracePage:
      type: object
      required: [total, traces]
      properties:
        total: {type: integer, description: Of all pages.}
        traces: {type: array, items: {$ref: "#/components/schemas/TraceEntry"}}
    ExperimentPage:
      type: object
      required: [total, experiments, launched]
      properties:
        total: {type: integer, description: Of all pages.}
        experiments: {type: array, items: {$ref: "#/components/schemas/ExperimentEntry"}}
        launched: {type: [string, "null"], description: The UUID of the first that the server's command line named.}
    TagCount:
      type: object
      required: [name, traces]
      properties:
        name: {type: string}
        traces: {type: integer}
    Bookmark:
      type: object
      required: [uuid, name, start, end]
      properties:
        uuid: {$ref: "#/components/schemas/Uuid"}
        name: {type: string}
        start: {$ref: "#/components/schemas/Time"}
        end: {$ref: "#/components/schemas/Time"}
        note: {type: string, description: Absent if it is empty.}
    ConfigurationType:
      type: object
      required: [id, name, description]
      properties:
        id: {type: string}
        name: {type: string}
        description: {type: string}
        schema: {type: object, description: The JSON Schema of the parameters.}
        parameterDescriptors:
          description: In place of a schema, for a type that is made from a file.
          type: array
          items:
            type: object
            required: [keyName, dataType, required, description]
            properties:
              keyName: {type: string}
              dataType: {type: string}
              required: {type: boolean}
              description: {type: string}
    Configuration:
      type: object
      required: [id, name, description, sourceTypeId, parameters]
      properties:
        id: {type: string}
        name: {type: string}
        description: {type: string}
        sourceTypeId: {type: string}
        parameters: {type: object}
    Output:
      type: object
      required: [id, name, description, type]
      properties:
        id: {type: string}
        name: {type: string}
        description: {type: string}
        type:
          enum: [TIME_GRAPH, GANTT_CHART, TREE_TIME_XY, TREE_GENERIC_XY, DATA_TREE, TABLE, NONE]
        parentId: {type: string, description: Of a derived output.}
        configuration: {$ref: "#/components/schemas/Configuration"}
        capabilities:
          type: object
          required: [canCreate, canDelete]
          properties:
            canCreate: {type: boolean}
            canDelete: {type: boolean}

    Style:
      type: object
      required: [values]
      properties:
        parentKey: {type: string, description: "The output's style that `values` override."}
        values: {type: object, additionalProperties: {type: [string, number]}}
    Entry:
      type: object
      required: [id, parentId, labels, hasData]
      properties:
        id: {$ref: "#/components/schemas/Id"}
        parentId: {$ref: "#/components/schemas/IdOrNone"}
        labels: {$ref: "#/components/schemas/Strings", description: One for each header.}
        hasData: {type: boolean}
        isDefault: {type: boolean, description: A chart shows its series from the start.}
        start: {$ref: "#/components/schemas/Time", description: "In a time graph, as is `end`."}
        end: {$ref: "#/components/schemas/Time"}
        metadata:
          type: object
          additionalProperties: {type: array, items: {type: [string, integer]}}
    State:
      description: One without a style is not drawn.
      type: object
      required: [start, end]
      properties:
        start: {$ref: "#/components/schemas/Time"}
        end: {$ref: "#/components/schemas/Time", description: Excluded.}
        label: {type: string}
        style: {$ref: "#/components/schemas/Style"}
        tags: {type: integer, description: The sum of those that filters have set.}
    Annotation:
      type: object
      required: [time, duration, entryId, type]
      properties:
        time: {$ref: "#/components/schemas/Time"}
        duration: {$ref: "#/components/schemas/Time"}
        entryId: {$ref: "#/components/schemas/IdOrNone", description: With -1 it spans the chart.}
        type: {const: CHART}
        label: {type: string}
        style: {$ref: "#/components/schemas/Style"}
    Axis:
      type: object
      required: [label, unit, dataType]
      properties:
        label: {type: string}
        unit: {type: string}
        dataType: {$ref: "#/components/schemas/DataType"}
        axisDomain:
          description: A range has `start` and `end`, and the other type `categories`.
          type: object
          required: [type]
          properties:
            type: {enum: [range, categorical]}
            start: {type: integer}
            end: {type: integer}
            categories: {$ref: "#/components/schemas/Strings"}
    Series:
      description: It has exactly one of `xValues`, `xRanges` and `xCategories`.
      type: object
      required: [seriesId, seriesName, yValues, style, xValuesDescription, yValuesDescription]
      properties:
        seriesId: {$ref: "#/components/schemas/Id"}
        seriesName: {type: string}
        xValues: {type: array, items: {type: integer}}
        xRanges: {type: array, items: {$ref: "#/components/schemas/Range"}}
        xCategories: {$ref: "#/components/schemas/Strings"}
        yValues: {type: array, items: {type: number}}
        style:
          description: Its `series-type` is line, scatter or bar.
          $ref: "#/components/schemas/Style"
        xValuesDescription: {$ref: "#/components/schemas/Axis"}
        yValuesDescription: {$ref: "#/components/schemas/Axis"}
    Line:
      type: object
      required: [index, cells]
      properties:
        index: {type: integer}
        tags: {const: 8, description: It matches the search.}
        cells:
          type: array
          items:
            type: object
            required: [content]
            properties:
              content: {type: string}
    Unit:
      enum: [ns, bytes, count]
    Weight:
      description: In the unit of the graph's measure.
      type: integer
      format: int64
    CallNode:
      description: >-
        The baseline's figures are there only if one was named. Nodes are ranked by `total` less
        `unfinished`.
      type: object
      required: [id, parentId, name, calls, total, self, min, max, unfinished, unfinishedCalls, unfinishedSelf]
      properties:
        id: {type: integer}
        parentId: {type: integer, description: -1 for a root.}
        name: {type: string}
        calls: {type: integer, description: Or samples.}
        total: {$ref: "#/components/schemas/Weight"}
        self: {$ref: "#/components/schemas/Weight"}
        min: {$ref: "#/components/schemas/Weight", description: Of the finished calls.}
        max: {$ref: "#/components/schemas/Weight", description: Of the finished calls.}
        unfinished:
          description: The part of `total` that is in calls that never ended, and in no finished callee.
          $ref: "#/components/schemas/Weight"
        unfinishedCalls: {type: integer, description: The part of `calls` that never ended.}
        unfinishedSelf: {$ref: "#/components/schemas/Weight", description: Their part of `self`.}
        baselineCalls: {type: integer}
        baselineTotal: {$ref: "#/components/schemas/Weight"}
        baselineSelf: {$ref: "#/components/schemas/Weight"}
        baselineUnfinished: {$ref: "#/components/schemas/Weight"}
    Step:
      description: In a path it has `start` and `end`; in a summary, `total` and `steps`.
      type: object
      required: [trace, name, state, inferred, calls]
      properties:
        trace: {type: string}
        trace_index: {$ref: "#/components/schemas/TraceIndex"}
        tid: {type: [integer, string], description: Only on a thread.}
        name: {type: string, description: "Of the thread, stream or service."}
        state: {enum: [running, runnable, blocked, unknown, active, idle, queued, transfer]}
        link: {type: string, description: The kind of link that led here.}
        cause: {type: string, description: "What ended a wait, such as `timer`, or its kind."}
        correlation: {type: integer}
        span: {type: string}
        trace_id: {type: string, description: Of a span's request.}
        skew: {type: integer, description: What was added to a span's times to correct its clock.}
        service: {type: string}
        device: {type: string}
        syscall: {type: string}
        disk: {type: string, description: The disk that was waited for.}
        futex: {type: string, description: The address of the futex that was waited for.}
        inferred:
          description: It rests on a link that the trace does not prove, or on a wait during which events were lost.
          type: boolean
        calls: {$ref: "#/components/schemas/Strings", description: The thread's call stack.}
        start: {$ref: "#/components/schemas/Time"}
        end: {$ref: "#/components/schemas/Time"}
        total: {$ref: "#/components/schemas/Time"}
        steps: {type: integer}

    TreeAnswer:
      $ref: "#/components/schemas/Envelope"
      properties:
        model:
          type: object
          required: [headers, entries]
          properties:
            headers:
              type: array
              items:
                type: object
                required: [name, tooltip]
                properties:
                  name: {type: string}
                  tooltip: {type: string}
                  dataType: {$ref: "#/components/schemas/DataType"}
            entries:
              description: Parents come before their children.
              type: array
              items: {$ref: "#/components/schemas/Entry"}
            autoExpandLevel:
              type: integer
              description: Entries at this depth and below start collapsed; -1 if none do.
    StatesAnswer:
      $ref: "#/components/schemas/Envelope"
      properties:
        model:
          type: object
          required: [rows]
          properties:
            rows:
              type: array
              items:
                type: object
                required: [entryId, states]
                properties:
                  entryId: {$ref: "#/components/schemas/Id"}
                  states: {type: array, items: {$ref: "#/components/schemas/State"}}
    ArrowsAnswer:
      $ref: "#/components/schemas/Envelope"
      properties:
        model:
          type: array
          items:
            type: object
            required: [sourceId, targetId, start, end]
            properties:
              sourceId: {$ref: "#/components/schemas/Id"}
              targetId: {$ref: "#/components/schemas/Id"}
              start: {$ref: "#/components/schemas/Time"}
              end: {$ref: "#/components/schemas/Time"}
              style: {$ref: "#/components/schemas/Style"}
    TooltipAnswer:
      $ref: "#/components/schemas/Envelope"
      properties:
        model:
          $ref: "#/components/schemas/StringMap"
    StylesAnswer:
      $ref: "#/components/schemas/Envelope"
      properties:
        model:
          type: object
          required: [styles]
          properties:
            styles: {type: object, additionalProperties: {$ref: "#/components/schemas/Style"}}
    MarkerSetsAnswer:
      $ref: "#/components/schemas/Envelope"
      properties:
        model:
          type: array
          items:
            type: object
            required: [id, name]
            properties:
              id: {type: string}
              name: {type: string}
    CategoriesAnswer:
      $ref: "#/components/schemas/Envelope"
      properties:
        model:
          type: object
          required: [annotationCategories]
          properties:
            annotationCategories: {$ref: "#/components/schemas/Strings"}
    AnnotationsAnswer:
      $ref: "#/components/schemas/Envelope"
      properties:
        model:
          type: object
          required: [annotations]
          properties:
            annotations:
              type: object
              additionalProperties: {type: array, items: {$ref: "#/components/schemas/Annotation"}}
    SeriesAnswer:
      $ref: "#/components/schemas/Envelope"
      properties:
        model:
          type: object
          required: [title, series]
          properties:
            title: {type: string}
            series: {type: array, items: {$ref: "#/components/schemas/Series"}}
    ColumnsAnswer:
      $ref: "#/components/schemas/Envelope"
      properties:
        model:
          type: array
          items:
            type: object
            required: [id, name, description, type]
            properties:
              id: {type: integer}
              name: {type: string}
              description: {type: string}
              type: {$ref: "#/components/schemas/DataType"}
    LinesAnswer:
      $ref: "#/components/schemas/Envelope"
      properties:
        model:
          type: object
          required: [size, lowIndex, columnIds, lines]
          properties:
            size: {type: integer, description: Of the whole table.}
            lowIndex: {type: integer, description: "The rank of the first line, or else the size."}
            columnIds: {type: array, items: {type: integer}}
            lines: {type: array, items: {$ref: "#/components/schemas/Line"}}
    CallGraphAnswer:
      $ref: "#/components/schemas/Envelope"
      properties:
        model:
          description: It has `nodes`, `folded` or `pprof`, as `format` says.
          type: object
          required: [measure, unit, measures]
          properties:
            measure: {type: string, description: "`calls`, or a sampled event such as `cycles`."}
            unit: {$ref: "#/components/schemas/Unit"}
            measures:
              description: All on offer, the default first.
              type: array
              items:
                type: object
                required: [name, unit]
                properties:
                  name: {type: string}
                  unit: {$ref: "#/components/schemas/Unit"}
            nodes:
              description: Parents come before their children.
              type: array
              items: {$ref: "#/components/schemas/CallNode"}
            folded:
              type: string
              description: Lines of `a;b;c SELF`, or with a baseline `a;b;c BASELINE_SELF SELF`.
            pprof:
              type: string
              description: A gzipped pprof profile, in base64.
            warnings:
              description: About symbol files that could not be used, and traces that lack the measure.
              $ref: "#/components/schemas/Strings"
    ExplainAnswer:
      $ref: "#/components/schemas/Envelope"
      properties:
        model:
          description: The four durations add up to the range.
          type: object
          required: [path]
          properties:
            trace: {type: string}
            trace_index: {$ref: "#/components/schemas/TraceIndex"}
            tid: {type: [integer, string]}
            name: {type: string}
            call: {type: string, description: The name of the call or span that was chosen.}
            span: {type: string}
            notes: {$ref: "#/components/schemas/Strings", description: What the path could not follow.}
            start: {$ref: "#/components/schemas/Time"}
            end: {$ref: "#/components/schemas/Time"}
            running: {$ref: "#/components/schemas/Time"}
            runnable: {$ref: "#/components/schemas/Time"}
            blocked: {$ref: "#/components/schemas/Time"}
            unknown: {$ref: "#/components/schemas/Time"}
            truncated: {type: boolean, description: The path would have had more than `max_steps`.}
            path:
              description: The critical path, which tiles the range.
              type: array
              items: {$ref: "#/components/schemas/Step"}
            summary:
              description: The path, added up by what it waits on, longest first.
              type: array
              items: {$ref: "#/components/schemas/Step"}
    CompareAnswer:
      $ref: "#/components/schemas/Envelope"
      properties:
        model:
          type: object
          required: [changes]
          properties:
            verdict: {enum: [pass, slower, unfit], description: Only with `fail_above`.}
            reason: {type: string, description: Why the runs are unfit.}
            measure: {type: string}
            unit: {enum: [ns, bytes, count]}
            warnings: {$ref: "#/components/schemas/Strings"}
            counts:
              description: The number of paths with each verdict.
              type: object
              additionalProperties: {type: integer}
            changes:
              description: Figures are the medians of their side.
              type: array
              items:
                type: object
                required: [name, path, selfChange, totalChange]
                properties:
                  name: {type: string}
                  path: {type: string}
                  selfChange: {type: integer}
                  totalChange: {type: integer}
                  total: {type: integer}
                  baselineTotal: {type: integer}
                  self: {type: integer}
                  baselineSelf: {type: integer}
                  calls: {type: integer}
                  baselineCalls: {type: integer}
                  unfinished: {type: integer}
                  baselineUnfinished: {type: integer}
                  p: {type: number, description: With three runs a side or more.}
                  verdict: {enum: [within, moved, noise, slower]}
    SearchAnswer:
      $ref: "#/components/schemas/Envelope"
      properties:
        model:
          type: object
          required: [count, lowIndex, matches]
          properties:
            count: {type: integer, description: Of all matches in these rows.}
            lowIndex: {type: integer, description: How many come before those listed.}
            matches:
              description: By start, and then by entry id.
              type: array
              items:
                type: object
                required: [entryId, start, end, name, elementType]
                properties:
                  entryId: {type: integer}
                  start: {$ref: "#/components/schemas/Time"}
                  end: {$ref: "#/components/schemas/Time"}
                  name: {type: string}
                  elementType: {enum: [STATE, ANNOTATION]}
    MatchesAnswer:
      $ref: "#/components/schemas/Envelope"
      properties:
        model:
          type: object
          required: [count, indexes]
          properties:
            count: {type: integer, description: Of the matches among the lines that were tested.}
            indexes: {type: array, items: {type: integer}, description: Their ranks.}
            nextIndex: {type: integer, description: "Where to go on, unless the table's end was reached."}
    SlowCallsAnswer:
      $ref: "#/components/schemas/Envelope"
      properties:
        model:
          type: object
          required: [calls]
          properties:
            calls:
              type: array
              items:
                type: object
                required: [name, trace, start, end, count]
                properties:
                  name: {type: string}
                  trace: {type: string}
                  trace_index: {$ref: "#/components/schemas/TraceIndex"}
                  start: {$ref: "#/components/schemas/Time"}
                  end: {$ref: "#/components/schemas/Time"}
                  count: {type: integer, description: Of the calls of this name in its trace.}
                  usual: {type: integer, description: "The mean duration of the others, if they are enough and alike."}
                  tid: {type: [integer, string]}
                  thread: {type: string}
                  span: {type: string}
                  trace_id: {type: string}
    CallAnswer:
      $ref: "#/components/schemas/Envelope"
      properties:
        model:
          type: object
          required: [callees, truncated]
          properties:
            call: {$ref: "#/components/schemas/Call"}
            self: {type: integer, description: Nanoseconds that no callee covers. A label or an async span has none.}
            caller: {$ref: "#/components/schemas/Call"}
            callees:
              description: One for each name, the heaviest first.
              type: array
              items:
                type: object
                required: [count, total, longest]
                properties:
                  count: {type: integer}
                  total: {type: integer}
                  longest: {$ref: "#/components/schemas/Call"}
            truncated: {type: boolean, description: There are more names than `max_callees`.}
    Call:
      type: object
      required: [id, name, trace, entry, start, end]
      properties:
        id: {type: integer}
        name: {type: string}
        trace: {type: string}
        trace_index: {$ref: "#/components/schemas/TraceIndex"}
        tid: {type: [integer, string]}
        entry: {type: integer, description: Its row in the Flame Chart.}
        start: {$ref: "#/components/schemas/Time"}
        end: {$ref: "#/components/schemas/Time"}
    LinksAnswer:
      $ref: "#/components/schemas/Envelope"
      properties:
        model:
          type: object
          required: [incoming, outgoing, truncated]
          properties:
            incoming: {type: array, items: {$ref: "#/components/schemas/Link"}}
            outgoing: {type: array, items: {$ref: "#/components/schemas/Link"}}
            truncated: {type: boolean, description: A list was cut at `max_links`.}
    Link:
      type: object
      required: [kind, from, to]
      properties:
        kind: {type: string, description: "`flow`, `launch`, `binder` or `packet`."}
        name: {type: string}
        from: {$ref: "#/components/schemas/LinkEnd"}
        to: {$ref: "#/components/schemas/LinkEnd"}
    TraceIndex:
      description: Only where an experiment has several traces, which may share a name. The place in its `traces`, from 0.
      type: integer
    LinkEnd:
      type: object
      required: [trace, ts]
      properties:
        trace: {type: string}
        trace_index: {$ref: "#/components/schemas/TraceIndex"}
        pid: {type: [integer, string]}
        tid: {type: [integer, string]}
        ts: {$ref: "#/components/schemas/Time"}
        entry: {type: integer, description: Its row in the Flame Chart.}
        call: {type: integer, description: The id of the call or span there.}
        name: {type: string, description: "Its name, or that of the instant that carries the link."}
    FindingsAnswer:
      $ref: "#/components/schemas/Envelope"
      properties:
        model:
          type: object
          required: [findings]
          properties:
            truncated: {type: boolean, description: Cheaper ones were left out.}
            findings:
              description: The costliest first.
              type: array
              items:
                type: object
                required: [kind, title, cost, count, inferred, trace, start, end]
                properties:
                  kind: {type: string}
                  title: {type: string}
                  cost: {$ref: "#/components/schemas/Time"}
                  count: {type: integer, description: How many were merged. The rest describes the costliest.}
                  inferred: {type: boolean}
                  trace: {type: string}
                  trace_index: {$ref: "#/components/schemas/TraceIndex"}
                  start: {$ref: "#/components/schemas/Time"}
                  end: {$ref: "#/components/schemas/Time"}
                  tid: {type: [integer, string]}
                  part: {type: string, description: The kind of a wait that is most of it and is not listed itself.}
                  rank: {type: integer}
                  call: {type: string}
                  disk: {type: string}
                  futex: {type: string}
                  service: {type: string}
                  span: {type: string}
                  trace_id: {type: string}
    Handle:
      type: object
      required: [id]
      properties:
        id: {type: string}
    Change:
      description: |
        One of these. Attributes are numbered from 1 in the order made, and 0 is the root.

            ["attribute", PARENT, NAME]        ["increment", ATTRIBUTE, TIME, AMOUNT]
            ["set", ATTRIBUTE, TIME, VALUE]    ["clear", ATTRIBUTE, TIME]
            ["push", ATTRIBUTE, TIME, VALUE]   ["pop", ATTRIBUTE, TIME]
            ["arrow", SOURCE, START, TARGET, END]
            ["color", VALUE, "#rrggbb"]
            ["segment", NAME, START, END, CONTENT]
      type: array
      minItems: 3
      maxItems: 5
      items: {type: [string, number, "null"]}
    EventsAnswer:
      $ref: "#/components/schemas/Envelope"
      properties:
        model:
          type: object
          required: [rows, next]
          properties:
            start: {$ref: "#/components/schemas/Time", description: Of the whole trace.}
            end: {$ref: "#/components/schemas/Time", description: Of the whole trace.}
            columns:
              description: time, name, kind, cpu, tid, pid, comm and fields. More may follow.
              $ref: "#/components/schemas/Strings"
            rows:
              type: array
              items: {type: array, items: {type: [string, integer, object, "null"]}}
            next: {type: [string, "null"], description: Null after the last page.}
    StateAnswer:
      $ref: "#/components/schemas/Envelope"
      properties:
        model:
          type: object
          required: [value]
          properties:
            value: {type: [string, number, "null"]}
            start: {$ref: "#/components/schemas/Time"}
            end: {$ref: "#/components/schemas/Time"}
    SqlTable:
      type: object
      required: [name, description, columns]
      properties:
        name: {type: string}
        description: {type: string}
        columns:
          type: array
          items:
            type: object
            required: [name, type, key, hidden, description]
            properties:
              name: {type: string}
              type:
                description: A `number` is an integer or a real, and an `id` an integer or text.
                enum: [integer, real, number, text, json, id, any]
              unit: {type: string}
              key: {type: boolean, description: A constraint on it spares reading other rows.}
              hidden: {type: boolean, description: "`select *` leaves it out."}
              description: {type: string}

    SqlAnswer:
      $ref: "#/components/schemas/Envelope"
      properties:
        model:
          type: object
          required: [columns, rows, truncated]
          properties:
            columns: {$ref: "#/components/schemas/Strings"}
            rows:
              description: Infinities are "Infinity" and "-Infinity", and a blob is like "X'00FF'".
              type: array
              items: {type: array, items: {type: [string, number, "null"]}}
            truncated: {type: boolean, description: There were more than `max_rows`.}
