"""The web console, in headless Chromium against the real server."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

DOCUMENTS = [
    {"id": "mate60", "title": "Mate60 保修政策", "text": "𠮷野门店😀：Mate60 主机保修 18 个月。"},
    {"id": "mate50", "title": "Mate50 保修政策", "text": "Mate50 主机保修 12 个月。"},
    {"id": "meeting", "title": "售后例会", "text": "例会决定增设备用机。", "time": "2025-03-12T10:00:00+08:00"},
    {"id": "room", "title": "会议室", "text": "顶楼会议室可以坐十二人。"},
]
MARKUP = '<img src="/missing" onerror="window.ran = true"><script>window.ran = true</script><b>粗体</b>'


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser):
    """Opens the console. Any test fails on a script error, a policy violation or a request to another origin."""
    contexts, faults = [], []

    def open_console(server, locale="zh-CN", **options):
        contexts.append(browser.new_context(locale=locale, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith(f"{server.url}/") or faults.append(request.url))
        page.goto(server.url)
        expect(page.locator("#index:visible, dialog[open]")).to_be_visible()
        return page

    yield open_console
    for context in contexts:
        context.close()
    assert faults == []


def search(page, query):
    page.locator("#query").fill(query)
    with page.expect_response(lambda response: response.url.endswith("/search")):
        page.keyboard.press("Enter")
    expect(page.locator("#results")).to_have_attribute("aria-busy", "false")


def enter_key(page, key):
    page.locator("#key").fill(key)
    with page.expect_response("**/v1/indexes"):
        page.keyboard.press("Enter")


def test_highlights_count_code_points(serve, visit):
    page = visit(serve(DOCUMENTS))
    search(page, "Mate60 保修")
    best = page.locator(".hit").first
    expect(best.locator("h3")).to_have_text("Mate60 保修政策")
    expect(best.locator(".text")).to_have_text(DOCUMENTS[0]["text"])
    expect(best.locator("mark")).to_have_text(["Mate60", "保修"])
    best.locator("summary").press("Enter")
    expect(best.get_by_text("名称一致")).to_be_visible()


def test_chips_show_names_and_times(serve, visit):
    page = visit(serve(DOCUMENTS), timezone_id="America/Los_Angeles")
    search(page, "2025年3月的例会")
    expect(page.locator("#chips .time")).to_contain_text("2025-03-01 – 2025-03-31")
    search(page, "Mate70 保修")
    expect(page.locator("#chips .unknown")).to_contain_text("Mate70")
    expect(page.locator(".hit", has_text="12 个月").locator(".flag")).to_contain_text("Mate50")
    page.locator("#chips").get_by_role("button", name="Mate60").click()
    expect(page.locator("#query")).to_have_value("Mate60 保修")
    expect(page.locator("#chips .name")).to_contain_text("Mate60")


@pytest.mark.parametrize("width", [1280, 360])
def test_side_by_side(serve, visit, width):
    page = visit(serve(DOCUMENTS), viewport={"width": width, "height": 720})
    search(page, "Mate60 保修")
    page.get_by_role("switch").press("Space")
    expect(page.locator(".column h2")).to_have_text(["关键词", "语义", "混合"])
    for mode in ["lexical", "hybrid"]:
        expect(page.locator(f".{mode} h3").first).to_have_text("Mate60 保修政策")
    expect(page.locator(".semantic .empty")).to_contain_text("无法进行语义搜索")
    expect(page.locator(".error:visible")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_newer_search_drops_the_older(serve, visit):
    page = visit(serve(DOCUMENTS))
    held = []
    page.route("**/search", lambda route: route.continue_() if held else held.append(route))
    page.locator("#query").fill("Mate50 保修")
    with page.expect_request("**/search"):
        page.keyboard.press("Enter")
    with page.expect_event("requestfailed", lambda request: "Mate50" in request.post_data):
        search(page, "顶楼会议室")
    held[0].continue_()
    expect(page.locator(".hit h3").first).to_have_text("会议室")


def test_enter_in_an_input_method_does_not_search(serve, visit):
    page = visit(serve(DOCUMENTS))
    queries = []
    page.on("request", lambda request: request.method == "POST" and queries.append(request.post_data_json["query"]))
    page.locator("#query").focus()
    input_method = page.context.new_cdp_session(page)
    input_method.send("Input.imeSetComposition", {"text": "baoxiu", "selectionStart": 6, "selectionEnd": 6})
    page.keyboard.press("Enter")
    input_method.send("Input.insertText", {"text": "保修"})
    search(page, "保修")
    assert queries == ["保修"]


def test_upload_by_picker_and_by_drop(serve, visit):
    page = visit(serve(DOCUMENTS))
    page.locator("#tab-upload").click()
    files = {"坏文件.pdf": "not a PDF", "班车 #1 100%.md": "# 班车\n\n## 早班\n\n班车七点半从东门发车。"}
    page.locator("#files").set_input_files(
        [{"name": name, "mimeType": "text/plain", "buffer": text.encode()} for name, text in files.items()]
    )
    expect(page.locator("#uploads .failed", has_text="坏文件.pdf").locator(".error")).to_be_visible()
    expect(page.locator("#uploads .done")).to_contain_text("已收录 1 篇文档")

    page.keyboard.press("/")
    search(page, "班车几点发车")
    expect(page.locator(".place").first).to_contain_text("班车 #1 100%.md")

    dragged = page.evaluate_handle("new DataTransfer()")
    dragged.evaluate("dragged => dragged.items.add(new File(['食堂十一点半开饭。'], '食堂.txt'))")
    page.dispatch_event("main", "drop", {"dataTransfer": dragged})
    expect(page.locator("#uploads .done", has_text="食堂.txt")).to_be_visible()
    expect(page.locator("#stats")).to_contain_text(f"{len(DOCUMENTS) + 2} 篇文档")


def test_synonyms_are_checked_saved_and_used(serve, visit):
    page = visit(serve(DOCUMENTS))
    page.locator("#tab-synonyms").click()
    editor = page.locator("#synonyms")
    editor.fill("小黑屋, 顶楼会议室\n孤词 =>")
    page.locator("#save").click()
    expect(page.locator("#synonyms-status")).to_contain_text("第 2 行")
    assert editor.evaluate("editor => editor.value.slice(editor.selectionStart, editor.selectionEnd)") == "孤词 =>"
    editor.fill("小黑屋, 顶楼会议室")
    page.locator("#save").click()
    expect(page.locator("#synonyms-status")).to_have_text("已保存")

    page.reload()
    page.locator("#tab-synonyms").click()
    expect(editor).to_have_value("小黑屋, 顶楼会议室")
    page.locator("#tab-search").click()
    search(page, "小黑屋")
    expect(page.locator("#chips .synonym")).to_contain_text("顶楼会议室")
    expect(page.locator(".hit h3").first).to_have_text("会议室")


def test_english_follows_the_browser(serve, visit):
    page = visit(serve(DOCUMENTS), locale="en-GB")
    expect(page.locator("html")).to_have_attribute("lang", "en")
    expect(page.locator("nav button")).to_have_text(["Search", "Upload", "Synonyms"])
    search(page, "Mate60")
    expect(page.locator(".why summary").first).to_have_text("Why")


def test_no_request_leaves_the_origin(serve, visit):
    server = serve(DOCUMENTS)
    page = visit(server, color_scheme="dark")
    search(page, "保修")
    for view in ["upload", "synonyms"]:
        page.locator(f"#tab-{view}").click()
    loaded = page.evaluate("performance.getEntriesByType('resource').map(entry => entry.name)")
    assert f"{server.url}/strings.js" in loaded
    assert all(url.startswith(f"{server.url}/") for url in loaded)
    assert "default-src 'self'" in page.reload().headers["content-security-policy"]


def test_a_bound_key_sees_only_its_own(serve, visit):
    documents = [
        {"id": "open", "title": "公开", "text": "奖金在一月发放。"},
        {"id": "a", "title": "甲方人事", "text": "奖金按 KX100 方案发放。", "scope": "a", "readers": ["hr"]},
        {"id": "a-it", "title": "甲方运维", "text": "奖金按 KX200 方案发放。", "scope": "a", "readers": ["it"]},
        {"id": "b", "title": "乙方", "text": "奖金按 KX300 方案发放。", "scope": "b"},
    ]
    server = serve(documents, keys={"hr": ["--scope", "a", "--groups", "hr"], "all": []})
    page = visit(server)
    enter_key(page, "wrong")
    expect(page.locator("#key-problem")).to_contain_text("密钥无效")
    enter_key(page, server.keys["all"])
    page.locator("#viewer summary").click()
    page.locator("#scope").fill("b")
    search(page, "奖金 KX400")
    expect(page.locator(".hit", has_text="乙方")).to_be_visible()

    page.locator("#change-key").click()
    enter_key(page, server.keys["hr"])
    expect(page.locator("#stats")).to_contain_text("2 篇文档")
    expect(page.locator(".hit")).to_have_count(2)
    assert set(page.locator(".hit h3").all_text_contents()) == {"公开", "甲方人事"}
    for secret in ["乙方", "甲方运维", "kx200", "kx300"]:
        assert secret not in page.content().lower()
    for control in ["#viewer", "#tab-synonyms", "#tab-upload"]:
        expect(page.locator(control)).to_be_hidden()

    page.reload()
    expect(page.locator("#stats")).to_contain_text("2 篇文档")


def test_markup_stays_text(serve, visit):
    page = visit(serve([{"id": "<i>id</i>", "title": f"公告 {MARKUP}", "text": f"停电通知 {MARKUP}"}]))
    search(page, "停电通知 <script>")
    expect(page.locator(".hit h3")).to_have_text(f"公告 {MARKUP}")
    expect(page.locator(".hit .text")).to_have_text(f"停电通知 {MARKUP}")
    expect(page.locator(".hit .place")).to_contain_text("<i>id</i>")
    expect(page.locator("main :is(img, script, i), .hit b")).to_have_count(0)
    assert page.evaluate("window.ran") is None
