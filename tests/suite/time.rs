//! The normalizer, and time in search.

use laozhen::eval::{self, Evaluation, Task};
use laozhen::time::Clock;
use serde_json::json;

use crate::support::{Scratch, repo};

#[test]
fn the_labelled_cases_are_read() {
    let no_index = || Err::<laozhen::Index, _>(laozhen::Error::Interrupted);
    let Evaluation::Time(report) = eval::run(Task::Time(repo("eval/time-cases.jsonl")), no_index, false).unwrap()
    else {
        panic!()
    };
    assert!(report.right.mean >= 0.97 && report.false_alarms.mean <= 0.05, "{report:?}");
}

#[test]
fn impossible_dates_give_no_range() {
    let clock = Clock::new("Asia/Shanghai", Some("2025-10-15")).unwrap();
    for text in ["2月30日", "13月", "2025年13月", "2025年2月29日", "2025-02-30", "3月32日", "01/02/2024"] {
        assert_eq!(clock.find(text), [], "{text}");
    }
}

#[test]
fn any_text_gives_ordered_ranges_on_character_edges() {
    let alphabet: Vec<&str> = "上|下|大|前|后|去|今|年|月|日|周|季度|世纪|旬|点|半|初|底|第|到|以来|之前|最近|个|天|农历|闰|春节|冬至|0|2|12|31|2024|9999|十|廿|三|〇|-|.|:|q|last |ago| |𠮷|㎏".split('|').collect();
    let mut random = fastrand::Rng::with_seed(11);
    for now in ["2024-02-29", "0001-01-01T00:00:00Z", "9998-12-31"] {
        let clock = Clock::new("America/Sao_Paulo", Some(now)).unwrap();
        for _ in 0..30_000 {
            let text: String = (0..random.usize(1..9)).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
            for span in clock.find(&text) {
                assert_eq!(span.text, text.chars().take(span.char_end).skip(span.char_start).collect::<String>());
                assert!(span.start.as_ref().zip(span.end.as_ref()).is_none_or(|(start, end)| start < end), "{text}");
            }
        }
    }
}

#[test]
fn minutes_that_differ_only_in_date_are_told_apart() {
    let index = Scratch::with_model("external");
    let days = jiff::civil::date(2023, 6, 1).series(jiff::Span::new().days(1)).take(731);
    index.put(days.map(|day| json!({"id": day.to_string(), "time": day.to_string(), "text": "会议纪要：昨天的进度正常。", "vector": [1, 2]})).collect());
    for (words, now, first, last, count) in [
        ("上周三", "2025-01-02", "2024-12-25", "2024-12-25", 1),
        ("昨天", "2024-03-01", "2024-02-29", "2024-02-29", 1),
        ("去年底", "2025-01-02", "2024-11-01", "2024-12-31", 61),
        ("这季度", "2024-02-29", "2024-01-01", "2024-03-31", 91),
        ("2025年3月8日", "2025-05-01", "2025-03-08", "2025-03-08", 1),
    ] {
        for (mode, query) in ["lexical", "rrf", "hybrid"]
            .into_iter()
            .flat_map(|mode| [(mode, format!("{words}的会议纪要")), (mode, words.into())])
        {
            let found =
                index.sorted_ids(json!({"query": query, "now": now, "mode": mode, "vector": [1, 2], "k": count}));
            assert_eq!((found.len(), &*found[0], &*found[found.len() - 1]), (count, first, last), "{query} in {mode}");
        }
    }
    for mode in ["lexical", "rrf", "hybrid"] {
        assert_eq!(
            index.ids(json!({"query": "最新的会议纪要", "mode": mode, "vector": [1, 2], "k": 2})),
            ["2025-05-31", "2025-05-30"],
            "{mode}"
        );
    }
}

#[test]
fn a_mentioned_date_resolves_against_its_documents_time() {
    let index = Scratch::of(json!([
        {"id": "dated", "time": "2025-03-01", "text": "说好了，下周五交付第一批样机。"},
        {"id": "nearest", "time": "2024-12-30", "text": "样机定在1月3日交付。"},
        {"id": "undated", "text": "下周五交付。"},
        {"id": "other", "time": "2025-05-01", "text": "交付。"},
    ]));
    let in_range = |query: &str| {
        let hits = index.ask(json!({"query": query, "now": "2025-06-01", "explain": true})).hits;
        assert_eq!(hits.len(), 4, "time boosts and never filters");
        hits.into_iter()
            .take_while(|hit| hit.explain.as_ref().unwrap().in_time_range == Some(true))
            .map(|hit| hit.id)
            .collect::<Vec<_>>()
    };
    assert_eq!([in_range("3月7日交付"), in_range("2025年1月3日交付")], [["dated"], ["nearest"]]);
}

#[test]
fn an_undated_answer_beats_a_timely_passage_on_another_topic() {
    let index = Scratch::of(
        json!([{"id": "answer", "text": "报销流程：先贴票再签字。"}, {"id": "timely", "time": "2025-03-07", "text": "食堂菜单"}]),
    );
    let response = index.ask(json!({"query": "昨天说的报销流程", "now": "2025-03-08"}));
    assert_eq!(response.hits[0].id, "answer");
    assert_eq!(json!(response.time)[0]["start"], "2025-03-07T00:00:00+08:00");
}

#[test]
fn a_bare_month_is_no_length() {
    let clock = laozhen::time::Clock::new("Asia/Shanghai", Some("2025-08-10")).unwrap();
    let start = |text: &str| clock.find(text)[0].start.as_ref().unwrap().date().to_string();
    assert_eq!([start("3月以来"), start("3个月以来")], ["2025-03-01", "2025-05-11"]);
}

#[test]
fn the_end_of_time_in_a_database_is_a_date() {
    let index = Scratch::of(json!([{"id": "a", "text": "长期有效", "valid_to": "9999-12-31"}]));
    assert_eq!(index.ids("有效"), ["a"]);
}

#[test]
fn a_time_finds_the_passages_that_a_plain_loop_finds() {
    let mut random = fastrand::Rng::with_seed(21);
    let days: Vec<(u32, u32)> = (0..1500).map(|_| (random.u32(1..=12), random.u32(1..=26))).collect();
    let document = |(id, &(month, day)): (usize, &(u32, u32))| match id % 3 {
        0 => json!({"id": id, "text": "例会", "time": format!("2024-{month:02}-{day:02}")}),
        1 => json!({"id": id, "text": format!("2024年{month}月{day}日开会")}),
        _ => json!({"id": id, "text": format!("2024年{month}月{day}日至{}日开会", day + 2)}),
    };
    let index = Scratch::of(days.iter().enumerate().map(document).collect());
    for (query, first, last) in [("2024年3月", 1, 31), ("2024年3月9日", 9, 9), ("2024年3月5日至12日", 5, 12)]
    {
        let is_timely = |&id: &usize| {
            let (month, day) = days[id];
            month == 3 && day <= last && day + if id % 3 == 2 { 2 } else { 0 } >= first
        };
        let mut found: Vec<usize> =
            index.ids(json!({"query": query, "k": 1000})).iter().map(|id| id.parse().unwrap()).collect();
        found.sort();
        assert_eq!(found, (0..days.len()).filter(is_timely).collect::<Vec<_>>(), "{query}");
    }
}
