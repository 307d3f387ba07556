//! What a column's cells mean: its type, each value, and what a reader must be told of them.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use rusqlite::types::ValueRef;

use crate::date::{Day, Order};
use crate::error::Result;
use crate::grid::{Entries, Kind};
use crate::number::{self, Amount, Mark};
use crate::value::quoted;

/// What people and programs write for a missing value. These say nothing of a column's type.
const PLACEHOLDERS: [&str; 12] = ["-", "--", "–", "—", "?", ".", "n/a", "na", "nan", "none", "null", "#n/a"];
const NAMED_MISFITS: usize = 3;
/// A float holds every whole number up to this.
const MAX_WHOLE: f64 = 9e15;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Type {
    Empty,
    Integer,
    Real,
    Date,
    Bool,
    Text,
}

/// What one cell could be.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reading {
    Missing,
    Number(Amount),
    Date(Day),
    Bool(bool),
    Text,
}

/// The ASCII letter for a full-width one, as an East Asian keyboard types it.
fn narrow(letter: char) -> char {
    const WIDE_TO_NARROW: u32 = '！' as u32 - '!' as u32;
    let is_wide = ('！'..='～').contains(&letter);
    is_wide.then(|| char::from_u32(letter as u32 - WIDE_TO_NARROW)).flatten().unwrap_or(letter)
}

impl Reading {
    pub fn of(kind: Kind, text: &str) -> Self {
        match kind {
            _ if text.is_empty() => Self::Missing,
            Kind::Fault => Self::Missing,
            Kind::Text => Self::Text,
            Kind::Number | Kind::Sum => text.parse().map_or(Self::Text, |number| Self::Number(Amount::exactly(number))),
            Kind::Written if !text.is_ascii() && text.contains(|letter| ('０'..='９').contains(&letter)) => {
                Self::of(kind, &text.chars().map(narrow).collect::<String>())
            }
            _ if !text.bytes().any(|byte| byte.is_ascii_digit()) => match text {
                _ if PLACEHOLDERS.iter().any(|word| word.eq_ignore_ascii_case(text))
                    || text.starts_with('#') && text.ends_with(['!', '?']) =>
                {
                    Self::Missing
                }
                "true" | "True" | "TRUE" => Self::Bool(true),
                "false" | "False" | "FALSE" => Self::Bool(false),
                _ => Self::Text,
            },
            Kind::Written if let Some(amount) = Amount::parse(text) => Self::Number(amount),
            Kind::Written | Kind::Date => Day::parse(text).map_or(Self::Text, Self::Date),
        }
    }

    /// Whether it is a number or a date.
    pub fn is_figure(self) -> bool {
        matches!(self, Self::Number(_) | Self::Date(_))
    }
}

/// How numbers and dates are written, as far as that shows.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Convention {
    pub mark: Option<Mark>,
    pub order: Option<Order>,
}

impl Convention {
    /// What all of these that show anything agree on.
    pub fn shared(all: impl Iterator<Item = Self> + Clone) -> Self {
        fn agreed<T: PartialEq>(mut all: impl Iterator<Item = T>) -> Option<T> {
            all.next().filter(|first| all.all(|other| other == *first))
        }
        Self { mark: agreed(all.clone().filter_map(|own| own.mark)), order: agreed(all.filter_map(|own| own.order)) }
    }
}

/// What is known of a column before its values are settled.
pub(crate) struct Survey {
    readings: Vec<Reading>,
    /// How many cells have each entry.
    counts: Vec<u32>,
    pub kind: Type,
    /// What its own cells show.
    pub convention: Convention,
    /// Some of its dates have the day first, and some the month.
    has_both_orders: bool,
}

