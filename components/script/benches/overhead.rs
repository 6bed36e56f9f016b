//! Measures what scripts and transforms cost, beside bare calls of Rhai.

use std::hint::black_box;
use std::time::Instant;

use serde_json::json;
use simbraid_engine::{Clock, Environment, Span, System};
use simbraid_script::{ScriptConfig, TransformConfig};

const ROWS: usize = 10_000;

/// The least of several timings, in nanoseconds for each of `count` things.
fn time<T>(count: usize, prepare: impl Fn() -> T, work: impl Fn(T)) -> f64 {
    let once = |_| {
        let (prepared, start) = (prepare(), Instant::now());
        work(prepared);
        start.elapsed().as_secs_f64() * 1e9 / count as f64
    };
    (0..9).map(once).fold(f64::INFINITY, f64::min)
}

/// The time of a system's steps, without its start.
fn run(system: &System, count: usize) -> f64 {
    let started = || {
        let plan = system.plan().unwrap_or_else(|problems| panic!("{problems}"));
        let mut simulation = plan.build(&Environment::default()).unwrap();
        simulation.run_until(Default::default()).unwrap();
        simulation
    };
    time(count, started, |mut simulation| simulation.run().unwrap())
}

fn script(code: &str, per: Option<&str>) -> ScriptConfig {
    let step = code.contains("on_step").then(|| "1s".parse().unwrap());
    ScriptConfig { code: Some(code.into()), step, per: per.map(Into::into), ..ScriptConfig::default() }
}

fn lasting(steps: usize) -> System {
    System::new(Clock::lasting(Span::from_seconds(steps as f64).unwrap()))
}

/// Rhai's own `call_fn`, with the state as `this` and none of our settings.
fn bare(body: &str) -> f64 {
    let engine = rhai::Engine::new();
    let ast = engine.compile(format!("fn on_step(time) {{ {body} }}")).unwrap();
    let state = || {
        engine
            .eval::<rhai::Dynamic>(
                "#{ n: 0, sum: 0.0, x: 1.0, y: 2.0, out: 0.0, rays: [3.0, 1.0, 4.0, 1.0, 5.0, 9.0, 2.0, 6.0] }",
            )
            .unwrap()
    };
    time(50_000, state, |mut state| {
        let mut scope = rhai::Scope::new();
        for step in 0..50_000 {
            let options = rhai::CallFnOptions::new().eval_ast(false).bind_this_ptr(&mut state);
            let result =
                engine.call_fn_with_options::<rhai::Dynamic>(options, &mut scope, &ast, "on_step", (f64::from(step),));
            drop(black_box(result.unwrap()));
        }
    })
}

fn single(code: &str) -> f64 {
    run(lasting(50_000).add("it", script(code, None)), 50_000)
}

/// A source of `ROWS` rows a second, for 10 s. `send` says how often it sends them.
fn source(shape: &str, send: &str) -> System {
    let code = format!(
        "fn numbers() {{ let all = []; for i in 0..{ROWS} {{ all.push(i); }} all.to_column() }}
         const N = numbers(); const ID = `car` + N; const X = sin(N) * 900; const Y = cos(N * 3) * 900;
         output out: {shape} {{ id: text, x: m, y: m }};
         fn {send}(#{{ id: ID, x: X, y: Y }}); }}"
    );
    let mut system = lasting(10);
    system.add("source", script(&code, None));
    system
}

fn on_table(code: &str, per: bool) -> f64 {
    let mut system = source("table", "on_start() { out.publish");
    system.add("it", script(code, per.then_some("source.out")));
    run(if per { &system } else { system.connect("source", "it") }, 10 * ROWS)
}

fn on_events(config: impl simbraid_engine::Config) -> f64 {
    run(source("events", "on_step() { out.emit").add("it", config).connect("source", "it"), 10 * ROWS)
}

fn transform(settings: serde_json::Value) -> f64 {
    on_events(serde_json::from_value::<TransformConfig>(settings).unwrap())
}

/// Measures a case, unless the command line asks for others.
fn show(what: &str, measure: impl Fn() -> f64) {
    if std::env::args().skip(1).find(|argument| !argument.starts_with("--")).is_none_or(|wanted| what.contains(&wanted))
    {
        println!("{what:<50}{:>8.1} ns", measure());
    }
}

fn main() {
    show("bare Rhai call that counts", || bare("this.n += 1;"));
    show("on_step that counts", || single("state n = 0; fn on_step() { n += 1; }"));
    show("bare Rhai call of a PI controller", || {
        bare(
            "let e = 5.0 - sin(time); this.sum += e * 0.1;
             this.out = if e > 4.5 { e * 2.0 + this.sum / 3.0 } else { 0.0 };",
        )
    });
    show("on_step of a PI controller", || {
        single(
            "state sum = 0.0; output out: N;
             fn on_step() { let e = 5.0 - sin(time); sum += e * 0.1;
             out = if e > 4.5 { e * 2.0 + sum / 3.0 } else { 0.0 }; }",
        )
    });
    show("on_step that emits an event", || {
        single("output out: events { what: text, x: m }; fn on_step() { out.emit(#{ what: `a`, x: time }); }")
    });
    show("bare Rhai call that finds the least of 8 rays", || {
        bare("let least = 9.0; for i in 0..8 { least = min(least, this.rays[i] * 0.5); } this.out = least;")
    });
    show("on_step that finds the least of 8 rays", || {
        single(
            "input rays: [m] = [3, 1, 4, 1, 5, 9, 2, 6]; output out: m;
             fn on_step() { let least = 9.0; for i in 0..8 { least = min(least, rays[i] * 0.5); } out = least; }",
        )
    });
    show("timer that counts", || single(r#"state n = 0; fn on_start() { every("t", 1); } fn on_t() { n += 1; }"#));
    show("event that is summed", || {
        on_events(script("input e: events; state sum = 0.0; fn on_e(e) { sum += e.x; }", None))
    });
    show("instance that counts", || on_table("state n = 0; fn on_step() { n += 1; }", true));
    show("bare Rhai call that tests a distance", || bare("if hypot(this.x, this.y) < 300.0 { this.n += 1; }"));
    show("instance that tests its distance", || {
        on_table("state n = 0; fn on_step() { if hypot(me.x, me.y) < 300 { n += 1; } }", true)
    });
    show("row of `(x * x + y * y < 9e4).count()`", || {
        on_table("input t: table; state n = 0; fn on_step() { n = (t.x * t.x + t.y * t.y < 9e4).count(); }", false)
    });
    show("row of `filter(x > 0).y.mean()`", || {
        on_table("input t: table; state n = 0; fn on_step() { n = t.filter(t.x > 0).y.mean(); }", false)
    });
    show("event sent and received, as a batch", || on_events(script("input e: events; fn on_e_batch(e) {}", None)));
    show("event filtered and derived by a transform", || {
        transform(json!({ "derive": { "r": "x * 2 + y" }, "filter": "r > 0 && y < 500" }))
    });
    show("event aggregated by key by a transform", || {
        transform(json!({ "by": ["id"], "aggregate": { "x": "mean(x)" } }))
    });
}
