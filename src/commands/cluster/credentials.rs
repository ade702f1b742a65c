//! `dbso credentials`.

use std::path::PathBuf;

use dbso_coordinator::create_credentials;

use crate::destination::Overwrite;

/// Create a cluster's credentials ahead of time, for an orchestrator to hand out
#[derive(clap::Args)]
#[command(after_help = "Example:
  dbso credentials --advertise head-node:7400 --out secrets
  dbso coordinator --credentials secrets/credentials.toml --listen 0.0.0.0:7400 --demo
  dbso worker --join secrets/join.toml")]
pub struct Credentials {
    /// The address that workers will dial
    #[arg(long, value_name = "HOST:PORT")]
    advertise: String,
    /// The folder for credentials.toml and join.toml
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    overwrite: Overwrite,
}

impl Credentials {
    pub fn run(self) -> anyhow::Result<()> {
        let [coordinator, workers] =
            create_credentials(&self.out, &self.advertise, self.overwrite.force)?;
        tracing::info!(?coordinator, ?workers, "credentials created");
        Ok(())
    }
}
