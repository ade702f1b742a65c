//! An individual `[L, N, V]`: the shape of one network and its masking ratio.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Why some numbers are not an individual.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum IndividualError {
    #[error("`{0}` is not an individual: write layers,nodes,masking, such as 1,17,0.52")]
    Spelling(String),
    #[error("an individual has 1 to 8 layers, not {0}")]
    Layers(usize),
    #[error("a layer has 1 to 1,024 nodes, not {0}")]
    Nodes(usize),
    #[error("the masking ratio runs from 0 to 1 in steps of 0.01, so it cannot be {0}")]
    Masking(f64),
}

/// The share of inputs that pre-training sets to zero, in whole hundredths.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "f64", into = "f64")]
pub struct Masking(u8);

impl Masking {
    pub const NONE: Self = Self(0);

    /// The step nearest to `ratio`, within 0 to 1.
    pub fn nearest(ratio: f64) -> Self {
        Self((ratio.clamp(0.0, 1.0) * 100.0).round() as u8)
    }

    pub fn percent(self) -> u8 {
        self.0
    }

    pub fn ratio(self) -> f64 {
        f64::from(self.0) / 100.0
    }
}

impl TryFrom<f64> for Masking {
    type Error = IndividualError;

    fn try_from(ratio: f64) -> Result<Self, IndividualError> {
        let nearest = Self::nearest(ratio);
        let on_step = (nearest.ratio() - ratio).abs() < 1e-9;
        if on_step { Ok(nearest) } else { Err(IndividualError::Masking(ratio)) }
    }
}

impl From<Masking> for f64 {
    fn from(masking: Masking) -> f64 {
        masking.ratio()
    }
}

impl fmt::Display for Masking {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.2}", self.ratio())
    }
}

/// `L` hidden layers of `N` nodes, pre-trained with masking ratio `V`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Individual {
    layers: u8,
    nodes: u16,
    masking: Masking,
}

#[derive(Deserialize)]
struct Unchecked {
    layers: usize,
    nodes: usize,
    masking: Masking,
}

impl TryFrom<Unchecked> for Individual {
    type Error = IndividualError;

    fn try_from(parts: Unchecked) -> Result<Self, IndividualError> {
        Self::new(parts.layers, parts.nodes, parts.masking)
    }
}

impl Individual {
    pub const LAYERS: RangeInclusive<usize> = 1..=8;
    pub const NODES: RangeInclusive<usize> = 1..=1024;
    /// What `train` builds unless told otherwise, and what a search must beat.
    pub const DEFAULT: Self = Self { layers: 2, nodes: 64, masking: Masking(10) };
    /// The winner that the paper reports.
    pub const PAPER: Self = Self { layers: 1, nodes: 17, masking: Masking(52) };

    pub fn new(layers: usize, nodes: usize, masking: Masking) -> Result<Self, IndividualError> {
        if !Self::LAYERS.contains(&layers) {
            return Err(IndividualError::Layers(layers));
        }
        if !Self::NODES.contains(&nodes) {
            return Err(IndividualError::Nodes(nodes));
        }
        Ok(Self { layers: layers as u8, nodes: nodes as u16, masking })
    }

    pub fn layers(self) -> usize {
        self.layers.into()
    }

    pub fn nodes(self) -> usize {
        self.nodes.into()
    }

    pub fn masking(self) -> Masking {
        self.masking
    }

    /// The hidden layers' weights on `inputs` inputs, to which a trial's cost is proportional.
    pub fn weights(self, inputs: usize) -> usize {
        self.nodes() * (inputs + (self.layers() - 1) * self.nodes())
    }
}

impl FromStr for Individual {
    type Err = IndividualError;

    fn from_str(text: &str) -> Result<Self, IndividualError> {
        let parts: Vec<_> =
            text.trim().trim_matches(['[', ']']).split(',').map(str::trim).collect();
        if let [layers, nodes, masking] = parts[..]
            && let (Ok(layers), Ok(nodes), Ok(masking)) =
                (layers.parse(), nodes.parse(), masking.parse::<f64>())
        {
            return Self::new(layers, nodes, masking.try_into()?);
        }
        Err(IndividualError::Spelling(text.to_owned()))
    }
}

impl fmt::Display for Individual {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("[{}, {}, {}]", self.layers, self.nodes, self.masking))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_individual_reads_back_from_its_own_spelling() {
        assert_eq!("1,17,0.52".parse(), Ok(Individual::PAPER));
        assert_eq!(Individual::PAPER.to_string().parse(), Ok(Individual::PAPER));
    }

    #[test]
    fn numbers_outside_the_space_are_refused() {
        let parse = |text: &str| text.parse::<Individual>().unwrap_err();
        assert_eq!(parse("9,17,0.5"), IndividualError::Layers(9));
        assert_eq!(parse("1,0,0.5"), IndividualError::Nodes(0));
        assert_eq!(parse("1,17,0.525"), IndividualError::Masking(0.525));
        assert_eq!(parse("1,17,1.5"), IndividualError::Masking(1.5));
        assert!(matches!(parse("1,17,NaN"), IndividualError::Masking(_)));
        assert!(matches!(parse("1,17"), IndividualError::Spelling(_)));
        let json = r#"{"layers":9,"nodes":1,"masking":0}"#;
        assert!(serde_json::from_str::<Individual>(json).is_err());
    }
}
