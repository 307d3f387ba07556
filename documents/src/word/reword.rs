//! Giving one paragraph a new text. Only the words that differ change, and each takes the format of those it replaces.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::rc::Rc;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};

use super::marks::{Parser, unfenced};
use super::model::Paragraph;
use super::piece::{Origin, Piece};
use super::write::{self, Change, Writer};
use crate::error::{Result, cannot};
use crate::markup::{Look, Span};
use crate::text::{check_box, is_own_address};
use crate::xml::{Element, Splices};

const DIFF_TIME: Duration = Duration::from_secs(5);

/// What becomes of one of the paragraph's letters.
#[derive(Clone, Default, PartialEq)]
struct Fate {
    before: Vec<(char, Change)>,
    is_removed: bool,
    change: Change,
    after: Vec<(char, Change)>,
}

/// Letters or an element of a run.
#[derive(PartialEq)]
enum Content<'a> {
    Letter(char),
    Element(&'a str),
}

pub(super) fn spans(letters: &[(char, Look)]) -> Vec<Span> {
    letters
        .chunk_by(|a, b| a.1 == b.1)
        .map(|run| (run.iter().map(|(letter, _)| letter).collect(), run[0].1.clone()))
        .collect()
}

/// The ranges of letters that are the same, or differ, word by word.
fn differences(old: &[(char, Look)], new: &[(char, Look)]) -> Vec<(bool, Range<usize>, Range<usize>)> {
    let is_in_a_word = |letter: char| letter.is_alphanumeric() && letter < '\u{2e80}';
    let words = |letters: &[(char, Look)]| {
        let words = letters.chunk_by(|a, b| is_in_a_word(a.0) && is_in_a_word(b.0) && a.1 == b.1);
        let words: Vec<String> = words.map(|word| word.iter().map(|(letter, _)| letter).collect()).collect();
        let ends = words.iter().scan(0, |end, word| Some(std::mem::replace(end, *end + word.chars().count())));
        (ends.chain([letters.len()]).collect::<Vec<_>>(), words)
    };
    let ((old_starts, old_words), (new_starts, new_words)) = (words(old), words(new));
    let steps = similar::capture_diff_slices_deadline(
        Algorithm::Myers,
        &old_words,
        &new_words,
        Some(Instant::now() + DIFF_TIME),
    );
    let (mut old_at, mut new_at) = (0, 0);
    let in_letters = |(tag, old, new): (DiffTag, Range<usize>, Range<usize>)| {
        let ranges =
            (old_starts[old_at]..old_starts[old_at + old.len()], new_starts[new_at]..new_starts[new_at + new.len()]);
        (old_at, new_at) = (old_at + old.len(), new_at + new.len());
        (tag == DiffTag::Equal, ranges.0, ranges.1)
    };
    steps.iter().map(|step| step.as_tag_tuple()).map(in_letters).collect()
}

fn origin_of<'a>(piece: &Piece<'a>) -> Result<Origin<'a>> {
    match piece.origin {
        Some(origin) => Ok(origin),
        None => cannot!(
            "{:?} is a picture, a formula, a note's number or a field that Word fills in, and cannot be changed",
            piece.text
        ),
    }
}

/// Any new link of a run, its words, and its XML.
type Run = (Option<Option<Rc<str>>>, String, String);

struct Rewriter<'a, 'b> {
    paragraph: &'b Paragraph<'a>,
    /// By the start of a node and the index of a letter in it.
    fates: HashMap<(usize, usize), Fate>,
    pieces: HashMap<usize, &'b Piece<'a>>,
}

