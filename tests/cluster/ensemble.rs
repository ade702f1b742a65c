//! The final model's members, as jobs of their own.

use std::fs;

use dbso_common::job::{Job, Product};
use dbso_common::{Outcome, Scores};
use dbso_proto::LinkError;

use super::site::BASELINE;
use super::stand_in::StandIn;
use crate::support::Folder;

#[test]
fn members_that_are_trained_apart_make_the_model_that_train_makes_in_one_go() {
    let site = Folder::for_search();
    let search = site.search("--demo --generations 0 --set search.finalists=0").succeeds();
    let summary = site.json("run/summary.json");
    let members = summary["members"].as_array().unwrap().len();
    assert!(members > 1 && search.log.contains(&format!("member {} [", members - 1)));
    for out in ["", "--out m"] {
        let built =
            site.run(&format!("train --from run --trial {} {out}", summary["best"]["trial"]));
        assert!(!built.succeeded().log.contains("has changed"));
    }
    let [apart, whole] =
        ["run/model.safetensors", "m"].map(|name| fs::read(site.path(name)).unwrap());
    assert!(apart == whole);
}

#[test]
fn a_member_survives_the_death_of_its_worker_and_of_the_coordinator() {
    let site = Folder::for_search();
    let first = site.coordinator("--demo");
    let victim = site.worker("victim");
    first.logs("INFO member ");
    victim.signal("KILL");
    first.signal("KILL");
    let stored = super::resuming::logged_jobs(&first.log());
    let second = site.search("--demo").succeeds();
    assert!(stored.is_disjoint(&super::resuming::logged_jobs(&second.log)), "{}", second.log);
    site.assert_results(&BASELINE);
}

#[test]
fn damaged_predictions_and_members_get_their_worker_dismissed() {
    let scores = Scores::new(0.5, 0.5, 0.5);
    let predictions = f32::NAN.to_le_bytes().into();
    for (finalists, lie, reason) in [
        (1, Product::Validated { scores, predictions }, "predictions are damaged"),
        (0, Product::Member([1, 2].into()), "member is damaged"),
    ] {
        let site = Folder::for_search();
        let _coordinator = site.coordinator(&format!("--demo --set search.finalists={finalists}"));
        let mut liar = StandIn::join(&site, "liar", 1);
        let mut order = liar.order().unwrap();
        while matches!(order.job, Job::Trial { .. }) {
            liar.report(&order, Outcome::Finished(scores));
            order = liar.order().unwrap();
        }
        assert!(lie.answers(&order.job));
        liar.report(&order, lie);
        assert!(matches!(liar.receive(), Err(LinkError::Refused(why)) if why.contains(reason)));
    }
}
