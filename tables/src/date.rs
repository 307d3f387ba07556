//! Dates as people write them: `31.12.2026`, `12/31/26 4:05 PM`, `4 May 2026`.

use chrono::{NaiveDate, NaiveDateTime, NaiveTime};

/// In English, German, French, Spanish, Italian, Dutch and Portuguese. Each may be cut to three letters or more.
const MONTHS: [&str; 12] = [
    "january januar jänner janvier enero gennaio januari janeiro",
    "february februar février febrero febbraio februari fevereiro",
    "march märz mrz mars marzo maart mrt março",
    "april avril abril aprile",
    "may mai mayo maggio mei maio",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dicembre dezembro",
];
const WEEKDAYS: &str = "monday tuesday wednesday thursday friday saturday sunday";
const FILLERS: [&str; 10] = ["st", "nd", "rd", "th", "of", "de", "er", "年", "月", "日"];
/// A year of two digits below this is in the 2000s.
const CENTURY_TURN: u32 = 50;
const MAX_BYTES: usize = 48;
#[rustfmt::skip]
const DAY_FORMS: [&str; 24] = [
    "%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%-d.%-m.%Y", "%d.%m.%y", "%d/%m/%Y", "%m/%d/%Y", "%-d/%-m/%Y", "%-m/%-d/%Y", "%d/%m/%y",
    "%m/%d/%y", "%-d/%-m/%y", "%-m/%-d/%y", "%d-%m-%Y", "%m-%d-%Y", "%-d %b %Y", "%d %b %Y", "%-d %B %Y", "%b %-d, %Y", "%B %-d, %Y",
    "%d-%b-%Y", "%d-%b-%y", "%Y年%-m月%-d日",
];
const TIME_FORMS: [&str; 7] = ["", " %H:%M:%S", " %H:%M", "T%H:%M:%S", " %-H:%M", " %-I:%M %p", " %-I:%M:%S %p"];

/// Which of two numbers before a year is the day.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Order {
    DayFirst,
    MonthFirst,
}

/// What a text means in each order. It means something in at least one.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Day {
    by_order: [Option<NaiveDate>; 2],
    time: Option<NaiveTime>,
    /// The length of what follows its time: a fraction of a second, or a zone.
    tail: u8,
}

fn is_start_of(word: &str, names: &str) -> bool {
    word.chars().count() >= 3 && names.split(' ').any(|name| name.starts_with(word))
}

fn time_of(text: &str) -> Option<(NaiveTime, u8)> {
    let (clock, tail) =
        text.split_at(text.find(|letter: char| !letter.is_ascii_digit() && letter != ':').unwrap_or(text.len()));
    let mut parts = clock.split(':').map(str::parse::<u32>);
    let (hour, minute, second) = (parts.next()?.ok()?, parts.next()?.ok()?, parts.next().unwrap_or(Ok(0)).ok()?);
    let (hour, tail) = match tail.trim_start() {
        "AM" | "am" if hour <= 12 => (hour % 12, ""),
        "PM" | "pm" if hour <= 12 => (hour % 12 + 12, ""),
        _ if tail.bytes().all(|byte| byte.is_ascii_digit() || b".+-:Z".contains(&byte)) => (hour, tail),
        _ => return None,
    };
    Some((NaiveTime::from_hms_opt(hour, minute, second)?, tail.len() as u8))
}

fn date(year: &str, month: u32, day: &str) -> Option<NaiveDate> {
    let year = match (year.len(), year.parse::<u32>().ok()?) {
        (2, short) => short + if short < CENTURY_TURN { 2000 } else { 1900 },
        (4, year @ 1000..3000) => year,
        _ => return None,
    };
    NaiveDate::from_ymd_opt(year as i32, month, day.parse().ok().filter(|_| day.len() <= 2)?)
}

fn in_digits(text: &str) -> Option<[Option<NaiveDate>; 2]> {
    let separator = text.chars().find(|letter| !letter.is_ascii_digit()).filter(|letter| "-/.".contains(*letter))?;
    let mut parts = text
        .split(separator)
        .map(str::trim_start)
        .map(|part| Some(part).filter(|it| it.bytes().all(|byte| byte.is_ascii_digit())));
    let (a, b, c) = (parts.next()??, parts.next()??, parts.next()??);
    let with = |year, month: &str, day| date(year, month.parse().ok().filter(|_| month.len() <= 2)?, day);
    Some(match () {
        () if parts.next().is_some() => return None,
        () if a.len() == 4 => [with(a, b, c); 2],
        // That is a version, or a chapter.
        () if separator == '.' && c.len() == 2 && a.len() + b.len() < 4 => return None,
        () if separator == '.' => [with(c, b, a); 2],
        () => [with(c, b, a), with(c, a, b)],
    })
}

