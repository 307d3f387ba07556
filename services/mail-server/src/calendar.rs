//! iCalendar events, with their time zones, all-day dates and recurrence as they were written.

use crate::zones::all;
use anyhow::{Context, Result, anyhow, ensure};
use chrono::{NaiveDate, NaiveDateTime};
use icalendar::parser::{Component, Property, read_components, unfold};
use plumbing::text::abridged;
use serde_json::{Value, json};

const MAX_BYTES: usize = 16 << 20;
const MAX_DEPTH: usize = 16;
const MAX_LISTED: usize = 200;

fn parameter<'a>(property: &'a Property, key: &str) -> Option<&'a str> {
    let found = property.params.iter().find(|parameter| parameter.key.as_str().eq_ignore_ascii_case(key))?;
    Some(found.val.as_ref()?.as_str().trim_matches('"'))
}

/// A time with no zone is floating: it means the same clock time everywhere.
fn moment(property: &Property, text: &str, zones: &[&Component]) -> Result<Value> {
    if let Ok(day) = NaiveDate::parse_from_str(text.trim(), "%Y%m%d") {
        return Ok(json!({"date": day.to_string()}));
    }
    let text = text.split('/').next().unwrap_or(text).trim();
    let local = NaiveDateTime::parse_from_str(text.trim_end_matches('Z'), "%Y%m%dT%H%M%S").ok();
    let local =
        local.with_context(|| format!("{} has no valid time: {}", property.name.as_str(), abridged(text, 40)))?;
    let zone = if text.ends_with('Z') { Some("UTC") } else { parameter(property, "TZID") };
    let utc = zone.and_then(|zone| crate::zones::to_utc(local, zone, zones));
    let utc = utc.map(|time| time.format("%FT%TZ").to_string());
    Ok(
        json!({"date_time": local.format("%FT%T").to_string(), "time_zone": zone.map(|zone| abridged(zone, 100)), "utc": utc}),
    )
}

fn person(property: &Property) -> Value {
    let address = property.val.as_str();
    let address = address
        .split_once(':')
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("mailto"))
        .map_or(address, |(_, address)| address);
    json!({"email": abridged(address, 200), "name": parameter(property, "CN").map(|name| abridged(name, 200)), "status": parameter(property, "PARTSTAT")})
}

fn event(component: &Component, zones: &[&Component]) -> Result<Value> {
    let mut event = json!({"kind": component.name.as_str().to_uppercase()});
    for key in ["uid", "summary", "description", "location", "status", "duration", "url"] {
        all(component, key).take(1).for_each(|property| event[key] = abridged(property.val.as_str(), 8000).into());
    }
    for (key, name) in [("start", "DTSTART"), ("end", "DTEND"), ("due", "DUE"), ("recurrence_id", "RECURRENCE-ID")] {
        if let Some(property) = all(component, name).find(|property| !property.val.as_str().trim().is_empty()) {
            event[key] = moment(property, property.val.as_str(), zones)?;
        }
    }
    // Older calendars may have several rules, and rules for exceptions.
    for key in ["rrule", "exrule"].into_iter().filter(|key| all(component, key).next().is_some()) {
        event[key] =
            abridged(&all(component, key).map(|rule| rule.val.as_str()).collect::<Vec<_>>().join("\n"), 8000).into();
    }
    event["all_day"] = event["start"]["date"].is_string().into();
    for key in ["exdate", "rdate"].into_iter().filter(|key| all(component, key).next().is_some()) {
        event[key] = all(component, key)
            .flat_map(|property| {
                property
                    .val
                    .as_str()
                    .split(',')
                    .filter(|text| !text.trim().is_empty())
                    .map(|text| moment(property, text, zones))
            })
            .collect::<Result<_>>()?;
    }
    all(component, "ORGANIZER").take(1).for_each(|property| event["organizer"] = person(property));
    event["attendees"] = all(component, "ATTENDEE").take(MAX_LISTED).map(person).collect();
    event["attendee_count"] = all(component, "ATTENDEE").count().into();
    Ok(event)
}

/// Joins folded lines. A fold may fall inside a character, so this comes before decoding.
pub fn unfolded(bytes: &[u8]) -> std::borrow::Cow<'_, [u8]> {
    let mut joined = Vec::with_capacity(bytes.len());
    for line in bytes.split_inclusive(|byte| *byte == b'\n') {
        let folded = line.strip_prefix(b" ").or(line.strip_prefix(b"\t"));
        if folded.is_some() {
            joined.pop();
            joined.pop_if(|last| *last == b'\r');
        }
        joined.extend(folded.unwrap_or(line));
    }
    joined.into()
}

/// The events of `text`, as many as fit in `room` bytes. `total` counts them all.
pub fn events(text: &str, room: usize) -> Result<Value> {
    ensure!(text.len() <= MAX_BYTES, "the calendar is larger than {} MiB", MAX_BYTES >> 20);
    let text = unfold(text.trim_start_matches('\u{feff}').trim());
    let mut open = Vec::new();
    // The parser recurses, and does not say where a block is left open.
    for (key, name) in text.lines().filter_map(|line| line.trim().split_once(':')) {
        if key.eq_ignore_ascii_case("BEGIN") {
            open.push(name);
            ensure!(open.len() <= MAX_DEPTH, "the calendar is malformed: its blocks are nested over {MAX_DEPTH} deep");
        } else if key.eq_ignore_ascii_case("END") {
            ensure!(
                open.pop().is_some_and(|begun| begun.eq_ignore_ascii_case(name)),
                "the calendar is malformed: END:{} closes nothing",
                abridged(name, 40)
            );
        }
    }
    ensure!(open.is_empty(), "the calendar is cut off: {} never ends", abridged(open[open.len() - 1], 40));
    let text = text.lines().filter(|line| !line.trim().is_empty()).flat_map(|line| [line, "\r\n"]).collect::<String>();
    let tops = read_components(&text).ok().filter(|tops| !tops.is_empty()).ok_or_else(|| {
        anyhow!("the calendar is malformed: it must start with BEGIN:VCALENDAR, and each line be NAME:VALUE")
    })?;
    let zones: Vec<_> = tops
        .iter()
        .flat_map(|top| &top.components)
        .filter(|part| part.name.as_str().eq_ignore_ascii_case("VTIMEZONE"))
        .collect();
    let is_event = |component: &&Component| {
        ["VEVENT", "VTODO"].iter().any(|kind| component.name.as_str().eq_ignore_ascii_case(kind))
    };
    let found = tops
        .iter()
        .flat_map(|top| top.components.iter().chain([top]))
        .filter(is_event)
        .map(|component| event(component, &zones))
        .collect::<Result<Vec<_>>>()?;
    let total = found.len();
    let method = all(&tops[0], "METHOD").next().map(|method| abridged(method.val.as_str(), 40));
    let mut used = 0;
    let fitted = |mut event: Value| {
        // A large meeting loses names from its list, and not the meeting.
        while event.to_string().len() > room
            && let Some(people) = event["attendees"].as_array_mut().filter(|people| !people.is_empty())
        {
            people.truncate(people.len() / 2);
        }
        used += event.to_string().len();
        (used <= room).then_some(event)
    };
    Ok(json!({"method": method, "total": total, "events": found.into_iter().map_while(fitted).collect::<Value>()}))
}
