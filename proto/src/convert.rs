//! Between the wire's types and those of the rest of dbso.

use dbso_common::individual::IndividualError;
use dbso_common::{Individual, Outcome, Scores};

use crate::wire::{self, Empty, FromWorker, ToWorker, from_worker, report::Ending, to_worker};
use crate::{PROTOCOL_VERSION, Progress, chunks};

impl From<from_worker::Kind> for FromWorker {
    fn from(kind: from_worker::Kind) -> Self {
        Self { kind: Some(kind) }
    }
}

impl From<to_worker::Kind> for ToWorker {
    fn from(kind: to_worker::Kind) -> Self {
        Self { kind: Some(kind) }
    }
}

impl From<Outcome> for Ending {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Finished(Scores { ac_clean, ac_noise, fitness }) => {
                Self::Finished(wire::Scores { ac_clean, ac_noise, fitness })
            }
            Outcome::Stopped => Self::Stopped(Empty {}),
            Outcome::Failed(reason) => Self::Failed(reason),
        }
    }
}

impl FromWorker {
    pub fn report(attempt: u64, ending: Ending) -> Self {
        from_worker::Kind::Report(wire::Report { attempt, ending: Some(ending) }).into()
    }

    /// The messages that carry a model: its parts, then the report that seals them.
    pub fn model(attempt: u64, bytes: &[u8]) -> Vec<Self> {
        let payload = [bytes];
        let part = |chunk| wire::ModelPart { attempt, chunk: Some(chunk) };
        let parts = chunks(&payload, 0).map(|c| from_worker::Kind::ModelPart(part(c)).into());
        let seal = Ending::ModelSha256(Progress::over(&payload).sha256());
        parts.chain([Self::report(attempt, seal)]).collect()
    }
}

impl wire::Hello {
    /// This version's greeting, for a worker whose arithmetic has this version and fingerprint.
    pub fn new(name: &str, slots: usize, arithmetic: (u32, &str), instruction_set: &str) -> Self {
        Self {
            protocol: PROTOCOL_VERSION,
            release: env!("CARGO_PKG_VERSION").to_owned(),
            arithmetic: format!("{}/{}", arithmetic.0, arithmetic.1),
            name: name.to_owned(),
            slots: slots as u32,
            instruction_set: instruction_set.to_owned(),
        }
    }
}

impl wire::Start {
    pub fn new(attempt: u64, individual: Individual, cutoff: Option<f64>, model: bool) -> Self {
        let (layers, nodes) = (individual.layers() as u32, individual.nodes() as u32);
        Self { attempt, layers, nodes, masking: individual.masking().ratio(), cutoff, model }
    }

    pub fn individual(&self) -> Result<Individual, IndividualError> {
        Individual::new(self.layers as usize, self.nodes as usize, self.masking.try_into()?)
    }
}
