//! FMUs as archives and folders, sound and unsound.

use std::env::consts::{ARCH, DLL_SUFFIX, OS};
use std::fs;
use std::io::{Cursor, Write};
use std::path::PathBuf;
use std::sync::Arc;

use simbraid_fmu::package::Package;
use tempfile::{TempDir, tempdir};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::assert_says;

const MODEL: &[u8] =
    b"<fmiModelDescription fmiVersion='2.0' modelName='m' guid='g'><CoSimulation modelIdentifier='m'/></fmiModelDescription>";
const DESCRIPTION: (&str, &[u8]) = ("modelDescription.xml", MODEL);

/// An entry whose name ends in `@` is a link, and one that ends in `*` is executable.
fn zipped(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for &(name, bytes) in entries {
        let options = SimpleFileOptions::default().unix_permissions(if name.ends_with('*') { 0o755 } else { 0o644 });
        if let Some(name) = name.strip_suffix('@') {
            zip.add_symlink(name, str::from_utf8(bytes).unwrap(), options).unwrap();
        } else {
            zip.start_file(name.trim_end_matches('*'), options).unwrap();
            zip.write_all(bytes).unwrap();
        }
    }
    zip.finish().unwrap().into_inner()
}

fn saved(bytes: &[u8]) -> (TempDir, PathBuf) {
    let folder = tempdir().unwrap();
    let path = folder.path().join("a model {1}.fmu");
    fs::write(&path, bytes).unwrap();
    (folder, path)
}

fn library() -> String {
    format!("binaries/{ARCH}-{}/m{DLL_SUFFIX}", OS.replace("macos", "darwin"))
}

/// Changes the size that the last entry declares in the central directory.
fn declaring(mut zip: Vec<u8>, size: u32) -> Vec<u8> {
    let header = zip.windows(4).rposition(|bytes| bytes == b"PK\x01\x02").unwrap();
    zip[header + 24..header + 28].copy_from_slice(&size.to_le_bytes());
    zip
}

#[test]
fn an_archive_is_unpacked_once_without_other_platforms_and_removed_with_its_package() {
    let (_folder, path) = saved(&zipped(&[DESCRIPTION, (&library(), b"code"), ("binaries/win32/m.dll", b"other")]));
    let (package, again) = (Package::open(&path).unwrap(), Package::open(&path).unwrap());
    assert!(Arc::ptr_eq(&package, &again));
    let unpacked = package.unpacked().unwrap().to_owned();
    assert_eq!(unpacked, again.unpacked().unwrap());
    assert_eq!(fs::read(unpacked.join(package.library_entry("m").unwrap())).unwrap(), b"code");
    assert!(package.platforms().contains(&"win32") && !unpacked.join("binaries/win32").exists());
    drop((package, again));
    assert!(!unpacked.exists());
}

#[test]
fn a_changed_file_is_read_again() {
    let (_folder, path) = saved(&zipped(&[DESCRIPTION]));
    let before = Package::open(&path).unwrap();
    fs::write(&path, zipped(&[DESCRIPTION, ("sources/m.c", b"")])).unwrap();
    assert!(!before.has_sources() && Package::open(&path).unwrap().has_sources());
}

#[test]
fn an_unpacked_fmu_is_used_in_place() {
    let folder = tempdir().unwrap();
    let (description, binary) = (folder.path().join(DESCRIPTION.0), folder.path().join(library()));
    assert_says(Package::open(folder.path()).unwrap_err(), &["not an unpacked FMU"]);
    fs::create_dir_all(binary.parent().unwrap()).unwrap();
    fs::write(&binary, "code").and(fs::write(&description, MODEL)).unwrap();
    for path in [folder.path(), &description] {
        let package = Package::open(path).unwrap();
        assert_eq!(package.source_file(), description);
        assert_eq!(
            package.unpacked().unwrap().join(package.library_entry("m").unwrap()),
            binary.canonicalize().unwrap()
        );
    }
    assert!(binary.exists());
}

#[test]
fn entries_are_found_however_a_tool_spells_them() {
    for (top, separator) in [("./", "/"), ("", "\\"), ("Model/", "/"), (".\\Model\\", "\\")] {
        let names = [DESCRIPTION.0, &library(), "resources", "resources/a.txt"];
        let [a, b, c, d] = names.map(|name| format!("{top}{}", name.replace('/', separator)));
        let (_folder, path) =
            saved(&zipped(&[(&a, MODEL), (&b, b"code"), (&c, b""), (&d, b"a"), ("__MACOSX/._a", b"")]));
        let package = Package::open(&path).unwrap();
        assert_eq!(package.library_entry("m").unwrap(), PathBuf::from(library()));
        assert_eq!(fs::read(package.unpacked().unwrap().join("resources/a.txt")).unwrap(), b"a");
    }
}

