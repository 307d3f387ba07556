//! Asking what a request wants done, and of which kind each part of that is.

use std::ops::Range;

use llm_backend::Thinking;

use super::Request;
use super::names::spelt;
use crate::agent::setup::RunContext;
use crate::error::Result;
use crate::help::questions::{Topic, on_one_line, reply_to};
use crate::help::review;
use crate::turn::Asked;

const MAX_PARTS: usize = 6;
/// A part with fewer words is hardly ever several.
const MIN_WORDS_OF_SEVERAL: usize = 9;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Work {
    Look,
    Calculate,
    Find,
    Summarize,
    Compare,
    Edit,
    Write,
    Convert,
    Fill,
    Split,
    Move,
    Copy,
    Sort,
    Rename,
    Delete,
    Zip,
    Unzip,
    Chat,
    Other,
}

const KINDS: [(&str, Work); 19] = [
    ("look", Work::Look),
    ("calculate", Work::Calculate),
    ("find", Work::Find),
    ("summarize", Work::Summarize),
    ("compare", Work::Compare),
    ("edit", Work::Edit),
    ("write", Work::Write),
    ("convert", Work::Convert),
    ("fill", Work::Fill),
    ("split", Work::Split),
    ("move", Work::Move),
    ("copy", Work::Copy),
    ("sort", Work::Sort),
    ("rename", Work::Rename),
    ("delete", Work::Delete),
    ("zip", Work::Zip),
    ("unzip", Work::Unzip),
    ("chat", Work::Chat),
    ("other", Work::Other),
];

impl Work {
    /// Whether it only tells something, unless that is to be saved.
    pub fn tells(self) -> bool {
        matches!(self, Self::Look | Self::Calculate | Self::Find | Self::Summarize | Self::Compare | Self::Chat)
    }

    /// Whether it acts on some files of many, and leaves the others.
    pub fn picks(self) -> bool {
        matches!(self, Self::Move | Self::Copy | Self::Delete | Self::Zip)
    }

    pub fn asked(self) -> Option<Asked> {
        (self != Self::Other).then(|| if self.tells() { Asked::Reply } else { Asked::Change })
    }
}

/// One thing that a request asks for.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Part {
    pub(super) work: Work,
    /// The model's own words for it.
    pub words: String,
    /// Whether it is all of the request.
    pub is_alone: bool,
    /// The user's words for it, as far as those are known.
    pub(super) said: String,
}

impl Part {
    pub fn changes(&self) -> bool {
        !self.work.tells()
    }

    /// Whether a name in the request may only show what many are to look like.
    pub fn takes_names_as_examples(&self) -> bool {
        matches!(self.work, Work::Rename | Work::Sort | Work::Fill | Work::Split)
    }
}

/// None, unless every line is one.
fn parts(reply: &str) -> Vec<Part> {
    let part = |line: &str| {
        let (words, kind) = line.rsplit_once("=>")?;
        let (_, work) = KINDS.into_iter().find(|(word, _)| *word == kind.trim())?;
        let words = words.trim().to_owned();
        (!words.is_empty()).then(|| Part { work, said: words.clone(), words, is_alone: false })
    };
    let mut parts: Vec<_> =
        reply.lines().filter(|line| !line.trim().is_empty()).map(part).collect::<Option<_>>().unwrap_or_default();
    parts.dedup();
    match &mut parts[..] {
        [only] => only.is_alone = true,
        all if all.len() > MAX_PARTS => parts.clear(),
        _ => {}
    }
    parts
}

fn kinds(is_offered: impl Fn(Work) -> bool) -> String {
    let words: Vec<_> = KINDS.into_iter().filter(|(_, work)| is_offered(*work)).map(|(word, _)| word).collect();
    format!("=> ({})", words.join("|"))
}

fn pattern(kind: &str) -> String {
    let line = format!(r"[^\n=]{{3,300}}{kind}");
    format!(r"{line}(\n{line}){{0,{}}}", MAX_PARTS - 1)
}

