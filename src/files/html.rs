//! HTML pages.

use html5ever::tendril::TendrilSink;
use scraper::{ElementRef, Html, HtmlTreeSink};

use super::prose::{Prose, one_line};
use super::too_deep;
use crate::{Result, limits};

const UNSEEN: &str = "head script style noscript template svg nav iframe select button";
const BLOCKS: &str = "p div section article main header footer aside blockquote pre dl dt dd figure figcaption form address \
                      details summary hr tr td th caption center body";

pub(super) fn read(text: &str) -> Result<Prose> {
    let (page, mut prose) = (parse(text)?, Prose::default());
    let named = |name: &'static str| {
        page.root_element().descendent_elements().filter(move |element| element.value().name() == name)
    };
    prose.saved_title = named("title").next().map(|title| title.text().collect());
    let is_date = |meta: &ElementRef| {
        meta.attr("name").or(meta.attr("property")).is_some_and(|name| {
            ["date", "pubdate", "publishdate", "article:published_time"].contains(&&*name.to_lowercase())
        })
    };
    prose.saved_time = named("meta").find(is_date).and_then(|meta| meta.attr("content")).map(Into::into);
    Walker::run(&page, &mut prose);
    Ok(prose)
}

pub(super) fn add(fragment: &str, prose: &mut Prose) -> Result<()> {
    parse(fragment).map(|page| Walker::run(&page, prose))
}

/// The parser's time grows with the square of the depth, so it is fed in pieces and stopped when too deep.
fn parse(text: &str) -> Result<Html> {
    super::check_tags(text)?;
    let mut parser = html5ever::parse_document(HtmlTreeSink::new(Html::new_document()), Default::default());
    let (mut rest, mut checked) = (text, 0);
    while !rest.is_empty() {
        let piece;
        (piece, rest) =
            rest.split_at((rest.len().min(8192)..).find(|&end| rest.is_char_boundary(end)).unwrap_or(rest.len()));
        parser.process(piece.into());
        let page = parser.tokenizer.sink.sink.0.borrow();
        let count = page.tree.nodes().len();
        if page
            .tree
            .nodes()
            .rev()
            .take(count - std::mem::replace(&mut checked, count))
            .any(|node| node.ancestors().nth(limits::MARKUP_NESTING).is_some())
        {
            return Err(too_deep());
        }
    }
    Ok(parser.finish())
}

fn is_among(names: &str, element: ElementRef) -> bool {
    names.split_ascii_whitespace().any(|name| name == element.value().name())
}

struct Walker<'a> {
    prose: &'a mut Prose,
    text: String,
    list_depth: usize,
    /// Inside a heading or a cell, where blocks are only spaces.
    is_inline: bool,
}

impl Walker<'_> {
    fn run(page: &Html, prose: &mut Prose) {
        let mut walker = Walker { prose, text: String::new(), list_depth: 0, is_inline: false };
        walker.element(page.root_element());
        walker.flush();
    }

    fn flush(&mut self) {
        if self.is_inline {
            self.text.push(' ');
        } else {
            let lines: Vec<String> = std::mem::take(&mut self.text).split('\r').map(one_line).collect();
            self.prose.item(self.list_depth, &lines.join("\n"));
        }
    }

    fn inside(&mut self, element: ElementRef) {
        for child in element.children() {
            match ElementRef::wrap(child) {
                Some(inner) => self.element(inner),
                None => self.text.extend(child.value().as_text().map(|text| &**text)),
            }
        }
    }

    fn inline(&mut self, element: ElementRef) -> String {
        self.is_inline = true;
        self.inside(element);
        self.is_inline = false;
        std::mem::take(&mut self.text)
    }

    fn element(&mut self, element: ElementRef) {
        // A table that holds headings or tables lays out a page.
        let is_data = || !element.descendent_elements().skip(1).any(|inner| is_among("table h1 h2 h3", inner));
        match element.value().name().as_bytes() {
            _ if is_among(UNSEEN, element) || element.attr("hidden").is_some() => {}
            // The parser has turned every line end of the source into \n, so \r is free to mark a real one.
            b"br" => self.text.push('\r'),
            &[b'h', level @ b'1'..=b'6'] if !self.is_inline => {
                self.flush();
                let heading = self.inline(element);
                self.prose.heading((level - b'0').into(), &heading);
            }
            b"table" if !self.is_inline && is_data() => self.table(element),
            name @ (b"ul" | b"ol" | b"li") => {
                let step = usize::from(name != b"li");
                self.flush();
                self.list_depth += step;
                self.inside(element);
                self.flush();
                self.list_depth -= step;
            }
            _ if is_among(BLOCKS, element) => {
                self.flush();
                self.inside(element);
                self.flush();
            }
            _ => self.inside(element),
        }
    }

    fn table(&mut self, table: ElementRef) {
        self.flush();
        table.child_elements().filter(|&inner| is_among("caption", inner)).for_each(|caption| self.element(caption));
        // For each column, the value that spans down into later rows, and into how many.
        let (mut rows, mut spanning) = (Vec::new(), Vec::<(String, usize)>::new());
        for row in table.descendent_elements().filter(|&inner| is_among("tr", inner)) {
            let mut column = 0;
            for cell in row.child_elements() {
                let span = |name: &str, most: usize| {
                    cell.attr(name).and_then(|span| span.parse().ok()).unwrap_or(1).clamp(1, most)
                };
                let text = self.inline(cell);
                for _ in 0..span("colspan", 64) {
                    column += spanning.iter().skip(column).take_while(|(_, rows_left)| *rows_left > 0).count();
                    spanning.resize(spanning.len().max(column + 1), Default::default());
                    spanning[column] = (text.clone(), span("rowspan", 1000));
                }
            }
            let take = |(text, rows_left): &mut (String, usize)| {
                rows_left.checked_sub(1).map_or_else(String::new, |left| {
                    *rows_left = left;
                    text.clone()
                })
            };
            rows.push(spanning.iter_mut().map(take).collect());
        }
        self.prose.table(rows);
    }
}
