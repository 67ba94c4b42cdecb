"""Two scopes and three groups: a key reads and writes only its own part of an index.

A read is compared with the same read on a twin server that has only the documents that the key may see, so any trace
of the others, even in a score or a count, is a difference.
"""

import json
import re
from itertools import product

import laozhen
import pytest

SCOPES, GROUPS = [None, "acme", "bolt"], [None, "hr", "legal", "sales"]
VIEWERS = {
    "acme-hr": ("acme", ["hr"]),
    "bolt-two": ("bolt", ["legal", "sales"]),
    "acme": ("acme", []),
    "sales": (None, ["sales"]),
}


def documents_of(n, scope, group):
    owner, name = {"scope": scope, "readers": group and [group]}, f"{scope}-{group}"
    kinds = {
        "note": {"text": f"Mate{20 + n} 保修 {n} 个月，{['工资', '鲸鱼', '薪水'][n % 3]}另议。", "metadata": {"n": n}},
        "rule": {"text": f"差旅标准每晚 {n}00 元。", "key": "差旅", "source": name, "valid_from": "2024-01-01"},
        "pinned": {"text": f"对第 {n} 种药过敏。", "pinned": True},
        "summary": {"text": f"保修摘要 {n}。", "derived_from": [f"{scope}-None-note"]},
        "howto": {"text": f"保修脚本 {n}。", "conditions": {"must": {"os": "linux"}}},
        "home": {"text": f"仓库在 {n} 号楼。", "key": f"仓库{group}", "valid_from": "2020-01-01"},
    }
    return [{"id": f"{name}-{kind}", **owner, **fields} for kind, fields in kinds.items()]


DOCUMENTS = [document for n, owner in enumerate(product(SCOPES, GROUPS)) for document in documents_of(n, *owner)]
QUERIES = ["保修", "Mate99 保修", "差旅标准", "薪资", "jingyu", '"鲸鱼另议"', *(f"Mate{20 + n}" for n in range(12))]


def sees(viewer, document):
    scope, groups = VIEWERS[viewer]
    readers = document.get("readers")
    return document.get("scope") in (None, scope) and (not readers or readers[0] in groups)


def key(viewer):
    scope, groups = VIEWERS[viewer]
    return {viewer: ["--write", *["--scope", scope] * bool(scope), *["--groups", ",".join(groups)] * bool(groups)]}


def steady(text):
    """Leaves out what depends on the clock."""
    return re.sub(r'"(took_ms|recorded_at)":\s*[^,}]+', '"":0', text)


@pytest.fixture(scope="module", params=VIEWERS)
def viewer(request):
    return request.param


@pytest.fixture(scope="module")
def twins(serve_once, viewer):
    visible = [document for document in DOCUMENTS if sees(viewer, document)]
    return [serve_once(documents, key(viewer), ["--mcp-write"]) for documents in (DOCUMENTS, visible)]


@pytest.fixture
def same(twins, viewer):
    def compare(*request):
        responses = [server.call(*request, key=viewer) for server in twins]
        whole, alone = [(response.status_code, json.loads(steady(response.text))) for response in responses]
        assert whole == alone, request
        return whole[1]

    return compare


def test_search(same, viewer):
    notes = same("POST", "search", {"query": "另议", "k": 100})["hits"]
    assert {hit["id"] for hit in notes} == {d["id"] for d in DOCUMENTS if "另议" in d["text"] and sees(viewer, d)}
    assert same("POST", "search", {"query": "Mate99"})["names"][0]["nearest"]
    assert same("POST", "search", {"query": "差旅标准"})["hits"]
    options = [{"k": 1}, {"filter": {"not": {"n": 0}}}, {"env": {"os": "mac"}, "show_blocked": True, "expand": 500}]
    for query, fields in product(QUERIES, [{}, *options]):
        assert "hits" in same("POST", "search", {"query": query, "explain": True, **fields})


def test_get(same, viewer):
    for document in DOCUMENTS:
        assert ("text" in same("GET", f"documents/{document['id']}")) == sees(viewer, document)


def test_counts(same, viewer):
    assert same("GET", "stats")["documents"] == sum(sees(viewer, document) for document in DOCUMENTS)


def test_history_profile_and_context(same):
    assert same("GET", "history?key=差旅")
    same("GET", "history?key=仓库legal")
    same("GET", "profile")
    for query, budget in product(["保修", "差旅标准"], [0, 200, 2000]):
        same("POST", f"context?budget={budget}", {"query": query})


def test_forget_previews(same):
    everything = [document["id"] for document in DOCUMENTS]
    for selector in [{"ids": everything}, {"key": "差旅"}, {"phrase": "保修"}, {"filter": {"n": {"gte": 0}}}]:
        assert same("POST", "forget", {"dry_run": True, **selector})["documents"]
    same("POST", "forget", {"dry_run": True, "whole_scope": True})


def test_dify(same):
    for query in QUERIES:
        assert "records" in same("POST", "/retrieval", {"knowledge_id": "kb", "query": query})


async def test_mcp(twins, viewer):
    calls = [(tool, {"query": query}) for tool in ("search", "context") for query in QUERIES[:6]]
    calls += [("fetch", {"id": document["id"]}) for document in DOCUMENTS[::6]]
    calls += [("history", {"key": "差旅"}), ("profile", {}), ("forget", {"phrase": "保修", "dry_run": True})]
    async with twins[0].mcp(viewer) as whole, twins[1].mcp(viewer) as alone:
        assert (await whole.call_tool(*calls[0])).structured_content["hits"]
        for call in calls:
            first, second = [steady((await client.call_tool(*call)).content[0].text) for client in (whole, alone)]
            assert first == second, call


