//! Addresses to listen on and to dial.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};

use tokio::net::{TcpListener, TcpSocket};

use crate::Error;

/// Room for a whole cluster to dial at once.
const BACKLOG: u32 = 4096;

/// `HOST` or `HOST:PORT`, with an IPv6 host in brackets.
#[derive(Debug, PartialEq)]
pub struct Address {
    host: String,
    pub port: Option<u16>,
}

impl Default for Address {
    fn default() -> Self {
        Self { host: Ipv4Addr::LOCALHOST.to_string(), port: None }
    }
}

impl Address {
    pub fn parse(text: &str) -> Result<Self, Error> {
        let bad = || Error::Address(text.into(), "HOST or HOST:PORT, with IPv6 in brackets");
        let (host, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((host, port)) => (host, Some(port.parse().map_err(|_| bad())?)),
            None => (text, None),
        };
        let sound = match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
            Some(inner) => inner.parse::<Ipv6Addr>().is_ok(),
            // A bare number is a port that lacks its host, although resolvers take it for one.
            None => {
                host.bytes().all(|c| c.is_ascii_alphanumeric() || b".-_".contains(&c))
                    && !host.bytes().all(|c| c.is_ascii_digit())
            }
        };
        let port = port.filter(|&port| port != 0);
        sound.then(|| Self { host: host.into(), port }).ok_or_else(bad)
    }

    /// Without a port of its own it takes `last_port`, or a free one if that is taken.
    pub fn listen(&self, last_port: u16) -> Result<TcpListener, Error> {
        let listener = self.bind(last_port).or_else(|_| self.bind(0));
        listener.map_err(|error| Error::Listen(self.or_port(0), error))
    }

    /// `HOST:PORT`, with `port` if it has none of its own.
    pub fn or_port(&self, port: u16) -> String {
        format!("{}:{}", self.host, self.port.unwrap_or(port))
    }

    fn bind(&self, port: u16) -> io::Result<TcpListener> {
        let mut resolved = self.or_port(port).to_socket_addrs()?;
        let address = resolved.next().ok_or(io::ErrorKind::AddrNotAvailable)?;
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    }
}

/// Where a listener on `bound` is reached: from this machine, and from others.
pub fn dialable(bound: SocketAddr) -> [String; 2] {
    if !bound.ip().is_unspecified() {
        return [bound.to_string(), bound.to_string()];
    }
    let loopback =
        if bound.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() };
    let port = bound.port();
    [SocketAddr::new(loopback, port).to_string(), format!("{}:{port}", dbso_proto::host_name())]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_a_host_with_or_without_a_port() {
        for (text, full) in [
            ("node-1", "node-1:9"),
            ("node:70", "node:70"),
            ("[::1]", "[::1]:9"),
            ("[::]:70", "[::]:70"),
        ] {
            assert_eq!(Address::parse(text).unwrap().or_port(9), full);
        }
        for text in ["", "7000", ":7000", "::1", "node:http", "node:70000", "http://node:1", "a b"]
        {
            assert!(Address::parse(text).is_err(), "{text}");
        }
    }

    #[tokio::test]
    async fn the_last_port_is_kept_unless_it_is_taken() {
        let first = Address::default().listen(0).unwrap();
        let taken = first.local_addr().unwrap();
        assert!(taken.ip().is_loopback());
        assert_ne!(Address::default().listen(taken.port()).unwrap().local_addr().unwrap(), taken);
        assert!(matches!(
            Address::parse(&taken.to_string()).unwrap().listen(0),
            Err(Error::Listen(..))
        ));
        drop(first);
        assert_eq!(Address::default().listen(taken.port()).unwrap().local_addr().unwrap(), taken);
    }
}
