//! Timestamps at the start of a text.

use chrono::{NaiveDate, NaiveTime};

use super::cursor::Cursor;

pub type Micros = i64;
pub const SECOND: Micros = 1_000_000;
pub const MINUTE: Micros = 60 * SECOND;
pub const HOUR: Micros = 60 * MINUTE;
pub const DAY: Micros = 24 * HOUR;

const MONTHS: [&str; 12] = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stamp {
    Utc(Micros),
    /// In an unstated zone, counted as if that were UTC.
    Local(Micros),
    /// Without a year or a zone.
    Yearless {
        month: u32,
        day: u32,
        time_of_day: Micros,
    },
    /// Counted from the program's start.
    SinceLaunch(Micros),
}

/// `None` if there is no such day.
pub fn midnight(year: i32, month: u32, day: u32) -> Option<Micros> {
    Some(NaiveDate::from_ymd_opt(year, month, day)?.and_time(NaiveTime::MIN).and_utc().timestamp_micros())
}

impl Cursor<'_> {
    /// A number of exactly so many digits, and the text after it.
    #[inline]
    pub fn digits(&mut self, count: usize, then: &str) -> Option<u32> {
        let (digits, rest) = self.0.split_at_checked(count)?;
        let value = digits.bytes().try_fold(0, |value, byte| Some(value * 10 + char::from(byte).to_digit(10)?))?;
        self.0 = rest.strip_prefix(then)?;
        Some(value)
    }

    /// `17:41:55`, with any fraction after a point or a comma.
    #[inline]
    fn time_of_day(&mut self) -> Option<Micros> {
        let (hour, minute, second) = (self.digits(2, ":")?, self.digits(2, ":")?, self.digits(2, "")?);
        if hour >= 24 || minute >= 60 || second > 60 {
            return None;
        }
        let mut time = Micros::from(hour * 3600 + minute * 60 + second) * SECOND;
        if self.skip(".") || self.skip(",") {
            let mut unit = SECOND;
            for digit in self.take_while(|byte| byte.is_ascii_digit()).bytes().take(6) {
                unit /= 10;
                time += Micros::from(digit - b'0') * unit;
            }
        }
        Some(time)
    }

    /// `2026-09-23 17:41:55`, or with a `T`.
    #[inline]
    pub fn date_time(&mut self) -> Option<Micros> {
        let (year, month, day) = (self.digits(4, "-")?, self.digits(2, "-")?, self.digits(2, "")?);
        self.eat(" ").or_else(|| self.eat("T"))?;
        Some(midnight(year.cast_signed(), month, day)? + self.time_of_day()?)
    }

    /// `Z`, `-0400` or `+05:30`.
    #[inline]
    pub fn utc_offset(&mut self) -> Option<Micros> {
        if self.skip("Z") {
            return Some(0);
        }
        let sign = if self.skip("+") {
            1
        } else {
            self.eat("-")?;
            -1
        };
        let hours = self.digits(2, "")?;
        self.skip(":");
        Some(sign * Micros::from(hours * 60 + self.digits(2, "")?) * MINUTE)
    }

    /// `2026-09-23T17:41:55Z`.
    pub fn zoned_stamp(&mut self) -> Option<Stamp> {
        Some(Stamp::Utc(self.date_time()? - self.utc_offset()?))
    }

    /// `Sep 23 `, `Sep 03 ` or `Sep  3 `.
    fn month_and_day(&mut self) -> Option<(u32, u32)> {
        let (name, rest) = self.0.split_at_checked(3)?;
        let (month, _) = (1..).zip(MONTHS).find(|(_, month)| *month == name)?;
        self.0 = rest.strip_prefix(' ')?;
        self.skip_spaces();
        Some((month, self.digits(2, " ").or_else(|| self.digits(1, " "))?))
    }

    /// `Wed Sep 23 2026 13:41:40 GMT-0400`.
    pub fn browser_stamp(&mut self) -> Option<Stamp> {
        self.0 = self.0.get(3..)?.strip_prefix(' ')?;
        let (month, day) = self.month_and_day()?;
        let local = midnight(self.digits(4, " ")?.cast_signed(), month, day)? + self.time_of_day()?;
        self.eat(" GMT")?;
        Some(Stamp::Utc(local - self.utc_offset()?))
    }

    /// `Sep 23 17:41:55`.
    pub fn syslog_stamp(&mut self) -> Option<Stamp> {
        let (month, day) = self.month_and_day()?;
        self.yearless(month, day)
    }

    /// `09-23 17:41:55`.
    #[inline]
    pub fn month_day_stamp(&mut self) -> Option<Stamp> {
        let (month, day) = (self.digits(2, "-")?, self.digits(2, " ")?);
        self.yearless(month, day)
    }

    fn yearless(&mut self, month: u32, day: u32) -> Option<Stamp> {
        let time_of_day = self.time_of_day()?;
        if !(1..=12).contains(&month) || !(1..=31).contains(&day) {
            return None;
        }
        Some(Stamp::Yearless { month, day, time_of_day })
    }
}
