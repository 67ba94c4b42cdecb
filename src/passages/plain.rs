//! The structure that plain text shows: blank lines, `#` and 第X章 headings, and `|` tables.

use super::Block;
use crate::analysis::numerals::is_numeral;

/// The longest line that can be a heading: 120 Han characters of three bytes each.
const MAX_HEADING_BYTES: usize = 3 * 120;

pub(crate) fn plain_blocks(text: &str) -> Vec<Block> {
    let mut blocks = Vec::new();
    let mut paragraph = String::new();
    let mut table_header: Option<&str> = None;
    let mut is_fenced = false;
    for line in text.split("\r\n").flat_map(|line| line.split(['\n', '\r'])) {
        let trimmed = line.trim();
        is_fenced ^= trimmed.starts_with("```");
        table_header = table_header.filter(|_| trimmed.starts_with('|'));
        let block = match heading(trimmed).filter(|_| !is_fenced) {
            None if trimmed.starts_with('|') => {
                let lead = table_header.unwrap_or_default().to_owned();
                table_header.get_or_insert(trimmed);
                Some(Block::Text { text: trimmed.to_owned(), lead })
            }
            None if !trimmed.is_empty() => {
                paragraph.extend([line.trim_end(), "\n"]);
                continue;
            }
            other => other,
        };
        blocks.extend(finish(&mut paragraph).into_iter().chain(block));
    }
    blocks.extend(finish(&mut paragraph));
    blocks
}

fn finish(paragraph: &mut String) -> Option<Block> {
    (!paragraph.is_empty()).then(|| Block::text(std::mem::take(paragraph).trim()))
}

/// The deepest `#` heading.
const MAX_MARKDOWN_LEVEL: usize = 6;
/// The numbered divisions of a Chinese document, outermost first: part, chapter, section.
const DIVISIONS: [char; 3] = ['编', '章', '节'];
/// The heading level of the outermost division, which leaves level 1 to the title.
const FIRST_DIVISION_LEVEL: u8 = 2;
/// Punctuation that shows a line to be prose, not a heading.
const SENTENCE_PUNCTUATION: [char; 3] = ['。', '，', '；'];
/// A longer line that starts with 第X章 is prose.
const MAX_DIVISION_CHARS: usize = 40;

pub(crate) fn heading(line: &str) -> Option<Block> {
    if line.len() > MAX_HEADING_BYTES {
        return None;
    }
    let level = line.bytes().take_while(|&byte| byte == b'#').count();
    if (1..=MAX_MARKDOWN_LEVEL).contains(&level) && line[level..].starts_with(' ') {
        return Some(Block::Heading(level as u8, line[level..].trim().to_owned()));
    }
    let after_number = line.strip_prefix('第')?.strip_prefix(is_numeral)?.trim_start_matches(is_numeral);
    let level = DIVISIONS.iter().position(|&counter| after_number.starts_with(counter))?;
    let is_sentence = line.contains(SENTENCE_PUNCTUATION) || line.chars().count() > MAX_DIVISION_CHARS;
    (!is_sentence).then(|| Block::Heading(level as u8 + FIRST_DIVISION_LEVEL, line.to_owned()))
}
