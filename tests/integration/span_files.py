"""Writes distributed spans in each format. Times are in microseconds after T0.

Run as a program, it prints the example:

    python3 span_files.py | gzip -n > examples/checkout.otlp.jsonl.gz
"""
import json
import random
import struct
from dataclasses import dataclass, field
from itertools import groupby

T0 = 1_700_000_000_000_000
KINDS = [None, "internal", "server", "client", "producer", "consumer"]


@dataclass
class Span:
    id: int
    parent: int | None
    service: str
    name: str
    start: int
    end: int
    kind: str | None = None
    request: int = 1
    tags: dict = field(default_factory=dict)


def ns(micros):
    return (T0 + micros) * 1000


def span_id(number):
    return f"{number:016x}"


def trace_id(number):
    return f"{0xab << 120 | number:032x}"


def by_service(spans):
    return [(service, list(group)) for service, group in groupby(spans, lambda span: span.service)]


def otlp_document(spans):
    def attributes(tags):
        return [{"key": key,
                 "value": {"intValue" if isinstance(value, int) else "stringValue": str(value)}}
                for key, value in tags.items()]

    return {"resourceSpans": [
        {"resource": {"attributes": attributes({"service.name": service, "host.name": "h"})},
         "scopeSpans": [{"spans": [
             {"traceId": trace_id(s.request), "spanId": span_id(s.id),
              "parentSpanId": span_id(s.parent) if s.parent else "", "name": s.name,
              "kind": KINDS.index(s.kind), "startTimeUnixNano": str(ns(s.start)),
              "endTimeUnixNano": str(ns(s.end)), "attributes": attributes(s.tags)}
             for s in group]}]}
        for service, group in by_service(spans)]}


def otlp(spans):
    return json.dumps(otlp_document(spans))


def otlp_lines(spans):
    return "".join(otlp(group) + "\n" for _, group in by_service(spans))


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def nested(number, *contents):
    data = b"".join(part.encode() if isinstance(part, str) else part for part in contents)
    return varint(number << 3 | 2) + varint(len(data)) + data


def otlp_protobuf(spans):
    def attributes(number, tags):
        return b"".join(nested(number, nested(1, key), nested(
            2, b"\x18" + varint(value) if isinstance(value, int) else nested(1, value)))
            for key, value in tags.items())

    def encode(s):
        return nested(2, nested(1, bytes.fromhex(trace_id(s.request))),
                      nested(2, s.id.to_bytes(8, "big")),
                      nested(4, s.parent.to_bytes(8, "big") if s.parent else b""),
                      nested(5, s.name),
                      struct.pack("<BBBQBQ", 0x30, KINDS.index(s.kind), 0x39, ns(s.start), 0x41,
                                  ns(s.end)),
                      attributes(9, s.tags))

    return b"".join(nested(1, nested(1, attributes(1, {"service.name": service, "host.name": "h"})),
                           nested(2, *map(encode, group))) for service, group in by_service(spans))


def otlp_framed(spans, prefix=lambda size: size.to_bytes(4, "big")):
    messages = [otlp_protobuf(group) for _, group in by_service(spans)]
    return b"".join(prefix(len(message)) + message for message in messages)


def jaeger_document(spans):
    def tags(s):
        return [{"key": key, "value": value}
                for key, value in {**s.tags, **({"span.kind": s.kind} if s.kind else {})}.items()]

    return {"data": [
        {"spans": [{"spanID": span_id(s.id), "operationName": s.name, "startTime": T0 + s.start,
                    "duration": s.end - s.start, "processID": "p" + s.service, "tags": tags(s),
                    "references": [{"refType": "CHILD_OF", "spanID": span_id(s.parent)}] if s.parent
                    else []}
                   for s in spans if s.request == request],
         "traceID": trace_id(request),
         "processes": {"p" + s.service: {"serviceName": s.service} for s in spans}}
        for request in sorted({s.request for s in spans})]}


def jaeger(spans):
    return json.dumps(jaeger_document(spans))


def zipkin_records(spans):
    return [{"traceId": trace_id(s.request), "id": span_id(s.id), "name": s.name,
             "timestamp": T0 + s.start,
             "duration": s.end - s.start, "localEndpoint": {"serviceName": s.service},
             "tags": s.tags,
             **({"parentId": span_id(s.parent)} if s.parent else {}),
             **({"kind": s.kind.upper()} if s.kind else {})} for s in spans]


def zipkin(spans):
    return json.dumps(zipkin_records(spans))


def checkouts(count, delay=lambda number: 0, seed=1):
    """Made-up requests to a shop. `delay` gives what its payment service adds to each."""
    chance = random.Random(seed)
    spans = []
    for number in range(count):
        start = number * 50_000 + chance.randrange(20_000)
        cart, stock, pay = (int(usual * chance.lognormvariate(0, 0.3))
                            for usual in (2000, 3000, 9000))
        paying = start + 1200 + max(cart, stock)
        paid = paying + 600 + pay + delay(number)
        calls = [(2, "cart", "GetCart", start + 400, start + 1000 + cart),
                 (4, "stock", "Reserve", start + 450, start + 1050 + stock),
                 (6, "payment", "Charge", paying, paid)]
        spans.append(Span(1, None, "frontend", "POST /checkout", start, paid + 500, "server",
                          number))
        for id, service, name, sent, answered in calls:
            spans.append(Span(id, 1, "frontend", f"{service}/{name}", sent, answered, "client",
                              number))
            spans.append(Span(id + 1, id, service, name, sent + 300, answered - 300, "server",
                              number))
    return spans


if __name__ == "__main__":
    example = checkouts(60, lambda number: 850_000 * (number == 41))
    print(otlp_lines(sorted(example, key=lambda span: (span.end // 1_000_000, span.service))),
          end="")
