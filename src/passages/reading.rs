//! What a model reads of a passage: windows that each fit its limit and repeat the title and headings.

use super::pieces::{Ruler, fitting_prefix, pieces, size_within};

/// The title and headings get at most one part in this many of a window.
const CONTEXT_DIVISOR: usize = 3;

pub(crate) struct Reading {
    pub title: String,
    pub headings: Vec<String>,
    pub text: String,
}

impl Reading {
    /// All of it as one text, which is the same for every model and so identifies its vector.
    pub fn whole(&self) -> String {
        window(&self.context_from(0), &self.text)
    }

    pub fn footprint(&self) -> usize {
        self.headings.iter().chain([&self.title, &self.text]).map(|part| size_of::<String>() + part.len()).sum()
    }

    /// One or more texts of about equal size, each at most `limit`.
    pub fn windows(&self, ruler: &dyn Ruler, limit: usize) -> Vec<String> {
        let context = self.context(ruler, limit / CONTEXT_DIVISOR);
        let budget = limit - ruler.measure(&context) - 1;
        let pieces = pieces(&self.text, ruler, budget);
        let total: usize = pieces.iter().map(|(_, size)| size).sum();
        let even = total.div_ceil(total.div_ceil(budget).max(1));
        let (mut windows, mut text, mut used) = (Vec::new(), String::new(), 0);
        for (piece, size) in pieces {
            if used > 0 && (used + size > budget || used >= even) {
                windows.push(window(&context, &std::mem::take(&mut text)));
                used = 0;
            }
            text.push_str(piece);
            used += size;
        }
        windows.push(window(&context, &text));
        windows
    }

    /// The title and headings within `budget`: outer headings are dropped, then the end is cut.
    fn context(&self, ruler: &dyn Ruler, budget: usize) -> String {
        let innermost = self.headings.len().saturating_sub(1);
        let mut shortened = (0..=innermost).map(|skip| self.context_from(skip));
        let fitting = shortened.find(|context| size_within(context, ruler, budget).is_some());
        fitting.unwrap_or_else(|| fitting_prefix(&self.context_from(innermost), ruler, budget).to_owned())
    }

    fn context_from(&self, skip: usize) -> String {
        let parts: Vec<&str> = [&self.title].into_iter().chain(&self.headings[skip..]).map(String::as_str).collect();
        parts.join(" ").trim().to_owned()
    }
}

fn window(context: &str, text: &str) -> String {
    format!("{context}\n{text}").trim().to_owned()
}

#[cfg(test)]
mod tests {
    use super::super::pieces::Characters;
    use super::*;

    #[test]
    fn every_window_fits_and_names_its_section() {
        let text = "整机保修一年，电池保修半年。进液不保，摔损不保。自行拆机不保。";
        let reading =
            Reading {
                title: "手册".into(), headings: vec!["售后服务总则".into(), "保修".into()], text: text.into()
            };
        assert_eq!(reading.windows(&Characters, 80), [reading.whole()]);
        assert_eq!(
            reading.windows(&Characters, 24),
            ["手册 保修\n整机保修一年，电池保修半年。", "手册 保修\n进液不保，摔损不保。自行拆机不保。"]
        );
    }
}
