"""The Python package."""

import json
import re
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import laozhen
import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
DOCUMENTS = [
    {"id": "60", "title": "保修政策", "text": "𠮷😀 Mate60 主机保修 18 个月。", "metadata": {"year": 2024}},
    {"id": "50", "title": "保修政策", "text": "Mate50 主机保修 12 个月。", "metadata": {"year": 2022}},
    {"id": "pay", "text": "工资每月十日发放。", "readers": ["hr"]},
    {"id": "old", "text": "我住在北京。", "scope": "u", "key": "居住城市", "valid_from": "2020-01-01"},
    {"id": "new", "text": "我住在上海。", "scope": "u", "key": "居住城市", "valid_from": "2024-01-01"},
    {"id": "nuts", "text": "我对花生过敏。", "scope": "u", "kind": "identity", "pinned": True},
]


@pytest.fixture
def index(tmp_path):
    index = laozhen.Index(tmp_path / "kb", model="none")
    assert index.add(DOCUMENTS) == {"added": 6, "unchanged": 0, "forgotten": 0, "rejected": []}
    return index


@pytest.fixture
def model():
    """The URL of an embedding server that puts texts about cats on one axis and the rest on another."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
            data = [{"embedding": [1, 0] if re.search("猫|喵", text) else [0, 1]} for text in texts]
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"data": data}).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def ids(response):
    return [hit.id for hit in response.hits]


def test_a_hit_and_its_response(index):
    response = index.search("Mate60 的保修政策", explain=True)
    [first] = response.hits
    assert (first.id, first.title, first.metadata) == ("60", "保修政策", {"year": 2024})
    assert 1 >= first.score > 0.5
    assert "Mate60" in [first.text[start:end] for start, end in first.highlights]
    assert (first.sibling, index.search("Mate70 保修", filter={"year": 2022}).hits[0].sibling) == (None, "Mate50")
    assert first.explain["names"][0]["verdict"] == "exact"
    assert response.names == [{"name": "Mate60", "found": True}]
    assert response.to_dict()["hits"][0] == first.to_dict()
    assert 'id="60"' in repr(response)


def test_search_takes_every_kind_of_field(index):
    assert ids(index.search("Mate50 保修", 1, "lexical")) == ["50"]
    assert ids(index.search("保修", filter={"year": {"gte": np.int64(2023)}})) == ["60"]
    assert (ids(index.search("工资")), ids(index.search("工资", groups=("hr",)))) == ([], ["pay"])
    assert ids(index.search("住在", scope="u", as_of=date(2021, 1, 1))) == ["old"]
    assert index.search("昨天的保修", now=datetime(2025, 3, 2, 9)).time[0]["start"] == "2025-03-01T00:00:00+08:00"


def test_conditions_block_know_how(index):
    index.add([{"id": "apt", "text": "用命令行安装驱动。", "conditions": {"must": {"os": "linux"}}}])
    response = index.search("安装驱动", env={"os": "windows"}, show_blocked=True)
    assert (ids(response), [hit.id for hit in response.blocked]) == ([], ["apt"])
    assert "os" in response.blocked[0].blocked_by[0]


def test_get_delete_and_compact(index):
    assert index.get("pay") == index.get_as("pay", groups=["hr"]) == DOCUMENTS[2]
    assert index.get_as("pay") is index.get("old") is None
    assert (index.delete("60"), index.delete(["old", "missing"], scope="u")) == (1, 1)
    index.compact()
    assert index.stats().items() >= {"documents": 4, "deleted_rows": 0, "segments": 1, "model": "none"}.items()


def test_backup_export_and_reopening(index, tmp_path):
    assert index.path == tmp_path / "kb"
    index.backup(tmp_path / "backup")
    copy = laozhen.Index(tmp_path / "copy", "none")
    copy.add(index.export())
    assert len(list(index.export())) == 6
    for other in (copy, laozhen.Index(tmp_path / "backup", create=False), laozhen.Index(index.path)):
        assert list(other.export()) == list(index.export())


def test_sync_and_add_file(index, tmp_path):
    folder = tmp_path / "制度"
    folder.mkdir()
    (folder / "差旅.md").write_text("# 住宿\n\n每晚不超过五百元。", encoding="utf-8")
    (folder / "坏.docx").write_bytes(b"not a zip")
    assert index.sync(folder, dry_run=True)["added"] == 0
    report = index.sync(folder)
    assert (report["added"], [problem["file"] for problem in report["failed"]]) == (1, ["制度/坏.docx"])
    assert index.search("每晚").hits[0].location.items() >= {"root": "制度", "path": "差旅.md"}.items()
    assert index.add_file("班车.txt", "班车七点出发。".encode())["added"] == 1
    assert ids(index.search("班车")) == ["uploads/班车.txt"]


def test_settings_synonyms_and_words(index):
    assert index.settings(source_priority=["订单库"])["source_priority"] == ["订单库"]
    assert index.settings().items() >= {"source_priority": ["订单库"], "time_zone": "Asia/Shanghai"}.items()
    assert ids(index.search("粮饷", groups=["hr"])) == []
    assert index.synonyms("粮饷, 工资").strip() == "粮饷, 工资"
    assert ids(index.search("粮饷", groups=["hr"])) == ["pay"]
    assert index.synonyms("", replace=True) == ""
    index.words("捞针器")
    assert index.words("寻海仪").split() == index.words().split() == ["捞针器", "寻海仪"]


def test_history_profile_context_and_freeze(index):
    versions = index.history("居住城市", scope="u")
    assert [(fact["id"], fact["is_current"]) for fact in versions] == [("old", False), ("new", True)]
    assert {fact["id"] for group in index.profile("u")["groups"] for fact in group["facts"]} == {"old", "new", "nuts"}
    context = index.context("住在北京", 100, scope="u")
    assert [fact["id"] for fact in context["items"]] == ["nuts", "new"]
    assert len(context["text"]) <= 100
    index.freeze("u")
    assert index.profile("u") == {"is_frozen": True, "groups": []}
    index.freeze("u", False)
    assert ids(index.search("过敏", scope="u")) == ["nuts"]


def test_forget_and_the_audit_log(index):
    preview = index.forget(["new"], scope="u", dry_run=True)
    assert ([gone["id"] for gone in preview["documents"]], index.audit_log()) == (["new", "old"], [])
    report = index.forget(key="居住城市", scope="u", actor="法务")
    assert ([gone["id"] for gone in report["documents"]], index.audit_log()) == (["new", "old"], [report["audit"]])
    assert index.add(DOCUMENTS).items() >= {"added": 0, "unchanged": 4, "forgotten": 2}.items()
    assert laozhen.check(index.path) == {"problems": [], "audit_entries": 1}


def test_evaluate(tmp_path):
    report = laozhen.Index(tmp_path, "none").evaluate(personas=2)
    right = [dict(strategy["grades"])["right"]["mean"] for strategy in report["strategies"]]
    assert report["personas"] == 2
    assert right[-1] > right[0]


def test_reindex_and_finish_fill_in_vectors(index, model):
    index.reindex(model, time_zone="UTC")
    assert index.stats().items() >= {"dimensions": 2, "pending_vectors": 0, "time_zone": "UTC"}.items()
    hasty = laozhen.Index(index.path, wait=False)
    hasty.add({"id": f"cat{n}", "text": f"第 {n} 只猫"} for n in range(70))
    assert hasty.search("喵").pending_vectors == 70
    hasty.finish()
    assert hasty.stats()["pending_vectors"] == 0
    assert ids(hasty.search("喵", 1, "semantic"))[0].startswith("cat")


def test_embedder(model, tmp_path):
    embedder = laozhen.Embedder(model)
    assert embedder.embed(["猫", "狗"]) == [[1, 0], [0, 1]]
    with pytest.raises(ValueError, match="no files"):
        embedder.save(tmp_path)


@pytest.mark.parametrize(
    "convert",
    [
        pytest.param(lambda array: array.astype(np.float32), id="float32"),
        pytest.param(lambda array: array, id="float64"),
        pytest.param(lambda array: array.astype(np.float16), id="float16"),
        pytest.param(lambda array: array.astype(">f4"), id="big-endian"),
        pytest.param(lambda array: np.asfortranarray(array, np.float32), id="column-major"),
        pytest.param(lambda array: array.astype(np.float32).repeat(2, -1)[..., ::2], id="strided"),
        pytest.param(lambda array: array.tolist(), id="lists"),
    ],
)
def test_vectors(tmp_path, convert):
    vectors = np.random.default_rng(0).normal(size=(5, 16))
    index = laozhen.Index(tmp_path, "external")
    index.add([{"id": n, "text": "文"} for n in range(5)], convert(vectors))
    for n, vector in enumerate(vectors):
        for given in (vector.tolist(), convert(vector)):
            hit = index.search("", 1, "semantic", vector=given, explain=True).hits[0]
            assert (hit.id, hit.explain["cosine"]) == (str(n), pytest.approx(1, abs=0.02))


@pytest.mark.parametrize("vectors", [np.ones((2, 4)), np.ones((1, 3)), np.full((1, 4), np.nan)])
def test_bad_vectors_are_refused(tmp_path, vectors):
    index = laozhen.Index(tmp_path, "external")
    index.add([{"id": "good", "text": "文"}], np.ones((1, 4)))
    with pytest.raises(ValueError, match="vector") as raised:
        index.add([{"id": "bad", "text": "文"}], vectors)
    assert (raised.value.code, index.get("bad")) == ("invalid_input", None)


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"query": " "}, "query"),
        ({"k": -1}, "`k`"),
        ({"mode": "fuzzy"}, "`mode`"),
        ({"top_k": 3}, "`top_k`"),
        ({"filter": {"year": {"about": 1}}}, "about"),
        ({"min_score": float("nan")}, "NaN"),
    ],
)
def test_a_bad_request_is_a_value_error(index, fields, named):
    with pytest.raises(ValueError, match=named) as raised:
        index.search(**{"query": "保修", **fields})
    assert raised.value.code == "invalid_input"


def test_other_errors_are_ordinary_exceptions(index, tmp_path):
    def code(kind, call, *arguments, **keywords):
        with pytest.raises(kind) as raised:
            call(*arguments, **keywords)
        return getattr(raised.value, "code", None)

    assert code(FileNotFoundError, laozhen.Index, tmp_path / "missing", create=False) == "no_index"
    assert code(FileNotFoundError, index.sync, tmp_path / "missing") == "io"
    assert code(TypeError, index.add, DOCUMENTS[0]) is None
    index.freeze("u")
    assert code(PermissionError, index.delete, "old", scope="u") == "forbidden"
    manifest = index.path / "manifest"
    manifest.write_bytes(manifest.read_bytes()[:-9])
    assert code(OSError, laozhen.Index, index.path) == "corrupt"
    assert "manifest" in laozhen.check(index.path)["problems"][0]


def test_bad_documents_cost_only_themselves(index):
    faults = [{"dept": "售后"}, {}, {"readers": []}, {"metadata": {"at": object()}}]
    with pytest.raises(ValueError, match=r"`dept`.*`metadata`.*3 rejected, 1 kept") as raised:
        index.add({"id": f"n{n}", "text": "班车", **fault} for n, fault in enumerate(faults))
    rejected = [(rejection["position"], rejection["code"]) for rejection in raised.value.report["rejected"]]
    assert rejected == [(0, "invalid_input"), (2, "invalid_input"), (3, "invalid_input")]
    assert ids(index.search("班车")) == ["n1"]


def test_a_generator_is_read_as_it_is_written(tmp_path):
    index = laozhen.Index(tmp_path / "kb", model="none")
    padding = {f"field{n}": None for n in range(120)}

    def documents():
        for number in range(30_000):
            if number % 1000 == 0 and index.get("0"):
                raise LookupError("the first batch is in")
            yield {"id": str(number), "text": "文字", "metadata": padding}

    with pytest.raises(LookupError):
        index.add(documents())
    assert 0 < index.stats()["documents"] < 12_000


def test_a_long_call_releases_the_gil(index):
    documents = [{"id": n, "text": f"第 {n} 号工单，客户反馈屏幕闪烁。" * 20} for n in range(20_000)]
    with ThreadPoolExecutor() as pool:
        ticks = [time.monotonic()]
        adding = pool.submit(index.add, documents)
        while not adding.done():
            time.sleep(0.001)
            ticks.append(time.monotonic())
    assert adding.result()["added"] == 20_000
    assert np.diff(ticks).max() < (ticks[-1] - ticks[0]) / 2


def test_ctrl_c_stops_a_long_call(index):
    script = """if True:
        import sys, laozhen
        def documents(text="客户反馈屏幕闪烁。" * 50):
            yield from ({"id": n, "text": text} for n in range(20_000))
            print("reading", flush=True)
            yield from ({"id": n, "text": text} for n in range(20_000, 1_000_000))
        try:
            laozhen.Index(sys.argv[1]).add(documents())
        except KeyboardInterrupt:
            print("interrupted")
    """
    with subprocess.Popen([sys.executable, "-c", script, index.path], stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "reading\n"
        time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=20)[0] == "interrupted\n"
    assert 6 <= index.stats()["documents"] < 1_000_000
    assert laozhen.check(index.path)["problems"] == []


def test_find_times():
    [span] = laozhen.find_times("😀上周三开会", now=date(2025, 10, 15))
    assert (span["text"], span["char_start"], span["char_end"]) == ("上周三", 1, 4)
    assert (span["start"], span["end"]) == ("2025-10-08T00:00:00+08:00", "2025-10-09T00:00:00+08:00")
    [span] = laozhen.find_times("今天", now="2025-10-15T01:00:00+08:00", time_zone="America/New_York")
    assert span["start"] == "2025-10-14T00:00:00-04:00"
    with pytest.raises(ValueError, match="Mars"):
        laozhen.find_times("今天", time_zone="Mars")


def test_analyze():
    terms = laozhen.analyze("Ｍate60 保修政策")
    assert [term["term"] for term in terms if term["view"] == "word"] == ["mate", "60", "保修", "政策"]
    assert {"view": "bigram", "term": "修政", "char_start": 8, "char_end": 10} in terms


def test_the_stubs_match_the_module(tmp_path):
    command = [sys.executable, "-m", "mypy.stubtest", "laozhen._native", "--concise"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_readme_examples_run(tmp_path):
    blocks = re.findall(r"^```python\n(.*?)^```", (ROOT / "README.md").read_text(encoding="utf-8"), re.M | re.S)
    assert blocks, "README.md has no Python example"
    result = subprocess.run([sys.executable, "-c", "\n".join(blocks)], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_a_response_says_how_the_question_was_read(tmp_path):
    index = laozhen.Index(tmp_path / "kb", model="none")
    note = {"title": "周会纪要", "text": "蓝牙耳机下周到货。", "time": "2025-10-08"}
    index.add([{"id": "a", **note}, {"id": "b", **note}])
    response = index.search("昨天的篮牙耳机", now="2025-10-30", rerank=False)
    assert response.corrected == [{"typed": "篮牙耳机", "read_as": "蓝牙耳机"}]
    assert response.nothing_in_range and response.reranked is None
    assert [(hit.id, hit.copies) for hit in response.hits] == [("a", [{"id": "b"}])]
