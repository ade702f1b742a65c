//! A coordinator's life: opening the run folder, serving workers, and writing the results.

use std::sync::Arc;
use std::time::Duration;

use dbso_common::text::shell_word;
use dbso_common::{Resolved, Space, atomic_file};
use dbso_data::{Prepared, TrainingData};
use dbso_proto::wire::{Hello, Welcome};
use dbso_proto::{Credentials, Ticket, Transfer};
use dbso_training::{ARITHMETIC_VERSION, arithmetic_fingerprint, check_trainable};
use tokio::sync::{mpsc, watch};
use tokio::task::{JoinSet, spawn_blocking};
use tokio::time::{sleep, timeout};
use tracing::info;

use crate::driver::{BACKLOG, Driver, Restored};
use crate::finish::{Finish, ReadTest, holds_changed_model, in_force};
use crate::folder::{self, Folder};
use crate::net::{Address, Gate, Input, Offer, Service, dialable};
use crate::problem::Detection;
use crate::reporter::Reporter;
use crate::run::Run;
use crate::search::{Domain, SEARCH_VERSION, Search};
use crate::store::{Identity, Ports, Store};
use crate::watch::{Board, Publisher, Status, dashboard};
use crate::{Error, Reservation, Summary};

const TICK: Duration = Duration::from_millis(100);
/// How long the coordinator waits for workers to take their leave, or for its own files on a stop.
const LINGER: Duration = Duration::from_secs(3);

/// A coordinator that holds its run folder and listens, and is ready to [`run`](Self::run).
pub struct Coordinator {
    driver: Driver,
    finish: Finish,
    board: Board,
    inputs: mpsc::Sender<Input>,
    local_ticket: Ticket,
    data_sha256: Vec<u8>,
    /// The servers, which end when this is dropped.
    tasks: JoinSet<()>,
}

impl Coordinator {
    /// Starts a run or resumes one. If it refuses, the folder's run is as it was.
    pub async fn open(
        mut reservation: Reservation,
        prepared: Prepared,
        read_test: ReadTest,
    ) -> Result<Self, Error> {
        let Prepared { data, settings, best_column, .. } = prepared;
        check_trainable(&data, &settings.for_trials())?;
        let offer = offer(&settings, data);
        let problem = Detection::new(offer.data.clone(), settings.for_trials());
        let space = Space::new(&settings)?;
        let domain = Domain::new(space.clone(), Arc::new(problem), settings.search.max_weights)?;
        let cluster = settings.cluster.clone();
        let parse = |address: &Option<String>| address.as_deref().map(Address::parse).transpose();
        let advertise = parse(&cluster.advertise)?;
        let listen = parse(&cluster.listen)?;
        let page_listen = parse(&cluster.dashboard)?;
        let given = cluster.credentials.as_deref().map(Credentials::read).transpose()?;

        let folder = reservation.folder()?;
        let store = Store::open(&folder.file(folder::STORE))?;
        let settings = settings.for_run(store.identity()?.and_then(|run| run.bso_horizon()));
        let (mut restored, identity) = resume(store, &folder, &settings, &offer, domain)?;
        let Restored { run, store, cut, .. } = &mut restored;
        let force = reservation.force;
        if !force && run.result().is_none() && holds_changed_model(&folder, store)? {
            return Err(Error::ChangedModel(folder.file(folder::MODEL)));
        }

        // Each worker needs a descriptor, and the usual limit is 1,024.
        rlimit::increase_nofile_limit(u64::MAX)?;
        let last = store.ports()?;
        let listener = listen.unwrap_or_default().listen(last.workers)?;
        let page_listener = page_listen.unwrap_or_default().listen(last.dashboard)?;
        let bound = listener.local_addr()?;
        let page_bound = page_listener.local_addr()?;
        let credentials = given.map_or_else(|| folder.credentials(), Ok)?;
        let data = offer.data.clone();
        let data_sha256 = offer.welcome.data_sha256.clone();
        let (inputs, inbox) = mpsc::channel(BACKLOG);
        let finished = watch::Sender::new(false);
        let service = Service::new(offer, inputs.clone(), finished.clone());
        let server = service.serve(Gate::new(listener), &credentials)?;
        store.adopt(&identity, Ports { workers: bound.port(), dashboard: page_bound.port() })?;

        let [local, public] = dialable(bound);
        let ticket = credentials.ticket(advertise.map_or(public, |to| to.or_port(bound.port())));
        let [_, page] = dialable(page_bound);
        let link = format!("http://{page}/?token={}\n", credentials.dashboard_token.reveal());
        let planned = in_force(&settings, *cut);
        folder.write(folder::CONFIG, planned.to_toml()?)?;
        atomic_file::write_private(&folder.file(folder::DASHBOARD), link.as_bytes())?;
        ticket.write(&folder.file(folder::JOIN))?;

        let board = Board::new(&planned, &space);
        let stored_trials = board.lock().post(&run.search.news(), run);
        let worker_command = worker_command(&folder)?;
        info!(
            trials = planned.search.trials(),
            restored = stored_trials,
            seed = settings.seed,
            "{} the search",
            if stored_trials > 0 { "resuming" } else { "starting" }
        );
        info!("listening on {bound}; add a worker with: {worker_command}");
        info!("the link to the live page on {page} is in {:?}", folder.file(folder::DASHBOARD));

        let mut tasks = JoinSet::new();
        tasks.spawn(server);
        let token = credentials.dashboard_token.clone();
        tasks.spawn(dashboard::serve(Gate::new(page_listener), token, board.clone()));
        let reporter = Reporter::new(board.clone(), worker_command, settings.search.width());
        let worker_timeout = Duration::from_secs(cluster.worker_timeout);
        let driver = Driver::new(restored, reporter, inbox, worker_timeout, reservation.started);
        reservation.fulfil();
        Ok(Self {
            driver,
            finish: Finish {
                settings,
                read_test,
                data,
                best_column,
                folder,
                force,
                ticket,
                finished,
            },
            board,
            inputs,
            local_ticket: credentials.ticket(local),
            data_sha256,
            tasks,
        })
    }