impl<'a> Rewriter<'a, '_> {
    /// The runs that take the place of `run`.
    fn runs(&self, run: Element<'a>, writer: &mut Writer) -> Vec<Run> {
        let (mut contents, unchanged) = (Vec::new(), Fate::default());
        for node in run.children().filter(|node| node.name() != "rPr") {
            let start = node.span().start;
            let own: Vec<_> = match node.name() {
                "t" if self.pieces.contains_key(&start) => node.text().chars().map(Content::Letter).collect(),
                _ => vec![Content::Element(node.source())],
            };
            for (index, content) in own.into_iter().enumerate() {
                let fate = self.fates.get(&(start, index)).unwrap_or(&unchanged);
                let new = |letters: &[(char, Change)]| {
                    letters
                        .iter()
                        .map(|(letter, change)| (Content::Letter(*letter), change.clone()))
                        .collect::<Vec<_>>()
                };
                contents.extend(
                    new(&fate.before)
                        .into_iter()
                        .chain((!fate.is_removed).then(|| (content, fate.change.clone())))
                        .chain(new(&fate.after)),
                );
            }
        }
        let one = |contents: &[(Content, Change)]| {
            let words = |contents: &[(Content, Change)]| {
                contents
                    .iter()
                    .filter_map(|(own, _)| if let Content::Letter(letter) = own { Some(letter) } else { None })
                    .collect::<String>()
            };
            let element = |contents: &[(Content, Change)]| {
                if let Content::Element(xml) = contents[0].0 {
                    xml.to_owned()
                } else {
                    write::letters(&words(contents))
                }
            };
            let inner: String = contents
                .chunk_by(|a, b| matches!((&a.0, &b.0), (Content::Letter(_), Content::Letter(_))))
                .map(element)
                .collect();
            let properties = match &contents[0].1 {
                change if *change == Change::default() => run.child("rPr").map_or("", Element::source).to_owned(),
                change => writer.run_properties(run.child("rPr"), change, false),
            };
            (contents[0].1.link.clone(), words(contents), run.around(&(properties + &inner)))
        };
        contents.chunk_by(|a, b| a.1 == b.1).map(one).collect()
    }

    /// `unit` is a run, or the link that it is in.
    fn rewritten(&self, unit: Element<'a>, writer: &mut Writer) -> String {
        let is_a_link = unit.name() == "hyperlink";
        let own = |child: Element<'a>| {
            if child.name() == "r" {
                self.runs(child, writer)
            } else {
                vec![(None, String::new(), child.source().to_owned())]
            }
        };
        let runs: Vec<_> =
            if is_a_link { unit.children().collect() } else { vec![unit] }.into_iter().flat_map(own).collect();
        let old: Vec<_> = self
            .paragraph
            .pieces
            .iter()
            .filter(|piece| piece.origin.is_some_and(|origin| origin.link == Some(unit)))
            .collect();
        let old_words: String = old.iter().map(|piece| piece.text.as_str()).collect();
        let own_address = old
            .first()
            .and_then(|piece| piece.look.link.as_deref())
            .filter(|address| is_own_address(&old_words, address));
        let mut xml = String::new();
        for group in runs.chunk_by(|a, b| a.0 == b.0) {
            let (words, runs): (String, String) =
                group.iter().map(|(_, words, xml)| (words.as_str(), xml.as_str())).unzip();
            xml += &match (&group[0].0, own_address) {
                (Some(Some(address)), _) => writer.linked(&runs, address),
                // A link that shows its own address follows its words.
                (None, Some(_)) if words != old_words && words.trim().contains(char::is_whitespace) => runs,
                (None, Some(address)) if words != old_words => {
                    let scheme = address.find(old_words.trim().trim_end_matches('/')).map_or("", |at| &address[..at]);
                    writer.linked(&runs, &format!("{}{}", if words.contains(':') { "" } else { scheme }, words.trim()))
                }
                (None, _) if is_a_link => unit.around(&runs),
                _ => runs,
            };
        }
        xml
    }
}

