//! The settings of one job: a run's own, changed by genes, for a pilot or for a rerun.

use rand::RngExt;
use serde_json::{Map, Value};

use super::{SettingsError, TrainingSettings, TrialSettings};
use crate::genome::{GENE_PREFIX, Genes};
use crate::job::PILOT_EFFORT;
use crate::random::stream;

/// Further mixtures add little but time. A series needs one of each of its two kinds.
const PILOT_MIXTURES: usize = 2;

impl TrainingSettings {
    /// The value of the setting that the gene `name` overrides.
    pub fn gene(&self, name: &str) -> Option<Value> {
        self.by_name().remove(name.strip_prefix(GENE_PREFIX)?)
    }

    /// These settings with `genes` in force, which must be possible values.
    pub fn with_genes(&self, genes: &Genes) -> Result<Self, SettingsError> {
        if genes.is_empty() {
            return Ok(self.clone());
        }
        let changed = self.with_unchecked(genes)?;
        changed.check()?;
        Ok(changed)
    }

    /// Whether the setting `name` takes fractions.
    pub(crate) fn is_real(&self, name: &str) -> bool {
        self.with_unchecked(&[(name.to_owned(), 0.5.into())].into()).is_ok()
    }

    fn with_unchecked(&self, genes: &Genes) -> Result<Self, SettingsError> {
        let mut settings = self.by_name();
        for (name, value) in genes {
            settings.insert(name.trim_start_matches(GENE_PREFIX).to_owned(), value.clone());
        }
        serde_json::from_value(settings.into()).map_err(|error| SettingsError(error.to_string()))
    }

    fn by_name(&self) -> Map<String, Value> {
        match serde_json::to_value(self) {
            Ok(Value::Object(settings)) => settings,
            _ => unreachable!("the settings are a struct of plain values"),
        }
    }
}

impl TrialSettings {
    pub fn with_genes(&self, genes: &Genes) -> Result<Self, SettingsError> {
        Ok(Self { training: self.training.with_genes(genes)?, ..self.clone() })
    }

    /// The same training cut short, which shows early whether an individual is poor.
    pub fn for_pilot(&self) -> Self {
        let shortened = |epochs: usize| Some((epochs as f64 * PILOT_EFFORT).ceil() as usize);
        let mut pilot = self.clone();
        pilot.training.pretrain_epochs = shortened(self.training.pretrain_epochs());
        pilot.training.finetune_epochs = shortened(self.training.finetune_epochs());
        pilot.training.guard_epochs = shortened(self.training.guard_epochs());
        pilot.training.member_epochs = shortened(self.training.member_epochs());
        pilot.training.mixtures = Some(self.training.mixtures().min(PILOT_MIXTURES));
        pilot
    }

    /// The same with a seed that no trial had. All finalists share the seed of a `round`.
    pub fn for_rerun(&self, round: usize) -> Self {
        Self { seed: stream(self.seed, "rerun", &[round as u64]).random(), ..self.clone() }
    }
}
