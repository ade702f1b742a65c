//! Simulated worker machines, the links to them, and everything that goes wrong with both.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use dbso_common::job::Product;
use dbso_common::random::Stream;
use dbso_coordinator::scheduler::{AttemptId, Command, Departure, Event, Report, WorkerId};
use dbso_coordinator::task::{Task, TaskId};
use rand::RngExt;

use crate::landscapes::Landscape;

pub const STEP: Duration = Duration::from_millis(250);
const COST_A_STEP: f64 = 2500.0;

/// What a sound machine makes of `task`. Some individuals give NaN, and some always panic.
pub fn truth(task: &Task) -> Report {
    let kind = match task.id {
        TaskId::Trial(_) => task.genome.individual.nodes() % 16,
        TaskId::Rerun { round, .. } => (task.genome.individual.nodes() + round) % 32,
        TaskId::Member(index) => (task.genome.individual.nodes() + index) % 16,
        TaskId::Model => 0,
    };
    Report::Made(match kind {
        3 => Product::failed("NaN"),
        7 => return Report::Panicked("always".into()),
        _ => Landscape::Plateau.product(0, task),
    })
}

/// One connection, with the messages that are on their way in each direction.
struct Link {
    id: WorkerId,
    up: VecDeque<Event>,
    down: VecDeque<Command>,
}

pub struct Machine {
    number: u64,
    slots: usize,
    /// A tenth on a slow machine.
    speed: f64,
    link: Option<Link>,
    sessions: u64,
    /// Each attempt with the cost that is left of it, which is infinite if it hangs.
    attempts: BTreeMap<AttemptId, (Task, f64)>,
    /// The steps for which it stays dead, frozen, or cut off.
    dead: u32,
    frozen: u32,
    cut_off: u32,
    has_panicked_by_chance: bool,
}

impl Machine {
    pub fn new(number: u64, random: &mut Stream) -> Self {
        Self {
            number,
            slots: random.random_range(1..=4),
            speed: if random.random_bool(0.2) { 0.1 } else { 1.0 },
            link: None,
            sessions: 0,
            attempts: BTreeMap::new(),
            dead: random.random_range(0..12),
            frozen: 0,
            cut_off: 0,
            has_panicked_by_chance: false,
        }
    }

    /// Commands for an earlier session are lost.
    pub fn deliver(&mut self, to: WorkerId, command: &Command) {
        if let Some(link) = self.link.as_mut().filter(|link| link.id == to) {
            link.down.push_back(command.clone());
        }
    }

    pub fn lose_link(&mut self) -> Option<WorkerId> {
        self.attempts.clear();
        self.link.take().map(|link| link.id)
    }

    /// Moves on by one step, in which each fault has the chance `risk`. Returns what arrives at
    /// the coordinator.
    pub fn step(&mut self, risk: f64, random: &mut Stream) -> Vec<(WorkerId, Event)> {
        for timer in [&mut self.dead, &mut self.frozen, &mut self.cut_off] {
            *timer = timer.saturating_sub(1);
        }
        if random.random_bool(risk) {
            self.frozen = random.random_range(1..60);
        }
        if random.random_bool(risk) {
            self.cut_off = random.random_range(1..60);
        }
        if random.random_bool(risk) {
            self.dead = random.random_range(1..20);
            let why = if random.random() { Departure::Disconnected } else { Departure::Goodbye };
            let noticed = self.lose_link().filter(|_| self.cut_off == 0);
            return Vec::from_iter(noticed.map(|id| (id, Event::Left(why))));
        }
        if self.dead > 0 || self.frozen > 0 {
            return Vec::new();
        }
        self.compute(risk, random);
        // A message is often a step or two late, but never overtakes another.
        if self.cut_off > 0 || random.random_bool(0.2) {
            Vec::new()
        } else {
            self.exchange(risk, random)
        }
    }

    fn compute(&mut self, risk: f64, random: &mut Stream) {
        let Some(link) = &mut self.link else { return };
        self.attempts.retain(|&attempt, (task, left)| {
            *left -= self.speed * COST_A_STEP;
            if matches!(task.id, TaskId::Member(_)) && (0.0..f64::MAX).contains(left) {
                link.up.push_back(Event::Progressed(attempt, 1.0 - *left / task.cost as f64));
            }
            if *left <= 0.0 {
                // With at most three machines that panic once, chance alone never fails a trial.
                let by_chance = self.number < 3
                    && !self.has_panicked_by_chance
                    && random.random_bool(risk * 5.0);
                self.has_panicked_by_chance |= by_chance;
                let report = if by_chance {
                    Report::Panicked(format!("fluke {}", self.number))
                } else {
                    truth(task)
                };
                let copies = 1 + usize::from(random.random_bool(risk * 5.0));
                link.up.extend(vec![Event::Reported(attempt, report); copies]);
            }
            *left > 0.0
        });
    }

    fn exchange(&mut self, risk: f64, random: &mut Stream) -> Vec<(WorkerId, Event)> {
        let link = self.link.get_or_insert_with(|| {
            self.sessions += 1;
            let joined = Event::Joined { name: self.number.to_string().into(), slots: self.slots };
            let id = WorkerId(self.sessions * 100 + self.number);
            Link { id, up: [joined, Event::Ready].into(), down: VecDeque::new() }
        });
        let sent =
            link.up.drain(..).chain([Event::Heartbeat]).map(|event| (link.id, event)).collect();
        while let Some(command) = link.down.pop_front() {
            match command {
                Command::Start(_, attempt, task) => {
                    // Machine 0 never hangs, so that a second attempt always has a place to run.
                    let hangs = self.number > 0 && random.random_bool(risk * 5.0);
                    let left = if hangs { f64::INFINITY } else { task.cost as f64 };
                    self.attempts.insert(attempt, (task, left));
                }
                Command::Cancel(_, attempt) => {
                    if self.attempts.remove(&attempt).is_some_and(|(_, left)| left.is_finite()) {
                        link.up.push_back(Event::Reported(attempt, Report::Cancelled));
                    }
                }
                _ => {
                    self.lose_link();
                    break;
                }
            }
        }
        sent
    }
}
