//! Downloads public data sets, checked against their known hashes.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use dbso_common::atomic_file;
use sha2::{Digest, Sha256};
use ureq::tls::{Certificate, TlsConfig};

use crate::demo::Part;

/// Well above the size of any file that is fetched.
const MOST_BYTES: u64 = 64 << 20;
/// How long a server may stay silent.
const PATIENCE: Duration = Duration::from_secs(30);

/// A data set's training and test file at one address.
pub struct Download<'a> {
    pub address: &'a str,
    /// Each file's name and SHA-256.
    pub files: [(&'a str, &'a str); 2],
}

/// NSL-KDD by Tavallaee, Bagheri, Lu and Ghorbani (2009), from a pinned commit of a public copy.
pub const NSL_KDD: Download<'static> = Download {
    address: "https://raw.githubusercontent.com/jmnwong/NSL-KDD-Dataset/9d544d0eb9b87d7e2f43ff65733bdb644631d12f",
    files: [
        ("KDDTrain+.txt", "1b86d2f957b33082081bba410fe129b475efebcc13c9014c3f447c8271aadf95"),
        ("KDDTest+.txt", "fa46b0935342616aa83b7c2578db355b6a7aaabbc492248172c7a1e8b7ab8f84"),
    ],
};

impl Download<'_> {
    /// Puts the training and the test file into `folder`, unless they are there already.
    pub fn fetch(&self, folder: &Path, force: bool) -> anyhow::Result<[PathBuf; 2]> {
        let [train, test] = self.files;
        let fetch = |(name, hash)| {
            let url = format!(
                "{}/{}",
                self.address.trim_end_matches('/'),
                str::replace(name, '+', "%2B")
            );
            place(&folder.join(name), hash, force, || download(&url, hash))
        };
        Ok([fetch(train)?, fetch(test)?])
    }
}

/// Writes the simulated training and test flows into `folder`.
pub fn demo(folder: &Path, force: bool) -> anyhow::Result<[PathBuf; 2]> {
    let write = |part: Part| {
        let text = part.csv().into_bytes();
        place(&folder.join(part.file_name()), &sha256(&text), force, || Ok(text))
    };
    Ok([write(Part::Train)?, write(Part::Test)?])
}

/// Makes `path` a file with this `hash`. Only `force` replaces another file.
fn place(
    path: &Path,
    hash: &str,
    force: bool,
    content: impl FnOnce() -> anyhow::Result<Vec<u8>>,
) -> anyhow::Result<PathBuf> {
    let name = path.display();
    if path.is_file() {
        let found = std::fs::read(path).with_context(|| format!("cannot read {name}"))?;
        if sha256(&found) == hash {
            return Ok(path.to_owned());
        }
        ensure!(force, "{name} exists with other content; give another --out, or add --force");
    }
    std::fs::create_dir_all(atomic_file::folder_of(path))
        .with_context(|| format!("cannot create the folder of {name}"))?;
    atomic_file::check(path)?;
    atomic_file::write(path, &content()?)?;
    Ok(path.to_owned())
}

fn download(url: &str, hash: &str) -> anyhow::Result<Vec<u8>> {
    tracing::info!("downloading {url}");
    #[allow(deprecated, reason = "the files are public and checked by hash, so secrecy is moot")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder().root_certs(authorities().into());
    let agent = ureq::Agent::config_builder()
        .tls_config(tls.unversioned_rustls_crypto_provider(provider).build())
        .timeout_connect(Some(PATIENCE))
        .timeout_per_read(Some(PATIENCE))
        .build()
        .new_agent();
    let bytes = (agent.get(url).call())
        .and_then(|response| response.into_body().with_config().limit(MOST_BYTES).read_to_vec())
        .map_err(|error| {
            anyhow::anyhow!("cannot download {url}: {error}; try again, or give a --mirror")
        })?;
    let found = sha256(&bytes);
    ensure!(found == hash, "{url} has the SHA-256 {found}, not {hash}, so it was not saved");
    Ok(bytes)
}

/// The system's authorities, which a proxy or a company's mirror needs, and Mozilla's, since a bare
/// container has none.
fn authorities() -> Vec<Certificate<'static>> {
    let system = rustls_native_certs::load_native_certs().certs;
    let all = system.iter().chain(webpki_root_certs::TLS_SERVER_ROOT_CERTS);
    all.map(|der| Certificate::from_der(der).to_owned()).collect()
}

fn sha256(bytes: &[u8]) -> String {
    dbso_common::text::hex(&Sha256::digest(bytes))
}
