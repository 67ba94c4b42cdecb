//! Word's automatic numbering (ECMA-376 part 1, 17.9). The numbers are not in the text: a reader has to count.

use std::collections::{HashMap, HashSet};

use roxmltree::Node;

use super::ooxml::{attribute, child, children, value};
use crate::quantities::in_numerals;

pub(super) const LEVELS: usize = 9;

pub(super) struct Numbering<'a> {
    root: Node<'a, 'a>,
    /// The number that each level has reached, by abstract definition. Lists that share one count on together.
    counters: HashMap<&'a str, [Option<u32>; LEVELS]>,
    /// The lists and levels that have had an item, since an overridden start applies only to the first.
    started: HashSet<(&'a str, usize)>,
}

/// One `num`: a definition, and this list's overrides of it.
#[derive(Clone, Copy)]
struct List<'a> {
    own: Node<'a, 'a>,
    definition: Node<'a, 'a>,
}

impl<'a> Numbering<'a> {
    pub fn new(root: Node<'a, 'a>) -> Self {
        Self { root, counters: HashMap::new(), started: HashSet::new() }
    }

    /// Counts an item of a list, and returns its number as Word shows it. A bullet has none.
    pub fn count(&mut self, id: &'a str, depth: usize) -> Option<String> {
        let own = children(self.root, "num").find(|&list| attribute(list, "numId") == Some(id))?;
        let definition_id = value(own, "abstractNumId")?;
        let definition =
            children(self.root, "abstractNum").find(|&node| attribute(node, "abstractNumId") == Some(definition_id))?;
        let list = List { own, definition };

        let counters = self.counters.entry(definition_id).or_default();
        let restart = list.overridden_start(depth).filter(|_| self.started.insert((id, depth)));
        counters[depth] = restart.or(counters[depth].map(|last| last.saturating_add(1))).or(Some(list.start(depth)));
        (depth + 1..LEVELS)
            .filter(|&deeper| list.restarts_after(deeper, depth))
            .for_each(|deeper| counters[deeper] = None);

        let level = list.level(depth).filter(|&level| value(level, "numFmt") != Some("bullet"))?;
        let mut label = value(level, "lvlText")?.to_owned();
        for (place, counter) in counters.iter().enumerate().take(depth + 1) {
            // Legal numbering shows every level in digits: 1.1 under 第一章.
            let format =
                list.level(place).filter(|_| child(level, "isLgl").is_none()).and_then(|shown| value(shown, "numFmt"));
            let number = written(counter.unwrap_or_else(|| list.start(place)), format.unwrap_or_default());
            label = label.replacen(&format!("%{}", place + 1), &number, 1);
        }
        Some(label).filter(|label| !label.trim().is_empty())
    }
}

impl<'a> List<'a> {
    fn level(self, depth: usize) -> Option<Node<'a, 'a>> {
        let overridden = at_depth(self.own, "lvlOverride", depth).and_then(|change| child(change, "lvl"));
        overridden.or_else(|| at_depth(self.definition, "lvl", depth))
    }

    fn overridden_start(self, depth: usize) -> Option<u32> {
        value(at_depth(self.own, "lvlOverride", depth)?, "startOverride")?.parse().ok()
    }

    fn start(self, depth: usize) -> u32 {
        self.level(depth).and_then(|level| value(level, "start")?.parse().ok()).unwrap_or(1)
    }

    /// `lvlRestart` names the deepest level that restarts this one, from 1. With 0, articles run on through chapters.
    fn restarts_after(self, depth: usize, counted: usize) -> bool {
        let deepest = self.level(depth).and_then(|level| value(level, "lvlRestart")?.parse::<usize>().ok());
        deepest.is_none_or(|deepest| counted < deepest)
    }
}

fn at_depth<'a>(parent: Node<'a, 'a>, element: &'static str, depth: usize) -> Option<Node<'a, 'a>> {
    children(parent, element).find(|&node| attribute(node, "ilvl").and_then(|own| own.parse().ok()) == Some(depth))
}

/// A number in a level's format. The rarer formats are written in digits.
fn written(number: u32, format: &str) -> String {
    let letter = |first: u8| (1..=26).contains(&number).then(|| char::from(first + number as u8 - 1).to_string());
    let special = match format {
        "none" => Some(String::new()),
        "decimalZero" => Some(format!("{number:02}")),
        "lowerLetter" => letter(b'a'),
        "upperLetter" => letter(b'A'),
        _ if format.contains("Counting") => in_numerals(number.into()).pop(),
        _ => None,
    };
    special.unwrap_or_else(|| number.to_string())
}
