//! Training data as the bytes that a worker is sent: a JSON preamble, then the arrays as they lie
//! in memory.

use std::borrow::Cow;
use std::io::Read;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use serde::{Deserialize, Serialize};

use super::{Split, TrainingData};
use crate::{DataError, Encoder};
use dbso_network::cells::UNKNOWN_CATEGORY;
use dbso_network::{Cells, FieldKind};

const _: () = assert!(cfg!(target_endian = "little"), "the arrays are sent as little-endian");

const MAGIC: &[u8; 8] = b"dbsodat3";

#[derive(Serialize, Deserialize)]
struct Preamble<'a> {
    encoder: Cow<'a, Encoder>,
    attack_types: Cow<'a, [String]>,
    rows: u32,
    split: [u32; 4],
    file_starts: Cow<'a, [u32]>,
    starts: Cow<'a, [u32]>,
    times: u32,
}

impl TrainingData {
    /// The wire form, as parts to send one after another.
    pub fn byte_parts(&self) -> Vec<Cow<'_, [u8]>> {
        let preamble = Preamble {
            encoder: Cow::Borrowed(&self.encoder),
            attack_types: Cow::Borrowed(&self.attack_types),
            rows: self.classes.len() as u32,
            split: self.split.lists().map(|rows| rows.len() as u32),
            file_starts: Cow::Borrowed(&self.file_starts),
            starts: Cow::Borrowed(self.cells.starts()),
            times: self.times.len() as u32,
        };
        let json = serde_json::to_vec(&preamble).expect("the preamble is valid JSON");
        let start = [MAGIC, &(json.len() as u64).to_le_bytes(), &json[..]].concat();
        let mut parts = vec![start.into()];
        parts.extend([cast_slice(self.cells.values()), cast_slice(&self.classes)].map(Cow::from));
        parts.extend(self.split.lists().map(|rows| Cow::from(cast_slice::<_, u8>(rows))));
        parts.push(cast_slice(&self.times).into());
        parts
    }

    /// Reads and checks the wire form.
    pub fn read_from(mut bytes: impl Read) -> Result<Self, DataError> {
        read(&mut bytes)
            .map_err(|cause| DataError(format!("the training data is damaged: {cause}")))
    }

    fn is_sound(&self) -> bool {
        let kinds: Vec<_> =
            self.encoder.columns().iter().map(|column| column.field().kind).collect();
        let fits = |(&cell, kind): (&f32, &FieldKind)| match *kind {
            FieldKind::Number => !cell.is_infinite(),
            FieldKind::Category(count) => {
                cell.is_nan()
                    || (UNKNOWN_CATEGORY..count as f32).contains(&cell)
                        && cell == cell as i32 as f32
            }
        };
        let in_order = |rows: &[u32]| {
            rows.is_sorted_by(|a, b| a < b)
                && rows.last().is_none_or(|&last| (last as usize) < self.classes.len())
        };
        self.cells.values().chunks_exact(kinds.len()).all(|row| row.iter().zip(&kinds).all(fits))
            && self.classes.iter().all(|&class| usize::from(class) <= self.attack_types.len())
            && self.split.lists().into_iter().all(|rows| in_order(rows))
            && self.file_starts.first() == Some(&0)
            && in_order(&self.file_starts)
            && in_order(self.cells.starts())
            && !self.split.train.is_empty()
            && !self.split.validation.is_empty()
    }
}

fn read(bytes: &mut impl Read) -> Result<TrainingData, Box<dyn std::error::Error>> {
    if array::<u8>(bytes, MAGIC.len())? != MAGIC {
        return Err("it is not in this version's format".into());
    }
    let length = array::<u64>(bytes, 1)?[0];
    let preamble: Preamble<'_> = serde_json::from_slice(&array(bytes, length.try_into()?)?)?;
    let rows = preamble.rows as usize;
    let width = preamble.encoder.columns().len();
    let cells = Cells::new(width, array(bytes, rows.saturating_mul(width))?)
        .with_starts(preamble.starts.into_owned());
    let classes = array(bytes, rows)?;
    let [train, validation, calibration, spare] = preamble.split.map(|n| array(bytes, n as usize));
    let data = TrainingData {
        encoder: preamble.encoder.into_owned(),
        cells,
        classes,
        attack_types: preamble.attack_types.into_owned(),
        split: Split {
            train: train?,
            validation: validation?,
            calibration: calibration?,
            spare: spare?,
        },
        file_starts: preamble.file_starts.into_owned(),
        times: array(bytes, preamble.times as usize)?,
    };
    if bytes.read(&mut [0])? > 0 || !data.is_sound() {
        return Err("its parts do not fit together".into());
    }
    Ok(data)
}

/// Memory is touched only as bytes arrive, so a false `count` costs none.
fn array<T: Pod>(bytes: &mut impl Read, count: usize) -> std::io::Result<Vec<T>> {
    let mut values = Vec::new();
    values.try_reserve_exact(count)?;
    while values.len() < count {
        let start = values.len();
        values.resize(count.min(start + (1 << 16)), T::zeroed());
        bytes.read_exact(cast_slice_mut(&mut values[start..]))?;
    }
    Ok(values)
}
