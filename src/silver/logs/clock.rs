//! Places a log's two clocks in UTC: the prefix's, and the program's own.

use chrono::{DateTime, Datelike, MappedLocalTime, NaiveDate, TimeZone};
use chrono_tz::Tz;

use crate::formats::logs::prefix::{Collector, Prefix};
use crate::formats::logs::stamp::{DAY, HOUR, MINUTE, Micros, SECOND, Stamp, midnight};
use crate::table::text_enum;

text_enum! {
    pub enum ZoneSource {
        Stated = "stated",
        Setting = "setting",
        InnerStamps = "inner_stamps",
        /// Nothing told the zone, and UTC was taken.
        #[default]
        Assumed = "assumed",
    }
}

const ZONE_STEP: Micros = 15 * MINUTE;
const DAYS_BEFORE_MONTH: [i64; 12] = [0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334];

/// When a line was written and collected.
#[derive(Clone, Copy, Default)]
pub struct Times {
    pub collected_utc: Option<Micros>,
    pub written_utc: Option<Micros>,
    /// The program's stamp as written, counted from the start of the log's first year, or from the launch.
    pub clock: Option<Micros>,
    pub zone_from: Option<ZoneSource>,
    /// The prefix's stamp as written, good for short differences only.
    prefix_reading: Option<Micros>,
}

impl Times {
    /// Whether the line was held back, as Ray does, so that it was written before one that is already read.
    pub fn is_behind(&self, read: &Self) -> bool {
        // Further back is a change of daylight time.
        self.clock.zip(read.clock).is_some_and(|(own, read)| (1..HOUR / 2).contains(&(read - own)))
    }

    /// Gives a line that has no stamp of its own that of an earlier one, plus what the prefix shows since.
    pub fn following(self, earlier: Self) -> Self {
        let since = self.prefix_reading.zip(earlier.prefix_reading).map_or(0, |(now, then)| now - then);
        // Whole hours between neighbouring lines are a change of daylight time or of year.
        let since = ((since + MINUTE).rem_euclid(HOUR) - MINUTE).max(0);
        let advance = |time: Option<Micros>| Some(time? + since);
        let zone_from = self.zone_from.or(earlier.zone_from);
        Self { written_utc: advance(earlier.written_utc), clock: advance(earlier.clock), zone_from, ..self }
    }
}

#[derive(Default)]
pub struct Clock {
    zone: Option<Tz>,
    /// The prefix's time minus the program's.
    gap: ZoneGap,
    /// The latest stamp whose year is known.
    dated: Option<Micros>,
    latest_utc: Option<Micros>,
    is_program_in_utc: bool,
    calendar: YearlessCalendar,
}

impl Clock {
    /// `first_day` gives stamps without a year one, until a line has its own.
    pub fn new(zone: Option<Tz>, first_day: Option<NaiveDate>) -> Self {
        let dated = first_day.and_then(|day| midnight(day.year(), day.month(), day.day()));
        Self { zone, dated, ..Self::default() }
    }

    /// Shown a log's first lines, returns true once later ones cannot change how those are read.
    pub fn preview(&mut self, prefix: &Prefix, written: Option<Stamp>) -> bool {
        if let (Some(Stamp::Local(collected)), None) = (prefix.stamp, self.zone) {
            self.dated = Some(collected);
            if let Some(written) = written.and_then(|stamp| self.with_year(stamp)) {
                self.gap.observe(collected - written);
            }
            return self.gap.is_confirmed;
        }
        prefix.stamp.or(written).is_some()
    }

    pub fn read(&mut self, prefix: &Prefix, written_stamp: Option<Stamp>) -> Times {
        self.is_program_in_utc |= matches!(written_stamp, Some(Stamp::Utc(_)));
        if let Some(Stamp::Utc(time) | Stamp::Local(time)) = written_stamp {
            self.dated = Some(time);
        }
        let collected = prefix.stamp.and_then(|stamp| self.with_year(stamp));
        let written = written_stamp.and_then(|stamp| self.with_year(stamp));
        let mut times = match (prefix.stamp, collected) {
            (Some(Stamp::Utc(_)), Some(utc)) => self.under_known_prefix(utc, written, ZoneSource::Stated),
            (_, Some(local)) => self.under_local_prefix(prefix.collector, local, written),
            (_, None) => self.without_prefix(written),
        };
        self.latest_utc = times.collected_utc.or(times.written_utc).or(self.latest_utc);
        times.clock = written_stamp.and_then(|stamp| self.calendar.count(stamp));
        times.prefix_reading = prefix.stamp.map(|stamp| match stamp {
            Stamp::Utc(time) | Stamp::Local(time) | Stamp::SinceLaunch(time) => time,
            Stamp::Yearless { time_of_day, .. } => time_of_day,
        });
        times
    }

    fn under_known_prefix(&mut self, utc: Micros, written: Option<Micros>, zone_from: ZoneSource) -> Times {
        let written_utc = written.map(|written| written + self.gap.observe(utc - written));
        Times { collected_utc: Some(utc), written_utc, zone_from: Some(zone_from), ..Times::default() }
    }

