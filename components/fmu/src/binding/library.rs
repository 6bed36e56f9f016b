//! Loads an FMU's shared library. It is never unloaded, since many crash when they are.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicUsize;
use std::sync::{Mutex, PoisonError};

use simbraid_engine::{Error, Result};

use super::functions::{COUNT, Function, accessors, symbol};
use crate::description::Version;
use crate::protocol::Setup;

/// The addresses of a library's functions. One that is missing is an error only where it is needed.
pub(crate) struct Library {
    pub(super) version: Version,
    addresses: [Option<NonZeroUsize>; COUNT],
    /// How many its instances have returned. Each corrupts all that exist at the time.
    pub(super) fatal_errors: AtomicUsize,
}

static LOADED: Mutex<BTreeMap<PathBuf, &'static Library>> = Mutex::new(BTreeMap::new());

impl Library {
    /// Loads it, which runs its code, and checks that it has the functions that the run will need.
    pub fn load(setup: &Setup) -> Result<&'static Self> {
        let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
        let library = match loaded.get(&setup.library) {
            Some(library) if !setup.capabilities.once_per_process => library,
            // Under another name it is another library, with static data of its own.
            Some(_) => {
                let failed = |error| Error::new(format!("its library cannot be copied: {error}"));
                let folder = tempfile::Builder::new().prefix("simbraid-").tempdir().map_err(failed)?;
                let copy = folder.path().join(setup.library.file_name().unwrap_or_default());
                std::fs::copy(&setup.library, &copy).map_err(failed)?;
                Self::read(&copy, setup.version)?
            }
            None => *loaded.entry(setup.library.clone()).or_insert(Self::read(&setup.library, setup.version)?),
        };
        needed(setup).try_for_each(|function| library.address(function).map(drop))?;
        Ok(library)
    }

    fn read(path: &Path, version: Version) -> Result<&'static Self> {
        let handle: &libloading::Library = Box::leak(Box::new(open(path).map_err(|cause| {
            let (folder, name) = (path.with_file_name(""), path.file_name().unwrap_or_default().display());
            Error::new(format!(
                "its library {name} cannot be loaded: {}",
                cause.replace(&*folder.to_string_lossy(), "")
            ))
        })?));
        let addresses = std::array::from_fn(|number| {
            // SAFETY: only the symbol's address is taken.
            let found = unsafe { handle.get::<*const c_void>(symbol(number, version).as_str()) };
            found.ok().and_then(|address| NonZeroUsize::new(address.expose_provenance()))
        });
        Ok(Box::leak(Box::new(Self { version, addresses, fatal_errors: AtomicUsize::new(0) })))
    }

    #[inline]
    pub(super) fn address(&self, function: Function) -> Result<*const c_void> {
        match self.addresses[function as usize] {
            Some(address) => Ok(std::ptr::with_exposed_provenance(address.get())),
            None => Err(self.lacks(function)),
        }
    }

    #[cold]
    fn lacks(&self, function: Function) -> Error {
        Error::new(format!("its library lacks the function `{}`", symbol(function as usize, self.version)))
            .help("the FMU is incomplete; export it again")
    }
}

fn needed(setup: &Setup) -> impl Iterator<Item = Function> {
    use Function::*;
    let own: &[Function] = match setup.solver {
        Some(_) => &[InstantiateModelExchange, EnterContinuousTime, SetTime, SetStates, GetStates, GetDerivatives],
        None => &[InstantiateCoSimulation, DoStep],
    };
    let events: &[Function] = if setup.event_mode { &[EnterEventMode, UpdateDiscreteStates] } else { &[] };
    let states: &[Function] = if setup.rolls_back { &[GetState, SetState, FreeState] } else { &[] };
    let common = [EnterInitialization, ExitInitialization, Terminate, FreeInstance];
    let exchanged = &setup.exchanged;
    let reals = [(&exchanged.real_outputs, GetFloat64), (&exchanged.real_inputs, SetFloat64)];
    ([own, &common, events, states].concat().into_iter())
        .chain(reals.into_iter().filter(|(references, _)| !references.is_empty()).map(|(_, function)| function))
        .chain(exchanged.other_outputs.iter().map(|slot| accessors(slot.kind).0))
        .chain(exchanged.other_inputs.iter().map(|slot| accessors(slot.kind).1))
}