    /// What a worker in this process needs: the way in, and the data with its hash.
    pub fn for_local_worker(&self) -> (Ticket, Vec<u8>, Arc<TrainingData>) {
        (self.local_ticket.clone(), self.data_sha256.clone(), self.finish.data.clone())
    }

    /// Runs until the search ends or `stop` resolves. `progress` is called about once a second.
    pub async fn run(
        self,
        stop: impl Future<Output = ()>,
        progress: impl Fn(&Status) + Send + 'static,
    ) -> Result<Summary, Error> {
        let Self { driver, finish, board, inputs, mut tasks, .. } = self;
        let clock = inputs.clone();
        let finished = finish.finished.clone();
        tasks.spawn(async move {
            while clock.send(Input::Tick).await.is_ok() {
                sleep(TICK).await;
            }
        });
        let work = spawn_blocking(move || {
            let publisher = Publisher::start(board.clone(), finish.folder.clone(), progress)?;
            let result = finish.after(driver);
            let published = publisher.finish(result.as_ref());
            // The first error is the cause: a full disk fails both.
            result.and_then(|summary| published.map(|()| summary))
        });
        let stopped = async {
            stop.await;
            let _ = timeout(LINGER, inputs.send(Input::Stop)).await;
            sleep(LINGER).await;
        };
        let result = tokio::select! {
            result = work => result.expect("the driver does not panic"),
            () = stopped => Err(Error::Interrupted),
        };
        if *finished.borrow() {
            let _ = timeout(LINGER, finished.closed()).await;
        }
        result
    }
}

fn offer(settings: &Resolved, data: TrainingData) -> Offer {
    let whole = Transfer::over(&data.byte_parts());
    let welcome = Welcome {
        settings: serde_json::to_string(&settings.for_trials()).expect("settings fit in JSON"),
        data_sha256: whole.sha256(),
        data_size: whole.size(),
        timeout: settings.cluster.worker_timeout,
    };
    let expected = Hello::new("", 0, (ARITHMETIC_VERSION, &arithmetic_fingerprint()), "");
    Offer { expected, welcome, data: Arc::new(data) }
}

/// Checks that the store holds this run or none, and replays its results through a new run.
fn resume(
    store: Store,
    folder: &Folder,
    settings: &Resolved,
    offer: &Offer,
    domain: Domain,
) -> Result<(Restored, Identity), Error> {
    let records = store.records()?;
    let identity = Identity {
        release: offer.expected.release.clone(),
        search_version: SEARCH_VERSION,
        arithmetic: offer.expected.arithmetic.clone(),
        data_sha256: dbso_common::text::hex(&offer.welcome.data_sha256),
        settings: Identity::settings_of(settings)?,
    };
    if let Some(stored) = store.identity()? {
        stored.admit(&identity, records.last().map(|record| record.trial), &folder.path)?;
    }
    let cut = store.cut(settings.search.time_limit)?;
    let mut search = Search::new(settings.seed, in_force(settings, cut).search.clone(), domain);
    records.into_iter().try_for_each(|record| search.tell(record)).map_err(|e| store.damaged(e))?;
    let mut run = Run::new(search);
    let due = run.unanswered(|key, job| store.product(key, job))?;
    Ok((Restored { run, store, cut, due }, identity))
}

fn worker_command(folder: &Folder) -> Result<String, Error> {
    let path = std::path::absolute(folder.file(folder::JOIN))?;
    Ok(format!("dbso worker --join {}", shell_word(&path.to_string_lossy())))
}