    fn under_local_prefix(&mut self, collector: Collector, local: Micros, written: Option<Micros>) -> Times {
        let is_program_in_utc = collector == Collector::RunpodExport || self.is_program_in_utc;
        let mut times = Times { written_utc: written, ..Times::default() };
        match self.zone {
            Some(zone) if is_program_in_utc => {
                times.collected_utc = Some(to_utc(zone, local, written.or(self.latest_utc)));
                times.zone_from = Some(ZoneSource::Setting);
            }
            Some(zone) => {
                times = self.under_known_prefix(to_utc(zone, local, self.latest_utc), written, ZoneSource::Setting);
            }
            None => {
                let gap = match written {
                    Some(written) => Some(self.gap.observe(local - written)),
                    None => self.gap.offset,
                };
                let is_shown = gap.is_some() && is_program_in_utc;
                times.collected_utc = Some(local - gap.unwrap_or(0));
                times.zone_from = Some(if is_shown { ZoneSource::InnerStamps } else { ZoneSource::Assumed });
            }
        }
        times
    }

    fn without_prefix(&self, written: Option<Micros>) -> Times {
        let Some(written) = written else { return Times::default() };
        let (utc, zone_from) = match self.zone {
            _ if self.is_program_in_utc => (written, ZoneSource::Stated),
            Some(zone) => (to_utc(zone, written, self.latest_utc), ZoneSource::Setting),
            None => (written, ZoneSource::Assumed),
        };
        Times { written_utc: Some(utc), zone_from: Some(zone_from), ..Times::default() }
    }

    /// A stamp without a year takes the one that puts it nearest to the latest stamp that had one.
    fn with_year(&mut self, stamp: Stamp) -> Option<Micros> {
        let time = match stamp {
            Stamp::Utc(time) | Stamp::Local(time) => time,
            Stamp::SinceLaunch(_) => return None,
            Stamp::Yearless { month, day, time_of_day } => {
                let near = self.dated?;
                let year = DateTime::from_timestamp_micros(near)?.year();
                let mut times = [year, year + 1, year - 1].into_iter().filter_map(|year| midnight(year, month, day));
                times.find(|time| (time - near).abs() <= 184 * DAY)? + time_of_day
            }
        };
        self.dated = Some(time);
        Some(time)
    }
}

/// Of an hour that happens twice, the first reading that is not before `earlier`.
fn to_utc(zone: Tz, local: Micros, earlier: Option<Micros>) -> Micros {
    let readings =
        |local| DateTime::from_timestamp_micros(local).map(|time| zone.from_local_datetime(&time.naive_utc()));
    match readings(local) {
        Some(MappedLocalTime::Single(time)) => time.timestamp_micros(),
        Some(MappedLocalTime::Ambiguous(first, second)) => {
            let is_first_past = earlier.is_some_and(|earlier| first.timestamp_micros() < earlier - MINUTE);
            if is_first_past { second } else { first }.timestamp_micros()
        }
        // An hour that was skipped: the clock had not been put forward yet.
        _ => match readings(local - DAY).and_then(MappedLocalTime::earliest) {
            Some(day_before) => day_before.timestamp_micros() + DAY,
            None => local,
        },
    }
}

/// The difference in time zone between two clocks. A collector can hold a line back for many minutes, so only a line
/// that arrived promptly changes it.
#[derive(Default)]
struct ZoneGap {
    offset: Option<Micros>,
    is_confirmed: bool,
}

impl ZoneGap {
    fn observe(&mut self, difference: Micros) -> Micros {
        let nearest = (difference + ZONE_STEP / 2).div_euclid(ZONE_STEP) * ZONE_STEP;
        let current = *self.offset.get_or_insert(nearest);
        let is_expected = !self.is_confirmed || (nearest - current) % HOUR == 0;
        let promptly = if is_expected { 2 * MINUTE } else { 2 * SECOND };
        if (difference - nearest).abs() > promptly {
            return current;
        }
        *self = Self { offset: Some(nearest), is_confirmed: true };
        nearest
    }
}

/// Counts on across New Year. A year is a leap year once its 29 February shows.
#[derive(Default)]
struct YearlessCalendar {
    first_day_of_year: i64,
    is_leap_year: bool,
    latest_month: Option<u32>,
}

impl YearlessCalendar {
    fn count(&mut self, stamp: Stamp) -> Option<Micros> {
        let (month, day, time_of_day) = match stamp {
            Stamp::Yearless { month, day, time_of_day } => (month, day, time_of_day),
            Stamp::SinceLaunch(elapsed) => return Some(elapsed),
            Stamp::Utc(time) | Stamp::Local(time) => {
                let date = DateTime::from_timestamp_micros(time)?;
                (date.month(), date.day(), time.rem_euclid(DAY))
            }
        };
        match self.latest_month.replace(month) {
            Some(latest) if month + 6 < latest => {
                self.first_day_of_year += 365 + i64::from(std::mem::take(&mut self.is_leap_year));
            }
            // A rank that is still in the old year.
            Some(1) if month == 12 => self.first_day_of_year -= 365,
            _ => {}
        }
        self.is_leap_year |= (month, day) == (2, 29);
        let leap_day = i64::from(self.is_leap_year && month > 2);
        let days = self.first_day_of_year + DAYS_BEFORE_MONTH[month as usize - 1] + leap_day + i64::from(day) - 1;
        days.checked_mul(DAY)?.checked_add(time_of_day)
    }
}
