//! The manual is true: its pipelines and commands run, and its links lead somewhere.
//! The scripts of `scripts.md` are run by the script crate's tests, and the code of `python.md` by the package's.

mod commands;
mod pipelines;

use std::fs;

use crate::project::{Project, repository};

/// Each page's path from the repository, and its text.
fn pages() -> Vec<(String, String)> {
    let names = fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().file_name());
    let paths = names.map(|name| format!("docs/{}", name.display())).filter(|path| path.ends_with(".md"));
    let paths = paths.chain(["README.md", "CHANGELOG.md", "fmus/README.md", "maps/README.md"].map(String::from));
    paths.map(|path| (path.clone(), read(&path))).collect()
}

fn read(path: &str) -> String {
    fs::read_to_string(repository().join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
}

fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    page.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

/// A copy of the examples, with all that they read.
fn examples() -> Project {
    fn copy(project: &Project, folder: &str) {
        for entry in fs::read_dir(repository().join(folder)).unwrap().map(Result::unwrap) {
            let path = format!("{folder}/{}", entry.file_name().display());
            if entry.path().is_dir() {
                copy(project, &path);
            } else {
                project.write(&path, fs::read(entry.path()).unwrap());
            }
        }
    }
    let project = Project::new(&[]);
    ["pipelines", "scripts", "maps"].iter().for_each(|folder| copy(&project, folder));
    project
}

fn sample_fmu(name: &str) -> Vec<u8> {
    fs::read(simbraid_sample_fmus::sample(name)).unwrap()
}

/// An archive of TIGER/Line with one street, which goes on in the next county.
fn county(number: i32) -> Vec<u8> {
    let [from, to] = [number, number + 1].map(|end| format!("{:+10}+42000000", -71_000_000 + 5000 * end));
    let street = format!("{:190}{from}{to}\n", format!("10301{:>10}    {:36}A41", number + 1, "Elm St"));
    crate::ssp::zipped(&[("TGR.RT1", street.as_bytes()), ("TGR.RT2", b"")])
}

/// The anchors that GitHub gives a page's headings.
fn anchors(page: &str) -> Vec<String> {
    let prose = page.split("```").step_by(2).flat_map(str::lines);
    let headings = prose.filter_map(|line| line.strip_prefix('#')).map(|line| line.trim_start_matches('#').trim());
    let is_dropped = |letter: char| !letter.is_alphanumeric() && !" -_".contains(letter);
    headings.map(|heading| heading.to_lowercase().replace(is_dropped, "").replace(' ', "-")).collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for (path, page) in pages() {
        let links = page.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.starts_with("https://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let own = repository().join(&path);
            let target = if file.is_empty() { own } else { own.with_file_name(file) };
            let has_anchor = || anchors(&fs::read_to_string(&target).unwrap()).iter().any(|it| it == anchor);
            if !target.exists() || !anchor.is_empty() && !has_anchor() {
                broken.push(format!("{path}: {link}"));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_links_to_every_page() {
    let readme = read("README.md");
    for (path, _) in pages().iter().filter(|(path, _)| path.starts_with("docs/")) {
        assert!(readme.contains(&format!("]({path})")), "{path}");
    }
}
