//! The read-only HTTP server for the live page, the metrics and the health check.

use std::net::SocketAddr;
use std::time::Duration;

use axum::Router;
use axum::extract::{ConnectInfo, Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::serve::ListenerExt;
use dbso_evaluation::page::json;
use dbso_proto::Secret;

use super::board::Snapshot;
use super::{Board, metrics, page};
use crate::net::{Gate, Lobby};

/// The driver wakes several times a second, so after this long it is stuck, as on a dead disk.
const STUCK: Duration = Duration::from_secs(300);

pub async fn serve(gate: Gate, token: Secret, board: Board) {
    let routes = Router::new()
        .route("/", get(|board| drawn(board, "text/html; charset=utf-8", page::render)))
        .route("/data", get(|board| drawn(board, "application/json", json)))
        .route("/metrics", get(measured))
        .layer(middleware::from_fn_with_state((token, gate.lobby.clone()), guard))
        .route("/healthz", get(health))
        .with_state(board);
    // Tapping is how axum lets a listener other than its own tell the peer's address.
    let listener = gate.tap_io(|_| ());
    let _ = axum::serve(listener, routes.into_make_service_with_connect_info::<SocketAddr>()).await;
}

async fn guard(
    State((token, lobby)): State<(Secret, Lobby)>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    request: Request,
    next: Next,
) -> Response {
    let pairs = request.uri().query().unwrap_or_default().split('&');
    let in_link =
        pairs.filter_map(|pair| pair.strip_prefix("token=")).any(|t| token.is(t.as_bytes()));
    let bearer = request.headers().get(header::AUTHORIZATION);
    if !in_link && !bearer.is_some_and(|bearer| token.authorises(bearer.as_bytes())) {
        let hint = "This page needs its token. Open the link in the run folder's dashboard.url.\n";
        return (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")], hint)
            .into_response();
    }
    lobby.admit(peer);
    let mut response = next.run(request).await;
    for (name, value) in [
        (header::CACHE_CONTROL, "no-store"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::X_FRAME_OPTIONS, "DENY"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

/// A long run makes a large page, which must not hold up the workers' sessions.
async fn drawn(
    State(board): State<Board>,
    kind: &'static str,
    draw: fn(&Snapshot) -> String,
) -> Response {
    match tokio::task::spawn_blocking(move || draw(&board.copy())).await {
        Ok(body) => ([(header::CONTENT_TYPE, kind)], body).into_response(),
        Err(_) => StatusCode::SERVICE_UNAVAILABLE.into_response(),
    }
}

async fn measured(State(board): State<Board>) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, metrics::CONTENT_TYPE)], metrics::render(&board.lock().status))
}

async fn health(State(board): State<Board>) -> (StatusCode, &'static str) {
    let stuck = board.lock().last_tick.elapsed() > STUCK;
    if stuck { (StatusCode::SERVICE_UNAVAILABLE, "stuck\n") } else { (StatusCode::OK, "ok\n") }
}
