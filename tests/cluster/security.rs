//! Who gets in, who does not, and where secrets go.

use std::fs;
use std::io::{ErrorKind, Read};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;

use dbso_proto::wire::{FetchRequest, Hello};
use dbso_proto::{Credentials, Link, LinkError, Ticket, dial};

use super::stand_in::{hello, run, ticket};
use crate::cluster::site::BASELINE;
use crate::support::{DEADLINE, Folder};

#[test]
fn a_wrong_secret_gets_no_data_and_a_wrong_coordinator_is_refused() {
    let site = Folder::for_search();
    let coordinator = site.coordinator("--demo");
    let right = ticket(&site);
    assert!(right.address.starts_with("127.0.0.1:"));
    let other = Credentials::generate().unwrap().ticket(right.address.clone());
    let wrong_secret = Ticket { secret: other.secret, ..right.clone() };
    let wrong_certificate = Ticket { certificate: other.certificate, ..right.clone() };
    for (ticket, error) in
        [(&wrong_secret, "wrong secret"), (&wrong_certificate, "is not the coordinator")]
    {
        ticket.write(&site.path("wrong.toml")).unwrap();
        assert!(!site.start("worker --join wrong.toml").fails(error).log.contains("waiting"));
    }
    assert!(!coordinator.log().contains("worker joined"));

    let data_sha256 = run(Link::open(&right, hello("insider", 1))).unwrap().1.data_sha256;
    let fetch = async |ticket| {
        let request = FetchRequest { data_sha256: data_sha256.clone(), offset: 0 };
        Ok::<_, LinkError>(dial(ticket).await?.fetch(request).await?.into_inner().message().await?)
    };
    assert!(matches!(run(fetch(&wrong_secret)), Err(LinkError::Refused(_))));
    assert!(matches!(run(fetch(&right)), Ok(Some(_))));
}

#[test]
fn a_worker_of_another_version_or_arithmetic_is_turned_away() {
    let site = Folder::for_search();
    let coordinator = site.coordinator("--demo");
    let sound = || hello("odd", 1);
    for (hello, reason) in [
        (
            Hello { protocol: 99, release: "9.9.9".into(), ..sound() },
            "protocol version (99, from dbso 9.9.9)",
        ),
        (Hello { arithmetic: "1/0000".into(), ..sound() }, "arithmetic (1/0000"),
        (Hello { slots: u32::MAX, ..sound() }, "slots"),
    ] {
        let refusal = run(Link::open(&ticket(&site), hello)).err();
        assert!(
            matches!(&refusal, Some(LinkError::Refused(why)) if why.contains(reason)),
            "{refusal:?}"
        );
        coordinator.logs(reason);
    }
}

#[test]
fn secrets_stay_in_their_private_files() {
    let site = Folder::for_search();
    let (coordinator, worker) = (site.coordinator("--demo"), site.worker("w"));
    let (coordinator, worker) = (coordinator.succeeds(), worker.succeeds());
    let credentials = Credentials::read(&site.path("run/credentials.toml")).unwrap();
    let secrets =
        [credentials.secret.reveal(), credentials.dashboard_token.reveal(), "PRIVATE KEY"];
    let holds = |text: &str| secrets.map(|secret| text.contains(secret));
    assert_eq!(holds(&[coordinator.log, coordinator.out, worker.log].concat()), [false; 3]);
    for file in fs::read_dir(site.path("run")).unwrap().map(Result::unwrap) {
        let expected = match file.file_name().to_str().unwrap() {
            "credentials.toml" => [true; 3],
            "join.toml" => [true, false, false],
            "dashboard.url" => [false, true, false],
            _ => [false; 3],
        };
        assert_eq!(
            holds(&String::from_utf8_lossy(&fs::read(file.path()).unwrap())),
            expected,
            "{file:?}"
        );
        let mode = file.metadata().unwrap().permissions().mode() & 0o777;
        assert!(mode == 0o600 || expected == [false; 3], "{file:?}");
    }
}

#[test]
fn credentials_made_ahead_of_time_serve_both_sides() {
    let site = Folder::for_search();
    let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let create = || {
        site.start(&format!("credentials --advertise localhost:{} --out secrets", address.port()))
    };
    create().succeeds();
    create().fails("would be overwritten");
    let worker = site.start("worker --join secrets/join.toml");
    site.coordinator(&format!("--demo --credentials secrets/credentials.toml --listen {address}"))
        .succeeds();
    worker.succeeds();
    assert!(!site.path("run/credentials.toml").exists());
    site.assert_results(&BASELINE);
}

#[test]
fn idle_strangers_are_shut_out_and_keep_no_worker_from_joining() {
    let site = Folder::for_search();
    let coordinator = site.coordinator("--demo");
    let connect = |_| TcpStream::connect(ticket(&site).address).unwrap();
    let mut strangers: Vec<_> = (0..200).map(connect).collect();
    strangers[0].set_read_timeout(Some(DEADLINE)).unwrap();
    let end = strangers[0].read_to_end(&mut Vec::new()).map_err(|error| error.kind());
    assert!(matches!(end, Ok(_) | Err(ErrorKind::ConnectionReset)), "{end:?}");
    site.worker("member").succeeds();
    coordinator.succeeds();
}
