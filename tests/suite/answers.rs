//! Questions as people type them get their answer in the first hits, or no hit that scores as one.

use laozhen::eval::{self, Evaluation, Task};
use laozhen::sync::SyncOptions;
use serde_json::{Value, json};

use crate::support::{Scratch, embeddings, mock_server, repo};

/// Each case is a query and some texts, of which the last must rank first.
fn assert_last_wins(cases: &[(&str, &[&str])]) {
    for &(query, texts) in cases {
        let found = Scratch::of_texts(texts).ids(json!({"query": query, "now": "2025-10-22"}));
        assert_eq!(found.first(), Some(&(texts.len() - 1).to_string()), "{query}");
    }
}

fn titled(documents: &[(&str, &str)]) -> Scratch {
    Scratch::of(documents.iter().map(|(title, text)| json!({"id": title, "title": title, "text": text})).collect())
}

fn has_answer(index: &Scratch, query: &str) -> bool {
    index.ask(json!({"query": query, "now": "2025-10-22"})).hits.iter().any(|hit| hit.score >= 0.5)
}

#[test]
fn every_model_gives_the_same_passages() {
    let served = mock_server(|_, request| (200, embeddings(request)));
    let text = format!("第一条 {}\n第二条 迟到三次记为旷工。", "员工应当按时到岗，并在闸机刷卡。".repeat(40));
    for model in ["none", &served] {
        let index = Scratch::with_model(model);
        index.add_file("uploads", "考勤.txt", text.as_bytes()).unwrap();
        let hits = index.ask(json!({"query": "迟到 刷卡", "expand": 0})).hits;
        let mut lengths: Vec<_> = hits.iter().map(|hit| (hit.passage, hit.text.chars().count())).collect();
        lengths.sort();
        assert_eq!(lengths, [(0, 644), (1, 13)], "{model}");
    }
}

#[test]
fn the_sample_policy_shows_its_term_under_its_heading() {
    let index = Scratch::with_model("none");
    index.sync(repo("eval/sample"), &SyncOptions::default()).unwrap();
    for query in ["Mate60 的保修政策", "Mate60保修多久"] {
        let hit = index.ask(query).hits.remove(0);
        assert!(hit.title == "Mate60 保修政策" && hit.text.contains("主机：18 个月"), "{query}: {hit:?}");
        assert!(hit.text.contains("保修期限\n") || hit.location.headings == ["保修期限"]);
    }
}

#[test]
fn copies_take_one_place_and_the_same_clause_elsewhere_its_own() {
    let rule = "借用投影仪须提前一天登记。";
    let index =
        titled(&[("设备须知", rule), ("设备须知 - 副本 (2)", rule), ("租赁合同", rule), ("问答", "投影仪在哪里借？")]);
    let hits = index.ask(json!({"query": "借用投影仪", "k": 3})).hits;
    let copies: Vec<_> = hits.iter().map(|hit| (hit.id.as_str(), hit.copies.len())).collect();
    assert_eq!(copies, [("租赁合同", 0), ("设备须知", 1), ("问答", 0)]);
    assert_eq!(Scratch::of_texts(&["温度≥5度", "温度≤5度"]).ask("温度").hits.len(), 2);

    index.put(json!([{"id": "secret", "title": "设备须知", "text": rule, "readers": ["hr"]}]));
    assert!(!index.ids("投影仪").contains(&"secret".into()));
}

#[test]
fn a_place_is_told_from_its_siblings_and_an_absent_one_is_no_answer() {
    let index = titled(&[
        ("福建省高温津贴办法", "高温津贴每月二百六十元。"),
        ("江西省高温津贴办法", "高温津贴每月三百元。"),
        ("食堂通知", "周五供应绿豆汤。"),
    ]);
    assert_eq!(index.ids("江西高温津贴"), ["江西省高温津贴办法"]);
    assert!(has_answer(&index, "江西高温津贴") && !has_answer(&index, "甘肃高温津贴"));
    assert_eq!(
        json!(index.ask("甘肃高温津贴").names),
        json!([{"name": "甘肃", "found": false, "nearest": ["福建省", "江西省"]}])
    );
}