fn in_words(text: &str) -> Option<NaiveDate> {
    let numbers: Vec<_> = text.split(|letter: char| !letter.is_ascii_digit()).filter(|part| !part.is_empty()).collect();
    let lower = Some(text).filter(|_| (2..=3).contains(&numbers.len()))?.to_lowercase();
    let words =
        lower.split(|letter: char| !letter.is_alphabetic()).filter(|word| !word.is_empty() && !FILLERS.contains(word));
    let months: Vec<_> = words
        .filter(|word| !is_start_of(word, WEEKDAYS))
        .map(|word| MONTHS.iter().position(|names| is_start_of(word, names)))
        .collect();
    match (&numbers[..], &months[..]) {
        ([year, day], [Some(month)]) if year.len() == 4 => date(year, *month as u32 + 1, day),
        ([day, year], [Some(month)]) => date(year, *month as u32 + 1, day),
        ([year, month, day], []) if lower.contains('年') => date(year, month.parse().ok()?, day),
        _ => None,
    }
}

impl Day {
    pub fn parse(text: &str) -> Option<Self> {
        let colon = Some(text).filter(|text| (6..=MAX_BYTES).contains(&text.len()))?.find(':');
        let (day, time) = match colon {
            Some(colon) => {
                text[..colon].rfind([' ', 'T']).and_then(|at| Some((&text[..at], Some(time_of(&text[at + 1..])?))))?
            }
            None => (text, None),
        };
        let day = day.trim_end_matches([' ', ',']);
        let by_order = in_digits(day).or_else(|| day.contains(char::is_alphabetic).then(|| [in_words(day); 2]))?;
        let (time, tail) = time.unzip();
        by_order.iter().any(Option::is_some).then_some(Self { by_order, time, tail: tail.unwrap_or(0) })
    }

    /// The order that it shows, if it means nothing in the other.
    pub fn only_order(self) -> Option<Order> {
        match self.by_order {
            [Some(_), None] => Some(Order::DayFirst),
            [None, Some(_)] => Some(Order::MonthFirst),
            _ => None,
        }
    }

    pub fn is_ambiguous(self) -> bool {
        self.only_order().is_none() && self.by_order[0] != self.by_order[1]
    }

    pub fn has_time(self) -> bool {
        self.time.is_some_and(|time| time != NaiveTime::MIN) || self.tail > 0
    }

    fn moment(self, order: Order) -> NaiveDateTime {
        let date = self.by_order[self.only_order().unwrap_or(order) as usize].unwrap_or_default();
        date.and_time(self.time.unwrap_or_default())
    }

    /// As `2026-12-31`, with any time after a space. `text` is what it was read from.
    pub fn iso(self, text: &str, order: Order) -> String {
        let moment = self.moment(order);
        let tail = &text[text.len() - usize::from(self.tail)..];
        if self.has_time() { format!("{moment}{tail}") } else { moment.date().to_string() }
    }
}

/// Whether `text` is a date as [`Day::iso`] writes it, with no zone.
pub(crate) fn is_iso(text: &str) -> bool {
    Day::parse(text).is_some_and(|day| day.tail == 0 && day.iso(text, Order::DayFirst) == text)
}

/// `day` in ISO, and the number format under which a sheet shows it as `text` does. `None` if a sheet cannot hold it.
pub(crate) fn with_format_code(day: Day, text: &str, order: Option<Order>) -> Option<(String, Option<String>)> {
    #[rustfmt::skip]
    const CODES: [(&str, &str); 16] = [
        ("%Y", "yyyy"), ("%y", "yy"), ("%m", "mm"), ("%-m", "m"), ("%d", "dd"), ("%-d", "d"), ("%b", "mmm"), ("%B", "mmmm"),
        ("%H", "hh"), ("%-H", "h"), ("%-I", "h"), ("%M", "mm"), ("%S", "ss"), ("%p", "AM/PM"), ("T", "\\T"), (".", "\\."),
    ];
    let order = order.unwrap_or(Order::DayFirst);
    let moment = Some(day.moment(order)).filter(|moment| day.tail == 0 && chrono::Datelike::year(moment) > 1900)?;
    let mut forms = TIME_FORMS.iter().flat_map(|time| DAY_FORMS.iter().map(move |day| format!("{day}{time}")));
    let form = forms.find(|form| form.is_ascii() && moment.format(form).to_string() == text);
    Some((
        day.iso(text, order),
        form.map(|form| CODES.iter().fold(form, |form, (ours, theirs)| form.replace(ours, theirs))),
    ))
}

