//! The names behind the indices in an assessment.

use crate::{Assessment, Model};

/// A model's columns and attack types. The last type is `unknown`, if there are any.
pub struct Names<T> {
    pub columns: Vec<T>,
    pub attack_types: Vec<T>,
}

impl<T> Names<T> {
    pub fn new(model: &Model, spell: impl Fn(&str) -> T) -> Self {
        let types = model.attack_types();
        let types = types.iter().map(String::as_str).chain(types.first().map(|_| "unknown"));
        Self {
            columns: model.encoder().columns().iter().map(|column| spell(&column.name)).collect(),
            attack_types: types.map(spell).collect(),
        }
    }

    pub fn attack_type(&self, alert: &Assessment) -> Option<&T> {
        let likely = alert.attack_type.and_then(|index| self.attack_types.get(usize::from(index)));
        likely.or(self.attack_types.last())
    }

    pub fn columns(&self, alert: &Assessment) -> [Option<&T>; 3] {
        alert.columns.map(|column| self.columns.get(column? as usize))
    }
}
