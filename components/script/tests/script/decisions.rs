//! Scripts that answer decision ports.

use serde_json::json;
use simbraid_engine::*;

use crate::rig::*;

/// From 2 s on it asks about `a`, `b` and `c`, at 100, 300 and 500 m. If it `TELLS`, it fails with the answers.
pub fn asker<const TELLS: bool>() -> Each {
    let questions = [Field::text("id"), Field::float("distance", "m")];
    let port = Port::decision("detour", questions, [Field::new("reroute", Kind::Bool)]);
    let tick = |io: &mut Io, output| {
        if io.now().seconds() < 2.0 {
            return Ok(());
        }
        let ids = Column::Text(vec!["a".into(), "b".into(), "c".into()]);
        match io.ask(output, &Batch::from_columns(3, vec![ids, Column::Float(vec![100.0, 300.0, 500.0])])?)? {
            Some(answers) if TELLS => Err(Error::new(format!("{:?}", answers.column(0).bools()))),
            _ => Ok(()),
        }
    };
    Each { port, tick }
}

fn asked(mut system: System) -> String {
    system.add("asker", asker::<true>()).connect("asker", "it.detour");
    failure(&system)
}

#[test]
fn a_handler_answers_each_question_or_the_whole_batch() {
    let scripts = [
        "input detour: decision; fn on_detour(q) { q.distance > 200 }",
        "input detour: decision { distance: km } -> { reroute: bool }; fn on_detour(q) { return #{ reroute: q.distance > 0.2 }; }",
        "input detour: decision; fn on_detour_batch(all) { all.distance > 200 }",
    ];
    for code in scripts {
        assert_has(&asked(alone("3s", plain(code))), &["[false, true, true]"]);
    }
}

#[test]
fn each_instance_answers_for_its_entity_and_a_fresh_one_for_any_other() {
    let code = "input detour: decision; state steps = 0; fn on_step() { steps += 1; } fn on_detour(q) { steps == 2 || me.id == `c` }";
    assert_has(&asked(per_vehicle(code, json!({ "step": "1s" }))), &["[false, true, true]"]);
}

#[test]
fn a_wrong_answer_is_the_scripts_error() {
    let answering = |body: &str| {
        asked(alone("3s", plain(&format!("input detour: decision; output n: int; fn on_detour(q) {{ {body} }}"))))
    };
    assert_has(&answering("#{ rerout: true }"), &["`it` failed", "did you mean `reroute`?"]);
    assert_has(&answering("\"yes\""), &["bool is needed"]);
    assert_has(&answering("n = 1; true"), &["nothing can be published"]);
}
