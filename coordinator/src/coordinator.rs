//! A coordinator's life: opening the run folder, serving workers, and writing the results.

use std::sync::Arc;
use std::time::Duration;

use dbso_common::text::shell_word;
use dbso_common::{Resolved, Settings, atomic_file};
use dbso_data::{DataError, Encoder, LabelledRows, Prepared, TrainingData};
use dbso_proto::wire::{Hello, Welcome};
use dbso_proto::{Credentials, Progress, Ticket};
use dbso_sdae::{
    ARITHMETIC_VERSION, Evaluation, Model, arithmetic_fingerprint, check_trainable, evaluate,
};
use tokio::sync::{mpsc, watch};
use tokio::task::{JoinSet, spawn_blocking};
use tokio::time::{sleep, timeout};
use tracing::info;

use crate::Error;
use crate::driver::{BACKLOG, Driver};
use crate::folder::{self, Folder};
use crate::net::{Address, Gate, Input, Offer, Service, dialable};
use crate::reporter::Reporter;
use crate::search::{SEARCH_VERSION, Search};
use crate::store::{Identity, Ports, Store};
use crate::summary::{Column, Summary};
use crate::watch::{Board, Publisher, Status, dashboard};

const TICK: Duration = Duration::from_millis(100);
/// How long the coordinator waits for workers to take their leave, or for its own files on a stop.
const LINGER: Duration = Duration::from_secs(3);

