//! From a calendar's local time to UTC.

use chrono::{Datelike, FixedOffset, NaiveDate, NaiveDateTime, TimeZone, Weekday};
use icalendar::parser::{Component, Property};

fn value<'a>(component: &'a Component, name: &'a str) -> Option<&'a str> {
    all(component, name).next().map(|property| property.val.as_str())
}

/// When a STANDARD or DAYLIGHT block last took effect, up to `local`. Its rule is like `BYMONTH=3;BYDAY=-1SU`.
fn onset(block: &Component, local: NaiveDateTime) -> Option<NaiveDateTime> {
    let past = |text: &str| NaiveDateTime::parse_from_str(text, "%Y%m%dT%H%M%S").ok().filter(|time| *time <= local);
    let first = past(value(block, "DTSTART")?)?;
    let Some(rule) = value(block, "RRULE") else {
        return all(block, "RDATE")
            .flat_map(|dates| dates.val.as_str().split(','))
            .filter_map(past)
            .chain([first])
            .max();
    };
    let part = |key: &str| rule.split(';').find_map(|part| part.strip_prefix(key));
    let month = part("BYMONTH=")?.parse().ok()?;
    let day = part("BYDAY=")?;
    let (count, weekday) = day.split_at_checked(day.len().checked_sub(2)?)?;
    let count = part("BYSETPOS=").unwrap_or(count);
    let weekday =
        Weekday::try_from(["MO", "TU", "WE", "TH", "FR", "SA", "SU"].iter().position(|name| *name == weekday)? as u8)
            .ok()?;
    let last_year = part("UNTIL=").and_then(|until| until.get(..4)?.parse().ok()).unwrap_or(i32::MAX).min(local.year());
    let in_year = |year| {
        let nth = |nth| NaiveDate::from_weekday_of_month_opt(year, month, weekday, nth);
        if count == "-1" { nth(5).or(nth(4)) } else { nth(count.parse().ok()?) }
    };
    [last_year, last_year - 1]
        .into_iter()
        .filter_map(in_year)
        .map(|day| day.and_time(first.time()))
        .find(|onset| *onset <= local)
}

fn by_name(local: NaiveDateTime, zone: &str) -> Option<NaiveDateTime> {
    let mut names = std::iter::once(zone).chain(zone.match_indices('/').map(|(at, _)| &zone[at + 1..]));
    names.find_map(|name| Some(name.parse::<chrono_tz::Tz>().ok()?.from_local_datetime(&local).earliest()?.naive_utc()))
}

fn by_definition(local: NaiveDateTime, zone: &str, definitions: &[&Component]) -> Option<NaiveDateTime> {
    let definition = definitions.iter().find(|definition| value(definition, "TZID") == Some(zone))?;
    let (_, block) = definition
        .components
        .iter()
        .filter_map(|block| Some((onset(block, local)?, block)))
        .max_by_key(|(onset, _)| *onset)?;
    local.checked_sub_offset(value(block, "TZOFFSETTO")?.parse::<FixedOffset>().ok()?)
}

/// A name such as `Europe/London` is IANA's. Any other, even `GMT`, means what the calendar defines, as Outlook's do.
pub fn to_utc(local: NaiveDateTime, zone: &str, definitions: &[&Component]) -> Option<NaiveDateTime> {
    let named = by_name(local, zone);
    let defined = by_definition(local, zone, definitions);
    if zone.contains('/') { named.or(defined) } else { defined.or(named) }
}

pub fn all<'a>(component: &'a Component, name: &'a str) -> impl Iterator<Item = &'a Property<'a>> {
    component.properties.iter().filter(move |property| property.name.as_str().eq_ignore_ascii_case(name))
}
