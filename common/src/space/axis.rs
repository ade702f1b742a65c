//! One gene's values, laid along a line from 0 to 1.

use serde::Serialize;
use serde_json::Value;

/// Which numbers a gene can take.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    Whole,
    Hundredths,
    /// Three significant digits, so that a value can be read off a table and typed again.
    Real,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Axis {
    pub name: String,
    pub(super) low: f64,
    pub(super) high: f64,
    pub(super) log: bool,
    pub(super) precision: Precision,
    /// If there are any, the axis runs over their places in this list.
    pub(super) listed: Vec<Value>,
}

impl Axis {
    /// Whether it has more than one value.
    pub fn varies(&self) -> bool {
        self.low < self.high
    }

    /// The positions of its ends, or of each listed value.
    pub fn landmarks(&self) -> Vec<f64> {
        match self.listed.len() {
            0 => vec![0.0, 1.0],
            count => (0..count).map(|place| self.position_of(place as f64)).collect(),
        }
    }

    /// Where `value` lies, if it is on the axis.
    pub fn position(&self, value: &Value) -> Option<f64> {
        let number = if self.listed.is_empty() {
            value.as_f64()?
        } else {
            self.listed.iter().position(|listed| listed == value)? as f64
        };
        (self.low..=self.high).contains(&number).then(|| self.position_of(number))
    }

    /// The value at `position`, or at the nearer end. A whole number is rounded up if its fraction
    /// and `chance` add up to 1, so that small steps are not all lost.
    pub fn value(&self, position: f64, chance: f64) -> Value {
        let number = self.between(self.low, self.high, position.clamp(0.0, 1.0));
        // The margin keeps a whole number whole after its way through a logarithm.
        let rounded_up = (number + chance.clamp(1e-9, 1.0 - 1e-9)).floor();
        self.nearest(if self.precision == Precision::Whole { rounded_up } else { number })
    }

    /// The value for a `uniform` number below 1. The ends are as likely as their neighbours.
    pub fn draw(&self, uniform: f64) -> Value {
        let half_step = match self.precision {
            Precision::Whole => 0.5,
            Precision::Hundredths => 0.005,
            Precision::Real => 0.0,
        };
        self.nearest(self.between(self.low - half_step, self.high + half_step, uniform))
    }

    fn position_of(&self, number: f64) -> f64 {
        let scaled = |number: f64| if self.log { libm::log(number) } else { number };
        let length = scaled(self.high) - scaled(self.low);
        if self.varies() { (scaled(number) - scaled(self.low)) / length } else { 0.0 }
    }

    fn between(&self, low: f64, high: f64, share: f64) -> f64 {
        if self.log { low * libm::pow(high / low, share) } else { low + share * (high - low) }
    }

    fn nearest(&self, number: f64) -> Value {
        let number = self.precision.round(number).clamp(self.low, self.high);
        match self.precision {
            _ if !self.listed.is_empty() => self.listed[number as usize].clone(),
            Precision::Whole => (number as u64).into(),
            Precision::Hundredths | Precision::Real => number.into(),
        }
    }
}

impl Precision {
    pub(super) fn round(self, number: f64) -> f64 {
        match self {
            Self::Whole => number.round(),
            Self::Hundredths => (number * 100.0).round() / 100.0,
            Self::Real => format!("{number:.2e}").parse().expect("a float reads its own text"),
        }
    }
}