#[cfg(windows)]
fn open(path: &Path) -> Result<libloading::Library, String> {
    use libloading::os::windows::{LOAD_WITH_ALTERED_SEARCH_PATH, Library};
    // SAFETY: running the FMU's code is what the user asked for.
    unsafe { Library::load_with_flags(path, LOAD_WITH_ALTERED_SEARCH_PATH) }.map(Into::into).map_err(cause)
}

/// FMUs count on what the program that they were tested with had loaded, and on finding the
/// libraries that lie beside them.
#[cfg(unix)]
fn open(path: &Path) -> Result<libloading::Library, String> {
    use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LOCAL, RTLD_NOW};
    // SAFETY: running the FMU's code is what the user asked for.
    let load = |path: &Path, scope| unsafe { Library::open(Some(path), RTLD_NOW | scope) }.map_err(cause);
    drop(load("libm.so.6".as_ref(), RTLD_GLOBAL).map(std::mem::forget));
    let mut failure = match load(path, RTLD_LOCAL) {
        Ok(library) => return Ok(library.into()),
        Err(failure) => failure,
    };
    if failure.contains("symbol: Py") || failure.contains("symbol: _Py") {
        let python = python_library().and_then(|python| load(&python, RTLD_GLOBAL).ok());
        python.and_then(start_python).ok_or("it needs a `python3` on the PATH that has a shared library")?;
    }
    let siblings = std::fs::read_dir(path.with_file_name("")).into_iter().flatten().flatten();
    let mut waiting: Vec<PathBuf> = siblings.map(|entry| entry.path()).filter(|other| other != path).collect();
    waiting.sort();
    // Each round loads those that a failure names, which may need others in turn.
    for _ in 0..=2 * waiting.len() {
        match load(path, RTLD_LOCAL) {
            Ok(library) => return Ok(library.into()),
            Err(again) => failure = again,
        }
        let mut missing = failure.clone();
        while let Some(index) =
            waiting.iter().position(|one| one.ends_with(missing.split(':').next().unwrap_or_default()))
        {
            match load(&waiting[index], RTLD_LOCAL).map(std::mem::forget) {
                Err(deeper) if deeper != missing => missing = deeper,
                _ => drop(waiting.remove(index)),
            }
        }
    }
    Err(failure)
}

#[cfg(unix)]
fn python_library() -> Option<PathBuf> {
    let script = "import sysconfig as s; print(*s.get_config_vars('LIBDIR', 'INSTSONAME'), sep='/')";
    let output = std::process::Command::new("python3").args(["-I", "-c", script]).output().ok()?;
    Some(String::from_utf8(output.stdout).ok()?.trim().into())
}

/// An interpreter that the FMU starts itself does not find the packages of a virtual environment.
#[cfg(unix)]
fn start_python(python: libloading::os::unix::Library) -> Option<()> {
    static STARTED: std::sync::OnceLock<Option<()>> = std::sync::OnceLock::new();
    let python = std::mem::ManuallyDrop::new(python);
    // SAFETY: the types are those of Python's stable ABI, and its lock is released by the thread that got it.
    *STARTED.get_or_init(|| unsafe {
        let without_signal_handlers = 0;
        python.get::<unsafe extern "C" fn(std::ffi::c_int)>("Py_InitializeEx").ok()?(without_signal_handlers);
        python.get::<unsafe extern "C" fn() -> *mut c_void>("PyEval_SaveThread").ok()?();
        Some(())
    })
}

fn cause(error: libloading::Error) -> String {
    std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string)
}
