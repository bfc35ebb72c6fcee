"""Holds openapi.yaml against real requests and answers. unit/test_routes.c holds it against the
route table."""
import re

import jsonschema
import pytest
import yaml

from ftrace_text import busy, line, marker
from harness import FLAME_CHART, ROOT, SAMPLE, Daemon, wait_for

EXPERIMENT = "/experiments/{expUUID}"
OUTPUT = EXPERIMENT + "/outputs/{outputId}"
CONFIG_TYPE = "/config/types/{typeId}"
KINDS = {"TIME_GRAPH": "timeGraph", "GANTT_CHART": "timeGraph", "TREE_TIME_XY": "XY",
         "TREE_GENERIC_XY": "genericXY", "DATA_TREE": "data", "TABLE": "table"}


def closed(node):
    """Makes a member that is not described an error."""
    if isinstance(node, list):
        return [closed(item) for item in node]
    if not isinstance(node, dict):
        return node
    is_record = node.get("type") == "object" and "properties" in node
    return {**({"additionalProperties": False} if is_record else {}),
            **{key: closed(value) for key, value in node.items()}}


class Checker:
    """`names` fill in the path; those given to a call stay for later ones."""

    def __init__(self, daemon):
        self.daemon, self.names, self.seen = daemon, {}, set()
        self.spec = closed(yaml.load((ROOT / "openapi.yaml").read_text(), yaml.CSafeLoader))

    def validate(self, value, holder):
        if "$ref" in holder:
            _, _, section, name = holder["$ref"].split("/")
            holder = self.spec["components"][section][name]
        if "content" not in holder:
            assert value is None
            return
        schema = holder["content"]["application/json"]["schema"]
        jsonschema.Draft202012Validator({**schema, "components": self.spec["components"]}).validate(
            value)

    def send(self, method, template, body=None, status=200, **names):
        self.names.update(names)
        operation = self.spec["paths"][template][method]
        reply = self.daemon.send(method.upper(), template.format(**self.names), body)
        assert reply.status == status, reply.body
        answer = reply.json if reply.body else None
        self.validate(answer, operation["responses"][str(status)])
        if status == 200:
            self.seen.add((template, method))
            if isinstance(body, dict):
                self.validate(body, operation["requestBody"])
        return answer

    def download(self, template, **parameters):
        operation, body = self.spec["paths"][template]["post"], {"parameters": parameters}
        reply = self.daemon.send("POST", template.format(**self.names), body)
        assert reply.status == 200, reply.body
        assert reply.headers.get_content_type() in self.spec["components"]["responses"][
            operation["responses"]["200"]["$ref"].split("/")[-1]]["content"]
        self.validate(body, operation["requestBody"])
        self.seen.add((template, "post"))

    def model(self, template, **parameters):
        def settled():
            answer = self.send("post", template, {"parameters": parameters})
            return answer["status"] != "RUNNING" and answer
        answer = wait_for(settled)
        assert answer["status"] == "COMPLETED", answer
        return answer["model"]


def ask_time_graph(check, base, window, ids, marker_set):
    check.model(OUTPUT + "/style")
    check.send("get", OUTPUT + "/annotations")
    check.model(OUTPUT + "/annotations", requested_timerange=window, requested_items=ids,
                requested_marker_set=marker_set)
    check.model(base + "/arrows", requested_timerange=window)
    rows = check.model(base + "/states", requested_timerange=window, requested_items=ids,
                       filter_query_parameters={"filter_expressions_map": {"1": ["f1"]}})["rows"]
    check.model(base + "/search", text=".", syntax="regex", requested_items=ids, max_matches=2)
    for row in rows[:2]:
        check.model(base + "/tooltip", requested_items=[row["entryId"]],
                    requested_times=[state["start"] for state in row["states"][-1:]] or [0],
                    requested_element={"elementType": "state", "duration": 0})


def ask_output(check, output, whole, marker_set):
    check.send("get", OUTPUT, outputId=output["id"])
    for kind in check.send("get", OUTPUT + "/configTypes"):
        jsonschema.Draft202012Validator.check_schema(kind["schema"])
        assert check.send("get", OUTPUT + "/configTypes/{typeId}", typeId=kind["id"]) == kind
    kind = KINDS.get(output["type"])
    base = f"{EXPERIMENT}/outputs/{kind}/{{outputId}}"
    origin = whole["start"] if output["type"] == "GANTT_CHART" else 0
    window = {"start": whole["start"] - origin, "end": whole["end"] - origin,
              "nbSamples" if kind == "genericXY" else "nbTimes": 6}
    if kind == "table":
        first = check.model(base + "/columns")[0]["id"]
        check.download(base + "/export", format="csv", requested_table_column_ids=[first])
        check.model(base + "/lines", requested_table_index=0, requested_table_count=3,
                    table_search_expressions={str(first): "."}, table_search_direction="NEXT")
        found = check.model(base + "/matches", table_search_expressions={str(first): "."},
                            max_indexes=2)
        check.model(base + "/lines", requested_table_indexes=found["indexes"])
    elif kind:
        entries = check.model(base + "/tree", requested_timerange=whole, isFiltered=kind == "data")
        ids = [entry["id"] for entry in entries["entries"]][:8]
        if kind == "timeGraph":
            ask_time_graph(check, base, window, ids, marker_set)
        elif kind != "data":
            check.model(base + "/xy", requested_timerange=window, requested_items=ids)
        else:
            check.download(base + "/export", format="csv")


