//! Between the wire's types and those of the rest of dbso.

use dbso_common::job::{Job, Product};
use dbso_common::{Genome, Individual, Masking, Outcome, Scores};

use crate::wire::report::Ending;
use crate::wire::{self, Empty, FromWorker, ToWorker, from_worker, start, to_worker};
use crate::{Incoming, PROTOCOL_VERSION, Transfer, chunks, one_line};

/// The most characters of a failure's reason that are kept.
const REASON_LIMIT: usize = 500;

/// Something that no sound peer would send.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Senseless(pub String);

impl Senseless {
    pub fn message() -> Self {
        Self("it sent a message that makes no sense here".into())
    }

    fn because(cause: impl ToString) -> Self {
        Self(cause.to_string())
    }
}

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

/// One attempt at a job.
#[derive(Clone, Debug, PartialEq)]
pub struct Order {
    pub attempt: u64,
    pub genome: Genome,
    pub job: Job,
}

impl Order {
    /// The parts of its members, if it has any, and then its start.
    pub fn messages(&self) -> Vec<to_worker::Kind> {
        let members = if let Job::Model { members } = &self.job { &members[..] } else { &[] };
        let job = match self.job {
            Job::Trial { cutoff } => start::Job::Trial(wire::Trial { cutoff }),
            Job::Rerun { round } => start::Job::Rerun(round as u32),
            Job::Member { index } => start::Job::Member(index as u32),
            Job::Model { .. } => start::Job::Model(wire::Model {
                members: members.iter().map(|member| member.len() as u64).collect(),
            }),
        };
        let individual = self.genome.individual;
        let start = wire::Start {
            attempt: self.attempt,
            layers: individual.layers() as u32,
            nodes: individual.nodes() as u32,
            masking: individual.masking().ratio(),
            genes: self.genome.genes_json(),
            job: Some(job),
        };
        let parts = parts(self.attempt, members).map(to_worker::Kind::Part);
        parts.chain([to_worker::Kind::Start(start)]).collect()
    }

    pub fn read(start: wire::Start, incoming: &mut Incoming) -> Result<Self, Senseless> {
        let masking = Masking::try_from(start.masking).map_err(Senseless::because)?;
        let individual = Individual::new(start.layers as usize, start.nodes as usize, masking)
            .map_err(Senseless::because)?;
        let genome = Genome::from_json(individual, &start.genes).map_err(Senseless::because)?;
        let job = match start.job.ok_or_else(Senseless::message)? {
            start::Job::Trial(wire::Trial { cutoff }) => Job::Trial { cutoff },
            start::Job::Rerun(round) => Job::Rerun { round: round as usize },
            start::Job::Member(index) => Job::Member { index: index as usize },
            start::Job::Model(wire::Model { members: sizes }) => {
                let (_, bytes) = incoming.take(start.attempt);
                let mut rest = &bytes[..];
                let member = |size| rest.split_off(..size as usize).map(Into::into);
                let members: Option<_> = sizes.into_iter().map(member).collect();
                Job::Model { members: members.ok_or_else(Senseless::message)? }
            }
        };
        Ok(Self { attempt: start.attempt, genome, job })
    }
}

impl FromWorker {
    /// The report of an attempt that made nothing.
    pub fn report(attempt: u64, ending: Ending) -> Self {
        let report = wire::Report { attempt, ending: Some(ending), ..Default::default() };
        from_worker::Kind::Report(report).into()
    }

    /// The parts of the `product`'s payload, if it has one, and then the report that seals them.
    pub fn delivery(attempt: u64, product: &Product) -> Vec<Self> {
        let (ending, payload) = match product {
            Product::Outcome { outcome, .. } => match outcome {
                Outcome::Finished(scores) => (Ending::Finished((*scores).into()), &[][..]),
                Outcome::Stopped => (Ending::Stopped(Empty {}), &[][..]),
                Outcome::Failed(reason) => (Ending::Failed(reason.clone()), &[][..]),
            },
            Product::Validated { scores, predictions } => {
                (Ending::Validated((*scores).into()), &predictions[..])
            }
            Product::Member(bytes) => (Ending::Member(Empty {}), &bytes[..]),
            Product::Model(bytes) => (Ending::Model(Empty {}), &bytes[..]),
        };
        let payload = [payload];
        let report = from_worker::Kind::Report(wire::Report {
            attempt,
            ending: Some(ending),
            sha256: Transfer::over(&payload).sha256(),
            pilot: if let Product::Outcome { pilot, .. } = product { *pilot } else { None },
        });
        let parts = parts(attempt, &payload).map(from_worker::Kind::Part);
        parts.chain([report]).map(Into::into).collect()
    }
}

