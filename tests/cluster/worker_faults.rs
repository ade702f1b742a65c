//! Workers that die, freeze, hang, panic or lie.

use dbso_common::job::Product;
use dbso_common::{Outcome, Scores};
use dbso_proto::wire::{FromWorker, to_worker};
use dbso_proto::{LinkError, MESSAGE_LIMIT};

use super::stand_in::StandIn;
use crate::cluster::site::BASELINE;
use crate::support::{Folder, Process};

fn made_up(fitness: f64) -> Outcome {
    Outcome::Finished(Scores::new(fitness, fitness, 0.5))
}

/// Lets a sound worker finish the search, which must end as if nothing had happened.
#[track_caller]
fn rescue(site: &Folder, coordinator: Process) -> String {
    let _rescuer = site.worker("rescuer");
    let log = coordinator.succeeds().log;
    site.assert_results(&BASELINE);
    log
}

#[test]
fn the_trial_of_a_killed_or_frozen_worker_goes_to_another() {
    for (signal, symptom) in [("KILL", "its connection broke"), ("STOP", "it stopped answering")] {
        let site = Folder::for_search();
        let coordinator = site.coordinator("--demo --set cluster.worker_timeout=3");
        let victim = site.worker("victim");
        coordinator.logs("trial finished");
        victim.signal(signal);
        coordinator.logs(symptom);
        assert!(rescue(&site, coordinator).contains("lost its worker and will run again"));
    }
}

#[test]
fn a_hung_trial_is_overtaken_and_a_late_answer_that_disagrees_names_both_workers() {
    let site = Folder::for_search();
    let coordinator = site.coordinator("--demo");
    let mut stuck = StandIn::join(&site, "stuck", 1);
    let order = stuck.order().unwrap();
    let _sound = site.worker("sound");
    assert_eq!(stuck.receive(), Ok(to_worker::Kind::Cancel(order.attempt)));
    stuck.report(&order, made_up(1.0));
    stuck.report(&order, made_up(1.0));
    coordinator.logs("disagree");
    drop(stuck);
    let log = coordinator.succeeds().log;
    let lines: Vec<_> = log.lines().filter(|line| line.contains("disagree")).collect();
    assert!(
        lines.len() == 1 && lines[0].contains("\"sound\"") && lines[0].contains("\"stuck\""),
        "{log}"
    );
    site.assert_results(&BASELINE);
}

#[test]
fn a_worker_that_panics_on_everything_spoils_no_result() {
    let site = Folder::for_search();
    let coordinator = site.coordinator("--demo");
    let mut broken = StandIn::join(&site, "broken", 2);
    let _sound = site.worker("sound");
    coordinator.logs("trial finished");
    while let Some(order) = broken.order() {
        broken.panic(&order, "bad memory");
    }
    drop(broken);
    coordinator.succeeds().logged("panicked and will run again: bad memory");
    site.assert_results(&BASELINE);
}

#[test]
fn a_failed_trial_ranks_last_with_its_reason_and_the_search_goes_on() {
    let site = Folder::for_search();
    let coordinator = site.coordinator("--demo");
    let mut first = StandIn::join(&site, "=cmd()\n", 1);
    let order = first.order().unwrap();
    first.report(&order, Outcome::Failed("the weights became NaN".into()));
    coordinator.logs("trial failed");
    drop(first);
    site.worker("sound").succeeds();
    coordinator.succeeds();
    let failure = &site.json("run/summary.json")["failures"][0];
    assert_eq!(failure["reason"], "the weights became NaN");
    let row = &site.trials("run")[failure["trial"].as_u64().unwrap() as usize];
    assert_eq!(row[5..10], ["", "", "", "failed", "'=cmd()\\n"]);
}

#[test]
fn if_every_trial_fails_the_search_stops_and_says_why() {
    let site = Folder::for_search();
    let coordinator = site.coordinator("--demo --generations 100");
    let mut only = StandIn::join(&site, "only", 6);
    while let Some(order) = only.order() {
        only.panic(&order, "index 7 is out of range");
    }
    coordinator
        .fails("trials failed, so the search stops. The first failed with: panicked: index 7");
    assert_eq!(site.json("run/status.json")["state"], "failed");
}

#[test]
fn a_trial_that_keeps_losing_workers_stops_the_search_by_name_and_it_resumes() {
    let site = Folder::for_search();
    let coordinator = site.coordinator("--demo");
    let lose = |losses| {
        let order = StandIn::join(&site, "doomed", 1).order().unwrap();
        coordinator.logs_times("worker lost", losses);
        order.genome
    };
    let [.., killer] = [1, 2, 3, 4, 5].map(lose);
    coordinator.fails(&format!("{killer} has lost 5 workers")).logged("will run alone");
    site.search("--demo").succeeds();
    site.assert_results(&BASELINE);
}

#[test]
fn a_worker_that_returns_nonsense_is_dismissed() {
    let site = Folder::for_search();
    let coordinator = site.coordinator("--demo");
    let report = |product: Product| move |attempt: u64| FromWorker::delivery(attempt, &product);
    let inconsistent = Outcome::Finished(Scores { ac_clean: 0.1, ac_noise: 0.2, fitness: 0.9 });
    type Answer<'a> = &'a dyn Fn(u64) -> Vec<FromWorker>;
    let cases: [(Answer, &str); 7] = [
        (&report(made_up(f64::NAN).into()), "impossible"),
        (&report(made_up(1.5).into()), "impossible"),
        (&report(inconsistent.into()), "impossible"),
        (&report(Outcome::Stopped.into()), "does not fit"),
        (&report(Product::failed("x".repeat(MESSAGE_LIMIT))), "too large"),
        (&report(Product::Model([1, 2].into())), "model is damaged"),
        (&|_| vec![FromWorker::default()], "makes no sense"),
    ];
    for (messages, reason) in cases {
        let mut liar = StandIn::join(&site, "liar", 1);
        messages(liar.order().unwrap().attempt).into_iter().for_each(|message| liar.send(message));
        let answer = liar.receive();
        assert!(
            matches!(&answer, Err(LinkError::Refused(why)) if why.contains(reason)),
            "{answer:?}"
        );
    }
    rescue(&site, coordinator);
}
