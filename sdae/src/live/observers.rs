//! The callbacks that are shown each block of verdicts, beside the records or in their place.

use dbso_network::Cells;

use super::verdicts::Verdicts;

type OfVerdicts = Box<dyn Fn(&Verdicts) + Send + Sync>;
type OfCells = Box<dyn Fn(&Verdicts, Cells) + Send + Sync>;

#[derive(Default)]
pub(super) struct Observers {
    pub of_verdicts: Option<OfVerdicts>,
    /// It also gets the raw cells, which costs a copy of them.
    pub of_cells: Option<OfCells>,
}

impl Observers {
    /// A copy of raw `cells` if an observer wants them, since the detector scales them in place.
    pub fn copy_if_wanted(&self, cells: &Cells) -> Option<Cells> {
        self.of_cells.is_some().then(|| cells.clone())
    }

    pub fn notify(&self, block: &Verdicts, cells: Option<Cells>) {
        if let Some(observer) = &self.of_verdicts {
            observer(block);
        }
        if let Some((observer, cells)) = self.of_cells.as_ref().zip(cells) {
            observer(block, cells);
        }
    }
}
