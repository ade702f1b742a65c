//! The declared search space: every genome in it is a point of the unit cube, where it can be
//! blended and mutated.

mod axis;
#[cfg(test)]
mod tests;

use rand::RngExt;
use serde_json::Value;

pub use self::axis::Axis;
use self::axis::Precision;
use crate::genome::{Genes, value_text};
use crate::random::Stream;
use crate::settings::{Range, SettingsError, TrainingSettings};
use crate::{Genome, Individual, Masking, Settings};

/// The names of `L`, `N` and `V`, which are the first three axes.
pub const SHAPE: [&str; 3] = ["layers", "nodes", "masking"];

/// A position from 0 to 1 on each axis.
pub type Point = Vec<f64>;

#[derive(Clone, Debug, PartialEq)]
pub struct Space {
    axes: Vec<Axis>,
    /// What `train` builds with the run's settings.
    baseline: Genome,
}

impl Space {
    /// The space that `settings` declare. Each end of each range must be a possible value.
    pub fn new(settings: &Settings) -> Result<Self, SettingsError> {
        let ranges = &settings.search.space;
        let training = &settings.training;
        let further = ranges.keys().map(String::as_str).filter(|name| !SHAPE.contains(name));
        let mut space = Self { axes: Vec::new(), baseline: Individual::DEFAULT.into() };
        for name in SHAPE.into_iter().chain(further) {
            let range = &ranges[name];
            let bad = |why| SettingsError(format!("cannot vary {name} over {range}: {why}"));
            let Some(axis) = axis(name, range, training).map_err(bad)? else { continue };
            space.baseline.genes.extend(training.gene(name).map(|own| (name.to_owned(), own)));
            space.axes.push(axis);
        }
        Ok(space)
    }

    pub fn axes(&self) -> &[Axis] {
        &self.axes
    }

    /// The axes after `L`, `N` and `V`.
    pub fn genes(&self) -> &[Axis] {
        &self.axes[SHAPE.len()..]
    }

    /// The default individual with the run's own settings, which may lie outside the space.
    pub fn baseline(&self) -> &Genome {
        &self.baseline
    }

    /// `None` if `genome` lies outside the space.
    pub fn point(&self, genome: &Genome) -> Option<Point> {
        let shape = shape_values(genome.individual);
        let genes = self.genes().iter().map(|axis| genome.genes.get(&axis.name));
        let values = shape.iter().map(Some).chain(genes);
        self.axes.iter().zip(values).map(|(axis, value)| axis.position(value?)).collect()
    }

    /// The genome at `point`, which is clamped to the cube. Whole numbers are rounded by chance.
    pub fn round(&self, point: &[f64], random: &mut Stream) -> Genome {
        self.genome(|dimension, axis| axis.value(point[dimension], random.random()))
    }

    /// The genome nearest to `point`.
    pub fn nearest(&self, point: &[f64]) -> Genome {
        self.genome(|dimension, axis| axis.value(point[dimension], 0.5))
    }

    pub fn draw(&self, random: &mut Stream) -> Genome {
        self.genome(|_, axis| axis.draw(random.random()))
    }

    fn genome(&self, mut value: impl FnMut(usize, &Axis) -> Value) -> Genome {
        let shape = [0, 1, 2].map(|dimension| value(dimension, &self.axes[dimension]));
        let genes = self.axes.iter().enumerate().skip(SHAPE.len());
        Genome {
            individual: individual(&shape).expect("the axes were checked"),
            genes: genes.map(|(d, axis)| (axis.name.clone(), value(d, axis))).collect(),
        }
    }
}

fn shape_values(individual: Individual) -> [Value; 3] {
    [individual.layers().into(), individual.nodes().into(), individual.masking().ratio().into()]
}

fn individual([layers, nodes, masking]: &[Value; 3]) -> Result<Individual, String> {
    let number = |value: &Value| value.as_f64().ok_or(format!("{value} is not a number"));
    let whole = |value: &Value| value.as_u64().ok_or(format!("{value} is not a whole number"));
    let masking = Masking::try_from(number(masking)?).map_err(|error| error.to_string())?;
    Individual::new(whole(layers)? as usize, whole(nodes)? as usize, masking)
        .map_err(|error| error.to_string())
}

/// `None` for multiples of a setting that is off, since they are all the same.
fn axis(name: &str, range: &Range, training: &TrainingSettings) -> Result<Option<Axis>, String> {
    let (own, precision) = match SHAPE.iter().position(|shape| *shape == name) {
        Some(d) => (
            Some(shape_values(Individual::DEFAULT)[d].clone()),
            [Precision::Whole, Precision::Whole, Precision::Hundredths][d],
        ),
        None if training.is_real(name) => (training.gene(name), Precision::Real),
        None => (training.gene(name), Precision::Whole),
    };
    let own = own.ok_or("give layers, nodes, masking or a setting such as training.rate")?;
    // Equal numbers must be equal values, however they were written.
    let typed = |value: &Value| match value.as_f64() {
        Some(number) if precision != Precision::Whole => number.into(),
        Some(number) if number.fract() == 0.0 && number >= 0.0 => (number as u64).into(),
        _ => value.clone(),
    };
    let span = |low, high, log| Axis {
        name: name.to_owned(),
        low,
        high,
        log,
        precision,
        listed: Vec::new(),
    };
    let axis = match *range {
        Range::Span { low, high, log } => span(low, high, log),
        Range::Multiples { low, high } => {
            let own = match own.as_f64() {
                None if !own.is_null() => return Err(format!("{own} is not a number")),
                None | Some(0.0) if !SHAPE.contains(&name) => return Ok(None),
                number => number.unwrap_or_default(),
            };
            let least = if precision == Precision::Whole { 1.0 } else { 0.0 };
            let [low, high] = [low, high].map(|factor| precision.round(factor * own).max(least));
            span(low, high, low > 0.0)
        }
        Range::List(ref values) => Axis {
            precision: Precision::Whole,
            listed: values.iter().map(typed).collect(),
            ..span(0.0, (values.len() - 1) as f64, false)
        },
    };
    let ends = [axis.low, axis.high].map(|end| typed(&end.into()));
    let extremes = if axis.listed.is_empty() { &ends[..] } else { &axis.listed };
    extremes.iter().try_for_each(|value| check(name, value, training))?;
    Ok(Some(axis))
}

fn check(name: &str, value: &Value, training: &TrainingSettings) -> Result<(), String> {
    let Some(dimension) = SHAPE.iter().position(|shape| *shape == name) else {
        let genes = Genes::from([(name.to_owned(), value.clone())]);
        let checked = training.with_genes(&genes);
        return checked.map(drop).map_err(|why| format!("at {}: {why}", value_text(value)));
    };
    let mut shape = shape_values(Individual::DEFAULT);
    shape[dimension] = value.clone();
    individual(&shape).map(drop)
}
