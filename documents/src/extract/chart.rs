//! A chart's title and values, from the copy of its cells that it keeps.

use std::collections::BTreeMap;

use super::format::Format;
use crate::xml::{Element, Xml};

/// What each point shows, by its index. An empty cell has none.
type Points = BTreeMap<u32, String>;

fn points_of(list: Element, starts_in_1904: bool) -> Points {
    let code = list.child("formatCode").map(Element::text);
    let usual = Format::new(None, code.as_deref(), starts_in_1904);
    let point = |point: Element| {
        let text = point.child("v").unwrap_or(point).text();
        let own = point.attribute("formatCode").map(|code| Format::new(None, Some(&code), starts_in_1904));
        let number = text.parse().ok().filter(|_| list.name().starts_with("num"));
        Some((
            point.number("idx")?,
            number.map_or(text.into_owned(), |number| own.as_ref().unwrap_or(&usual).show(number)),
        ))
    };
    list.named("pt").filter_map(point).collect()
}

/// Categories can have levels, such as a year over its quarters, which holds until the next.
fn points(source: Option<Element>, starts_in_1904: bool) -> Points {
    let lists = source.into_iter().flat_map(Element::all).filter(|list| list.child("pt").is_some());
    let mut levels = lists.map(|list| points_of(list, starts_in_1904));
    let mut inner = levels.next().unwrap_or_default();
    for outer in levels {
        inner.iter_mut().for_each(|(index, text)| {
            outer.range(..=index).next_back().into_iter().for_each(|(_, group)| *text = format!("{group} {text}"))
        });
    }
    inner
}

fn title(parent: Element) -> Option<String> {
    let title = parent.child("title")?;
    Some(title.find("v").next().map_or(title.words(), |value| value.text().into_owned()))
        .filter(|words| !words.is_empty())
}

/// Series with the same categories share a table.
pub(super) fn text(xml: &Xml) -> String {
    let root = xml.root();
    let starts_in_1904 = root.child("date1904").is_some_and(|own| own.attribute("val").is_none() || own.is_set("val"));
    let mut tables = Vec::<(Points, Vec<(String, Points)>)>::new();
    for (series, number) in root.find("ser").zip(1..) {
        let part = |names: [&str; 2]| points(names.into_iter().find_map(|name| series.child(name)), starts_in_1904);
        let name = series
            .child("tx")
            .and_then(|name| name.find("v").next())
            .map_or(format!("Series {number}"), |name| name.text().into_owned());
        let sizes = Some(part(["bubbleSize"; 2]))
            .filter(|sizes| !sizes.is_empty())
            .map(|sizes| (format!("{name}, size"), sizes));
        let (categories, columns) = (part(["cat", "xVal"]), [(name, part(["val", "yVal"]))].into_iter().chain(sizes));
        match tables.iter_mut().find(|(other, _)| *other == categories || categories.is_empty()) {
            Some((_, others)) => others.extend(columns),
            None => tables.push((categories, columns.collect())),
        }
    }
    let axes: Vec<_> = root.all().filter(|element| element.name().ends_with("Ax")).filter_map(title).collect();
    let name = root.child("chart").and_then(title).map_or(String::new(), |title| format!(": {title}"));
    let mut text = format!("[chart{name}]\n");
    text.extend((!axes.is_empty()).then(|| format!("Axes: {}\n", axes.join("; "))));
    for (categories, columns) in tables {
        let indices: std::collections::BTreeSet<_> =
            columns.iter().flat_map(|(_, points)| points.keys()).chain(categories.keys()).collect();
        let row = |index: &u32| {
            let values = columns.iter().map(|(_, points)| points.get(index).cloned().unwrap_or_default());
            let counted = if categories.is_empty() { (u64::from(*index) + 1).to_string() } else { String::new() };
            [categories.get(index).cloned().unwrap_or(counted)].into_iter().chain(values).collect()
        };
        let header = [String::new()].into_iter().chain(columns.iter().map(|(name, _)| name.clone())).collect();
        text += &format!(
            "\n{}",
            crate::text::table(&[header].into_iter().chain(indices.into_iter().map(row)).collect::<Vec<_>>())
        );
    }
    text
}
