//! Cuts blocks into passages that stand on their own, never across a heading or a page.
//!
//! An article or a question is a passage of its own. Anything else stays whole if it fits, and is otherwise cut at its
//! strongest [`Edge`]s.

use super::edges::{self, Edge};
use super::pieces::{Characters, fitting_prefix, pieces};
use super::{Block, plain_blocks};

/// The most characters in a passage.
const PASSAGE_CHARS: usize = 800;
/// A section that is too long is cut into parts of about this size, so that two of them fit in a hit.
const PART_CHARS: usize = 400;
/// The most of them that repeat a table's header, a list's lead-in or an article's number.
const LEAD_CHARS: usize = 200;
/// A longer heading is a paragraph that was styled as one.
const MAX_HEADING_CHARS: usize = 200;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Passage {
    pub text: String,
    pub headings: Vec<String>,
    pub page: Option<u32>,
}

/// A document has at least one passage. Without `blocks`, text that fits is that passage, unchanged.
pub(crate) fn split(title: &str, text: &str, blocks: Option<&[Block]>) -> Vec<Passage> {
    let plain;
    let blocks = match blocks {
        Some(blocks) => blocks,
        None if text.chars().nth(PASSAGE_CHARS).is_none() => {
            return vec![Passage { text: text.to_owned(), ..Passage::default() }];
        }
        None => {
            plain = plain_blocks(text);
            &plain
        }
    };
    let mut splitter = Splitter { title, ..Splitter::default() };
    blocks.iter().for_each(|block| splitter.add(block));
    splitter.close_sections(0);
    if splitter.done.is_empty() { vec![Passage::default()] } else { splitter.done }
}

/// A block, or a piece of a long one.
struct Line<'a> {
    text: &'a str,
    size: usize,
    /// What a passage that starts here repeats.
    lead: &'a str,
    edge: Edge,
    /// Whether it goes on from the line before, with no line break.
    is_continued: bool,
}

struct Section<'a> {
    level: u8,
    heading: &'a str,
    /// How many passages there were when it began.
    first_passage: usize,
}

#[derive(Default)]
struct Splitter<'a> {
    title: &'a str,
    /// The sections that enclose the current block, outermost first.
    open: Vec<Section<'a>>,
    page: Option<u32>,
    /// The lines since the last heading or page.
    lines: Vec<Line<'a>>,
    /// The number of the article, and the lead-in of the list, that the next line may belong to.
    article: &'a str,
    lead_in: &'a str,
    done: Vec<Passage>,
}

impl<'a> Splitter<'a> {
    fn add(&mut self, block: &'a Block) {
        match block {
            Block::Heading(_, text) if text.chars().count() > MAX_HEADING_CHARS => self.add_text(text, ""),
            Block::Heading(level, heading) => {
                self.close_sections(*level);
                if heading != self.title && !heading.is_empty() {
                    self.open.push(Section { level: *level, heading, first_passage: self.done.len() });
                }
            }
            Block::Page(page) => {
                self.flush();
                self.page = Some(*page);
            }
            Block::Text { text, lead } => {
                // Plain text often has no blank line between its articles.
                let breaks = text.match_indices('\n').map(|(at, _)| at);
                let mut start = 0;
                for end in breaks.filter(|&at| edges::opens_entry(&text[at + 1..])).chain([text.len()]) {
                    self.add_text(text[std::mem::replace(&mut start, end)..end].trim(), lead);
                }
            }
        }
    }

    fn add_text(&mut self, text: &'a str, lead: &'a str) {
        let edge = edges::between(self.lines.last().map_or("", |above| above.text), text, !lead.is_empty());
        if edge == Edge::Entry {
            self.article = "";
        }
        if edge != Edge::Tied {
            self.lead_in = "";
        }
        let first_lead = [lead, self.lead_in, self.article].into_iter().find(|lead| !lead.is_empty());
        self.article = edges::article_number(text).unwrap_or(self.article);
        let first_lead = first_lead.map_or("", |lead| fitting_prefix(lead, &Characters, LEAD_CHARS));
        let later_lead = if first_lead.is_empty() { self.article } else { first_lead };
        let budget = PASSAGE_CHARS - size_with_break(later_lead);
        for (index, (text, size)) in pieces(text, &Characters, budget).into_iter().enumerate() {
            let (lead, edge) = if index == 0 { (first_lead, edge) } else { (later_lead, Edge::Tied) };
            self.lines.push(Line { text, size, lead, edge, is_continued: index > 0 });
        }
        if edge != Edge::Tied && edges::is_lead_in(text) {
            self.lead_in = text;
        }
    }

    fn close_sections(&mut self, from_level: u8) {
        self.flush();
        (self.article, self.lead_in) = ("", "");
        while let Some(section) = self.open.pop_if(|section| section.level >= from_level) {
            // A heading with nothing under it becomes a passage itself, or it could never be found.
            if section.first_passage == self.done.len() {
                self.push(section.heading.to_owned());
            }
        }
    }

