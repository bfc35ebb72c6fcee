"""OTLP, Jaeger and Zipkin files give the same spans, however they are spelled or damaged."""
import base64
import json

import pytest

import span_files as files
from span_files import Span, ns, span_id, trace_id

SPANS = [Span(3, 2, "db", "query", 20, 50, "server", tags={"rows": 7, "text": 'a "b"'}),
         Span(1, None, "web", "GET /", 0, 100, "server"),
         Span(2, 1, "web", "ask", 10, 60, "client"),
         Span(1, None, "job", "sweep", 5, 200, request=2)]
ROWS = [[trace_id(s.request), span_id(s.id), s.parent and span_id(s.parent), s.service, s.name,
         s.kind,
         ns(s.start), ns(s.end)] for s in sorted(SPANS, key=lambda s: s.start)]
LOGS = '{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"body":{"stringValue":"%s"}}]}]}]}\n'


def rows(trace, query="select trace_id, span_id, parent_id, service, name, kind, ts, end_ts "
                      "from spans order by ts"):
    return trace.model("/sql", query=query)["rows"]


def reverse_keys(value):
    if isinstance(value, dict):
        return {key: reverse_keys(value[key]) for key in reversed(value)}
    return [reverse_keys(item) for item in value] if isinstance(value, list) else value


def tempo(spans):
    document = files.otlp_document(spans)
    for resource in document["resourceSpans"]:
        for span in resource["scopeSpans"][0]["spans"]:
            span["kind"] = f"SPAN_KIND_{(files.KINDS[span['kind']] or 'unspecified').upper()}"
            for key in ("traceId", "spanId", "parentSpanId"):
                span[key] = base64.b64encode(bytes.fromhex(span[key])).decode()
    return json.dumps({"batches": document["resourceSpans"]})


def snake_case(spans):
    text = files.otlp(spans)
    for key in ("resourceSpans scopeSpans traceId spanId parentSpanId startTimeUnixNano "
                "endTimeUnixNano stringValue intValue").split():
        text = text.replace(f'"{key}"',
                            '"' + "".join("_" * c.isupper() + c.lower() for c in key) + '"')
    return text


WRITERS = {
    "otlp-json": {"document": files.otlp, "lines": files.otlp_lines, "tempo": tempo,
                  "snake": snake_case,
                  "capitals": lambda s: files.otlp(s).replace('"ab0', '"AB0'),
                  "resource last": lambda s: json.dumps(reverse_keys(files.otlp_document(s)),
                                                        indent=1)},
    "otlp-protobuf": {"message": files.otlp_protobuf, "framed": files.otlp_framed,
                      "delimited": lambda s: files.otlp_framed(s, files.varint)},
    "jaeger-json": {"answer": files.jaeger,
                    "processes first": lambda s: json.dumps(reverse_keys(files.jaeger_document(s))),
                    "bare": lambda s: "\n".join(map(json.dumps, files.jaeger_document(s)["data"]))},
    "zipkin-json": {"list": files.zipkin,
                    "lists": lambda s: f"[{files.zipkin(s[:3])},{files.zipkin(s[3:])}]",
                    "lines": lambda s: "\n".join(map(json.dumps, files.zipkin_records(s)))},
}


@pytest.mark.parametrize("format, write", [pytest.param(format, write, id=f"{format} {name}")
                                           for format, ways in WRITERS.items() for name,
                                           write in ways.items()])
def test_every_form_gives_the_same_spans(open_text, format, write):
    trace = open_text(write(SPANS))
    assert (trace.properties["format"], trace.warnings) == (format, {})
    assert trace.whole == {"start": ns(0), "end": ns(200)}
    assert rows(trace) == ROWS
    assert rows(trace,
                "select fields ->> 'rows', fields ->> 'text' from spans where name = 'query'") == [
        [7, 'a "b"']]