/// Reads a run's test rows, if it has any. It is called once the model is saved.
pub type ReadTest = fn(&Settings, &Encoder) -> Result<Option<LabelledRows>, DataError>;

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
    pub async fn open(prepared: Prepared, read_test: ReadTest) -> Result<Self, Error> {
        let settings = prepared.settings;
        check_trainable(&prepared.data, &settings.for_trials())?;
        let cluster = settings.cluster.clone();
        let parse = |address: &Option<String>| address.as_deref().map(Address::parse).transpose();
        let (advertise, listen, page_listen) =
            (parse(&cluster.advertise)?, parse(&cluster.listen)?, parse(&cluster.dashboard)?);
        let given = cluster.credentials.as_deref().map(Credentials::read).transpose()?;
        let folder = Arc::new(Folder::claim(settings.files.out.as_ref().ok_or(Error::NoFolder)?)?);
        let store = Store::open(&folder.file(folder::STORE))?;
        let offer = offer(&settings, prepared.data);
        let settings = settings.for_run(store.identity()?.and_then(|run| run.bso_horizon()));
        let (mut search, identity) = resume(&store, &folder, &settings, &offer)?;

        // Each worker needs a descriptor, and the usual limit is 1,024.
        rlimit::increase_nofile_limit(u64::MAX)?;
        let last = store.ports()?;
        let listener = listen.unwrap_or_default().listen(last.workers)?;
        let page_listener = page_listen.unwrap_or_default().listen(last.dashboard)?;
        let (bound, page_bound) = (listener.local_addr()?, page_listener.local_addr()?);
        let credentials = given.map_or_else(|| folder.credentials(), Ok)?;
        let (data, data_sha256) = (offer.data.clone(), offer.welcome.data_sha256.clone());
        let ((inputs, inbox), finished) = (mpsc::channel(BACKLOG), watch::Sender::new(false));
        let service = Service::new(offer, inputs.clone(), finished.clone());
        let server = service.serve(Gate::new(listener), &credentials)?;
        store.adopt(&identity, Ports { workers: bound.port(), dashboard: page_bound.port() })?;

        let [local, public] = dialable(bound);
        let ticket = credentials.ticket(advertise.map_or(public, |to| to.or_port(bound.port())));
        let [_, page] = dialable(page_bound);
        let link = format!("http://{page}/?token={}\n", credentials.dashboard_token.reveal());
        folder.write(folder::CONFIG, settings.to_toml()?)?;
        atomic_file::write_private(&folder.file(folder::DASHBOARD), link.as_bytes())?;
        ticket.write(&folder.file(folder::JOIN))?;

        let board = Board::new(&settings);
        let restored = board.lock().post(&search.news(), search.best());
        let worker_command = worker_command(&folder)?;
        let (trials, seed) = (settings.search.trials(), settings.seed);
        info!(
            trials,
            restored,
            seed,
            "{} the search",
            if restored > 0 { "resuming" } else { "starting" }
        );
        info!("listening on {bound}; add a worker with: {worker_command}");
        info!("the link to the live page on {page} is in {:?}", folder.file(folder::DASHBOARD));

        let mut tasks = JoinSet::new();
        tasks.spawn(server);
        let token = credentials.dashboard_token.clone();
        tasks.spawn(dashboard::serve(Gate::new(page_listener), token, board.clone()));
        let reporter = Reporter::new(board.clone(), worker_command, settings.search.width());
        let worker_timeout = Duration::from_secs(cluster.worker_timeout);
        let best_column =
            prepared.best_column.map(|c| Column { name: c.name, accuracy: c.accuracy });
        Ok(Self {
            driver: Driver::new(search, store, reporter, inbox, worker_timeout),
            finish: Finish { settings, read_test, data, best_column, folder, ticket, finished },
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
        let (clock, finished) = (inputs.clone(), finish.finished.clone());
        tasks.spawn(async move {
            while clock.send(Input::Tick).await.is_ok() {
                sleep(TICK).await;
            }
        });
        let work = spawn_blocking(move || {
            let publisher = Publisher::start(board.clone(), finish.folder.clone(), progress)?;
            let result = finish.after(driver, &board);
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
    let whole = Progress::over(&data.byte_parts());
    let welcome = Welcome {
        settings: serde_json::to_string(&settings.for_trials()).expect("settings fit in JSON"),
        data_sha256: whole.sha256(),
        data_size: whole.size(),
        timeout: settings.cluster.worker_timeout,
    };
    let expected = Hello::new("", 0, (ARITHMETIC_VERSION, &arithmetic_fingerprint()), "");
    Offer { expected, welcome, data: Arc::new(data) }
}

/// Checks that the store holds this run or none, and replays its results through a new search.
fn resume(
    store: &Store,
    folder: &Folder,
    settings: &Settings,
    offer: &Offer,
) -> Result<(Search, Identity), Error> {
    let (stored, records) = (store.identity()?, store.records()?);
    let identity = Identity {
        release: offer.expected.release.clone(),
        search_version: SEARCH_VERSION,
        arithmetic: offer.expected.arithmetic.clone(),
        data_sha256: dbso_common::text::hex(&offer.welcome.data_sha256),
        settings: Identity::settings_of(settings)?,
    };
    if let Some(stored) = stored {
        stored.admit(&identity, records.last().map(|record| record.trial), &folder.path)?;
    }
    let inputs = offer.data.encoder.layout().inputs();
    let mut search = Search::new(settings.seed, settings.search.clone(), inputs);
    records.into_iter().try_for_each(|record| search.tell(record)).map_err(|e| store.damaged(e))?;
    Ok((search, identity))
}

fn worker_command(folder: &Folder) -> Result<String, Error> {
    let path = std::path::absolute(folder.file(folder::JOIN))?;
    Ok(format!("dbso worker --join {}", shell_word(&path.to_string_lossy())))
}

/// What is done once the winner is trained.
struct Finish {
    settings: Resolved,
    read_test: ReadTest,
    data: Arc<TrainingData>,
    best_column: Option<Column>,
    folder: Arc<Folder>,
    ticket: Ticket,
    finished: watch::Sender<bool>,
}

impl Finish {
    fn after(&self, driver: Driver, board: &Board) -> Result<Summary, Error> {
        let (best, model) = driver.run()?;
        self.folder.write(folder::MODEL, &model)?;
        Ticket { finished: true, ..self.ticket.clone() }.write(&self.folder.file(folder::JOIN))?;
        self.finished.send_replace(true);
        let (trained, failures) = board.lock().tally();
        let mut summary = Summary {
            best,
            trials: self.settings.search.trials(),
            trained,
            failures,
            seed: self.settings.seed,
            simulated: self.settings.files.demo,
            best_column: self.best_column.clone(),
            test: None,
            folder: self.folder.path.clone(),
        };
        // The summary is written whatever the test file holds, so that it never describes an
        // earlier model.
        let tested = self.test(&model).map(|test| summary.test = test);
        let json = serde_json::to_string_pretty(&summary).expect("a summary fits in JSON");
        self.folder.write(folder::SUMMARY, json + "\n")?;
        tested.map_err(|error| Error::Test(error.to_string()))?;
        let test = summary.test.as_ref();
        info!(
            individual = %best.individual,
            fitness = best.scores.fitness,
            test_accuracy = test.map(|test| test.rates.accuracy),
            best_column_accuracy = self.best_column.as_ref().map(|column| column.accuracy),
            folder = ?self.folder.path,
            "search finished"
        );
        Ok(summary)
    }

    fn test(&self, model: &[u8]) -> Result<Option<Evaluation>, Box<dyn std::error::Error>> {
        let Some(rows) = (self.read_test)(&self.settings, &self.data.encoder)? else {
            return Ok(None);
        };
        Ok(Some(evaluate(&Model::from_bytes(model)?, &rows)?))
    }
}
