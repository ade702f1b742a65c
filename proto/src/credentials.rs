//! What proves each side to the other: the coordinator's certificate and the workers' secret.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use dbso_common::atomic_file;
use rustls::pki_types::{CertificateDer, pem::PemObject};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;
use tonic::transport::{Certificate, ClientTlsConfig, Endpoint, Identity, ServerTlsConfig};

/// The name in every certificate. Workers trust one certificate, so host names need not match.
const SERVER_NAME: &str = "dbso-coordinator";

#[derive(Debug, thiserror::Error)]
pub enum CredentialsError {
    #[error("cannot read {}: {}", .0.display(), .1)]
    Unreadable(PathBuf, std::io::Error),
    #[error("cannot use {}: {}", .0.display(), .1)]
    Invalid(PathBuf, String),
    #[error("the certificate or key in the credentials file is damaged, or they are not a pair")]
    Mismatched,
    #[error("cannot create credentials: {0}")]
    Creation(String),
    #[error(transparent)]
    Unwritable(std::io::Error),
}

/// A random word that has no `Display`, so that it cannot slip into a log.
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Secret(String);

impl Secret {
    fn generate() -> Result<Self, CredentialsError> {
        let mut bytes = [0; 32];
        getrandom::fill(&mut bytes).map_err(creation)?;
        Ok(Self(dbso_common::text::hex(&bytes)))
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }

    /// Compares in constant time.
    pub fn is(&self, offered: &[u8]) -> bool {
        self.0.as_bytes().ct_eq(offered).into()
    }

    /// Whether the value of an `authorization` header carries this secret.
    pub fn authorises(&self, header: &[u8]) -> bool {
        header.strip_prefix(b"Bearer ").is_some_and(|offered| self.is(offered))
    }
}

impl TryFrom<String> for Secret {
    type Error = &'static str;

    fn try_from(word: String) -> Result<Self, Self::Error> {
        let sound = word.len() >= 32 && word.bytes().all(|byte| byte.is_ascii_alphanumeric());
        sound.then_some(Self(word)).ok_or("a secret is at least 32 letters and digits")
    }
}

impl PartialEq for Secret {
    fn eq(&self, other: &Self) -> bool {
        self.is(other.0.as_bytes())
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}

/// The coordinator's side: the content of `credentials.toml`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Credentials {
    /// What workers must show.
    pub secret: Secret,
    /// What opens the live page.
    pub dashboard_token: Secret,
    certificate: String,
    key: String,
}

impl Credentials {
    pub fn generate() -> Result<Self, CredentialsError> {
        let made = rcgen::generate_simple_self_signed([SERVER_NAME.into()]).map_err(creation)?;
        Ok(Self {
            secret: Secret::generate()?,
            dashboard_token: Secret::generate()?,
            certificate: made.cert.pem(),
            key: made.signing_key.serialize_pem(),
        })
    }

    pub fn read(path: &Path) -> Result<Self, CredentialsError> {
        read(path)
    }

    pub fn write(&self, path: &Path) -> Result<(), CredentialsError> {
        write(path, "For the coordinator only. Keep it private.", self)
    }

    /// What a worker needs to reach this coordinator at `address`.
    pub fn ticket(&self, address: String) -> Ticket {
        let secret = self.secret.clone();
        let certificate = self.certificate.clone();
        Ticket { address, finished: false, secret, certificate }
    }

    pub fn tls(&self) -> ServerTlsConfig {
        ServerTlsConfig::new().identity(Identity::from_pem(&self.certificate, &self.key))
    }
}

/// The workers' side: the content of `join.toml`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ticket {
    /// `HOST:PORT`.
    pub address: String,
    /// Tells a worker that missed the end of the search not to wait.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub finished: bool,
    pub secret: Secret,
    pub certificate: String,
}

impl Ticket {
    pub fn read(path: &Path) -> Result<Self, CredentialsError> {
        let ticket: Self = read(path)?;
        ticket.endpoint().map_err(|reason| CredentialsError::Invalid(path.into(), reason))?;
        Ok(ticket)
    }

    pub fn write(&self, path: &Path) -> Result<(), CredentialsError> {
        write(path, "Whoever has this file can fetch the training data. Keep it private.", self)
    }

    pub(crate) fn endpoint(&self) -> Result<Endpoint, String> {
        let endpoint = Endpoint::from_shared(format!("https://{}", self.address)).ok();
        let endpoint = endpoint.filter(|endpoint| endpoint.uri().port().is_some());
        let endpoint = endpoint.ok_or_else(|| format!("{:?} is not HOST:PORT", self.address))?;
        let trusted = Certificate::from_pem(&self.certificate);
        let tls = ClientTlsConfig::new().ca_certificate(trusted).domain_name(SERVER_NAME);
        let pem = CertificateDer::from_pem_slice(self.certificate.as_bytes());
        let secured = pem.ok().and_then(|_| endpoint.tls_config(tls).ok());
        secured.ok_or_else(|| "its certificate is damaged".to_owned())
    }
}

fn creation(error: impl Display) -> CredentialsError {
    CredentialsError::Creation(error.to_string())
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<T, CredentialsError> {
    let text = std::fs::read_to_string(path)
        .map_err(|error| CredentialsError::Unreadable(path.into(), error))?;
    // The error's full text would quote the offending line, which may hold a secret.
    toml::from_str(&text).map_err(|e| CredentialsError::Invalid(path.into(), e.message().into()))
}

fn write(path: &Path, note: &str, content: &impl Serialize) -> Result<(), CredentialsError> {
    let text = format!("# {note}\n{}", toml::to_string(content).map_err(creation)?);
    atomic_file::write_private(path, text.as_bytes()).map_err(CredentialsError::Unwritable)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_whole_secret_authorises() {
        let secret = Secret::generate().unwrap();
        let header = format!("Bearer {}", secret.reveal());
        assert!(secret.authorises(header.as_bytes()));
        for wrong in ["", "Bearer ", &header[..header.len() - 1], secret.reveal()] {
            assert!(!secret.authorises(wrong.as_bytes()));
        }
    }

    #[test]
    fn a_broken_join_file_is_explained_without_its_secret() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("join.toml");
        let ticket = Credentials::generate().unwrap().ticket("localhost:7000".into());
        ticket.write(&path).unwrap();
        assert_eq!(Ticket::read(&path).unwrap(), ticket);
        let text = std::fs::read_to_string(&path).unwrap();
        let secret = ticket.secret.reveal();
        assert!(!text.contains("PRIVATE KEY") && !format!("{ticket:?}").contains(secret));
        for (from, to, explanation) in [
            (&*format!("{secret}\""), secret, "string"),
            (secret, "short", "at least 32"),
            (":7000", "", "HOST:PORT"),
            ("BEGIN CERT", "BEGIN", "certificate"),
        ] {
            std::fs::write(&path, text.replace(from, to)).unwrap();
            let message = Ticket::read(&path).unwrap_err().to_string();
            assert!(message.contains(explanation) && !message.contains(secret), "{message}");
        }
    }
}
