//! A host that does more than its baseline allows, such as a beacon or a sweep of ordinary flows.
//!
//! That takes the rows before, so the stream has already worked it out, and a row's last cell says how
//! many times its limit the host has reached.

use dbso_network::Layout;
use dbso_network::kernels::Strip;

use super::{Blame, Kind, Term};
use crate::graph::Value;
use crate::observation::{Observation, ObservationGraph};

/// Behaviour at this many times its limit scores as an absurd value does.
const WILD_EXCESS: f32 = 4.0;

pub struct BehaviourTerm<'a>(pub &'a Layout);

impl BehaviourTerm<'_> {
    pub const NAME: &'static str = "behaviour";
}

impl Term for BehaviourTerm<'_> {
    fn name(&self) -> &'static str {
        Self::NAME
    }

    fn kind(&self) -> Kind {
        Kind::Limit
    }

    fn overrules_votes(&self) -> bool {
        false
    }

    fn values(&mut self, rows: &Observation) -> Strip {
        rows.loader.target[self.0.inputs() - 1].map(|excess| excess.max(0.0) / WILD_EXCESS)
    }

    fn graph<'g>(&self, rows: &ObservationGraph<'g>) -> Value<'g> {
        rows.seen.target.pick([self.0.inputs() - 1]).or_zero().at_least(0.0) / WILD_EXCESS
    }

    fn blame(&self, _rows: &Observation, _lane: usize) -> Blame {
        let mut parts = vec![0.0; self.0.fields().len() - 1];
        parts.push(1.0);
        Blame { parts, ..Blame::default() }
    }
}
