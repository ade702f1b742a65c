//! The page that `evaluate` and `detect` write with `--report`.

use std::path::{Path, PathBuf};

use dbso_data::LabelledRows;
use dbso_evaluation::Report;
use dbso_evaluation::{Evaluation, Pictures};
use dbso_sdae::Model;

/// Where the page goes, and what it calls the model and the rows.
pub struct Page<'a> {
    pub path: &'a Path,
    pub model: &'a Path,
    pub rows: &'a [PathBuf],
}

impl Page<'_> {
    pub fn write(
        &self,
        pictures: &Pictures,
        evaluation: Option<&Evaluation>,
    ) -> anyhow::Result<()> {
        let page = Report::new(self.model, self.rows, pictures, evaluation).html();
        dbso_common::atomic_file::write(self.path, page.as_bytes())?;
        tracing::info!("wrote {}", self.path.display());
        Ok(())
    }
}

/// Evaluates `model`, and writes the `page` if there is one.
pub fn evaluate(
    model: &Model,
    rows: &LabelledRows,
    page: Option<Page>,
) -> anyhow::Result<Evaluation> {
    let Some(page) = page else { return Ok(dbso_evaluation::evaluate(model, rows)?) };
    let (evaluation, pictures) = dbso_evaluation::evaluate_with_pictures(model, rows)?;
    page.write(&pictures, Some(&evaluation))?;
    Ok(evaluation)
}
