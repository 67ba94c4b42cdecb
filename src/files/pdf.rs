//! PDF, through pdf_oxide's layout analysis.

use pdf_oxide::PdfDocument;
use pdf_oxide::converters::ConversionOptions;
use pdf_oxide::object::Object;

use super::prose::Prose;
use super::{damaged, encrypted, markdown};
use crate::Result;
use crate::error::require;
use crate::passages::Block;

pub(super) fn read(bytes: &[u8]) -> Result<Prose> {
    let pdf = PdfDocument::from_bytes(bytes.to_vec()).map_err(damaged)?;
    if pdf.is_encrypted() && !pdf.is_authenticated() {
        return Err(encrypted());
    }
    let options = ConversionOptions {
        include_images: false,
        detect_headings: true,
        extract_tables: true,
        ..ConversionOptions::default()
    };
    let mut prose = Prose::default();
    for page in 0..pdf.page_count().map_err(damaged)? {
        prose.blocks.push(Block::Page(page as u32 + 1));
        if !pdf.extract_spans(page).map_err(damaged)?.is_empty() {
            markdown::add(&pdf.to_markdown(page, &options).map_err(damaged)?, &mut prose)?;
        }
    }
    let has_text = prose.blocks.iter().any(|block| !matches!(block, Block::Page(_)));
    require!(has_text, "it has no text, so it is probably scanned; name an OCR converter for .pdf");
    prose.saved_time = saved_time(&pdf);
    Ok(prose)
}

/// The date of `D:20250318093000+08'00'`.
fn saved_time(pdf: &PdfDocument) -> Option<String> {
    let info = pdf.load_object(pdf.trailer().as_dict()?.get("Info")?.as_reference()?).ok()?;
    let Object::String(date) = ["ModDate", "CreationDate"].iter().find_map(|&name| info.as_dict()?.get(name))? else {
        return None;
    };
    Some(date.iter().filter(|byte| byte.is_ascii_digit()).take(8).map(|&digit| char::from(digit)).collect())
}