def use_configurations(check):
    body = {"name": "n", "parameters": {"markers": [{"name": "Frame", "period": 100000.5}]}}
    check.send("get", CONFIG_TYPE, typeId=check.send("get", "/config/types")[0]["id"])
    kept = check.send("post", CONFIG_TYPE + "/configs", body)["id"]
    check.send("get", CONFIG_TYPE + "/configs")
    check.names["configId"] = check.send("post", CONFIG_TYPE, body)["id"]
    for method in ("get", "put", "delete"):
        check.send(method, CONFIG_TYPE + "/configs/{configId}", body if method == "put" else None)
    check.send("get", EXPERIMENT + "/outputs/markerSets")
    return kept


def use_bookmarks(check):
    body = {"parameters": {"name": "n", "start": 1, "end": 2, "note": "why"}}
    check.names["bookmarkUUID"] = check.send("post", EXPERIMENT + "/bookmarks", body)["uuid"]
    check.send("get", EXPERIMENT + "/bookmarks")
    for method in ("get", "put", "delete"):
        check.send(method, EXPERIMENT + "/bookmarks/{bookmarkUUID}",
                   body if method == "put" else None)


def use_library(check):
    for template in ("/library/traces/{uuid}", "/library" + EXPERIMENT):
        check.send("patch", template, {"parameters": {"add_tags": ["t"], "note": "n"}})
        check.send("get", template)
    for template in ("/library/traces", "/library/experiments", "/library/tags"):
        assert check.send("get", template)


def use_queries(check):
    check.send("get", EXPERIMENT + "/tables")
    for form in ("parquet", "csv", "sqlite"):
        check.download(EXPERIMENT + "/export", table="threads", format=form)
    for form in ("nodes", "folded"):
        assert check.model(EXPERIMENT + "/callgraph", format=form, max_nodes=9,
                           baseline=check.names["expUUID"])[form]
    assert check.model(EXPERIMENT + "/explain", tid=1001)["path"]
    assert check.model(EXPERIMENT + "/compare", baselines=[check.names["expUUID"]])["changes"]
    assert check.model(EXPERIMENT + "/compare", baselines=[check.names["expUUID"]],
                       fail_above=["10%"])["verdict"]
    assert "findings" in check.model(EXPERIMENT + "/findings")
    (call_id,), = check.model(EXPERIMENT + "/sql", query="SELECT min(id) FROM calls")["rows"]
    assert check.model(EXPERIMENT + "/call", call_id=call_id)["call"]
    assert check.model(EXPERIMENT + "/slow_calls")["calls"]
    assert not check.model(EXPERIMENT + "/links", call_id=call_id)["truncated"]
    assert check.model(EXPERIMENT + "/sql", query="SELECT *, 0.5, NULL FROM threads")["rows"]


def use_scripts(check):
    writer = EXPERIMENT + "/writers/{writerId}"
    time = check.model(EXPERIMENT + "/events", names=["sched_switch"], max_events=9)["rows"][-1][0]
    assert check.model(EXPERIMENT + "/state", analysis="kernel", attribute="CPUs/0/Status",
                       time=time)["value"]
    for name in ("dropped", "kept"):
        check.names["writerId"] = check.send("post", EXPERIMENT + "/writers",
                                             {"parameters": {"name": name}})["id"]
        if name == "dropped":
            check.send("delete", writer)
    check.send("post", writer + "/changes", {"parameters": {"batch": 0, "changes": [
        ["attribute", 0, "a"], ["push", 1, time, "f"], ["attribute", 0, "b"],
        ["set", 2, time, 0.5], ["segment", "s", time, time + 5, "a=1"]]}})
    check.send("post", writer + "/commit", {"parameters": {"batches": 1}})
    source = {"source": f"state:push('a', {time}, 1) print(1)"}
    script = check.send("post", OUTPUT, {"parameters": source}, outputId="tracewell.scripts")
    check.send("post", OUTPUT + "/rebuild", outputId=script["id"])
    check.send("post", OUTPUT + "/stop")
    check.send("get", OUTPUT + "/script")
    trial = check.send("post", OUTPUT, {"name": "trial", "parameters": source},
                       outputId="tracewell.scripts")
    check.send("post", OUTPUT + "/promote", {"parameters": {"replaces": script["id"]}},
               outputId=trial["id"])
    check.model(EXPERIMENT + "/sql", query="select count(*) from intervals")  # Settles the list.


