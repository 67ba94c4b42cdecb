//! The little syntax that a query has: quotes and `-word`. Anything that does not fit is plain text.

use std::ops::Range;

use crate::analysis::Text;

const QUOTES: [(char, char); 5] = [('"', '"'), ('“', '”'), ('「', '」'), ('『', '』'), ('＂', '＂')];

pub(crate) struct Syntax {
    /// The query with its excluded words blanked out, so that offsets still hold.
    pub text: String,
    pub excluded: Vec<String>,
    /// Set if the whole query is quoted.
    pub phrase: Option<String>,
    /// The characters inside each pair of quotes.
    pub quoted: Vec<Range<usize>>,
}

impl Syntax {
    pub fn parse(query: &str) -> Self {
        let mut chars: Vec<char> = query.chars().collect();
        let (mut excluded, mut quoted) = (Vec::new(), Vec::new());
        let mut at = 0;
        while at < chars.len() {
            if let Some(inside) = quote_at(&chars, at) {
                at = inside.end + 1;
                quoted.push(inside);
            } else if let Some((word, end)) = exclusion_at(&chars, at) {
                excluded.push(String::from_iter(&chars[word]));
                chars[at..end].fill(' ');
            } else {
                at += 1;
            }
        }
        let is_all = |inside: &Range<usize>| {
            chars[..inside.start - 1].iter().chain(&chars[inside.end + 1..]).all(|c| c.is_whitespace())
        };
        let phrase =
            quoted.first().filter(|inside| is_all(inside)).map(|inside| String::from_iter(&chars[inside.clone()]));
        let phrase = phrase.filter(|phrase| !Text::new(phrase).codes.is_empty());
        Self { text: chars.into_iter().collect(), excluded, phrase, quoted }
    }
}

fn quote_at(chars: &[char], at: usize) -> Option<Range<usize>> {
    let &(_, close) = QUOTES.iter().find(|&&(open, _)| chars.get(at) == Some(&open))?;
    chars[at + 1..].iter().position(|&c| c == close).map(|length| at + 1..at + 1 + length)
}

/// The word after a hyphen, and its end. `--config`, `-1` and `-l` are things that people search for.
fn exclusion_at(chars: &[char], at: usize) -> Option<(Range<usize>, usize)> {
    let follows_space =
        chars[at] == '-' && at > 0 && chars[at - 1].is_whitespace() && chars[..at].iter().any(|c| !c.is_whitespace());
    if !follows_space {
        return None;
    }
    if let Some(inside) = quote_at(chars, at + 1) {
        return Some((inside.clone(), inside.end + 1));
    }
    let word = at + 1..(at + 1..chars.len()).find(|&end| chars[end].is_whitespace()).unwrap_or(chars.len());
    let first = *chars[word.clone()].first()?;
    (first.is_alphabetic() && (word.len() > 1 || !first.is_ascii())).then(|| (word.clone(), word.end))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_word_after_a_space_is_excluded() {
        let syntax = Syntax::parse("-甲 重启 -nginx --config -1 -l KQ-200 -“灰度 发布” \"a -bc\"");
        assert_eq!(syntax.excluded, ["nginx", "灰度 发布"]);
        assert_eq!(syntax.phrase, None);
    }

    #[test]
    fn only_a_wholly_quoted_query_is_a_phrase() {
        let phrase = |query| Syntax::parse(query).phrase;
        assert_eq!(phrase(" 「数据安全」 -草案").as_deref(), Some("数据安全"));
        assert_eq!([phrase("“数据安全”是什么"), phrase("\"数据"), phrase("\"\"")], [None, None, None]);
    }
}
