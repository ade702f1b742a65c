//! Commands that make, judge or convert one model.

mod calibrate;
mod compare;
mod evaluate;
mod export;
mod train;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    Train(train::Args),
    Evaluate(evaluate::Args),
    Calibrate(calibrate::Args),
    Compare(compare::Args),
    Export(export::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        dbso_sdae::instruction_set()?;
        match self {
            Self::Train(args) => train::run(args),
            Self::Evaluate(args) => evaluate::run(args),
            Self::Calibrate(args) => calibrate::run(args),
            Self::Compare(args) => compare::run(args),
            Self::Export(args) => export::run(args),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}
