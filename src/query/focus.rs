//! Finds the questions in a message, and how much each cell counts for each.
//!
//! People explain before they ask, and ask two things at once. A *focus* is one question: its own clause counts in
//! full, the background less the farther away it is, and the other questions not at all.

use std::ops::Range;

use super::message::Message;
use super::padding::{self, Role};
use crate::analysis::Gap;
use crate::tuning::focus::*;

/// More questions than this are searched as one.
const MOST_QUESTIONS: usize = 4;
const CLAUSE_ENDS: [char; 12] = ['，', ',', '。', '？', '?', '！', '!', '；', ';', '\n', '\r', '…'];
/// Words that start another question.
const CONNECTIVES: &[&str] = &["另外", "还有", "顺便", "以及", "同时", "其次"];
/// Words that join two things, and words that then ask about each.
const CONJUNCTIONS: &str = "和与跟及";
const DISTRIBUTIVES: &[&str] = &["分别", "各自", "各"];

/// For each cell of a message, the share of its weight that it keeps.
pub(super) type Emphasis = Vec<f32>;

struct Clause {
    cells: Range<usize>,
    asks: bool,
    /// Its cells of content, if they name a topic.
    content: usize,
}

/// The emphasis of the whole message, and then that of each of its questions if it `splits` into several.
pub(super) fn questions(message: &Message, splits: bool) -> Vec<Emphasis> {
    let clauses = clauses(message);
    let is_question = |clause: &&Clause| clause.asks && clause.content >= SHORTEST_QUESTION;
    let questions: Vec<&Clause> = clauses.iter().filter(is_question).collect();
    let whole = emphasis(&clauses, |clause| clause.asks);
    if splits && (2..=MOST_QUESTIONS).contains(&questions.len()) {
        let apart = |own: &&Clause| {
            let mut emphasis = emphasis(&clauses, |clause| clause.cells == own.cells);
            let others = questions.iter().filter(|other| other.cells != own.cells);
            others.for_each(|other| emphasis[other.cells.clone()].fill(0.0));
            without_connective(message, own, emphasis)
        };
        return [whole].into_iter().chain(questions.iter().map(apart)).collect();
    }
    let Some([things, joints]) = clauses.iter().filter(|_| splits).find_map(|clause| two_things(message, clause))
    else {
        return vec![whole];
    };
    let without = |other: &Range<usize>| {
        let mut emphasis = whole.clone();
        joints.iter().chain([other]).for_each(|cells| emphasis[cells.clone()].fill(0.0));
        emphasis
    };
    [whole.clone()].into_iter().chain(things.iter().rev().map(without)).collect()
}

fn clauses(message: &Message) -> Vec<Clause> {
    let (cells, roles) = (message.text.cells(), &message.roles);
    // 什么都 and 没什么 ask nothing.
    let is_asking = |at: usize| {
        roles[at] == Role::Question
            && !(at + 1..at + 3).any(|later| cells.is_one_of(later, "都也") && cells.continues(later))
            && !(at > 0 && roles[at - 1] != Role::Question && cells.is_one_of(at - 1, "没好"))
    };
    let (mut found, mut start, mut asks) = (Vec::new(), 0, false);
    for end in 1..=cells.len() {
        asks |= is_asking(end - 1);
        let marks = message.punctuation_before(end);
        let is_marked = cells.gap(end) >= Gap::Clause && marks.iter().any(|mark| CLAUSE_ENDS.contains(mark));
        let is_next_question = asks && cells.is_word_edge(end) && cells.skip_any(end, &CONNECTIVES[..1]).is_some();
        if end == cells.len() || is_marked || is_next_question {
            let has_topic = padding::has_topic(cells.slice(start..end), &roles[start..end]);
            let content = roles[start..end].iter().filter(|&&role| has_topic && role == Role::Content).count();
            found.push(Clause {
                cells: start..end,
                asks: asks || marks.contains(&'？') || marks.contains(&'?'),
                content,
            });
            (start, asks) = (end, false);
        }
    }
    found
}

/// Clauses count for less with each clause of content between them and the nearest that is asked.
fn emphasis(clauses: &[Clause], is_asked: impl Fn(&Clause) -> bool) -> Emphasis {
    let is_long = clauses.iter().filter(|clause| clause.content > 0).count() >= LONG_MESSAGE;
    let asked: Vec<usize> = (0..clauses.len()).filter(|&number| is_long && is_asked(&clauses[number])).collect();
    let share = |number: usize| {
        let distance = |&asked: &usize| {
            let between = if number <= asked { number + 1..asked + 1 } else { asked..number };
            clauses[between].iter().take(FARTHEST).filter(|clause| clause.content > 0).count()
        };
        let nearest = asked.partition_point(|&asked| asked < number);
        match asked[nearest.saturating_sub(1)..asked.len().min(nearest + 1)].iter().map(distance).min() {
            None | Some(0) if clauses[number].content > 0 || !is_long => 1.0,
            // 这种情况怎么办 asks, but has no words to look for.
            None | Some(0) => NEAR_BACKGROUND,
            Some(1) => NEAR_BACKGROUND,
            Some(_) => FAR_BACKGROUND,
        }
    };
    clauses.iter().enumerate().flat_map(|(number, clause)| vec![share(number); clause.cells.len()]).collect()
}

fn without_connective(message: &Message, clause: &Clause, mut emphasis: Emphasis) -> Emphasis {
    let start = clause.cells.start;
    emphasis[start..message.text.cells().skip_any(start, CONNECTIVES).unwrap_or(start)].fill(0.0);
    emphasis
}

/// The 甲 and 乙 of 甲和乙分别是多少, and its 和 and 分别.
fn two_things(message: &Message, clause: &Clause) -> Option<[[Range<usize>; 2]; 2]> {
    let (cells, all) = (message.text.cells(), clause.cells.clone());
    let is_word = |word: &Range<usize>| cells.is_word_edge(word.start) && cells.is_word_edge(word.end);
    let distributive = |at: usize| Some(at..cells.skip_any(at, DISTRIBUTIVES)?).filter(is_word);
    let each = all.clone().find_map(distributive).filter(|_| clause.asks)?;
    let and = (all.start..each.start).rfind(|&at| cells.is_one_of(at, CONJUNCTIONS) && is_word(&(at..at + 1)))?;
    let is_content = |at: &usize| message.roles[*at] == Role::Content;
    let first = (all.start..and).rev().take_while(is_content).last()?..and;
    let second = and + 1..(and + 1..each.start).take_while(is_content).last()? + 1;
    Some([[first, second], [and..and + 1, each]])
}