/// `base` has the properties for words that have no neighbour.
pub(super) fn reword(
    paragraph: &Paragraph,
    text: &str,
    base: Option<Element>,
    writer: &mut Writer,
    splices: &mut Splices,
) -> Result<()> {
    let letters = paragraph.letters();
    let words: String = letters.iter().map(|(letter, ..)| letter).collect();
    let parser = Parser::beside(&words);
    let (old, mut new) = (parser.letters(&unfenced(&paragraph.text())), parser.letters(text));
    if !old.iter().map(|(letter, _)| *letter).eq(words.chars()) {
        cannot!("this paragraph's own words cannot be told from the marks that a read adds: {words:.80}");
    }
    let is_a_box = |letter: char| [true, false].iter().any(|state| check_box(*state).starts_with(letter));
    let boxes: Vec<_> = letters.iter().filter(|(letter, ..)| is_a_box(*letter)).collect();
    if boxes.len() == new.iter().filter(|(letter, _)| is_a_box(*letter)).count() {
        for ((was, piece, _), (is, _)) in boxes.into_iter().zip(new.iter_mut().filter(|(letter, _)| is_a_box(*letter)))
        {
            if let Some(element) = piece.check_box.filter(|_| was != is) {
                let others: String =
                    element.children().filter(|own| own.name() != "checked").map(Element::source).collect();
                splices.replace(
                    element,
                    element.around(&format!(
                        "{others}<w:checked w:val=\"{}\"/>",
                        u8::from(check_box(true).starts_with(*is))
                    )),
                );
                *is = *was;
            }
        }
    }
    let mut fates = vec![Fate::default(); old.len()];
    let origin = |index: usize| letters.get(index).and_then(|(_, piece, _)| piece.origin);
    for (is_same, removed, added) in differences(&old, &new) {
        if is_same {
            removed
                .zip(added)
                .for_each(|(index, other)| fates[index].change = Change::between(&old[index].1, &new[other].1));
            continue;
        }
        removed.clone().try_for_each(|index| origin_of(letters[index].1).map(|_| fates[index].is_removed = true))?;
        let hosts: Vec<_> = removed
            .clone()
            .chain(removed.start.checked_sub(1))
            .chain([removed.end])
            .filter(|index| origin(*index).is_some())
            .collect();
        let Some(added) = new.get(added).filter(|added| !added.is_empty()) else { continue };
        let is_alike = |index: &&usize| {
            old[**index].1 == added[0].1 && (removed.contains(index) || letters[**index].1.look.link == added[0].1.link)
        };
        let Some(host) = hosts.iter().find(is_alike).or(hosts.first()).copied() else {
            let runs = writer.runs(&spans(added), paragraph.properties().and_then(|own| own.child("rPr")).or(base));
            match paragraph.element.children().find(|child| child.name() != "pPr") {
                Some(first) if removed.start == 0 && !old.is_empty() => splices.insert(first.span().start, runs),
                _ if removed.end == old.len() => splices.append(paragraph.element, &runs),
                _ => cannot!("no words can be put between two fields or pictures, in: {words:.80}"),
            }
            continue;
        };
        // Words beside a link that shows its own address are not in it.
        let link_at = |index: Option<usize>| letters.get(index?).and_then(|(_, piece, _)| piece.look.link.clone());
        let is_outside = removed.is_empty() && link_at(removed.start.checked_sub(1)) != link_at(Some(removed.end));
        let look = Look {
            link: if is_outside { link_at(Some(host)) } else { old[host].1.link.clone() },
            ..old[host].1.clone()
        };
        let has_plain_font = origin(host).is_some_and(|origin| origin.is_symbolic);
        let added =
            added.iter().map(|(letter, new)| (*letter, Change { has_plain_font, ..Change::between(&look, new) }));
        if host < removed.start { &mut fates[host].after } else { &mut fates[host].before }.extend(added);
    }
    let mut rewriter = Rewriter { paragraph, fates: HashMap::new(), pieces: HashMap::new() };
    rewriter.pieces.extend(paragraph.pieces.iter().filter_map(|piece| Some((piece.origin?.node.span().start, piece))));
    let mut units = BTreeMap::new();
    for ((_, piece, index), fate) in letters.iter().zip(fates).filter(|(_, fate)| *fate != Fate::default()) {
        let Origin { node, run, link, .. } = origin_of(piece)?;
        rewriter.fates.insert((node.span().start, *index), fate);
        units.insert(link.unwrap_or(run).span().start, link.unwrap_or(run));
    }
    units.into_values().for_each(|unit| splices.replace(unit, rewriter.rewritten(unit, writer)));
    Ok(())
}