def test_a_request_cannot_widen_its_key(twins, viewer):
    scope, groups = VIEWERS[viewer]
    other_scope, other_group = "acme" if scope == "bolt" else "bolt", "legal" if "hr" in groups else "hr"
    requests = [
        *(("GET", route) for route in ["synonyms", "words", "settings", "audit"]),
        *(("PUT", route, {"text": ""}) for route in ["synonyms", "words"]),
        ("PUT", "settings", {}),
        ("POST", "freeze", {"scope": other_scope, "frozen": True}),
        ("POST", "forget", {"scope": other_scope, "whole_scope": True}),
        ("DELETE", f"documents/{other_scope}-None-note?scope={other_scope}"),
        ("POST", "documents", [{"id": "x", "text": "文", "scope": other_scope}]),
        ("POST", "documents", [{"id": "x", "text": "文", "readers": [*groups, other_group]}]),
    ]
    for fields in [{"scope": other_scope}, {"groups": [*groups, other_group]}]:
        requests += [("POST", route, {"query": "保修", **fields}) for route in ["search", "context?budget=999"]]
    for asked in [f"scope={other_scope}", f"groups={other_group}"]:
        requests += [("GET", route + asked) for route in ["documents/x?", "history?key=差旅&", "profile?"]]
    for request in requests:
        assert twins[0].call(*request, key=viewer).status_code == 403, request


async def test_writes_leave_the_documents_of_others_alone(serve, viewer):
    def foreign(document):
        is_own = sees(viewer, document) and document.get("scope") == VIEWERS[viewer][0]
        return not is_own and not document["id"].startswith("laozhen:ledger:")

    # What derives from a forgotten document goes with it, whoever may read it.
    documents = [document for document in DOCUMENTS if "derived_from" not in document]
    server = serve(documents, key(viewer), ["--mcp-write"])
    index = laozhen.Index(server.index)
    before = list(filter(foreign, index.export()))
    hidden = [document["id"] for document in before if document["id"].endswith("note")]
    replacements = [{"id": id, "text": "已改写"} for id in hidden]

    async with server.mcp(viewer) as client:
        for id in hidden:
            assert server.call("DELETE", f"documents/{id}", key=viewer).status_code == 404
            assert (await client.call_tool("delete", {"id": id})).is_error
        assert server.ok("POST", "forget", {"ids": hidden}, key=viewer)["documents"] == []
        assert server.call("POST", "documents", replacements, key=viewer).status_code == 403
        assert (await client.call_tool("add", {"documents": replacements})).is_error
        assert (await client.call_tool("add", {"documents": [{"id": "x", "text": "文", "scope": "other"}]})).is_error
        assert (await client.call_tool("forget", {"key": "差旅"})).structured_content["documents"]
    version = {"id": "moved", "text": "仓库已搬走。", "key": "仓库legal" if "hr" in viewer else "仓库hr"}
    assert server.call("POST", "documents", [version], key=viewer).status_code == 403
    assert server.ok("POST", "forget", {"phrase": "保修"}, key=viewer)["documents"]
    assert list(filter(foreign, index.export())) == before


def test_uploads_belong_to_their_key(serve):
    server = serve(DOCUMENTS[:1], key("acme-hr") | key("bolt-two") | key("acme"))
    for viewer, text in [("acme-hr", "鲸鱼"), ("bolt-two", "企鹅")]:
        assert server.ok("PUT", "files/plan.txt", content=text.encode(), key=viewer)["added"] == 1
    for name, contents in [("plan.txt", "骆驼"), ("plan.txt", ""), ("x.jsonl", json.dumps(DOCUMENTS[-1]))]:
        report = server.call("PUT", f"files/{name}", content=contents.encode(), key="acme").json()
        assert not (report.get("added") or report.get("removed")), name
    fetched = [server.call("GET", "documents/uploads/plan.txt", key=viewer).json() for viewer in server.keys]
    assert [document.get("text") for document in fetched] == ["鲸鱼", "企鹅", None]


def test_forgetting_a_file_does_not_bar_it_from_another_scope(serve):
    server, contents = serve(DOCUMENTS[:1], key("acme") | key("bolt-two")), "合同范本。".encode()
    server.ok("PUT", "files/a.txt", content=contents, key="acme")
    server.ok("POST", "forget", {"ids": ["uploads/a.txt"]}, key="acme")
    reports = [server.ok("PUT", "files/b.txt", content=contents, key=viewer) for viewer in server.keys]
    assert [(report["added"], report["forgotten"]) for report in reports] == [(0, 1), (1, 0)]


def test_a_hidden_version_is_not_shown(serve):
    old = {"id": "old", "text": "差旅标准每晚三百元。", "key": "差旅", "valid_from": "2020-01-01"}
    new = {"id": "new", "text": "差旅标准每晚八百元。", "key": "差旅", "valid_from": "2024-05-06", "readers": ["hr"]}
    server = serve([old, new], key("sales"))
    requests = [{"query": "差旅标准", "as_of": day} for day in ("2021-01-01", "2025-01-01")]
    shown = [server.ok("POST", "search", request, key="sales") for request in requests]
    shown.append(server.ok("GET", "history?key=差旅", key="sales"))
    assert [fact["id"] for fact in shown[-1]] == ["old"]
    assert re.findall("new|八百|2024-05-06", str(shown)) == []