def test_otlp_values_events_links_and_status_become_plain_json(open_text):
    document = files.otlp_document(SPANS[1:2])
    scope = document["resourceSpans"][0]["scopeSpans"][0]
    scope.update(scope={"name": "lib"}, spans=scope.pop("spans"))
    scope["spans"][0].update(
        attributes=[{"key": "list", "value": {"arrayValue": {"values": [
            {"boolValue": True}, {"doubleValue": 0.25}, {},
            {"kvlistValue": {"values": [{"key": "k", "value": {"intValue": "-3"}}]}}]}}}],
        events=[{"timeUnixNano": "5", "name": "retry",
                 "attributes": [{"key": "n", "value": {"intValue": 2}}]}],
        links=[{"traceId": "AB", "spanId": "CD"}], status={"code": 2, "message": "no"})
    [[fields, resource, failed]] = rows(open_text(json.dumps(document)),
                                        "select fields, resource, failed from spans")
    assert json.loads(fields) == {
        "span.kind": "server", "list": [True, 0.25, None, {"k": -3}], "otel.scope.name": "lib",
        "events": [{"time": 5, "name": "retry", "n": 2}],
        "links": [{"trace_id": "ab", "span_id": "cd"}],
        "otel.status_code": "ERROR", "otel.status_description": "no"}
    assert (json.loads(resource), failed) == ({"host.name": "h"}, 1)


def test_spans_are_found_after_many_logs(open_text):
    trace = open_text(LOGS % ("x" * 1000) * 400 + files.otlp_lines(SPANS))
    assert rows(trace) == ROWS
    assert list(trace.warnings) == ["unread_telemetry"]


def test_log_records_among_protobuf_spans_are_not_spans(open_text):
    logs = files.nested(1, files.nested(2, files.nested(2, b"\x09" + bytes(8))))
    trace = open_text(logs + files.otlp_protobuf(SPANS))
    assert (rows(trace), list(trace.warnings)) == (ROWS, ["unread_telemetry"])


def test_a_jaeger_trace_may_outgrow_memory_before_its_processes_come(open_text):
    spans = [Span(n, 1 if n > 1 else None, f"s{n % 3}", "x", n, n + 1, request=n // 400,
                  tags={"pad": "x" * 20_000})
             for n in range(1, 800)]
    assert rows(open_text(files.jaeger(spans)),
                "select service, count(*) from spans group by 1") == [
        ["s0", 266], ["s1", 267], ["s2", 266]]


def test_trace_events_that_mention_spans_stay_trace_events(open_text):
    trace = open_text('[{"ph":"X","name":"f","ts":1,"dur":1,"pid":1,"tid":1,"id":1,"traceId":"a",'
                      '"args":{"resourceSpans":[{"scopeSpans":[{"spans":[{"spanID":"b"}]}]}]}}]')
    assert trace.properties["format"] == "trace-event-json"


@pytest.mark.parametrize("write",
                         [files.otlp, files.otlp_protobuf, files.otlp_framed, files.zipkin])
def test_a_cut_file_keeps_its_whole_spans(open_text, write):
    trace = open_text(write(SPANS)[:-25])
    assert rows(trace) == [row for row in ROWS if row[3] != "job"]
    assert list(trace.warnings) == ["cut_short"]


@pytest.mark.parametrize("kept", [30, 200, 260])
def test_reading_resumes_after_a_broken_line(open_text, kept):
    lines = files.otlp_lines(SPANS).splitlines()
    trace = open_text("\n".join([lines[1], lines[0][:kept], lines[2]]))
    assert rows(trace) == [row for row in ROWS if row[3] != "db"]
    assert "damaged_spans" in trace.warnings


def test_spans_without_ids_or_with_impossible_times_are_reported(open_text):
    records = files.zipkin_records(SPANS)
    del records[3]["id"]
    records[0]["duration"] = -5
    records[2]["timestamp"] = 1e30
    trace = open_text(json.dumps(records))
    assert rows(trace, "select name, ts, dur, unfinished from spans order by name") == [
        ["GET /", ns(0), 100_000, 0], ["ask", ns(0), 0, 1], ["query", ns(20), 0, 1]]
    assert set(trace.warnings) == {"malformed_span", "unfinished_spans"}


def test_zipkin_of_version_1_is_refused_with_advice(daemon, tmp_path):
    (tmp_path / "v1").write_text('[{"traceId":"a","id":"b","binaryAnnotations":[]}]')
    reply = daemon.send("POST", "/traces", {"parameters": {"uri": str(tmp_path / "v1")}})
    assert reply.status == 501 and b"version 1" in reply.body