    fn flush(&mut self) {
        let lines = std::mem::take(&mut self.lines);
        for entry in lines.chunk_by(|_, next| next.edge < Edge::Entry) {
            if size(entry) <= PASSAGE_CHARS {
                self.push(joined(entry));
            } else {
                entry
                    .chunk_by(|_, next| next.edge < Edge::Label)
                    .for_each(|labelled| self.pack(labelled, Edge::Paragraph));
            }
        }
    }

    /// Cuts `lines` at some edges of at least this strength, and at weaker ones only where it must.
    fn pack(&mut self, lines: &[Line], strength: Edge) {
        let total = size(lines);
        let even = total.div_ceil(total.div_ceil(PART_CHARS).max(1));
        let (mut start, mut end) = (0, 0);
        for group in lines.chunk_by(|_, next| next.edge < strength) {
            let next = end + group.len();
            if start < end && (size(&lines[start..end]) >= even || size(&lines[start..next]) > PASSAGE_CHARS) {
                self.push(joined(&lines[start..end]));
                start = end;
            }
            if size(group) > PASSAGE_CHARS && strength > Edge::Tied {
                self.pack(group, Edge::Tied);
                start = next;
            }
            end = next;
        }
        if start < end {
            self.push(joined(&lines[start..end]));
        }
    }

    fn push(&mut self, text: String) {
        if !text.is_empty() {
            let headings = self.open.iter().map(|section| section.heading.to_owned()).collect();
            self.done.push(Passage { text, headings, page: self.page });
        }
    }
}

fn size_with_break(lead: &str) -> usize {
    if lead.is_empty() { 0 } else { lead.chars().count() + 1 }
}

/// The characters in a passage of these lines.
fn size(lines: &[Line]) -> usize {
    let Some((first, rest)) = lines.split_first() else { return 0 };
    let later = rest.iter().map(|line| line.size + usize::from(!line.is_continued));
    size_with_break(first.lead) + first.size + later.sum::<usize>()
}

fn joined(lines: &[Line]) -> String {
    let mut text = lines.first().map_or("", |first| first.lead).to_owned();
    for (index, line) in lines.iter().enumerate() {
        text.extend((index == 0 || !line.is_continued).then_some('\n'));
        text.push_str(line.text);
    }
    text.trim().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(text: &str) -> Vec<String> {
        split("", text, Some(&plain_blocks(text))).into_iter().map(|passage| passage.text).collect()
    }

    #[test]
    fn a_short_section_is_one_passage_under_its_headings() {
        let text = "# 保修\n整机保修一年。\n\n进液不保。\n## 例外\n# 退货\n七天内可退。";
        let passages = split("手册", text, Some(&plain_blocks(text)));
        let found: Vec<_> = passages.iter().map(|p| (p.headings.join(">"), p.text.as_str())).collect();
        let expected = [("保修", "整机保修一年。\n进液不保。"), ("保修", "例外"), ("退货", "七天内可退。")];
        assert_eq!(found, expected.map(|(headings, text)| (headings.to_owned(), text)));
    }

    #[test]
    fn an_article_keeps_its_items_and_a_question_its_answer() {
        let articles = "第一条 下列情形可以请假：\n（一）生病；\n\n（二）结婚。\n第二条 旷工依照\n第一条规定处理。";
        assert_eq!(
            texts(articles),
            ["第一条 下列情形可以请假：\n（一）生病；\n（二）结婚。", "第二条 旷工依照\n第一条规定处理。"]
        );
        assert_eq!(
            texts("问：能退吗\n答：能。\nQ2: 能换吗\n\nA2: 不能。"),
            ["问：能退吗\n答：能。", "Q2: 能换吗\nA2: 不能。"]
        );
    }

    #[test]
    fn each_part_of_a_long_table_list_or_article_says_what_it_belongs_to() {
        for (opening, lead, line) in [
            ("|型号|电压|\n", "|型号|电压|", "|TK-1|24V|\n"),
            ("以下情形不保修：\n\n", "以下情形不保修：", "（一）机身进水。\n\n"),
            ("第九条 ", "第九条", "员工应当按时到岗。"),
        ] {
            let passages = texts(&format!("{opening}{}", line.repeat(200)));
            assert!(passages.len() > 1 && passages.iter().all(|passage| passage.starts_with(lead)), "{lead}");
        }
    }

    #[test]
    fn any_text_is_kept_and_every_passage_fits() {
        let alphabet =
            ["保", "修", "a", "1", "。", "，", "\n", " ", "：", "\n\n", "第一条", "(1)", "|", "👩\u{200D}", "𠮷"];
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..300 {
            let used = random.usize(1..=alphabet.len());
            let text: String = (0..random.usize(..3000)).map(|_| alphabet[random.usize(..used)]).collect();
            let passages = texts(&text);
            assert!(passages.iter().all(|passage| passage.chars().count() <= PASSAGE_CHARS));
            // Leads are repeated, so the text is a subsequence of the passages.
            let mut kept = passages.iter().flat_map(|passage| passage.chars());
            assert!(text.chars().filter(|c| !c.is_whitespace()).all(|wanted| kept.any(|c| c == wanted)));
        }
    }
}