def use_access(check):
    check.send("post", "/tokens", {"parameters": {"name": "n", "role": "reader"}}, name="n")
    check.send("put", "/uploads/{name}", "".join(busy(9)).encode())
    for template in ("/access", "/tokens", "/uploads", "/files"):
        assert check.send("get", template)
    check.send("delete", "/tokens/{name}")
    check.send("delete", "/uploads/{name}")


@pytest.fixture
def shared_daemon(tmp_path):
    with Daemon(tmp_path / "data", "--auth", "--trace-root", tmp_path, "--trace-root",
                SAMPLE.parent) as running:
        yield running.log_in("admin")


def test_every_operation_answers_as_described(shared_daemon, tmp_path):
    check = Checker(shared_daemon)
    use_access(check)
    (tmp_path / "trace").write_text("".join([
        marker(0, 1000, "I|1000|instant"), marker(0, 1000, "C|1000|queue|3"),
        "CPU:0 [LOST 7 EVENTS]\n", line(0, 1000, "sys_enter", "NR 0 (0, 0, 0, 0, 0, 0)"),
        line(1, 1000, "sys_exit", "NR 0 = 0"), *busy(120, threads=3)[1:]]))
    trace = check.send("post", "/traces", {"parameters": {"uri": str(tmp_path / "trace")}})["UUID"]
    check.names.update(uuid=trace, expUUID=check.send(
        "post", "/experiments", {"parameters": {"name": "e", "traces": [trace]}})["UUID"])
    derived = check.send("post", OUTPUT, {"parameters": {"trace": trace, "offset": 5}},
                         outputId="tracewell.time_offsets")
    for template in ("/health", "/identifier", "/traces", "/traces/{uuid}", "/experiments"):
        check.send("get", template)
    info = check.send("get", EXPERIMENT)
    marker_set = use_configurations(check)
    use_scripts(check)
    for output in check.send("get", EXPERIMENT + "/outputs"):
        ask_output(check, output, {"start": info["start"], "end": info["end"]}, marker_set)
    use_bookmarks(check)
    use_library(check)
    use_queries(check)
    check.send("delete", OUTPUT + "/{derivedOutputId}", outputId=derived["parentId"],
               derivedOutputId=derived["id"])
    check.send("delete", EXPERIMENT)
    check.send("delete", "/traces/{uuid}")
    assert check.seen == {(template, method) for template, item in check.spec["paths"].items()
                          for method in item if method != "parameters"}


def test_errors_are_as_described(shared_daemon, tmp_path):
    daemon, sample, check = shared_daemon, shared_daemon.open(SAMPLE), Checker(shared_daemon)
    for template, item in check.spec["paths"].items():
        unknown = dict.fromkeys(re.findall(r"{(\w+)}", template), "unknown")
        assert list(unknown) == [each["$ref"].split("/")[-1] for each in item.get("parameters", [])]
        for method in item.keys() - {"parameters"}:
            if (template, method) == ("/uploads/{name}", "put"):
                check.send(method, template, b"", 400, **unknown)
                continue
            if unknown:
                check.send(method, template, status=404, **unknown)
            if method in ("post", "put", "patch"):
                check.send(method, template, b"{", 400)
    (tmp_path / "junk").write_bytes(b"\0\1\2" * 99)
    check.send("post", "/traces", {"parameters": {"uri": str(tmp_path / "junk")}}, 501)
    twin = daemon.post("/traces", uri=str(SAMPLE), name="twin")["UUID"]
    for trace, status in ((twin, 409), ("0" * 36, 204)):
        check.send("post", "/experiments",
                   {"parameters": {"name": sample.info["name"], "traces": [trace]}}, status)
    check.send("delete", "/traces/{uuid}", status=409, uuid=sample.info["traces"][0]["UUID"])
    check.send("post", EXPERIMENT + "/outputs/XY/{outputId}/xy", status=405, expUUID=sample.uuid,
               outputId=sample.output(FLAME_CHART))


def test_an_answer_that_is_not_described_is_noticed(daemon):
    check = Checker(daemon)
    with pytest.raises(jsonschema.ValidationError):
        check.validate({"status": "UP", "extra": 1},
                       check.spec["paths"]["/health"]["get"]["responses"]["200"])