#[test]
fn a_company_is_known_by_its_own_name() {
    let index = Scratch::of_texts(&[
        "宁波海燕物流有限公司的结算日是每月五日。",
        "宁波岚屿物流有限公司的结算日是每月十日。",
        "承运商沧澜物流：结算日为月末。",
    ]);
    assert_eq!(index.ids("宁波沧澜物流有限公司的结算日"), ["2"]);
    assert!(!has_answer(&index, "宁波青竹物流有限公司的结算日"));
}

#[test]
fn an_absent_drug_or_product_is_no_answer() {
    let rows = [
        "编号：1；名称：奥美拉唑胶囊；单价：12",
        "编号：2；名称：兰索拉唑胶囊；单价：18",
        "编号：3；名称：阿莫西林胶囊；单价：9",
    ];
    let index = Scratch::of_texts(&rows);
    assert!(has_answer(&index, "奥美拉唑胶囊") && !has_answer(&index, "泮托拉唑胶囊"));
    let index = Scratch::of_texts(&["集群扩容时先加入新节点。"]);
    assert!(has_answer(&index, "集群怎么扩容") && !has_answer(&index, "Cassandra集群怎么扩容"));
}

#[test]
fn an_article_in_any_spelling_finds_itself_and_not_what_cites_it() {
    let index = Scratch::with_model("none");
    for (name, text) in [
        (
            "中华人民共和国公路法.md",
            "第十一条 公路应当养护。\n\n第十二条 不得占用公路。\n\n第十三条 违反本法第十二条的，处以罚款。",
        ),
        ("公路法实施细则.md", "第十二条 依照公路法第十二条的规定，占用公路须经批准。"),
        ("航道法.md", "第十二条 不得占用航道。"),
    ] {
        index.add_file("uploads", name, text.as_bytes()).unwrap();
    }
    for query in ["公路法12条", "公路法十二条说的啥", "《公路法》第 12 条", "中华人民共和国公路法第十二条", "公路法12"]
    {
        assert_eq!(index.ask(query).hits[0].text, "第十二条 不得占用公路。", "{query}");
    }
    for query in ["公路法第12条第一款", "第12条 公路法", "公路法12、11条"] {
        let hits = index.ask(query).hits;
        assert!(
            hits.iter().take(2).any(|hit| hit.text.ends_with("不得占用公路。") && hit.score >= 0.5),
            "{query}: {hits:?}"
        );
    }
    assert!(!has_answer(&index, "铁路法第12条") && !has_answer(&index, "航道法第13条"));
}

#[test]
fn a_family_neither_finds_an_absent_model_nor_outranks_its_entry() {
    let index = Scratch::of_texts(&[
        "Nova 系列的电池保修一年。",
        "全部机型的电池保修半年。",
        "去年上市的 Nova12 的电池保修两年。",
    ]);
    assert_eq!(index.ids("Nova12 电池保修")[0], "2");
    assert!(!index.ask("Nova99 电池保修").names[0].found);
}

#[test]
fn amounts_and_background_make_no_names() {
    let index = Scratch::of_texts(&["导入大文件前先拆分，每份不超过 2 G。", "客户端连接时要打开本地导入。"]);
    for query in ["800G的文件怎么导入", "同事装的是 pgsql 9.6，昨天刚连上，本地导入要怎么打开"]
    {
        assert!(index.ask(query).names.is_empty(), "{query}");
    }
}

#[test]
fn codes_and_numbers_match_in_any_spelling_and_in_part() {
    assert_last_wins(&[
        ("M7605 硒鼓", &["硒鼓 M7615 已停产", "LJ-M7605DW 的硒鼓可打两千页"]),
        ("IndexOutOf 报错", &["磁盘报错要换盘", "IndexOutOfBoundsException 是下标越界"]),
        ("conn_idle_limit", &["connPoolSize 是 8", "connIdleLimit 是 4"]),
        ("connIdleLimit", &["conn_pool_limit 是 8", "conn_idle_limit 是 4"]),
        ("15900002468", &["电话 159-0000-2469", "电话 158 0000 2468", "电话 159-0000-2468"]),
        ("159-0000-2468", &["电话 15900002469", "电话 15900002468"]),
        ("1.5升的水", &["水 500ml", "水 5升", "水 1500ml"]),
        ("打七折的商品", &["商品打9折", "商品打八折", "商品打7折"]),
        ("预算35万", &["预算 35,000 元", "预算 53万元", "预算 350,000 元"]),
        ("司龄6年的奖励", &["司龄满1年不满5年，奖励一千", "司龄满15年，奖励五千", "司龄满5年不满15年，奖励三千"]),
    ]);
}

