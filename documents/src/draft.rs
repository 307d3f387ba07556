//! An Office package's XML parts, how they are linked, and the changes to them so far.

use quick_xml::escape::escape;

use crate::error::Result;
use crate::package::{Changes, Package};
use crate::xml::{Splices, Xml};

pub(crate) const LINKS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
const PACKAGE: &str = "http://schemas.openxmlformats.org/package/2006";
const TYPES_PART: &str = "[Content_Types].xml";
const PROPERTIES_PART: &str = "docProps/app.xml";
const DECLARATION: &str = "<?xml version=\"1.0\" encoding=\"UTF-8\" standalone=\"yes\"?>\n";

pub(crate) struct Draft<'a> {
    pub package: Package<'a>,
    changes: Changes,
}

/// A link from one part to another, or to an address.
pub(crate) struct Link {
    pub id: String,
    /// The last word of its type, such as `worksheet`.
    pub kind: String,
    pub target: String,
}

fn links_part(part: &str) -> String {
    let (folder, name) = part.split_at(part.rfind('/').map_or(0, |slash| slash + 1));
    format!("{folder}_rels/{name}.rels")
}

/// The part that `target` names in the links of `from`.
fn resolve(from: &str, target: &str) -> String {
    let mut names: Vec<_> = from.split('/').filter(|_| !target.starts_with('/')).collect();
    names.pop();
    for name in target.split('/').filter(|name| !matches!(*name, "" | ".")) {
        if name == ".." { _ = names.pop() } else { names.push(name) }
    }
    names.join("/")
}

impl<'a> Draft<'a> {
    pub fn new(package: Package<'a>) -> Self {
        Self { package, changes: Changes::new() }
    }

    /// A package that has only the name of its maker.
    pub fn empty() -> Result<Self> {
        let mut draft = Self::new(Package::empty()?);
        let defaults = "<Default Extension=\"xml\" ContentType=\"application/xml\"/>\
                        <Default Extension=\"rels\" ContentType=\"application/vnd.openxmlformats-package.relationships+xml\"/>";
        draft.put(TYPES_PART, format!("{DECLARATION}<Types xmlns=\"{PACKAGE}/content-types\">{defaults}</Types>"));
        let space = "http://schemas.openxmlformats.org/officeDocument/2006/extended-properties";
        let properties =
            format!("<Properties xmlns=\"{space}\"><Application>{}</Application></Properties>", crate::MAKER);
        draft.add_part("", "extended-properties", PROPERTIES_PART, "extended-properties", &properties)?;
        Ok(draft)
    }

    /// The program that saved it last.
    pub fn maker(&mut self) -> Option<String> {
        Some(self.xml(PROPERTIES_PART).ok()?.root().child("Application")?.text().into_owned())
    }

    pub fn has(&self, part: &str) -> bool {
        self.changes.get(part).map_or_else(|| self.package.has(part), Option::is_some)
    }

    pub fn xml(&mut self, part: &str) -> Result<Xml> {
        Xml::parse(match self.changes.get(part) {
            Some(Some(text)) => text.clone(),
            _ => self.package.text(part)?,
        })
    }

    pub fn put(&mut self, part: &str, text: String) {
        self.changes.insert(part.to_owned(), Some(text));
    }

    /// Makes the splices that `plan` asks for.
    pub fn edit<T>(&mut self, part: &str, plan: impl FnOnce(&Xml, &mut Splices) -> Result<T>) -> Result<T> {
        let (xml, mut splices) = (self.xml(part)?, Splices::default());
        let outcome = plan(&xml, &mut splices)?;
        if !splices.is_empty() {
            self.put(part, splices.apply(&xml));
        }
        Ok(outcome)
    }

    pub fn append(&mut self, part: &str, elements: &str) -> Result<()> {
        self.edit(part, |xml, splices| {
            splices.append(xml.root(), elements);
            Ok(())
        })
    }

    /// A part that is linked to may be missing.
    pub fn links(&mut self, part: &str) -> Result<Vec<Link>> {
        if !self.has(&links_part(part)) {
            return Ok(Vec::new());
        }
        let xml = self.xml(&links_part(part))?;
        let links = xml.root().children().filter_map(|link| {
            let (kind, target) = (link.attribute("Type")?.rsplit('/').next()?.to_owned(), link.attribute("Target")?);
            let is_outside = link.attribute("TargetMode").is_some_and(|mode| mode == "External");
            let target = if is_outside { target.into_owned() } else { self.package.spelling(resolve(part, &target)) };
            Some(Link { id: link.attribute("Id")?.into_owned(), kind, target })
        });
        Ok(links.collect())
    }

    /// The parts of this kind that `part` links to.
    pub fn linked(&mut self, part: &str, kind: &str) -> Result<Vec<String>> {
        Ok(self
            .links(part)?
            .into_iter()
            .filter(|link| link.kind == kind && self.has(&link.target))
            .map(|link| link.target)
            .collect())
    }

    pub fn add_links(&mut self, part: &str, links: &[Link]) -> Result<()> {
        let list = links_part(part);
        if !self.has(&list) {
            self.put(&list, format!("{DECLARATION}<Relationships xmlns=\"{PACKAGE}/relationships\"/>"));
        }
        let element = |Link { id, kind, target }: &Link| {
            let mode = if kind == "hyperlink" { " TargetMode=\"External\"" } else { "" };
            format!("<Relationship Id=\"{id}\" Type=\"{LINKS}/{kind}\" Target=\"{}\"{mode}/>", escape(target))
        };
        self.append(&list, &links.iter().map(element).collect::<String>())
    }

    /// Adds `part`, which lies in or below the folder of `from`, and returns the id of the link to it. `content_type` is
    /// the end of its type, such as `spreadsheetml.styles`.
    pub fn add_part(&mut self, from: &str, kind: &str, part: &str, content_type: &str, root: &str) -> Result<String> {
        self.put(part, format!("{DECLARATION}{root}"));
        let content_type = format!("application/vnd.openxmlformats-officedocument.{content_type}+xml");
        self.append(TYPES_PART, &format!("<Override PartName=\"/{part}\" ContentType=\"{content_type}\"/>"))?;
        let id = format!("rId{}", last_link_number(&self.links(from)?) + 1);
        let target = part[from.rfind('/').map_or(0, |slash| slash + 1)..].to_owned();
        self.add_links(from, &[Link { id: id.clone(), kind: kind.to_owned(), target }])?;
        Ok(id)
    }

    pub fn remove_part(&mut self, from: &str, part: &str) -> Result<()> {
        for (list, key, from) in [(links_part(from), "Target", from), (TYPES_PART.to_owned(), "PartName", "")] {
            self.edit(&list, |xml, splices| {
                let mentions =
                    xml.root().children().filter(|it| it.attribute(key).is_some_and(|it| resolve(from, &it) == part));
                mentions.for_each(|mention| splices.remove(mention));
                Ok(())
            })?;
        }
        self.changes.insert(part.to_owned(), None);
        Ok(())
    }

    pub fn pack(&mut self) -> Result<Vec<u8>> {
        self.package.with(&self.changes)
    }
}

/// No id such as `rId7` has a higher number.
pub(crate) fn last_link_number(links: &[Link]) -> u64 {
    links.iter().filter_map(|link| link.id.strip_prefix("rId")?.parse::<u32>().ok()).max().unwrap_or(0).into()
}