/// The date `iso`, written as most of `samples` are, which are dates of its column.
pub(crate) fn like(iso: &str, samples: &[&str], order: Order) -> String {
    let moment = |text: &str| Day::parse(text).map(|day| day.moment(order));
    let Some(own) = moment(iso) else { return iso.to_owned() };
    let samples: Vec<_> = samples.iter().filter_map(|text| Some((*text, moment(text)?))).collect();
    let forms = TIME_FORMS.iter().flat_map(|time| DAY_FORMS.iter().map(move |day| format!("{day}{time}")));
    let faithful = forms.filter(|form| moment(&own.format(form).to_string()) == Some(own));
    let fit = |form: &String| {
        let is_like = |(text, moment): &&(&str, NaiveDateTime)| moment.format(form).to_string() == *text;
        let day_form = DAY_FORMS.iter().find(|day| form.starts_with(**day)).unwrap_or(&"");
        let has_its_day =
            |(text, moment): &&(&str, NaiveDateTime)| text.starts_with(&moment.format(day_form).to_string());
        std::cmp::Reverse((samples.iter().filter(is_like).count(), samples.iter().filter(has_its_day).count()))
    };
    faithful.min_by_key(fit).map_or(iso.to_owned(), |form| own.format(&form).to_string())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn iso(text: &str, order: Order) -> Option<String> {
        Day::parse(text).map(|day| day.iso(text, order))
    }

    #[test]
    fn each_spelling_has_its_date() {
        for text in [
            "4.5.2026",
            "04.05.26",
            "2026/5/4",
            "4 May 2026",
            "Mon, May 4th, 2026",
            "04-May-26",
            "4. Mai 2026",
            "2026年5月4日",
            "5/4/26 0:00",
        ] {
            assert_eq!(iso(text, Order::MonthFirst).as_deref(), Some("2026-05-04"), "{text}");
        }
        assert_eq!(iso("31/12/2026 4:05 PM", Order::MonthFirst).as_deref(), Some("2026-12-31 16:05:00"));
        assert_eq!(iso("2026-12-31T23:00:01.5+01:00", Order::DayFirst).as_deref(), Some("2026-12-31 23:00:01.5+01:00"));
    }

    #[test]
    fn other_texts_are_no_dates() {
        for text in [
            "1.2.10",
            "31.02.2026",
            "10.0.0.1",
            "May 2026",
            "Invoice 4 May 2026",
            "555-12-1234",
            "12:30:00",
            "20260504",
        ] {
            assert_eq!(Day::parse(text), None, "{text}");
        }
    }

    #[test]
    fn a_date_is_written_like_its_column() {
        assert_eq!(like("2027-03-04", &["31.12.2026"], Order::DayFirst), "04.03.2027");
        assert_eq!(like("2027-03-04", &["12/31/26", "1/2/26"], Order::MonthFirst), "3/4/27");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn what_is_written_reads_back(days in 700_000..760_000, form in 0..DAY_FORMS.len()) {
            let sample = NaiveDate::from_ymd_opt(2026, 12, 31).unwrap().format(DAY_FORMS[form]).to_string();
            let order = Day::parse(&sample).unwrap().only_order().unwrap_or(Order::DayFirst);
            let date = NaiveDate::from_num_days_from_ce_opt(days).unwrap().to_string();
            prop_assert_eq!(iso(&like(&date, &[&sample], order), order), Some(date));
        }

        #[test]
        fn any_date_that_is_found_begins_as_iso(text in "[0-9]{1,4}[-/. é][0-9May]{1,3}[-/. ][0-9]{2,4}([ T][0-9é:]{0,8}[Z.+]?)?") {
            prop_assert!(iso(&text, Order::DayFirst).is_none_or(|found| is_iso(&found[..10])));
        }
    }
}
