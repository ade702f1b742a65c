//! Why a detection cannot start or go on.

use std::io;

use dbso_data::DataError;

use crate::InstructionSetError;

#[derive(Debug, thiserror::Error)]
pub enum LiveError {
    #[error(transparent)]
    Input(#[from] DataError),
    #[error("cannot write the verdicts")]
    Output(#[from] io::Error),
    #[error(transparent)]
    InstructionSet(#[from] InstructionSetError),
    #[error("{0}")]
    State(String),
    #[error("{0}")]
    Mute(String),
}
