//! Packs blocks into passages that fit the model, never across a heading or a page.

use super::pieces::{pieces, size_within};
use super::{Block, Ruler, plain_blocks};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Passage {
    pub text: String,
    pub headings: Vec<String>,
    pub page: Option<u32>,
}

/// A document has at least one passage. Without `blocks`, text that fits is that passage, unchanged.
pub(crate) fn split(title: &str, text: &str, blocks: Option<&[Block]>, ruler: &dyn Ruler) -> Vec<Passage> {
    let mut splitter = Splitter {
        title,
        ruler,
        open: Vec::new(),
        page: None,
        budget: 0,
        used: 0,
        text: String::new(),
        done: Vec::new(),
    };
    splitter.update_budget();
    match blocks {
        Some(blocks) => blocks.iter().for_each(|block| splitter.add(block)),
        None if size_within(text, ruler, splitter.budget).is_some() => {
            return vec![Passage { text: text.to_owned(), ..Passage::default() }];
        }
        None => plain_blocks(text).iter().for_each(|block| splitter.add(block)),
    }
    splitter.close_sections(0);
    if splitter.done.is_empty() { vec![Passage::default()] } else { splitter.done }
}

/// What the model reads for a passage.
pub(crate) fn embedded_text(title: &str, headings: &[String], text: &str, ruler: &dyn Ruler) -> String {
    format!("{}\n{text}", context(title, headings, ruler)).trim().to_owned()
}

/// Repeated context (the title and headings, or a block's lead) gets at most one part in this many of the space.
const CONTEXT_DIVISOR: usize = 3;

/// The title and headings, shortened to their share of the limit: outer headings are dropped, then the end is cut.
fn context(title: &str, headings: &[String], ruler: &dyn Ruler) -> String {
    let budget = ruler.limit() / CONTEXT_DIVISOR;
    let joined = |skip: usize| {
        let parts: Vec<&str> = std::iter::once(title).chain(headings[skip..].iter().map(String::as_str)).collect();
        parts.join(" ").trim().to_owned()
    };
    let innermost = headings.len().saturating_sub(1);
    let fitting = (0..=innermost).map(joined).find(|context| size_within(context, ruler, budget).is_some());
    fitting.unwrap_or_else(|| fitting_prefix(&joined(innermost), ruler, budget).to_owned())
}

/// Bounds the search for a prefix that fits, in characters for each token of the budget.
const MAX_CHARS_PER_TOKEN: usize = 8;

/// As much of the start of `text` as fits.
fn fitting_prefix<'a>(text: &'a str, ruler: &dyn Ruler, budget: usize) -> &'a str {
    let ends: Vec<usize> = text
        .char_indices()
        .map(|(at, character)| at + character.len_utf8())
        .take(MAX_CHARS_PER_TOKEN * budget)
        .collect();
    let fitting = ends.partition_point(|&end| ruler.measure(&text[..end]) <= budget);
    fitting.checked_sub(1).map_or("", |last| &text[..ends[last]])
}

struct Section {
    level: u8,
    heading: String,
    /// How many passages there were when it began.
    first_passage: usize,
}

struct Splitter<'a> {
    title: &'a str,
    ruler: &'a dyn Ruler,
    /// The sections that enclose the current block, outermost first.
    open: Vec<Section>,
    page: Option<u32>,
    /// The size left for text once the title and headings are counted.
    budget: usize,
    /// The size of `text`, the passage being filled.
    used: usize,
    text: String,
    done: Vec<Passage>,
}

/// A longer heading is a paragraph that was styled as one.
const MAX_HEADING_CHARS: usize = 200;

