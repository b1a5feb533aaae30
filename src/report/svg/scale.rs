//! From values to shares of an axis, and the round values that name it.

use itertools::Itertools;

use crate::report::values::chart::{Axis, Extent, Quantity};
use crate::text::number;

/// So many labels fit a phone.
const MAX_TICKS: usize = 6;
/// Values that are further apart than this get a logarithmic axis, where one is allowed.
const WIDEST_LINEAR: f64 = 20.0;
const LOG_MARGIN: f64 = 1.2;
/// An axis of change shows at least this much each way, so that noise looks small.
const LEAST_CHANGE: f64 = 0.1;
const SECOND: f64 = 1000.0;
const MINUTE: f64 = 60_000.0;

pub struct Scale {
    low: f64,
    high: f64,
    is_log: bool,
    pub ticks: Vec<(f64, String)>,
}

impl Scale {
    pub fn of(axis: &Axis, values: impl Iterator<Item = f64>) -> Self {
        let finite = values.filter(|value| value.is_finite());
        let (least, most) = finite.minmax_by(f64::total_cmp).into_option().unwrap_or((0.0, 1.0));
        match &axis.extent {
            Extent::Places(names) => Self { low: least - 0.5, high: most + 0.5, is_log: false, ticks: names.clone() },
            Extent::ZeroOrLog if least > 0.0 && most / least > WIDEST_LINEAR => {
                Self::log(least / LOG_MARGIN, most * LOG_MARGIN, axis.quantity)
            }
            Extent::UpTo(end) => Self::linear(least.min(0.0), most.max(*end), axis.quantity),
            _ if axis.quantity == Quantity::Change => {
                Self::linear(least.min(-LEAST_CHANGE), most.max(LEAST_CHANGE), axis.quantity)
            }
            _ => Self::linear(least.min(0.0), most, axis.quantity),
        }
    }

    /// It ends on the first tick past its values, or sooner if that is far off.
    fn linear(least: f64, most: f64, quantity: Quantity) -> Self {
        let most = if most > least { most } else { least + 1.0 };
        let unit = match (quantity, most) {
            (Quantity::Milliseconds, 240_000.0..) => MINUTE,
            (Quantity::Milliseconds, 10_000.0..) => SECOND,
            _ => 1.0,
        };
        let least_step = (most - least) / unit / (MAX_TICKS - 1) as f64;
        let power = 10_f64.powf(least_step.log10().floor());
        // A step of 2.5 would name half a request.
        let mut digits = [1.0, 2.0, 2.5, 5.0].into_iter().filter(|&digit| digit != 2.5 || power != 1.0);
        let digit = digits.find(|digit| digit * power >= least_step * 0.999).unwrap_or(10.0);
        let step = digit * power * unit;
        let margin = (most - least) * 0.06;
        let low = ((least / step).floor() * step).max(least - margin);
        let high = ((most / step).ceil() * step).min(most + margin);
        let places = (low / step - 1e-9).ceil() as i64..=(high / step + 1e-9).floor() as i64;
        let ticks = places.take(2 * MAX_TICKS).map(|place| place as f64 * step);
        Self { low, high, is_log: false, ticks: ticks.map(|tick| (tick, label(tick, quantity, unit))).collect() }
    }

    fn log(low: f64, high: f64, quantity: Quantity) -> Self {
        let is_time = quantity == Quantity::Milliseconds;
        let within = |digits: &[f64]| {
            let round =
                |from: i32| (from..15).flat_map(|power| digits.iter().map(move |digit| digit * 10_f64.powi(power)));
            let small = round(-6).filter(|&value| !is_time || value < MINUTE / 1.5);
            let minutes = round(0).filter(|_| is_time).map(|minutes| minutes * MINUTE);
            small.chain(minutes).filter(|value| (low..=high).contains(value)).collect_vec()
        };
        let finer = [within(&[1.0, 2.0, 5.0]), within(&[1.0, 3.0])].into_iter().find(|ticks| ticks.len() <= MAX_TICKS);
        let ticks = finer.unwrap_or_else(|| within(&[1.0]));
        let every = ticks.len().div_ceil(MAX_TICKS).max(1);
        let named = |tick: f64| {
            let unit = [MINUTE, SECOND].into_iter().find(|&unit| is_time && tick >= unit).unwrap_or(1.0);
            (tick, label(tick, quantity, unit))
        };
        Self { low, high, is_log: true, ticks: ticks.into_iter().step_by(every).map(named).collect() }
    }

    /// From 0 to 1. What is beyond an end is at that end.
    pub fn share(&self, value: f64) -> f64 {
        let ends = [self.low, self.high, value.max(self.low).min(self.high)];
        let [low, high, value] = if self.is_log { ends.map(f64::ln) } else { ends };
        (value - low) / (high - low)
    }

    pub fn title(&self, axis: &Axis) -> String {
        if self.is_log { format!("{}, log scale", axis.title) } else { axis.title.clone() }
    }
}

fn label(value: f64, quantity: Quantity, time_unit: f64) -> String {
    match quantity {
        _ if value == 0.0 => "0".into(),
        Quantity::Plain => number(value),
        Quantity::Dollars if value < 1.0 && number(value).len() == "0.1".len() => format!("${value:.2}"),
        Quantity::Dollars => format!("${}", number(value)),
        Quantity::Share => format!("{}%", number(value * 100.0)),
        Quantity::Change => format!("{}{}%", if value > 0.0 { "+" } else { "−" }, number(value.abs() * 100.0)),
        Quantity::Milliseconds => {
            let unit = match time_unit {
                MINUTE => "min",
                SECOND => "s",
                _ => "ms",
            };
            format!("{} {unit}", number(value / time_unit))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ticks(quantity: Quantity, extent: Extent, values: &[f64]) -> String {
        let scale = Scale::of(&Axis::new("", quantity, extent), values.iter().copied());
        assert!(values.iter().all(|&value| (0.0..=1.0).contains(&scale.share(value))));
        scale.ticks.into_iter().map(|(_, label)| label).join(" | ")
    }

    #[test]
    fn ticks_are_round_and_in_the_unit_that_suits_them() {
        assert_eq!(ticks(Quantity::Plain, Extent::FromZero, &[39.0]), "0 | 10 | 20 | 30 | 40");
        assert_eq!(ticks(Quantity::Milliseconds, Extent::FromZero, &[400_000.0]), "0 | 2 min | 4 min | 6 min");
        assert_eq!(ticks(Quantity::Milliseconds, Extent::ZeroOrLog, &[9e3, 2e5]), "10 s | 20 s | 1 min | 2 min");
        assert_eq!(ticks(Quantity::Change, Extent::FromZero, &[0.0, 0.06]), "−10% | −5% | 0 | +5% | +10%");
        assert_eq!(ticks(Quantity::Dollars, Extent::FromZero, &[0.3]), "0 | $0.10 | $0.20 | $0.30");
    }

    #[test]
    fn odd_values_still_give_an_axis() {
        for values in [&[][..], &[0.0], &[1e-12, 1e300], &[f64::NAN, 2.0], &[-3.0]] {
            ticks(Quantity::Plain, Extent::ZeroOrLog, values);
        }
    }
}
