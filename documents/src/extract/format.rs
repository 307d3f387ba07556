//! A number as its cell shows it.

use ssfmt::{DateSystem, FormatOptions, NumberFormat};

/// A cell's number format.
#[derive(Default)]
pub(super) struct Format {
    parsed: Option<NumberFormat>,
    starts_in_1904: bool,
    shows_whole_seconds: bool,
    shows_thousands: bool,
}

impl Format {
    /// `id` is that of a built-in format, which needs no code.
    pub fn new(id: Option<u32>, code: Option<&str>, starts_in_1904: bool) -> Self {
        // Excel shows these in the order that the reader's system has, which is not known here.
        let code = match (id, code) {
            (Some(14 | 27..=31 | 36 | 50..=54 | 57 | 58), _) | (_, Some("m/d/yyyy")) => "yyyy-mm-dd",
            (Some(22), _) => "yyyy-mm-dd hh:mm",
            _ => code.or_else(|| ssfmt::format_code_from_id(id?)).unwrap_or_default(),
        };
        let parsed =
            NumberFormat::parse(code).ok().filter(|_| !code.is_empty() && !code.eq_ignore_ascii_case("general"));
        let is_scale =
            |(at, _): (usize, _)| code[..at].ends_with(['0', '#']) && !code[at + 1..].starts_with(['0', '#', '?']);
        Self {
            shows_whole_seconds: parsed.as_ref().is_some_and(NumberFormat::is_date_format) && !code.contains(".0"),
            shows_thousands: code.match_indices(',').any(is_scale),
            starts_in_1904,
            parsed,
        }
    }

    fn formatted(&self, mut value: f64) -> Option<String> {
        // ssfmt carries no rounded second into the date, and cuts a whole number that it scales where a sheet rounds it.
        if self.shows_whole_seconds {
            value = (value * 86_400.0).round() / 86_400.0;
        } else if self.shows_thousands && value != 0.0 && value.fract() == 0.0 {
            value += value.signum() / 1000.0;
        }
        let date_system = if self.starts_in_1904 { DateSystem::Date1904 } else { DateSystem::Date1900 };
        let shown =
            self.parsed.as_ref()?.try_format(value, &FormatOptions { date_system, ..FormatOptions::default() }).ok()?;
        Some(shown.trim().to_owned()).filter(|shown| !shown.is_empty() || value == 0.0)
    }

    pub fn show(&self, value: f64) -> String {
        match self.formatted(value) {
            // Only a colour would tell it from a gain.
            Some(shown) if value < 0.0 && self.formatted(-value).as_ref() == Some(&shown) => signed(shown),
            Some(shown) => shown,
            // A sheet keeps 15 digits.
            None => format!("{value:.14e}").parse().unwrap_or(value).to_string(),
        }
    }
}

/// What a negative number shows, with a minus unless it is rounded to nothing.
pub(super) fn signed(shown: String) -> String {
    if shown.contains(|letter| matches!(letter, '1'..='9')) { format!("-{shown}") } else { shown }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loss_never_reads_as_a_gain() {
        for (code, shown) in
            [("0.00;[Red]0.00", "-40.00"), ("0.00_);[Red]0.00", "-40.00"), ("0;(0)", "(40)"), (";;;", "-40")]
        {
            assert_eq!(Format::new(None, Some(code), false).show(-40.0), shown, "{code}");
        }
    }
}
