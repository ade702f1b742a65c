//! Settings from the keywords of a call in Python.

use dbso_common::Settings;

/// The settings that `changes` lead to: a JSON list of dotted names, each with its value.
pub fn settings(changes: &str) -> anyhow::Result<Settings> {
    let changes: Vec<(String, serde_json::Value)> = serde_json::from_str(changes)?;
    let layers = changes.iter().map(|(name, value)| dbso::layer(name, value));
    Ok(Settings::from_layers(layers.collect::<anyhow::Result<Vec<_>>>()?)?)
}
