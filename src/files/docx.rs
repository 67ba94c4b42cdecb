//! Word documents.

use std::collections::HashMap;

use roxmltree::Node;

use super::numbering::{LEVELS, Numbering};
use super::ooxml::{self, Package, attribute, child, children, name, text, value};
use super::prose::Prose;
use crate::Result;
use crate::passages::{self, Block};

pub(super) fn read(bytes: &[u8]) -> Result<Prose> {
    let mut package = Package::open(bytes)?;
    let main = package.main_part()?;
    let mut related = |kind: &str| package.related(&main, kind)?.map_or(Ok(String::new()), |part| package.part(&part));
    let [styles, numbering, footnotes, endnotes] =
        ["/styles", "/numbering", "/footnotes", "/endnotes"].map(&mut related);
    let xml = [package.part(&main)?, styles?, numbering?, footnotes?, endnotes?];
    let [body, styles, numbering, footnotes, endnotes] = xml.each_ref().map(|xml| ooxml::parse(xml));
    let (body, styles, numbering, notes) = (body?, styles?, numbering?, [footnotes?, endnotes?]);

    let mut reader = Reader {
        styles: styles.root_element(),
        numbering: Numbering::new(numbering.root_element()),
        notes: HashMap::new(),
        prose: Prose::default(),
    };
    for note in notes.iter().flat_map(|notes| notes.root_element().children()) {
        reader.notes.extend(attribute(note, "id").map(|id| ((format!("{}Reference", name(note)), id), text(note))));
    }
    (reader.prose.saved_title, reader.prose.saved_time) = package.properties();
    reader.blocks(body.root_element());
    Ok(reader.prose)
}

struct Reader<'a> {
    styles: Node<'a, 'a>,
    numbering: Numbering<'a>,
    /// By the element that refers to a note, and its id.
    notes: HashMap<(String, &'a str), String>,
    prose: Prose,
}

impl<'a> Reader<'a> {
    fn blocks(&mut self, node: Node<'a, 'a>) {
        match name(node) {
            "p" => self.paragraph(node),
            "tbl" => self.table(node),
            "del" | "moveFrom" => {}
            _ => node.children().for_each(|child| self.blocks(child)),
        }
    }

    fn paragraph(&mut self, node: Node<'a, 'a>) {
        let own = child(node, "pPr");
        let style = |id: &str| children(self.styles, "style").find(|&style| attribute(style, "styleId") == Some(id));
        let first_style = own.and_then(|own| style(value(own, "pStyle")?));
        let styles: Vec<Node> =
            std::iter::successors(first_style, |&derived| style(value(derived, "basedOn")?)).take(8).collect();
        let formats = || own.into_iter().chain(styles.iter().filter_map(|&style| child(style, "pPr")));
        let style_name = first_style.and_then(|style| value(style, "name")).unwrap_or_default().to_lowercase();
        let outline = formats()
            .find_map(|format| value(format, "outlineLvl")?.parse::<usize>().ok())
            .filter(|&level| level < 9)
            .map(|level| level + 1);
        let level = outline.or_else(|| style_name.strip_prefix("heading ")?.parse().ok());
        let list = formats().find_map(|format| child(format, "numPr")).and_then(|list| {
            Some((
                value(list, "numId").filter(|&id| id != "0")?,
                value(list, "ilvl").and_then(|depth| depth.parse().ok()).unwrap_or(0usize).min(LEVELS - 1),
            ))
        });
        // People cite the numbers of headings and articles, and not those of other items.
        let label = list.and_then(|(id, depth)| self.numbering.count(id, depth));
        let text = match (label.filter(|label| level.is_some() || label.contains('第')), text(node)) {
            (Some(label), text) if !text.is_empty() => format!("{} {text}", label.trim()),
            (_, text) => text,
        };
        // Word's own list styles give the depth in their names: List Bullet 2.
        let styled_depth = style_name
            .strip_prefix("list ")
            .map(|rest| rest.rsplit(' ').next().and_then(|depth| depth.parse().ok()).unwrap_or(1));
        match (level, passages::heading(&text)) {
            _ if style_name.starts_with("toc ") => {}
            _ if style_name == "title" && self.prose.document.title.is_empty() => self.prose.document.title = text,
            (Some(level), _) => self.prose.heading(level, &text),
            (None, Some(Block::Heading(level, _))) if text.starts_with('第') => {
                self.prose.heading(level.into(), &text)
            }
            _ => self.prose.item(list.map(|(_, depth)| depth + 1).max(styled_depth).unwrap_or(0).min(9), &text),
        }
        for reference in node.descendants().filter(|&inner| name(inner).ends_with("noteReference")) {
            let note = attribute(reference, "id").and_then(|id| self.notes.get(&(name(reference).to_owned(), id)));
            self.prose.blocks.extend(note.filter(|note| !note.is_empty()).map(Block::text));
        }
    }

    fn table(&mut self, node: Node<'a, 'a>) {
        let cells: Vec<Node> = children(node, "tr").flat_map(|row| children(row, "tc")).collect();
        // A table of one cell is a frame.
        if let [frame] = cells[..] {
            return self.blocks(frame);
        }
        let within = |wanted: &'static str| {
            move |parent: Node<'a, 'a>| {
                let wrapped = children(parent, "sdt").filter_map(|control| child(control, "sdtContent"));
                let mut found: Vec<Node> =
                    std::iter::once(parent).chain(wrapped).flat_map(|parent| children(parent, wanted)).collect();
                found.sort_by_key(|node| node.id().get());
                found
            }
        };
        let mut rows: Vec<Vec<String>> = Vec::new();
        for row in within("tr")(node) {
            let mut line = Vec::new();
            for cell in within("tc")(row) {
                let format = child(cell, "tcPr");
                let is_continued = format
                    .and_then(|format| child(format, "vMerge"))
                    .is_some_and(|merge| attribute(merge, "val") != Some("restart"));
                let above = rows.last().and_then(|above| above.get(line.len())).filter(|_| is_continued);
                let span = format.and_then(|format| value(format, "gridSpan")?.parse().ok()).unwrap_or(1usize).min(64);
                line.extend(std::iter::repeat_n(above.cloned().unwrap_or_else(|| text(cell)), span));
            }
            rows.push(line);
        }
        self.prose.table(rows);
    }
}