#[test]
fn a_path_leads_through_the_archives_of_systems() {
    let inner =
        zipped(&[("SystemStructure.ssd", b""), ("resources/m.fmu", &zipped(&[DESCRIPTION, (&library(), b"code")]))]);
    let (_folder, path) = saved(&zipped(&[("SystemStructure.ssd", b""), ("resources/inner.ssp", &inner)]));
    let package = Package::open(&path.join("resources/inner.ssp/resources/m.fmu")).unwrap();
    assert_eq!(package.source_file(), path);
    assert_eq!(fs::read(package.unpacked().unwrap().join(library())).unwrap(), b"code");
    assert_says(Package::open(&path.join("resources/iner.ssp")).unwrap_err(), &["did you mean `resources/inner.ssp`?"]);
}

#[cfg(unix)]
#[test]
fn links_and_executable_bits_are_kept_in_a_private_folder() {
    use std::os::unix::fs::PermissionsExt;
    let entries =
        [DESCRIPTION, ("lib/a.so@", b"a.so.1"), ("lib/a.so.1@", b"../resources/run"), ("resources/run*", b"code")];
    let (_folder, path) = saved(&zipped(&entries));
    let package = Package::open(&path).unwrap();
    let mode = |name: &str| fs::metadata(package.unpacked().unwrap().join(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!([mode(""), mode("lib/a.so"), mode(DESCRIPTION.0)], [0o700, 0o700, 0o600]);
}

#[test]
fn an_entry_or_link_that_escapes_is_refused_at_once() {
    for entry in
        [("../x", &b""[..]), ("a\\..\\..\\x", b""), ("/x", b""), ("C:\\x", b""), ("a/b@", b"../../x"), ("b@", b"/x")]
    {
        let (_folder, path) = saved(&zipped(&[DESCRIPTION, entry]));
        assert_says(Package::open(&path).unwrap_err(), &["escapes the archive's folder"]);
    }
}

#[cfg(unix)]
#[test]
fn links_do_not_lead_outside_through_each_other() {
    let (_folder, path) = saved(&zipped(&[DESCRIPTION, ("a/top@", b".."), ("a/out@", b"top/..")]));
    let package = Package::open(&path).unwrap();
    let unpacked = package.unpacked().unwrap().canonicalize().unwrap();
    assert!(unpacked.join("a/out").canonicalize().unwrap().starts_with(&unpacked));
    let (_folder, path) = saved(&zipped(&[DESCRIPTION, ("a/top@", b".."), ("a/top/out@", b"../..")]));
    assert_says(Package::open(&path).unwrap().unpacked().unwrap_err(), &["a/top", "cannot be unpacked"]);
}

#[test]
fn a_bomb_is_refused_whether_it_declares_its_size_or_lies() {
    let zip = zipped(&[DESCRIPTION, ("resources/zeros", &[0; 100_000])]);
    let (_folder, path) = saved(&declaring(zip.clone(), 300 << 20));
    assert_says(Package::open(&path).unwrap_err(), &["more than the limit of 256 MiB"]);
    let (_folder, path) = saved(&declaring(zip, 10));
    assert_says(Package::open(&path).unwrap().unpacked().unwrap_err(), &["`resources/zeros` is damaged"]);
}

#[test]
fn a_damaged_archive_never_gives_other_bytes() {
    let zip = zipped(&[DESCRIPTION, (&library(), b"the library's code")]);
    let (_folder, path) = saved(&zip[..zip.len() / 2]);
    assert_says(Package::open(&path).unwrap_err(), &["a model {1}.fmu", "cut short or damaged"]);
    for place in 0..zip.len() {
        let mut damaged = zip.clone();
        damaged[place] ^= 0x55;
        fs::write(&path, damaged).unwrap();
        let Ok(package) = Package::open(&path) else { continue };
        if let (Ok(entry), Ok(folder)) = (package.library_entry("m"), package.unpacked()) {
            assert_eq!(fs::read(folder.join(entry)).unwrap(), b"the library's code", "{place}");
        }
    }
}

#[test]
fn an_fmu_that_cannot_run_here_says_what_it_holds() {
    let (_folder, path) = saved(&zipped(&[DESCRIPTION, ("binaries/win32/m.dll", b""), ("sources/m.c", b"")]));
    let error = Package::open(&path).unwrap().library_entry("m").unwrap_err();
    assert_says(error, &["no binary for this platform", "binaries for win32, and source code"]);
    let old = b"<fmiModelDescription fmiVersion='1.0' modelName='Old'><Implementation/></fmiModelDescription>";
    let (_folder, path) = saved(&zipped(&[(DESCRIPTION.0, old), ("binaries/win32/m.dll", b"")]));
    let parts = ["FMI 1.0", "FMI 2 and FMI 3 are supported", "`Old` for Co-Simulation, with binaries for win32"];
    assert_says(Package::open(&path).unwrap_err(), &parts);
}
