//! Between a sheet's count of days and an ISO date.

use chrono::{NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};

const DAY_SECONDS: f64 = 86_400.0;
/// Excel counts a 29 February 1900, so the days before it are off by one.
const LEAP_DAY: f64 = 60.0;

#[derive(Clone, Copy, Default)]
pub(super) struct Calendar {
    pub starts_in_1904: bool,
}

impl Calendar {
    fn start(self) -> Option<NaiveDateTime> {
        let (year, month, day) = if self.starts_in_1904 { (1904, 1, 1) } else { (1899, 12, 30) };
        Some(NaiveDate::from_ymd_opt(year, month, day)?.into())
    }

    pub fn time(self, days: f64) -> Option<NaiveDateTime> {
        let days = if !self.starts_in_1904 && days < LEAP_DAY { days + 1.0 } else { days };
        self.start()?.checked_add_signed(TimeDelta::try_seconds((days * DAY_SECONDS).round() as i64)?)
    }

    /// As `2027-03-04`, with the time if it has one, or as a time alone.
    pub fn iso(self, days: f64) -> Option<String> {
        let time = self.time(days).filter(|_| days >= 0.0)?;
        let form = match () {
            () if days < 1.0 => "%H:%M:%S",
            () if time.time() == NaiveTime::MIN => "%Y-%m-%d",
            () => "%Y-%m-%d %H:%M:%S",
        };
        Some(time.format(form).to_string())
    }

    /// `None` for a time before the calendar's start, or before March 1900.
    pub fn days(self, time: NaiveDateTime) -> Option<f64> {
        let days = (time - self.start()?).num_seconds() as f64 / DAY_SECONDS;
        (days > if self.starts_in_1904 { 0.0 } else { LEAP_DAY }).then_some(days)
    }

    /// The reverse of [`Self::iso`].
    pub fn days_of(self, iso: &str) -> Option<f64> {
        let day = || NaiveDate::parse_from_str(iso, "%Y-%m-%d").map(NaiveDateTime::from);
        match NaiveDateTime::parse_from_str(iso, "%Y-%m-%d %H:%M:%S").or_else(|_| day()) {
            Ok(time) => self.days(time),
            Err(_) => Some((iso.parse::<NaiveTime>().ok()? - NaiveTime::MIN).num_seconds() as f64 / DAY_SECONDS),
        }
    }
}