impl Survey {
    pub fn new(codes: &[u32], entries: &Entries) -> Self {
        let mut counts = vec![0u32; entries.len()];
        codes.iter().for_each(|code| counts[*code as usize] += 1);
        let read = |((kind, text), count): ((Kind, &str), &u32)| {
            if *count == 0 { Reading::Missing } else { Reading::of(kind, text) }
        };
        let readings: Vec<_> = entries.all().zip(&counts).map(read).collect();
        let [mut numbers, mut dates, mut truths, mut texts] = [0; 4];
        let (mut marks, mut orders, mut has_codes, mut has_fractions) = ([0; 2], [0; 2], false, false);
        for (reading, count) in readings.iter().zip(&counts) {
            match reading {
                Reading::Missing => {}
                Reading::Number(amount) => {
                    numbers += count;
                    amount.only_mark().inspect(|mark| marks[*mark as usize] += count);
                    has_codes |= amount.is_code;
                    has_fractions |= amount.only_mark().is_some()
                        || amount.is_ambiguous()
                        || amount.value(Mark::Point).fract() != 0.0;
                }
                Reading::Date(day) => {
                    dates += count;
                    day.only_order().inspect(|order| orders[*order as usize] += count);
                }
                Reading::Bool(_) => truths += count,
                Reading::Text => texts += count,
            }
        }
        let all = numbers + dates + truths + texts;
        let kind = match () {
            () if counts[0] as usize == codes.len() => Type::Empty,
            () if numbers * 2 > all && has_fractions => Type::Real,
            () if numbers * 2 > all && !has_codes => Type::Integer,
            () if dates * 2 > all => Type::Date,
            () if truths > 0 && truths == all => Type::Bool,
            () => Type::Text,
        };
        let mark = (marks != [0; 2] && kind == Type::Real).then_some(if marks[0] >= marks[1] {
            Mark::Point
        } else {
            Mark::Comma
        });
        let order = match orders {
            [(1..), 0] if kind == Type::Date => Some(Order::DayFirst),
            [0, (1..)] if kind == Type::Date => Some(Order::MonthFirst),
            _ => None,
        };
        Self { readings, counts, kind, convention: Convention { mark, order }, has_both_orders: !orders.contains(&0) }
    }
}

/// An entry's value.
#[derive(Clone)]
enum Meaning {
    Null,
    Integer(i64),
    Real(f64),
    /// It is the entry's own text.
    Text,
    /// The same, in a column of another type.
    Misfit,
    Date(Box<str>),
}

pub(crate) struct Column {
    pub name: String,
    pub kind: Type,
    /// One for each row.
    pub codes: Vec<u32>,
    pub entries: Entries,
    meanings: Vec<Meaning>,
    /// What its own cells show.
    pub shown: Convention,
    /// How its numbers and dates were read.
    pub mark: Mark,
    pub order: Order,
    /// Whether its cells could be read in another way, and nothing has shown which is right.
    pub is_in_doubt: bool,
    pub has_times: bool,
    /// Its currency or percent sign.
    pub unit: String,
    /// What whoever uses it must know.
    pub notes: Vec<String>,
    /// Its rows in the order of their values.
    pub sorted: OnceLock<Vec<u32>>,
    /// The hash of each row's value with that row, in order.
    pub hashed: OnceLock<Vec<(u64, u32)>>,
}

/// What a column's surroundings say of how to read it.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub convention: Convention,
    /// The mark to take where nothing shows one.
    pub usual_mark: Mark,
    /// Each row's place in the file.
    pub lines: &'a [u32],
}

/// A date such as `26/01/15`, if the first numbers of all such dates lie much closer together than the last.
fn year_may_be_first(entries: &Entries) -> Option<&str> {
    let ends = |text: &str| match text.as_bytes() {
        [_, _, b'/' | b'-' | b'.', _, _, b'/' | b'-' | b'.', _, _] => {
            Some([text[..2].parse::<u8>().ok()?, text[6..].parse().ok()?])
        }
        _ => None,
    };
    let all: Vec<_> = entries.all().filter_map(|(_, text)| Some((text, ends(text)?))).collect();
    let spread = |side: usize| {
        Some(all.iter().map(|(_, ends)| ends[side]).max()? - all.iter().map(|(_, ends)| ends[side]).min()?)
    };
    (spread(0)? + 5 < spread(1)? && all.iter().all(|(_, ends)| ends[1] <= 31)).then(|| all[0].0)
}