#[test]
fn the_form_of_a_question_picks_among_passages_with_its_words() {
    assert_last_wins(&[
        ("不含乳糖的奶", &["含乳糖的奶：纯牛奶", "无乳糖奶：舒化奶、豆奶"]),
        ("哪些物品不能托运", &["能托运的物品：衣物，这些物品都能托运", "充电宝和打火机不得托运"]),
        ("押金多久退", &["押金可以退", "押金在七个工作日内退回原账户"]),
        ("Excel 转 CSV", &["CSV 转 Excel 的方法", "Excel 转 CSV 的方法见另存为菜单"]),
        (
            "如何注销账号",
            &[
                "问题：积分会清零吗；答案：注销账号后清零，注销账号前请用完",
                "问题：如何注销账号；答案：在设置页底部提交申请，七天后生效，期间可以撤回",
            ],
        ),
    ]);
}

#[test]
fn a_typo_is_read_as_the_word_that_the_collection_has() {
    let index = Scratch::of_texts(&[
        "打印机的硒鼓由行政部更换。",
        "告警阈值在 Prometheus 里配置。",
        "权利人可以申请复议。",
        "张伟明负责采购。",
    ]);
    for (query, typed, read_as, id) in [
        ("打因机坏了", "打因机", "打印机", "0"),
        ("告警阀值", "阀值", "阈值", "1"),
        ("promethues 在哪", "promethues", "prometheus", "1"),
    ] {
        let response = index.ask(query);
        assert_eq!(json!(response.corrected), json!([{"typed": typed, "read_as": read_as}]), "{query}");
        assert!(response.hits[0].id == id && !response.hits[0].highlights.is_empty());
    }
    for query in ["权力", "张炜明", "“打因机”", "promethues2"] {
        assert!(index.ask(query).corrected.is_empty(), "{query}");
    }
}

#[test]
fn each_half_of_a_question_gets_a_hit() {
    let index = Scratch::of_texts(&[
        "工牌补办找前台。",
        "工牌补办要交照片。",
        "工牌补办收二十元。",
        "班车七点发车。",
        "晚餐六点供应。",
    ]);
    for (query, other) in [("工牌怎么补办？另外班车几点发车", "3"), ("工牌补办和班车分别怎么安排", "3")]
    {
        let found = index.ids(json!({"query": query, "k": 2}));
        assert!(found.contains(&other.into()) && found.iter().any(|id| id.as_str() < "3"), "{query}: {found:?}");
    }
    let few = index.ids(json!({"query": "工牌怎么补办？晚餐几点供应？", "k": 3}));
    assert_eq!(few, index.ids("工牌怎么补办？晚餐几点供应？")[..3]);
}

#[test]
fn the_question_outweighs_its_background_and_no_topic_is_no_answer() {
    let index = Scratch::of_texts(&[
        "出差回来的同事请到行政部交还充电器。",
        "发票丢失可凭付款记录报销。",
        "说明请写得再具体一些。",
    ]);
    let message = "您好，我上周去外地出差，回来整理东西的时候才发现，请问发票丢失还能报销吗";
    assert!(index.ids(message)[0] == "1" && has_answer(&index, message) && index.ask(message).time.is_empty());
    assert!(!has_answer(&index, "再具体一些") && !has_answer(&index, "那这个呢"));
}

