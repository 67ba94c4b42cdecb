"""Dify's External Knowledge API."""

import pytest

METADATA = {
    "a": {"dept": "售后一部", "year": 2023, "day": "2023-06-01", "stamp": 1685548800, "note": "急"},
    "b": {"dept": "售后二组", "year": 2024, "day": "2024-06-01", "stamp": 1717171200, "note": ""},
    "c": {"dept": "销售一部", "year": 2025, "day": "2025-06-01", "stamp": 1748707200},
}
DOCUMENTS = [
    *({"id": id, "text": "主机保修一年。", "time": data["day"], "metadata": data} for id, data in METADATA.items()),
    {"id": "bus", "title": "通勤", "text": "班车七点开。"},
    {"id": "parking", "text": "班车停在北门，八点以后挪走。"},
    {"id": "manual", "text": "\n\n".join(f"第{n}类报销须附发票。" * 40 for n in range(6))},
]


@pytest.fixture(scope="module")
def server(serve_once):
    return serve_once(DOCUMENTS, {"dify": []})


def request(query="保修", top_k=10, threshold=0.0, condition=None):
    setting = {"top_k": top_k, "score_threshold": threshold}
    return {"knowledge_id": "kb", "query": query, "retrieval_setting": setting, "metadata_condition": condition}


def records(server, *arguments, **fields):
    return server.ok("POST", "/retrieval", request(*arguments, **fields), key="dify")["records"]


def where(name, operator, value=None):
    return {"name": name, "comparison_operator": operator} | ({} if value is None else {"value": value})


def passing(server, *conditions, **logic):
    found = records(server, condition={"conditions": conditions, **logic})
    return "".join(sorted(record["metadata"]["document_id"] for record in found))


def test_records(server):
    first, second = records(server, "班车七点")
    assert 1 >= first.pop("score") > second["score"] > 0
    assert first == {"content": "班车七点开。", "title": "通勤", "metadata": {"document_id": "bus"}}
    assert second["title"] == "parking"
    assert [len(records(server, "报销发票", top_k)) for top_k in (2, 10)] == [2, 3]
    assert records(server, "鲸鱼") == []


def test_the_threshold_is_applied(server):
    first, second = records(server, "班车七点")
    assert first["score"] > 0.5
    assert records(server, "班车七点", threshold=(first["score"] + second["score"]) / 2) == [first]


def test_escaped_quotes_still_make_a_phrase(server):
    assert [record["title"] for record in records(server, r"\"班车七点\"")] == ["通勤"]


@pytest.mark.parametrize(
    ("name", "operator", "value", "expected"),
    [
        ("dept", "contains", "一部", "ac"),
        ("dept", "not contains", "一部", "b"),
        ("dept", "start with", "售", "ab"),
        ("dept", "end with", "组", "b"),
        ("dept", "is", "售后二组", "b"),
        ("dept", "is not", "售后二组", "ac"),
        ("dept", "in", ["售后二组", "销售一部"], "bc"),
        ("dept", "not in", ["售后二组", "销售一部"], "a"),
        ("note", "empty", None, "bc"),
        ("note", "not empty", None, "a"),
        ("year", "=", 2024, "b"),
        ("year", "≠", 2024, "ac"),
        ("year", ">", 2024, "c"),
        ("year", "<", 2024, "a"),
        ("year", "≥", 2024, "bc"),
        ("year", "≤", 2024, "ab"),
        ("day", "before", "2024-06-01", "a"),
        ("day", "after", "2024-06-01", "c"),
        # The same, as other versions and forms spell it.
        ("year", "=", "2024", "b"),
        ("year", ">", "2024", "c"),
        ("year", "in", "2023, 2025", "ac"),
        (["note", "dept"], "contains", "急", "a"),
        ("stamp", "before", "2024-06-01", "a"),
        ("day", "before", 1717171200, "a"),
        ("day", "after", 1717171200, "c"),
        ("time", "before", 1717171200, "a"),
        ("time", "after", "2024-06-01", "c"),
    ],
)
def test_operators(server, name, operator, value, expected):
    assert passing(server, where(name, operator, value)) == expected


def test_logical_operators(server):
    conditions = where("dept", "start with", "售后"), where("year", "≥", 2024)
    assert passing(server, *conditions) == passing(server, *conditions, logical_operator="and") == "b"
    assert passing(server, *conditions, logical_operator="or") == "abc"
    assert passing(server) == passing(server, logical_operator="or") == "abc"


@pytest.mark.parametrize("probe", [None, request("", 1) | {"knowledge_id": ""}], ids=["no body", "empty fields"])
def test_the_registration_probe(server, probe):
    assert server.ok("POST", "/retrieval", probe, key="dify") == {"records": []}
    assert server.call("POST", "/retrieval", probe).status_code == 403


def test_a_doubled_slash(server):
    assert server.ok("POST", "//retrieval", request(), key="dify")["records"] == records(server)
    assert server.call("POST", "//retrieval", request()).json()["error_code"] == 1001


@pytest.mark.parametrize(
    ("authorization", "body", "expected"),
    [
        ("{}", request(), (403, 1001)),
        ("Bearer wrong", request(), (403, 1002)),
        ("Bearer {}", request() | {"knowledge_id": "missing"}, (404, 2001)),
        ("Bearer {}", request(threshold=2), (400, 400)),
        ("Bearer {}", request(condition={"conditions": [where("year", "about", 1)]}), (400, 400)),
        ("Bearer {}", request(condition={"conditions": [where("year", "=")]}), (400, 400)),
        ("Bearer {}", request(condition={"conditions": [], "logical_operator": "xor"}), (400, 400)),
    ],
)
def test_errors(server, authorization, body, expected):
    headers = {"Authorization": authorization.format(server.keys["dify"])}
    response = server.call("POST", "/retrieval", body, headers=headers)
    assert (response.status_code, response.json()["error_code"]) == expected
    assert response.json()["error_msg"]
