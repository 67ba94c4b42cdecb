//! Chinese numerals: reading them, and writing labels such as 第二十一条 and 三号楼 with digits.

use super::{Cells, Gap, Kind, Text};

/// What follows the number in a label. Elsewhere numerals stay as they are, since 一 and 十 are parts of many words.
const LABEL_COUNTERS: &str = "号期代楼层栋幢型级条";
const LONGEST_NUMERAL: usize = 8;

pub(crate) fn digit(character: char) -> Option<u32> {
    match character {
        '0'..='9' => character.to_digit(10),
        '〇' | '零' => Some(0),
        '一' => Some(1),
        '二' | '两' => Some(2),
        '三' => Some(3),
        '四' => Some(4),
        '五' => Some(5),
        '六' => Some(6),
        '七' => Some(7),
        '八' => Some(8),
        '九' => Some(9),
        _ => None,
    }
}

fn place(character: char) -> Option<u32> {
    match character {
        '十' => Some(10),
        '百' => Some(100),
        '千' => Some(1000),
        _ => None,
    }
}

pub(crate) fn is_numeral(character: char) -> bool {
    digit(character).is_some() || place(character).is_some()
}

/// Reads a number written with places (一百零五) or digit by digit (二〇二三, 2023).
pub(crate) fn value(numeral: &[char]) -> Option<u32> {
    if numeral.is_empty() || numeral.len() > LONGEST_NUMERAL {
        return None;
    }
    if let Some(by_digit) = numeral.iter().try_fold(0, |total, &character| Some(total * 10 + digit(character)?)) {
        return Some(by_digit);
    }
    let (mut total, mut pending, mut last_place) = (0, None, u32::MAX);
    for &character in numeral {
        match (digit(character), place(character)) {
            (Some(0), _) if pending.is_none() => {}
            (Some(count), _) if pending.is_none() => pending = Some(count),
            (_, Some(size)) if size < last_place && (pending.is_some() || size == 10) => {
                total += pending.take().unwrap_or(1) * size;
                last_place = size;
            }
            _ => return None,
        }
    }
    Some(total + pending.unwrap_or(0))
}

/// Rewrites the numeral of every label with digits.
pub(super) fn to_digits(text: Text) -> Text {
    let cells = text.cells();
    let mut rewritten = Text::default();
    let mut copied = 0;
    let mut copy = |target: &mut Text, end: usize, resume: usize| {
        target.codes.extend_from_slice(&text.codes[copied..end]);
        target.flags.extend_from_slice(&text.flags[copied..end]);
        target.char_spans.extend_from_slice(&text.char_spans[copied..end]);
        copied = resume;
    };
    let mut at = 0;
    while at < cells.len() {
        let Some((end, number)) = label_at(cells, at) else {
            at += 1;
            continue;
        };
        copy(&mut rewritten, at, end);
        let first = rewritten.codes.len();
        let span = text.char_spans[at].start..text.char_spans[end - 1].end;
        for (index, code) in number.to_string().encode_utf16().enumerate() {
            let gap = if index == 0 { cells.gap(at) } else { Gap::None };
            rewritten.push(code, Kind::Digit, gap, index == 0, span.clone());
        }
        rewritten.set_word_edge(first, cells.is_word_edge(at));
        at = end;
    }
    if rewritten.codes.is_empty() {
        return text;
    }
    copy(&mut rewritten, cells.len(), cells.len());
    rewritten
}

/// A numeral inside a word starts a label only after this many characters: 神舟五号, but not 统一.
const MIN_STEM: usize = 2;

/// The end and value of the numeral at `start`, if it numbers a label.
fn label_at(cells: Cells, start: usize) -> Option<(usize, u32)> {
    let numeral_at = |at: usize| {
        char::from_u32((*cells.codes.get(at)?).into()).filter(|&found| !found.is_ascii() && is_numeral(found))
    };
    numeral_at(start)?;
    let inside = |at: &usize| *at == start || cells.gap(*at) <= Gap::Joiner;
    let numeral: Vec<char> = (start..=start + LONGEST_NUMERAL).take_while(inside).map_while(numeral_at).collect();
    let end = start + numeral.len();
    let is_ordinal = start > 0 && cells.is_one_of(start - 1, "第") && cells.continues(start);
    // 二期 and 神舟五号 are labels; 统一|期限, 新一代 and 一|代表 are not.
    let is_valid_start = cells.is_word_edge(start) || start - cells.word_start(start) >= MIN_STEM;
    let is_valid_end = !cells.is_word_edge(end) || cells.is_word_edge(end + 1) || cells.is_one_of(end, "号");
    let is_counted = cells.is_one_of(end, LABEL_COUNTERS) && cells.continues(end) && is_valid_start && is_valid_end;
    (is_ordinal || is_counted).then(|| Some((end, value(&numeral)?)))?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numerals_read_with_places_or_by_digit() {
        let read = |numeral: &str| value(&numeral.chars().collect::<Vec<_>>());
        let numerals = ["十", "十三", "二十一", "一百零五", "一千二百六十", "二〇二三", "07"];
        assert_eq!(numerals.map(read), [10, 13, 21, 105, 1260, 2023, 7].map(Some));
        assert_eq!(["十十", "百", "二三十", ""].map(read), [None; 4]);
    }

    #[test]
    fn only_labels_become_digits() {
        let squeezed = |source| String::from_utf16_lossy(&Text::new(source).codes);
        assert_eq!(squeezed("第二十一条，三号楼，天枢二期"), "第21条3号楼天枢2期");
        assert_eq!(squeezed("统一期限，十分重要，新一代"), "统一期限十分重要新一代");
    }
}