impl Splitter<'_> {
    fn add(&mut self, block: &Block) {
        match block {
            Block::Heading(_, text) if text.chars().count() > MAX_HEADING_CHARS => self.add_text(text, ""),
            Block::Heading(level, heading) => {
                self.close_sections(*level);
                if heading != self.title && !heading.is_empty() {
                    self.open.push(Section { level: *level, heading: heading.clone(), first_passage: self.done.len() });
                }
                self.update_budget();
            }
            Block::Page(page) => {
                self.flush();
                self.page = Some(*page);
            }
            Block::Text { text, lead } => self.add_text(text, lead),
        }
    }

    fn add_text(&mut self, text: &str, lead: &str) {
        let lead = fitting_prefix(lead, self.ruler, self.budget / CONTEXT_DIVISOR);
        let lead_size = if lead.is_empty() { 0 } else { self.ruler.measure(lead) + 1 };
        for (index, (piece, size)) in pieces(text, self.ruler, self.budget - lead_size).into_iter().enumerate() {
            let starts_line = index == 0 && !self.text.is_empty();
            if self.used + size + usize::from(starts_line) > self.budget {
                self.flush();
            }
            if self.text.is_empty() && !lead.is_empty() {
                self.text.extend([lead, "\n"]);
                self.used = lead_size;
            } else if index == 0 && !self.text.is_empty() {
                self.text.push('\n');
                self.used += 1;
            }
            self.text.push_str(piece);
            self.used += size;
        }
    }

    fn close_sections(&mut self, from_level: u8) {
        self.flush();
        while let Some(section) = self.open.pop_if(|section| section.level >= from_level) {
            // A heading with nothing under it becomes a passage itself, or it could never be found.
            if section.first_passage == self.done.len() {
                self.update_budget();
                self.add_text(&section.heading, "");
                self.flush();
            }
        }
    }

    fn headings(&self) -> Vec<String> {
        self.open.iter().map(|section| section.heading.clone()).collect()
    }

    fn update_budget(&mut self) {
        self.budget = self.ruler.limit() - self.ruler.measure(&context(self.title, &self.headings(), self.ruler)) - 1;
    }

    fn flush(&mut self) {
        if !self.text.trim().is_empty() {
            self.done.push(Passage { text: self.text.trim().to_owned(), headings: self.headings(), page: self.page });
        }
        self.text.clear();
        self.used = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Small;

    impl Ruler for Small {
        fn limit(&self) -> usize {
            30
        }

        fn measure(&self, text: &str) -> usize {
            text.chars().count()
        }
    }

    #[test]
    fn passages_end_at_sentences_and_carry_their_headings() {
        let text =
            "# 保修\n整机保修一年，电池保修半年。进液不保，摔损不保，自行拆机不保。\n## 例外\n# 退货\n七天内可退。";
        let found: Vec<_> =
            split("手册", text, None, &Small).into_iter().map(|p| (p.headings.join(">"), p.text)).collect();
        let expected = [
            ("保修", "整机保修一年，电池保修半年。"),
            ("保修", "进液不保，摔损不保，自行拆机不保。"),
            ("保修", "例外"),
            ("退货", "七天内可退。"),
        ];
        assert_eq!(found, expected.map(|(headings, text)| (headings.to_owned(), text.to_owned())));
    }

    #[test]
    fn a_table_row_keeps_its_header() {
        let passages = split("", "|型号|电压|\n|TK-1|24V|\n|TK-2|36V|\n|TK-3|48V|\n|TK-4|60V|", None, &Small);
        assert!(passages.len() > 1 && passages.iter().all(|passage| passage.text.starts_with("|型号|电压|")));
    }

    #[test]
    fn any_text_is_kept_whole_and_every_passage_fits() {
        let alphabet: Vec<char> = "保修政策ab1。，\n 👩\u{200D}\u{301}𠮷".chars().collect();
        let mut random = fastrand::Rng::with_seed(5);
        let visible = |text: &str| text.split_whitespace().collect::<String>();
        for _ in 0..500 {
            let used = random.usize(1..=alphabet.len());
            let mut some_text =
                |most: usize| (0..random.usize(..most)).map(|_| alphabet[random.usize(..used)]).collect::<String>();
            let (title, text) = (some_text(20), some_text(300));
            let passages = split(&title, &text, None, &Small);
            assert_eq!(passages.iter().map(|passage| visible(&passage.text)).collect::<String>(), visible(&text));
            assert!(passages.iter().all(|p| Small.measure(&embedded_text(&title, &p.headings, &p.text, &Small)) <= 30));
        }
    }
}
