//! Scripts in files, and their imports.

use simbraid_engine::{InputFile, System, Value};
use simbraid_script::ScriptConfig;
use tempfile::TempDir;

use crate::rig::*;

/// A pipeline in the folder `pipelines`, with the script `scripts/main.rhai`.
fn project(files: &[(&str, &str)]) -> (System, TempDir) {
    let root = TempDir::new().unwrap();
    for (name, text) in files.iter().chain(&[("pipelines/empty", "")]) {
        let path = root.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    let file = Some(InputFile::new(root.path().join("scripts/main.rhai")));
    let mut system = alone("1s", ScriptConfig { file, ..ScriptConfig::default() });
    system.set_folder(root.path().join("pipelines"));
    (system, root)
}

#[test]
fn imported_functions_and_constants_keep_to_their_own_file() {
    let main = r#"import "lib/a" as a; import "b.rhai" as b; const K = 1; metric x = [];
        fn scale(v) { 0 }
        fn on_start() { x = [a::of(1), a::K / 4, b::scale(1), a::b::K, K, [2].map(b::scale)[0]]; }"#;
    let a = r#"import "b" as b; export const K = b::K * 10; private fn scale(v) { v * K } fn of(v) { [v].map(|w| scale(w))[0] }"#;
    let b = "const K = 3; fn scale(v) { v * global::K + time }";
    let (system, _root) = project(&[("scripts/main.rhai", main), ("scripts/lib/a.rhai", a), ("pipelines/b.rhai", b)]);
    let simulation = run(&system);
    assert_eq!(simulation.metric("it", "x"), Some(vec![30.0, 7.5, 3.0, 3.0, 1.0, 6.0].into()));
    let hashed: Vec<_> = simulation.plan().files().iter().map(|path| path.file_name().unwrap()).collect();
    assert_eq!(hashed, ["b.rhai", "a.rhai", "main.rhai"]);
}

#[test]
fn errors_name_the_file_that_they_are_in() {
    let with = |library: &str| {
        project(&[
            ("scripts/main.rhai", "import \"lib\" as lib;\nfn on_start() { lib::work(); }"),
            ("scripts/lib.rhai", library),
        ])
    };
    assert_has(&failure(&with("\n\nfn work() { [1][5] }").0), &["lib.rhai:3:"]);
    assert_has(&problems(&with("\n\nfn work( {}").0), &["lib.rhai:3:"]);
    assert_has(&problems(&with("fn worc() {}").0), &["main.rhai:2:", "did you mean `worc`?"]);
    assert_has(&problems(&with("private fn work() {}").0), &["private"]);
    assert_has(&problems(&with("state x = 1;").0), &["lib.rhai:1:7", "only constants"]);
    assert_has(&problems(&with("import \"main\" as m;").0), &["main.rhai -> lib.rhai -> main.rhai"]);
    assert_has(&problems(&with("import \"libb\" as m;").0), &["no file", "did you mean `lib.rhai`?"]);
}

#[test]
fn nothing_is_imported_from_other_folders() {
    let (system, _root) = project(&[("scripts/main.rhai", "import \"../other/lib\" as lib;"), ("other/lib.rhai", "")]);
    assert_has(&problems(&system), &["main.rhai:1:1", "outside the script's folder"]);
}

#[test]
fn a_byte_order_mark_and_windows_line_ends_change_nothing() {
    let text = "\u{feff}metric x = 0;\r\n/* state ä = {; */ input u: m = 2;\r\nfn on_start() {\r\n  x = `ä\r\n`.len() + u;\r\n}\r\n";
    assert_eq!(run(&project(&[("scripts/main.rhai", text)]).0).metric("it", "x"), Some(Value::Float(4.0)));
    assert_has(&problems(&project(&[("scripts/main.rhai", &text.replace("+ u", "+ v"))]).0), &["main.rhai:5:11"]);
}
