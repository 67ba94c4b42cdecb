//! Markdown, with YAML front matter.

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd};
use serde_json::Value;
use yaml_rust2::{Yaml, YamlLoader};

use super::html;
use super::prose::Prose;
use crate::error::require;
use crate::{Error, Result, limits};

const TIME_FIELDS: [&str; 9] =
    ["time", "date", "日期", "发布日期", "时间", "published", "updated", "lastmod", "created"];
/// Anything else in angle brackets is a placeholder or a type, as in `Vec<T>`, and so is text.
const INLINE_TAGS: &str =
    "a b i u s em strong span code kbd sub sup font mark small big del ins img br p div ul ol li center";

pub(super) fn read(text: &str) -> Result<Prose> {
    let mut prose = Prose::default();
    let normal = text.replace("\r\n", "\n").replace('\r', "\n");
    let body = match split_front_matter(&normal) {
        Some((yaml, body)) if front_matter(yaml, &mut prose)? => body,
        _ => &normal,
    };
    add(body, &mut prose)?;
    prose.document.text = text.to_owned();
    Ok(prose)
}

fn split_front_matter(text: &str) -> Option<(&str, &str)> {
    let (first, rest) = text.trim_start().split_once('\n')?;
    let mut ends =
        rest.split_inclusive('\n').scan(0, |start, line| Some((std::mem::replace(start, *start + line.len()), line)));
    let (end, fence) =
        ends.find(|(_, line)| ["---", "..."].contains(&line.trim())).filter(|_| first.trim() == "---")?;
    Some((&rest[..end], &rest[end + fence.len()..]))
}

/// Returns whether it is front matter. If not, it is read as text, so nothing is lost.
fn front_matter(yaml: &str, prose: &mut Prose) -> Result<bool> {
    // Aliases can multiply a small text without bound.
    let is_tame = yaml.len() <= limits::METADATA_BYTES && !(yaml.contains('&') && yaml.matches('*').count() > 16);
    let Some(Yaml::Hash(fields)) = is_tame.then(|| YamlLoader::load_from_str(yaml).ok()?.into_iter().next()).flatten()
    else {
        require!(
            !yaml.lines().any(|line| line.trim_start().to_lowercase().starts_with("readers")),
            "its front matter names `readers`, but is not valid YAML"
        );
        return Ok(false);
    };
    for (name, value) in fields.iter().filter_map(|(name, value)| Some((name.as_str()?, json(value, 0)))) {
        match (name.to_lowercase().as_str(), value) {
            ("title" | "标题", Value::String(title)) => prose.document.title = title,
            ("readers", value) => prose.document.readers = Some(groups(value)?),
            (_, value) => _ = prose.document.metadata.insert(name.to_owned(), value),
        }
    }
    let time = TIME_FIELDS.iter().find_map(|name| {
        prose.document.metadata.iter().find_map(|(field, value)| field.eq_ignore_ascii_case(name).then_some(value))
    });
    prose.stated_time = time.map(crate::api::text_of);
    Ok(true)
}

/// A YAML list, or names between commas of either width.
fn groups(value: Value) -> Result<Vec<String>> {
    let listed: Vec<String> = serde_json::from_value(if value.is_string() { vec![value].into() } else { value })
        .map_err(|_| Error::invalid("`readers` in its front matter is not a list of groups"))?;
    Ok(listed.iter().flat_map(|names| names.split([',', '，', '、'])).map(|name| name.trim().to_owned()).collect())
}

fn json(yaml: &Yaml, depth: usize) -> Value {
    match yaml {
        _ if depth == limits::NESTING => Value::Null,
        Yaml::String(text) => text.as_str().into(),
        Yaml::Integer(number) => (*number).into(),
        // 1.10 is a version.
        Yaml::Real(text) => text
            .parse::<f64>()
            .ok()
            .filter(|number| number.to_string() == *text)
            .map_or_else(|| text.as_str().into(), Into::into),
        Yaml::Boolean(flag) => (*flag).into(),
        Yaml::Array(items) => items.iter().map(|item| json(item, depth + 1)).collect(),
        Yaml::Hash(fields) => {
            fields.iter().filter_map(|(name, item)| Some((name.as_str()?, json(item, depth + 1)))).collect()
        }
        _ => Value::Null,
    }
}

/// Adds the blocks of a Markdown text. Link targets are left out.
fn add(markdown: &str, prose: &mut Prose) -> Result<()> {
    let options = Options::ENABLE_TABLES
        | Options::ENABLE_FOOTNOTES
        | Options::ENABLE_HEADING_ATTRIBUTES
        | Options::ENABLE_TASKLISTS;
    let (mut text, mut rows, mut depth, mut is_autolink) = (String::new(), Vec::<Vec<String>>::new(), 0, false);
    for event in Parser::new_ext(markdown, options) {
        match event {
            Event::Start(Tag::Link { link_type, .. }) => is_autolink = link_type == LinkType::Autolink,
            Event::End(TagEnd::Link) => is_autolink = false,
            Event::Text(_) if is_autolink => {}
            Event::Text(piece) | Event::Code(piece) | Event::Html(piece) => text.push_str(&piece),
            Event::InlineHtml(tag) => text.push_str(inline_html(&tag)),
            Event::SoftBreak | Event::HardBreak => text.push('\n'),
            Event::Start(Tag::TableHead | Tag::TableRow) => rows.push(Vec::new()),
            Event::End(TagEnd::TableCell) => {
                rows.iter_mut().rev().take(1).for_each(|row| row.push(std::mem::take(&mut text)))
            }
            Event::End(TagEnd::Table) => prose.table(std::mem::take(&mut rows)),
            Event::End(TagEnd::Heading(level)) => prose.heading(level as usize, &std::mem::take(&mut text)),
            Event::End(TagEnd::HtmlBlock) => html::add(&std::mem::take(&mut text), prose)?,
            Event::End(TagEnd::List(_)) => depth -= 1,
            Event::Start(Tag::List(_)) => {
                prose.item(depth, &std::mem::take(&mut text));
                depth += 1;
                if depth > limits::MARKUP_NESTING {
                    return Err(super::too_deep());
                }
            }
            Event::Start(Tag::Paragraph | Tag::CodeBlock(_) | Tag::Table(_) | Tag::Heading { .. } | Tag::HtmlBlock)
            | Event::End(TagEnd::Paragraph | TagEnd::CodeBlock | TagEnd::Item) => {
                prose.item(depth, &std::mem::take(&mut text))
            }
            _ => {}
        }
    }
    Ok(())
}

fn inline_html(tag: &str) -> &str {
    let name =
        tag.trim_start_matches(['<', '/']).split(['>', ' ', '/', '\n']).next().unwrap_or_default().to_lowercase();
    match name.as_str() {
        "br" | "li" | "p" => " ",
        _ if name.starts_with('!')
            || tag.starts_with("</")
            || tag.contains('=')
            || INLINE_TAGS.split(' ').any(|known| known == name) =>
        {
            ""
        }
        _ => tag,
    }
}
