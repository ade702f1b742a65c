//! `trials.csv`: a row for each trial.

use std::collections::HashMap;
use std::io;
use std::path::Path;

use dbso_common::genome::{GENE_PREFIX, parse_value, value_text};
use dbso_common::space::SHAPE;
use dbso_common::text::defused;
use dbso_common::{Genome, Individual};

use super::board::{Snapshot, TrialRow};
use crate::{Error, folder};

/// A column for each further gene follows.
const HEADER: &str =
    "trial,generation,layers,nodes,masking,ac_clean,ac_noise,fitness,state,worker,seconds,weights";

pub fn render(snapshot: &Snapshot) -> io::Result<Vec<u8>> {
    let genes = || snapshot.space[SHAPE.len()..].iter().map(|axis| axis.name.as_str());
    let mut table = csv::WriterBuilder::new().has_headers(false).from_writer(Vec::new());
    table.write_record(HEADER.split(',').chain(genes()))?;
    for row in &snapshot.trials {
        let TrialRow { trial, generation, genome, weights, scores, state, worker, seconds, .. } =
            row;
        let individual = genome.individual;
        table.serialize((
            (trial, generation, individual.layers(), individual.nodes(), individual.masking()),
            scores.map(|scores| scores.ac_clean),
            scores.map(|scores| scores.ac_noise),
            scores.map(|scores| scores.fitness),
            state,
            worker.as_deref().map(defused),
            format!("{seconds:.3}"),
            weights,
            genes().map(|name| value_text(&genome.genes[name])).collect::<Vec<_>>(),
        ))?;
    }
    table.into_inner().map_err(|error| error.into_error())
}

pub struct RecordedTrial {
    pub genome: Genome,
    /// None unless it finished.
    pub fitness: Option<f64>,
}

/// Trial `number` of the run in `folder`, whichever version wrote it, and whether or not it has ended.
pub fn read_trial(folder: &Path, number: usize) -> Result<RecordedTrial, Error> {
    let path = folder.join(folder::TRIALS);
    find(&path, number).map_err(|cause| Error::NoTrial(path, number, cause.to_string()))
}

fn find(path: &Path, number: usize) -> Result<RecordedTrial, Box<dyn std::error::Error>> {
    let number = number.to_string();
    for row in csv::Reader::from_path(path)?.into_deserialize::<HashMap<String, String>>() {
        let row = row?;
        let cell = |name: &str| {
            row.get(name)
                .ok_or(format!("it has no column `{name}`, so it is not as the search wrote it"))
        };
        if *cell("trial")? != number {
            continue;
        }
        let [layers, nodes, masking] = SHAPE.map(cell);
        let individual: Individual = format!("{},{},{}", layers?, nodes?, masking?).parse()?;
        let genes = row.iter().filter(|(name, _)| name.starts_with(GENE_PREFIX));
        let genes = genes.map(|(name, text)| (name.clone(), parse_value(text))).collect();
        let fitness = cell("fitness")?.parse().ok();
        return Ok(RecordedTrial { genome: Genome { individual, genes }, fitness });
    }
    Err("no trial of that number has ended".into())
}
