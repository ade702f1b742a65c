//! What a detector learns from the training rows, and the terms that this gives its score.

use dbso_data::Encoder;
use dbso_network::kernels::{InstructionSet, Tensor};
use dbso_network::layer::Layer;
use dbso_network::{FieldKind, Layout};
use serde::{Deserialize, Serialize};

use crate::observation::{Observation, Preprocessing};
use crate::terms::Term;
use crate::terms::behaviour::BehaviourTerm;
use crate::terms::density::{Density, DensityTerm};
use crate::terms::range::{RangeLimit, RangeTerm};
use crate::terms::reconstruction::ReconstructionTerm;
use crate::terms::relations::RelationsTerm;
use crate::terms::stuck::{RepeatLimits, StuckTerm};
use crate::terms::text::TextTerm;
use crate::terms::votes::classifier::{Classifier, ClassifierTerm};
use crate::terms::votes::ensemble::{Ensemble, EnsembleTerm};
use crate::terms::votes::prototypes::{Prototypes, PrototypesTerm};

/// There is a classifier or a guard. An ensemble and prototypes stand only beside both.
#[derive(Clone, Debug, PartialEq)]
pub struct Networks {
    pub preprocessing: Preprocessing,
    pub classifier: Option<Classifier>,
    pub ensemble: Option<Ensemble>,
    pub prototypes: Option<Prototypes>,
    pub guard: Option<Guard>,
    pub limits: Option<Limits>,
}

/// It knows only normal rows, and says how unlike them a row is.
#[derive(Clone, Debug, PartialEq)]
pub struct Guard {
    /// The auto-encoder.
    pub layers: Vec<Layer>,
    /// Each input's residual is multiplied by this, the inverse of its usual spread.
    pub gains: Tensor,
    pub density: Option<Density>,
}

/// Beyond these a row is an alert, whatever the networks make of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    pub ranges: Vec<RangeLimit>,
    #[serde(flatten)]
    pub repeats: RepeatLimits,
}

impl Networks {
    /// With no part yet.
    pub fn new(preprocessing: Preprocessing) -> Self {
        Self {
            preprocessing,
            classifier: None,
            ensemble: None,
            prototypes: None,
            guard: None,
            limits: None,
        }
    }

    /// The terms of the score, ready for a stream. The first vote explains the alerts of all.
    pub fn terms<'a>(
        &'a self,
        set: InstructionSet,
        encoder: &'a Encoder,
        layout: &'a Layout,
    ) -> Vec<Box<dyn Term + 'a>> {
        let mut terms: Vec<Box<dyn Term>> = Vec::new();
        if let Some(classifier) = &self.classifier {
            if let Some(ensemble) = &self.ensemble {
                terms.push(Box::new(EnsembleTerm::new(set, layout, ensemble, &classifier.usual)));
            }
            terms.push(Box::new(ClassifierTerm::new(set, layout, classifier)));
        }
        if let Some(prototypes) = &self.prototypes {
            terms.push(Box::new(PrototypesTerm::new(set, prototypes, self.units())));
        }
        if let Some(Guard { layers, gains, density }) = &self.guard {
            let reconstruction = || ReconstructionTerm::new(set, layout, layers, gains);
            if let Some(density) = density {
                terms.push(Box::new(DensityTerm::new(set, layout, density, reconstruction())));
            }
            terms.push(Box::new(reconstruction()));
            if let Some(density) =
                density.as_ref().filter(|it| it.relations.iter().any(Option::is_some))
            {
                terms.push(Box::new(RelationsTerm::new(set, layout, density, encoder.machine())));
            }
            let columns = encoder.text_columns();
            if !columns.is_empty() {
                terms.push(Box::new(TextTerm { layout, columns }));
            }
        }
        if let Some(Limits { ranges, repeats }) = &self.limits {
            if !ranges.is_empty() {
                terms.push(Box::new(RangeTerm::new(layout, ranges)));
            }
            terms.push(Box::new(StuckTerm::new(repeats, encoder, layout)));
            if encoder.keys().is_some() {
                terms.push(Box::new(BehaviourTerm(layout)));
            }
        }
        terms
    }

    /// Room for the rows that the terms judge.
    pub fn observation<'a>(&'a self, set: InstructionSet, layout: &'a Layout) -> Observation<'a> {
        let autoencoder = self.guard.as_ref().map(|guard| &guard.layers[..]);
        Observation::new(set, layout, self.units(), &self.preprocessing, autoencoder)
    }

    fn classifying(&self) -> impl Iterator<Item = &Vec<Layer>> {
        let members = self.ensemble.iter().flat_map(|ensemble| &ensemble.members);
        self.classifier.iter().map(|net| &net.layers).chain(members.map(|net| &net.layers))
    }

    /// The inputs of each network's first layer.
    fn first_inputs(&self) -> impl Iterator<Item = usize> {
        let stacks = self.classifying().chain(self.guard.iter().map(|guard| &guard.layers));
        stacks.map(|layers| layers[0].inputs())
    }

    fn units(&self) -> usize {
        self.first_inputs().max().unwrap_or(0)
    }

    /// Whether there is a whole detector here, all of whose parts take the `encoder`'s inputs and
    /// tell the same classes apart.
    pub fn fits(&self, encoder: &Encoder) -> bool {
        let layout = encoder.layout();
        let mut classes = Vec::from_iter(
            self.classifying().filter_map(|layers| layers.last()).map(Layer::outputs),
        );
        let mut inputs = Vec::from_iter(self.first_inputs());
        classes.dedup();
        inputs.dedup();
        let has_both = self.classifier.is_some() && self.guard.is_some();
        let mut positions = self.ensemble.iter().flat_map(|ensemble| &ensemble.positions);
        let is_number = |limit: &RangeLimit| {
            layout
                .fields()
                .get(limit.column)
                .is_some_and(|(field, _)| field.kind == FieldKind::Number)
        };
        let suit = |Limits { ranges, repeats }: &Limits| {
            self.guard.is_some()
                && ranges.iter().all(is_number)
                && repeats.suit(encoder, self.history())
        };
        let flagged = layout.inputs() + layout.fields().len();
        classes.len() <= 1
            && (inputs == [layout.inputs()] || inputs == [flagged])
            && (has_both || self.ensemble.is_none() && self.prototypes.is_none())
            && positions.all(|position| position.input < layout.inputs())
            && self.prototypes.iter().all(|prototypes| prototypes.suit(layout.inputs()))
            && self.density().is_none_or(|it| it.relations.len() <= encoder.machines().len().max(1))
            && self.preprocessing.suits(&layout)
            && self.limits.iter().all(suit)
    }

    /// The rows before a row that its signals depend on.
    pub fn history(&self) -> usize {
        self.density().and_then(|it| it.dynamics.as_ref()).map_or(0, |dynamics| dynamics.history)
    }

    pub fn density(&self) -> Option<&Density> {
        self.guard.as_ref()?.density.as_ref()
    }
}