impl Column {
    pub fn new(name: String, codes: Vec<u32>, entries: Entries, survey: Survey, context: Context) -> Self {
        let Survey { readings, counts, mut kind, convention: shown, has_both_orders } = survey;
        let (mark, order) = (
            shown.mark.or(context.convention.mark),
            shown.order.or(context.convention.order).filter(|_| !has_both_orders),
        );
        let is_doubtful = |reading: &Reading| match reading {
            Reading::Number(amount) => kind == Type::Real && mark.is_none() && amount.is_ambiguous(),
            Reading::Date(day) => kind == Type::Date && order.is_none() && day.is_ambiguous(),
            _ => false,
        };
        let doubtful = readings.iter().position(is_doubtful).map(|code| (readings[code], entries.get(code as u32).1));
        let (mark, order, sql_name) =
            (mark.unwrap_or(context.usual_mark), order.unwrap_or(Order::DayFirst), crate::sql::identifier(&name));
        let mut notes = Vec::from_iter(doubtful.map(|(reading, text)| match reading {
            Reading::Number(amount) => {
                let [taken, other] =
                    [mark, if mark == Mark::Point { Mark::Comma } else { Mark::Point }].map(|mark| amount.value(mark));
                format!("{sql_name} is ambiguous: {} was read as {taken}, but could be {other}.", quoted(text))
            }
            _ => format!(
                "The dates in {sql_name} are ambiguous: {} could have the day or the month first. They stay text. \
                 Ask the user, and then use dmy({sql_name}) or mdy({sql_name}).",
                quoted(text)
            ),
        }));
        notes.extend((kind == Type::Date).then(|| year_may_be_first(&entries)).flatten().map(|text| {
            format!(
                "The dates in {sql_name} are ambiguous: {} was read with the year last, but may have it first.",
                quoted(text)
            )
        }));
        if kind == Type::Date && doubtful.is_some() {
            kind = Type::Text;
        }
        let mut units = BTreeSet::new();
        let meaning = |((source, text), reading): ((Kind, &str), &Reading)| match (kind, reading) {
            _ if text.is_empty() => Meaning::Null,
            (Type::Text | Type::Empty, _) => Meaning::Text,
            (Type::Integer, Reading::Number(_))
                if source == Kind::Number
                    && let Ok(whole) = text.parse() =>
            {
                Meaning::Integer(whole)
            }
            (Type::Integer | Type::Real, Reading::Number(amount)) => {
                if !text.starts_with(|letter: char| letter.is_ascii_digit())
                    || !text.ends_with(|letter: char| letter.is_ascii_digit())
                {
                    units.insert(number::unit(text).to_owned());
                }
                let number = amount.value(mark);
                if kind == Type::Integer && number.abs() < MAX_WHOLE {
                    Meaning::Integer(number as i64)
                } else {
                    Meaning::Real(number)
                }
            }
            (Type::Date, Reading::Date(day)) => Some(day.iso(text, order))
                .filter(|iso| iso != text)
                .map_or(Meaning::Text, |iso| Meaning::Date(iso.into())),
            (Type::Bool, Reading::Bool(truth)) => Meaning::Integer((*truth).into()),
            _ => Meaning::Misfit,
        };
        let meanings: Vec<_> = entries.all().zip(&readings).map(meaning).collect();
        let unit = units.into_iter().filter(|unit| !unit.is_empty()).collect::<Vec<_>>();
        notes.extend(
            (unit.len() > 1).then(|| format!("{sql_name} mixes {}, which were not converted.", unit.join(" and "))),
        );
        let is_odd = |code: usize| {
            matches!(meanings[code], Meaning::Misfit) || (entries.get(code as u32).0 == Kind::Fault && code > 0)
        };
        if let odd @ 1.. = (0..entries.len()).filter(|code| is_odd(*code)).map(|code| counts[code]).sum::<u32>() {
            let mut seen = BTreeSet::new();
            let firsts =
                codes.iter().zip(context.lines).filter(|(code, _)| is_odd(**code as usize) && seen.insert(**code));
            let named = firsts
                .take(NAMED_MISFITS)
                .map(|(code, line)| format!("{} in row {}", quoted(entries.get(*code).1), line + 1));
            let what = match kind {
                Type::Date => "no date",
                Type::Integer | Type::Real => "no number",
                _ => "no value",
            };
            let named = named.collect::<Vec<_>>().join(", ");
            notes.push(format!(
                "{odd} of the cells in {sql_name} hold {what}, and are left out of sums and comparisons: {named}."
            ));
        }
        Self {
            has_times: kind == Type::Date
                && readings.iter().any(|reading| matches!(reading, Reading::Date(day) if day.has_time())),
            is_in_doubt: doubtful.is_some(),
            unit: unit.join(" "),
            sorted: OnceLock::new(),
            hashed: OnceLock::new(),
            name,
            kind,
            codes,
            entries,
            meanings,
            shown,
            mark,
            order,
            notes,
        }
    }