#[test]
fn a_pasted_passage_is_matched_whole_but_a_long_question_keeps_its_name() {
    let index = Scratch::of_texts(&["Mate60 保修两年。", "Mate50 保修一年。", "门店盘点每月一次。"]);
    let pasted = format!("门店盘点了 P40、P50 和 X90，{}", "货架上的存货与账面的数量逐项核对，".repeat(12));
    assert!(index.ask(pasted.as_str()).names.is_empty());
    assert_eq!(index.ids(pasted.as_str())[0], "2");
    let found = index.ids(format!("{pasted}请问 Mate60 保修多久？").as_str());
    assert!(found.contains(&"0".into()) && !found.contains(&"1".into()), "{found:?}");
}

#[test]
fn the_present_picks_the_version_in_force() {
    let version = |id: &str, from: &str, text: &str| json!({"id": id, "key": "餐补", "valid_from": from, "text": text});
    let index = Scratch::of(json!([
        version("old", "2018-01-01", "餐补每天十元"),
        version("new", "2024-01-01", "餐补每天二十元")
    ]));
    assert_eq!([index.ids("2019年的餐补"), index.ids("我2019年入职，现在餐补多少")], [["old"], ["new"]]);
    let index =
        titled(&[("值班办法（已废止）", "值班费五十元。"), ("值班管理办法", "值班费按小时计算，每小时二十元。")]);
    index.put(json!([{"id": "next", "title": "值班管理办法", "text": "值班费六十元。", "time": "2999-01-01"}]));
    assert_eq!(index.ids("现行值班费")[0], "值班管理办法");
}

#[test]
fn a_time_that_is_the_topic_keeps_its_words() {
    assert_last_wins(&[
        ("周末值班", &["夜间值班", "周末值班另有补贴"]),
        ("5分钟前的快照", &["快照", "可以读取 5 分钟前的快照"]),
        ("怎么清理半年前的日志", &["清理日志", "清理半年前的日志用脚本"]),
    ]);
}

#[test]
fn a_period_with_nothing_in_it_is_reported() {
    let index = Scratch::of(json!([
        {"id": "a", "title": "周会纪要", "text": "讨论了库存。", "time": "2025-10-08"},
        {"id": "b", "title": "调休办法", "text": "加班可以调休。", "time": "2025-01-01"},
    ]));
    let nothing = |query: &str| index.ask(json!({"query": query, "now": "2025-10-22"})).nothing_in_range;
    assert!(nothing("昨天的周会纪要") && !has_answer(&index, "昨天的周会纪要"));
    assert!(!nothing("10月8日的周会纪要") && has_answer(&index, "10月8日的周会纪要"));
    assert!(has_answer(&index, "昨天加班可以调休吗"), "a rule holds on days after it was written");
    assert!(has_answer(&index, "我昨天加班，调休多久") && !nothing("周末加班调休"));
}

#[test]
fn unrelated_text_scores_low_however_close_the_callers_vectors_lie() {
    let index = Scratch::with_model("external");
    let vector = |own: usize| Value::from_iter((0..8).map(|at| if at == 0 { 2.0 } else { f64::from(at == own) }));
    index.put((1..5).map(|id| json!({"id": id, "text": format!("通知{id}"), "vector": vector(id)})).collect());
    let best =
        |own: usize| index.ask(json!({"query": "天气", "mode": "semantic", "vector": vector(own)})).hits[0].score;
    assert!(best(7) < 0.1 && best(1) > 0.8);
}

#[test]
fn eval_scores_answers_by_kind() {
    let index = Scratch::with_model("none");
    index.sync(repo("eval/sample"), &SyncOptions::default()).unwrap();
    let run = |path: &std::path::Path| eval::run(Task::read(path, None)?, || Ok(&*index), false);
    let Ok(Evaluation::Answers(report)) = run(&repo("eval/sample-answers.jsonl")) else { panic!() };
    let (all, none) = (report.runs[0].figures, report.runs[0].kinds["none"]);
    assert!(all.top3.unwrap().mean > 0.8 && none.rejected.unwrap().mean > 0.8 && none.first.is_none(), "{all:?}");

    let bad = index
        .write("bad.jsonl", "{\"query\": \"年假\", \"answers\": [\"5 天\"]}\n{\"query\": \"年假\", \"answers\": [7]}");
    assert!(run(&bad).unwrap_err().to_string().contains("bad.jsonl: line 2"));
}
