//! Prints the rows that `--recipe paper` trains on, then those it validates on, so that a peer in
//! the benchmarks can use the same split. Usage: `split FILE SEED`

use dbso_common::Settings;
use dbso_common::settings::Recipe;
use dbso_data::prepare;

fn main() -> anyhow::Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [file, seed] = &arguments[..] else { anyhow::bail!("usage: split FILE SEED") };
    let mut settings = Settings { seed: seed.parse()?, ..Settings::defaults(Recipe::Paper) };
    settings.files.train.push(file.into());
    let split = prepare(&settings)?.data.split;
    println!("{}", serde_json::to_string(&[split.train, split.validation])?);
    Ok(())
}