    /// A column of text, in which each of `parts` stands in as many rows as it says.
    pub fn of_labels<'a>(name: String, parts: impl Iterator<Item = (&'a str, usize)>) -> Result<Self> {
        let (mut codes, mut entries) = (Vec::new(), Entries::default());
        for (label, rows) in parts {
            codes.extend(std::iter::repeat_n(entries.push(Kind::Text, label)?, rows));
        }
        let survey = Survey::new(&codes, &entries);
        Ok(Self::new(
            name,
            codes,
            entries,
            survey,
            Context { convention: Convention::default(), usual_mark: Mark::Point, lines: &[] },
        ))
    }

    /// The same cells, read with what other files show, or as text.
    pub fn read_again(&self, context: Context, is_text: bool) -> Self {
        let mut survey = Survey::new(&self.codes, &self.entries);
        survey.kind = if is_text { Type::Text } else { survey.kind };
        Self::new(self.name.clone(), self.codes.clone(), self.entries.clone(), survey, context)
    }

    /// Adds the rows of a column of the same type, or of an empty one.
    pub fn extend(&mut self, other: &Self) -> Result<()> {
        let offset = self.entries.len() as u32;
        other.entries.all().try_for_each(|(kind, text)| self.entries.push(kind, text).map(drop))?;
        self.meanings.extend(other.meanings.iter().cloned());
        self.codes.extend(other.codes.iter().map(|code| if *code == 0 { 0 } else { code + offset }));
        self.has_times |= other.has_times;
        if self.kind == Type::Empty || other.kind == Type::Real {
            self.kind = other.kind;
        }
        if !self.unit.contains(&other.unit) {
            self.unit = format!("{} {}", self.unit, other.unit).trim().to_owned();
        }
        Ok(())
    }

    pub fn is_misfit(&self, code: u32) -> bool {
        matches!(self.meanings[code as usize], Meaning::Misfit)
    }

    /// An entry's value. One that does not fit the type is its text.
    pub fn value(&self, code: u32) -> ValueRef<'_> {
        match &self.meanings[code as usize] {
            Meaning::Null => ValueRef::Null,
            Meaning::Integer(number) if self.kind == Type::Real => ValueRef::Real(*number as f64),
            Meaning::Integer(number) => ValueRef::Integer(*number),
            Meaning::Real(number) => ValueRef::Real(*number),
            Meaning::Text | Meaning::Misfit => ValueRef::Text(self.entries.get(code).1.as_bytes()),
            Meaning::Date(iso) => ValueRef::Text(iso.as_bytes()),
        }
    }

    /// The same, but with `hides_misfits` such a value is null.
    pub fn value_for(&self, code: u32, hides_misfits: bool) -> ValueRef<'_> {
        if hides_misfits && self.is_misfit(code) { ValueRef::Null } else { self.value(code) }
    }

    /// The codes that some row has.
    pub fn used_codes(&self) -> impl Iterator<Item = u32> {
        let mut is_used = vec![false; self.entries.len()];
        self.codes.iter().for_each(|code| is_used[*code as usize] = true);
        (1..self.entries.len() as u32).filter(move |code| is_used[*code as usize])
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.codes[..]) + self.entries.bytes() + size_of_val(&self.meanings[..])
    }
}
