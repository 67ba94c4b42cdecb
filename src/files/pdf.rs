//! PDF. pdf_oxide gives runs of text and ruled tables; lines, paragraphs and headings are told by place and size.

use std::collections::BTreeMap;

use pdf_oxide::PdfDocument;
use pdf_oxide::geometry::Rect;
use pdf_oxide::object::Object;

use super::prose::Prose;
use super::{damaged, encrypted};
use crate::Result;
use crate::analysis::is_han;
use crate::error::require;
use crate::passages::Block;

/// Text this much larger than the body is a heading.
const HEADING_SCALE: f32 = 1.08;
const LONGEST_HEADING: usize = 60;

struct Line {
    text: String,
    left: f32,
    right: f32,
    baseline: f32,
    /// The largest font size, in half points.
    size: u32,
}

enum Part {
    Line(Line),
    Table(Vec<Vec<String>>),
}

pub(super) fn read(bytes: &[u8]) -> Result<Prose> {
    let pdf = PdfDocument::from_bytes(bytes.to_vec()).map_err(damaged)?;
    if pdf.is_encrypted() && !pdf.is_authenticated() {
        return Err(encrypted());
    }
    let pages = (0..pdf.page_count().map_err(damaged)?).map(|page| parts(&pdf, page)).collect::<Result<Vec<_>>>()?;
    require!(
        pages.iter().any(|page| !page.is_empty()),
        "it has no text, so it is probably scanned; name an OCR converter for .pdf"
    );
    let mut characters_by_size = BTreeMap::<u32, usize>::new();
    pages
        .iter()
        .flat_map(|page| lines(page))
        .for_each(|line| *characters_by_size.entry(line.size).or_default() += line.text.len());
    let body = characters_by_size.iter().max_by_key(|&(_, count)| count).map_or(0, |(&size, _)| size);
    let heading_sizes: Vec<u32> =
        characters_by_size.into_keys().rev().filter(|&size| size as f32 > body as f32 * HEADING_SCALE).collect();

    let mut prose = Prose::default();
    for (number, page) in (1..).zip(pages) {
        prose.blocks.push(Block::Page(number));
        lay_out(page, &heading_sizes, &mut prose);
    }
    prose.saved_time = saved_time(&pdf);
    Ok(prose)
}

fn lines(page: &[Part]) -> impl Iterator<Item = &Line> {
    page.iter().filter_map(|part| if let Part::Line(line) = part { Some(line) } else { None })
}

/// A page's lines and tables in the order that they were drawn, which keeps columns apart.
fn parts(pdf: &PdfDocument, page: usize) -> Result<Vec<Part>> {
    let mut spans = pdf.extract_spans(page).map_err(damaged)?;
    spans.retain(|span| !span.text.trim().is_empty() && span.artifact_type.is_none());
    spans.sort_by_key(|span| span.sequence);
    let tables = if spans.is_empty() { Vec::new() } else { pdf.extract_tables(page).unwrap_or_default() };
    let (mut parts, mut is_placed) = (Vec::new(), vec![false; tables.len()]);
    for span in &spans {
        let is_in_cell =
            |table: &pdf_oxide::structure::table_extractor::Table| {
                table.rows.iter().flat_map(|row| &row.cells).any(|cell| {
                    cell.spans.iter().any(|inner| holds(inner.bbox, span.bbox) || holds(span.bbox, inner.bbox))
                })
            };
        if let Some(index) = tables.iter().position(is_in_cell) {
            let rows = tables[index].rows.iter().map(|row| {
                row.cells
                    .iter()
                    .flat_map(|cell| vec![cell.text.replace('\n', ""); cell.colspan.clamp(1, 64) as usize])
                    .collect()
            });
            parts.extend((!std::mem::replace(&mut is_placed[index], true)).then(|| Part::Table(rows.collect())));
            continue;
        }
        let (Rect { x, y, width, .. }, size) = (span.bbox, (span.font_size * 2.0).round() as u32);
        match parts.last_mut() {
            Some(Part::Line(line)) if (line.baseline - y).abs() < 0.3 * line.size.max(size) as f32 && x > line.left => {
                // Typesetters put a quarter of a character between Han and digits; that is no space.
                let is_beside_han = line.text.ends_with(|last: char| !last.is_ascii()) || span.text.starts_with(is_han);
                line.text
                    .extend((x - line.right > span.font_size * if is_beside_han { 0.6 } else { 0.15 }).then_some(' '));
                line.text.push_str(&span.text);
                (line.right, line.size) = (x + width, line.size.max(size));
            }
            _ => parts.push(Part::Line(Line { text: span.text.clone(), left: x, right: x + width, baseline: y, size })),
        }
    }
    Ok(parts)
}