/// How an attempt ended.
#[derive(Clone, Debug, PartialEq)]
pub enum Report {
    Made(Product),
    Panicked(String),
    Cancelled,
}

impl Report {
    pub fn read(report: wire::Report, incoming: &mut Incoming) -> Result<Self, Senseless> {
        let wire::Report { attempt, ending, sha256, pilot } = report;
        let (found, bytes) = incoming.take(attempt);
        let payload = || match found == sha256 {
            true => Ok(bytes.into()),
            false => Err(Senseless::because("what it sent does not match its hash")),
        };
        if let Some(pilot) = pilot.filter(|pilot| !(0.0..=1.0).contains(pilot)) {
            return Err(Senseless(format!("its pilot's fitness {pilot} is impossible")));
        }
        let ended = |outcome| Product::Outcome { outcome, pilot };
        Ok(Self::Made(match ending.ok_or_else(Senseless::message)? {
            Ending::Finished(scores) => ended(Outcome::Finished(scores.try_into()?)),
            Ending::Stopped(_) => ended(Outcome::Stopped),
            Ending::Failed(reason) => ended(Outcome::Failed(one_line(&reason, REASON_LIMIT))),
            Ending::Validated(scores) => {
                Product::Validated { scores: scores.try_into()?, predictions: payload()? }
            }
            Ending::Member(_) => Product::Member(payload()?),
            Ending::Model(_) => Product::Model(payload()?),
            Ending::Panicked(why) => return Ok(Self::Panicked(one_line(&why, REASON_LIMIT))),
            Ending::Cancelled(_) => return Ok(Self::Cancelled),
        }))
    }
}

impl From<Scores> for wire::Scores {
    fn from(Scores { ac_clean, ac_noise, fitness }: Scores) -> Self {
        Self { ac_clean, ac_noise, fitness }
    }
}

impl TryFrom<wire::Scores> for Scores {
    type Error = Senseless;

    fn try_from(scores: wire::Scores) -> Result<Self, Senseless> {
        let wire::Scores { ac_clean, ac_noise, fitness } = scores;
        // The fitness is a weighted mean of the two accuracies.
        let between = ac_clean.min(ac_noise) - 1e-9..=ac_clean.max(ac_noise) + 1e-9;
        let shares = [ac_clean, ac_noise].iter().all(|share| (0.0..=1.0).contains(share));
        if shares && between.contains(&fitness) {
            return Ok(Self { ac_clean, ac_noise, fitness });
        }
        Err(Senseless(format!("its scores {ac_clean}, {ac_noise} and {fitness} are impossible")))
    }
}

fn parts<P: AsRef<[u8]>>(attempt: u64, payload: &[P]) -> impl Iterator<Item = wire::Part> {
    chunks(payload, 0).map(move |chunk| wire::Part { attempt, chunk: Some(chunk) })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::CHUNK_SIZE;

    #[test]
    fn an_order_arrives_with_its_genes_and_members() {
        let genome = Genome::from_json(Individual::PAPER, r#"{"training.rate":0.003}"#).unwrap();
        let members = vec![vec![1; CHUNK_SIZE + 5].into(), vec![2; 7].into()];
        let order = Order { attempt: 9, genome, job: Job::Model { members } };
        let mut incoming = Incoming::default();
        let arrived = order.messages().into_iter().find_map(|message| match message {
            to_worker::Kind::Part(part) => incoming.accept(part).err().map(Err),
            to_worker::Kind::Start(start) => Some(Order::read(start, &mut incoming)),
            _ => None,
        });
        assert!(arrived == Some(Ok(order)));
    }
}