/// The kinds that `part` can be of, if a second question shows that it is not of its own.
async fn other_kinds(cx: &RunContext<'_>, request: &Request<'_>, part: &Part) -> Result<Option<fn(Work) -> bool>> {
    let is_a_change = async |words| review::request(cx, words).await == Some(Asked::Change);
    Ok(match part.work {
        Work::Edit => match &*Topic::Target.ask(cx, "", &part.words, Some("text|files|other")).await? {
            "files" => Some(|work| work.picks() || matches!(work, Work::Sort | Work::Rename)),
            "other" => Some(|work| work == Work::Other),
            _ => None,
        },
        // To find files is often only the first half of what is to be done with them.
        Work::Find
            if request.new_files().is_empty() && is_a_change(&part.words).await && is_a_change(request.words).await =>
        {
            Some(|work| !work.tells() && work != Work::Edit)
        }
        _ => None,
    })
}

async fn pieces(cx: &RunContext<'_>, part: &Part, pattern: &str) -> Result<Vec<Part>> {
    let kind = KINDS.into_iter().find(|(_, work)| *work == part.work).map_or("", |(word, _)| word);
    Ok(parts(&Topic::Several.ask(cx, "", &format!("{} => {kind}", part.words), Some(pattern)).await?))
}

/// The questions that `part` is made of, for a second try after an answer that lacked something. There are none if it is just one.
pub(crate) async fn questions_in(cx: &RunContext<'_>, part: &Part) -> Result<Vec<Part>> {
    let line = format!(r"[A-Z][^\n=]{{3,300}}{}", kinds(|work| matches!(work, Work::Look | Work::Calculate)));
    let whole = Part { work: if part.work == Work::Chat { Work::Look } else { part.work }, ..part.clone() };
    let mut pieces = pieces(cx, &whole, &format!(r"{line}(\n{line}){{0,2}}")).await?;
    if pieces.len() > 1 {
        quote(cx, &part.said, &mut pieces).await?;
    } else {
        pieces.clear();
    }
    Ok(pieces)
}

/// `part` in pieces, if it joins separate questions or actions. A model sees that better in its own plain words than in the user's.
async fn in_pieces(cx: &RunContext<'_>, part: Part) -> Result<Vec<Part>> {
    let is_a_question = matches!(part.work, Work::Look | Work::Calculate);
    let may_be_several = (is_a_question
        || part.is_alone && matches!(part.work, Work::Edit | Work::Zip | Work::Rename | Work::Convert))
        && part.words.split_whitespace().count() >= MIN_WORDS_OF_SEVERAL;
    if !may_be_several {
        return Ok(vec![part]);
    }
    let pieces = pieces(cx, &part, &format!("one|{}", pattern(&kinds(|_| true)))).await?;
    // Changes of one kind are made better together.
    let are_apart = is_a_question || pieces.iter().any(|piece| piece.work != part.work);
    // To save a change under a new name is not to change the original and rename that.
    let are_apart = are_apart && (part.work != Work::Edit || pieces.iter().all(|piece| piece.work != Work::Rename));
    Ok(if pieces.len() > 1 && are_apart { pieces } else { vec![part] })
}

/// The sentences of `message` that none of `quotes` is from.
fn context(message: &str, quotes: &[Option<Range<usize>>]) -> String {
    let sentences = message.split_inclusive(". ").flat_map(|it| it.split_inclusive("? "));
    let is_unquoted = |sentence: &&str| {
        let start = sentence.as_ptr().addr() - message.as_ptr().addr();
        quotes
            .iter()
            .all(|quote| quote.as_ref().is_some_and(|it| it.end <= start || it.start >= start + sentence.len()))
    };
    sentences.filter(is_unquoted).map(|sentence| format!("{} ", sentence.trim())).collect()
}

/// Gives each of several parts the user's own words for it, since the model's often lack a condition or a value.
async fn quote(cx: &RunContext<'_>, message: &str, parts: &mut [Part]) -> Result<()> {
    let (given, mut quotes) = (format!("Message: {}", on_one_line(message)), Vec::new());
    for part in parts.iter() {
        let reply = Topic::Quote.ask(cx, &given, &part.words, Some(r"[^\n]{1,400}")).await?;
        let words = reply.trim_end_matches(['.', '?']);
        quotes.push(message.find(words).filter(|_| !words.is_empty()).map(|start| start..start + words.len()));
    }
    let context = context(message, &quotes);
    for (at, part) in parts.iter_mut().enumerate() {
        let Some(own) = &quotes[at] else { continue };
        let others = || quotes.iter().enumerate().filter(|(other, _)| *other != at).flat_map(|(_, quote)| quote);
        // It may run on into the words for the next part.
        let end = others().map(|other| other.start).filter(|start| own.contains(start)).min().unwrap_or(own.end);
        if end > own.start {
            part.said = format!("{context}{} ({})", message[own.start..end].trim_end(), part.words);
        }
    }
    Ok(())
}

