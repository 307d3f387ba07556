//! After an edit, bringing into line whatever Word keeps a second time or needs in order to open the file.

use std::collections::{BTreeMap, HashSet};

use super::read::members;
use super::story::Source;
use crate::draft::Draft;
use crate::error::Result;
use crate::xml::{Element, Splices, Xml};

/// These end in a paragraph.
const CONTAINERS: [&str; 7] = ["tc", "txbxContent", "hdr", "ftr", "footnote", "endnote", "comment"];
/// The ids by which a control is bound to the file's own properties, and the links to those.
const PROPERTIES: [(&str, &str); 2] = [
    ("{6C3C8BC8-F283-45AE-878A-BAB7291924A1}", "core-properties"),
    ("{6668398D-A668-4E3E-A5EB-62B293D839F1}", "extended-properties"),
];

/// The id of a store, and a path in it.
type Binding = (String, String);

fn content(control: Element) -> String {
    control.child("sdtContent").map(Element::words).unwrap_or_default()
}

fn binding(control: Element) -> Option<Binding> {
    let binding = control.child("sdtPr")?.child("dataBinding")?;
    Some((
        binding.attribute("storeItemID").unwrap_or_default().to_uppercase(),
        binding.attribute("xpath")?.into_owned(),
    ))
}

/// The controls in `new` whose words are not in `old`.
fn changed_controls<'a>(old: &Xml, new: &'a Xml) -> Vec<Element<'a>> {
    fn key<'a>(control: Element<'a>) -> (Option<&'a str>, String) {
        (control.child("sdtPr").map(Element::source), content(control))
    }
    let before: HashSet<_> = old.root().find("sdt").map(key).collect();
    new.root().find("sdt").filter(|control| !before.contains(&key(*control))).collect()
}

fn keep_well_formed(xml: &Xml, splices: &mut Splices) -> Result<()> {
    for element in xml.root().all() {
        let last =
            || element.children().filter(|child| matches!(child.name(), "p" | "tbl" | "sdt" | "altChunk")).last();
        match element.name() {
            "tbl" if members(element, "tr").is_empty() => splices.remove(element),
            name if CONTAINERS.contains(&name) && last().is_none_or(|last| last.name() == "tbl") => {
                splices.append(element, "<w:p/>")
            }
            _ => {}
        }
    }
    Ok(())
}

/// Word writes a text box again for programs that know no drawings.
fn copy_text_boxes(old: &Xml, xml: &Xml, splices: &mut Splices) {
    let before: HashSet<_> = old.root().find("txbxContent").map(Element::source).collect();
    for forms in xml.root().find("AlternateContent") {
        let boxes = |name: &str| forms.child(name).into_iter().flat_map(|form| form.find("txbxContent"));
        for (first, second) in
            boxes("Choice").zip(boxes("Fallback")).filter(|(first, _)| !before.contains(first.source()))
        {
            splices.replace(second, first.source().to_owned());
        }
    }
}

/// A control that has new words no longer shows its prompt, its old date or its old state.
fn fill_control(control: Element, is_bound: bool, splices: &mut Splices) {
    for property in control.child("sdtPr").into_iter().flat_map(Element::children) {
        match property.name() {
            "showingPlcHdr" => {
                splices.remove(property);
                let styles = control.child("sdtContent").into_iter().flat_map(|content| content.find("rStyle"));
                styles.for_each(|style| splices.remove(style));
            }
            "dataBinding" if !is_bound => splices.remove(property),
            "date" => splices.remove_attribute(property, "fullDate"),
            "checkbox" => property.named("checked").for_each(|state| {
                splices.set_attribute(state, "val", u8::from(content(control).contains(['☒', '☑', '✓'])))
            }),
            _ => {}
        }
    }
}

/// The element that a path such as `/a:book[1]/a:title[1]` names.
fn follow<'a>(xml: &'a Xml, path: &str) -> Option<Element<'a>> {
    path.split('/').skip(2).try_fold(xml.root(), |parent, step| {
        let (name, index) = step.strip_suffix(']').and_then(|step| step.split_once('[')).unwrap_or((step, "1"));
        parent
            .children()
            .filter(|child| Some(child.name()) == name.rsplit(':').next())
            .nth(index.parse::<usize>().ok()?.checked_sub(1)?)
    })
}

/// Puts `text` where Word refills a control from. Returns whether there is such a place.
fn store(draft: &mut Draft, body: &str, (id, path): &Binding, text: &str) -> Result<bool> {
    let mut parts =
        PROPERTIES.iter().find(|(own, _)| own == id).map_or(Ok(Vec::new()), |(_, kind)| draft.linked("", kind))?;
    for item in draft.linked(body, "customXml")? {
        for about in draft.linked(&item, "customXmlProps")? {
            parts.extend(
                draft
                    .xml(&about)?
                    .root()
                    .attribute("itemID")
                    .is_some_and(|own| own.eq_ignore_ascii_case(id))
                    .then(|| item.clone()),
            );
        }
    }
    let Some(part) =
        parts.pop().filter(|part| draft.package.bytes(part).is_ok_and(|bytes| std::str::from_utf8(&bytes).is_ok()))
    else {
        return Ok(false);
    };
    draft.edit(&part, |xml, splices| {
        Ok(follow(xml, path)
            .filter(|node| node.children().next().is_none())
            .map(|node| splices.set_text(node, text))
            .is_some())
    })
}

/// `source` is the file before the edit, and `changed` has the names of the parts that differ in `draft`.
pub(super) fn settle(draft: &mut Draft, source: &Source, changed: &[&str]) -> Result<()> {
    let parts = || source.parts.iter().filter(|part| changed.contains(&part.name.as_str()));
    for part in parts() {
        draft.edit(&part.name, keep_well_formed)?;
        draft.edit(&part.name, |xml, splices| {
            copy_text_boxes(&part.xml, xml, splices);
            Ok(())
        })?;
    }
    // Word gives all controls with one binding the same text. One that is to differ from the others is set free.
    let mut texts = BTreeMap::<Binding, HashSet<String>>::new();
    for part in &source.parts {
        let xml = draft.xml(&part.name)?;
        xml.root()
            .find("sdt")
            .filter_map(|control| Some((binding(control)?, content(control))))
            .for_each(|(binding, text)| _ = texts.entry(binding).or_default().insert(text));
    }
    for part in parts() {
        let (xml, mut splices) = (draft.xml(&part.name)?, Splices::default());
        for control in changed_controls(&part.xml, &xml) {
            let is_plain = control.child("sdtPr").is_some_and(|own| own.child("text").is_some());
            let alone =
                binding(control).filter(|binding| is_plain && texts.get(binding).is_some_and(|texts| texts.len() == 1));
            let is_bound =
                alone.map_or(Ok(false), |binding| store(draft, &source.parts[0].name, &binding, &content(control)))?;
            fill_control(control, is_bound, &mut splices);
        }
        draft.put(&part.name, splices.apply(&xml));
    }
    Ok(())
}
