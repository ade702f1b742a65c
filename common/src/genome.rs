//! An individual together with its further genes, each of which overrides a training setting.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Individual;

/// Values by their setting's name, such as `training.rate`.
pub type Genes = BTreeMap<String, Value>;

/// What every gene's name starts with.
pub const GENE_PREFIX: &str = "training.";

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Genome {
    #[serde(flatten)]
    pub individual: Individual,
    #[serde(default, skip_serializing_if = "Genes::is_empty")]
    pub genes: Genes,
}

impl Genome {
    /// Such as `decay=0.5 rate=0.003`; `None` without genes.
    pub fn genes_text(&self) -> Option<String> {
        let gene = |(name, value): (&String, &Value)| {
            format!("{}={}", name.trim_start_matches(GENE_PREFIX), value_text(value))
        };
        (!self.genes.is_empty()).then(|| self.genes.iter().map(gene).collect::<Vec<_>>().join(" "))
    }

    /// The genes as JSON, or no text if there are none.
    pub fn genes_json(&self) -> String {
        if self.genes.is_empty() {
            return String::new();
        }
        serde_json::to_string(&self.genes).expect("genes are JSON values")
    }

    /// The inverse of [`Self::genes_json`].
    pub fn from_json(individual: Individual, genes: &str) -> serde_json::Result<Self> {
        let genes = if genes.is_empty() { Genes::new() } else { serde_json::from_str(genes)? };
        Ok(Self { individual, genes })
    }
}

impl From<Individual> for Genome {
    fn from(individual: Individual) -> Self {
        Self { individual, genes: Genes::new() }
    }
}

impl fmt::Display for Genome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.individual)?;
        self.genes_text().map_or(Ok(()), |genes| write!(f, " {genes}"))
    }
}

/// A gene's value as one would type it.
pub fn value_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// The inverse of [`value_text`]. Spreadsheets write `TRUE`, and people `.5`.
pub fn parse_value(text: &str) -> Value {
    let text = text.trim();
    let whole = text.parse::<u64>().map(Value::from).ok();
    let real = || text.parse().ok().and_then(serde_json::Number::from_f64).map(Value::from);
    let flag = || text.to_lowercase().parse::<bool>().map(Value::from).ok();
    whole.or_else(real).or_else(flag).unwrap_or_else(|| text.into())
}