/// The parts of `request`. There are none if the model could not say.
pub(crate) async fn split(cx: &RunContext<'_>, request: &Request<'_>) -> Result<Vec<Part>> {
    let mut parts = Vec::new();
    for mut part in planned(cx, request).await? {
        if part.work == Work::Move
            && part.words.split_whitespace().count() >= MIN_WORDS_OF_SEVERAL
            && Topic::Spread.consider(cx, "", &part.words, "one|several").await? == "several"
        {
            part.work = Work::Sort;
        }
        parts.extend(in_pieces(cx, part).await?);
    }
    match &mut parts[..] {
        [only] => request.words.clone_into(&mut only.said),
        several => quote(cx, request.words, several).await?,
    }
    Ok(parts)
}

async fn planned(cx: &RunContext<'_>, request: &Request<'_>) -> Result<Vec<Part>> {
    if !request.is_short() {
        return Ok(Vec::new());
    }
    cx.reporter.progress("planning");
    let mut question = Topic::Plan.request(cx, &format!("{}{}", request.skills, request.earlier), request.words);
    let kind = kinds(|_| true);
    question.response_pattern = Some(pattern(&kind));
    // Of all the small questions, this one alone is thought about, and only if the user has asked for thinking.
    if let Thinking::Budget(_) = cx.setup.request.thinking {
        (question.thinking, question.max_tokens) = (cx.setup.request.thinking, None);
    }
    let (found, new) = (parts(&reply_to(cx, question.clone()).await?), request.new_files());
    if let [only] = &found[..]
        && let Some(is_offered) = other_kinds(cx, request, only).await?
    {
        question.response_pattern = Some(pattern(&kinds(is_offered)));
        return Ok(parts(&reply_to(cx, question).await?));
    } else if !matches!(&found[..], [only] if !only.takes_names_as_examples() && (2..=MAX_PARTS).contains(&new.len())) {
        return Ok(found);
    }
    // A part makes one file. So it is asked again, and each line must end in one of the new names.
    let old: String = spelt(request.words)
        .filter(|name| !new.contains(name))
        .map(|name| format!("|{}", regex::escape(name)))
        .collect();
    let lines: Vec<_> =
        new.iter().map(|name| format!(r"([^\n=.]{old}){{3,200}} {} {kind}", regex::escape(name))).collect();
    question.response_pattern = Some(lines.join(r"\n"));
    Ok(Some(parts(&reply_to(cx, question).await?)).filter(|again| again.len() > 1).unwrap_or(found))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn each_line_is_a_part() {
        let found = parts("Change => to -> in a.txt => edit\n\nDelete the log => delete");
        assert_eq!(
            found.iter().map(|part| (part.work, &*part.words)).collect::<Vec<_>>(),
            [(Work::Edit, "Change => to -> in a.txt"), (Work::Delete, "Delete the log")]
        );
    }

    #[test]
    fn a_sentence_that_no_part_is_from_bears_on_all() {
        let message = "It is May. Add the kiln. Set the rent.";
        assert_eq!(context(message, &[Some(11..23), Some(25..37)]), "It is May. ");
        assert_eq!(context(message, &[Some(11..23), None]), "");
    }

    #[test]
    fn one_line_that_is_no_part_spoils_the_reply() {
        assert_eq!(parts("Delete the log => delete\nPrint it => print"), []);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_part_is_alone_only_if_there_is_no_other(reply in "(move|é| |=>|\n){0,12}") {
            let found = parts(&reply);
            prop_assert!(found.iter().all(|part| part.is_alone == (found.len() == 1) && reply.contains(&part.words)));
        }
    }
}