fn holds(outer: Rect, inner: Rect) -> bool {
    (outer.x..=outer.x + outer.width).contains(&(inner.x + inner.width / 2.0))
        && (outer.y..=outer.y + outer.height).contains(&(inner.y + inner.height / 2.0))
}

fn lay_out(page: Vec<Part>, heading_sizes: &[u32], prose: &mut Prose) {
    let margin = lines(&page).map(|line| line.right).fold(0.0, f32::max);
    let mut joined: Vec<Part> = Vec::new();
    for part in page {
        match (joined.last_mut(), part) {
            (Some(Part::Line(above)), Part::Line(line)) if wraps(above, &line, margin) => {
                above.text.extend(
                    (above.text.ends_with(|last: char| last.is_ascii_graphic()) && !line.text.starts_with(is_han))
                        .then_some(' '),
                );
                above.text.push_str(line.text.trim_start());
                (above.right, above.baseline) = (line.right, line.baseline);
            }
            (_, part) => joined.push(part),
        }
    }
    // The left edges of the list items that are open.
    let mut indents: Vec<f32> = Vec::new();
    for part in joined {
        let line = match part {
            Part::Line(line) => line,
            Part::Table(rows) => {
                prose.table(rows);
                continue;
            }
        };
        let item = line.text.trim_start().strip_prefix(is_bullet);
        indents.retain(|&indent| item.is_some() && indent < line.left - 1.0);
        indents.extend(item.map(|_| line.left));
        match heading_sizes
            .iter()
            .position(|&size| size == line.size)
            .filter(|_| line.text.chars().count() <= LONGEST_HEADING)
        {
            Some(rank) => prose.heading(rank + 1, &line.text),
            None => prose.item(indents.len(), item.unwrap_or(&line.text)),
        }
    }
}

/// Whether a line goes on from the one above: that one was full and did not end a sentence.
fn wraps(above: &Line, line: &Line, margin: f32) -> bool {
    let em = above.size as f32 / 2.0;
    let is_full = above.right > margin - 2.5 * em && above.right - above.left > 12.0 * em;
    let is_next = (0.0..2.5 * em).contains(&(above.baseline - line.baseline));
    is_full
        && is_next
        && above.size == line.size
        && !above.text.ends_with(['。', '！', '？', '：'])
        && !line.text.starts_with(is_bullet)
}

/// Symbol fonts put their bullets in the private use area.
fn is_bullet(character: char) -> bool {
    "•◦▪●○■□◆◇–·".contains(character) || ('\u{E000}'..='\u{F8FF}').contains(&character)
}

/// The date of `D:20250318093000+08'00'`.
fn saved_time(pdf: &PdfDocument) -> Option<String> {
    let info = pdf.load_object(pdf.trailer().as_dict()?.get("Info")?.as_reference()?).ok()?;
    let Object::String(date) = ["ModDate", "CreationDate"].iter().find_map(|&name| info.as_dict()?.get(name))? else {
        return None;
    };
    Some(date.iter().filter(|byte| byte.is_ascii_digit()).take(8).map(|&digit| char::from(digit)).collect())
}
