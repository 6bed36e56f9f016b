//! When an FMU in this process crashes, says which one it was before the process ends.

#[cfg(not(unix))]
pub(crate) fn report_crashes(_name: &str) {}

#[cfg(unix)]
pub(crate) use unix::report_crashes;

#[cfg(unix)]
mod unix {
    use std::ffi::c_int;
    use std::io::{Read, Write};
    use std::os::fd::IntoRawFd;
    use std::sync::Once;
    use std::sync::atomic::Ordering::SeqCst;
    use std::sync::atomic::{AtomicI32, AtomicPtr};

    use crate::binding::context::{Context, current};

    const SIGNALS: [c_int; 6] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGABRT, libc::SIGTRAP];
    /// The seconds after which the process ends anyway, since the crashed thread may hold a lock.
    const PATIENCE: u32 = 5;

    static WAKE: AtomicI32 = AtomicI32::new(-1);
    static CULPRIT: AtomicPtr<Context> = AtomicPtr::new(std::ptr::null_mut());

    /// A signal handler may do next to nothing, so it wakes a thread that does the rest. `name` is
    /// the first FMU to be loaded.
    pub(crate) fn report_crashes(name: &str) {
        static INSTALLED: Once = Once::new();
        INSTALLED.call_once(|| {
            let Ok((mut woken, wake)) = std::io::pipe() else { return };
            let name = name.to_owned();
            let waiting = std::thread::Builder::new().name("fmu crashes".into()).spawn(move || {
                let mut signal = [0];
                if woken.read_exact(&mut signal).is_ok() {
                    end_process(signal[0].into(), &name);
                }
            });
            if waiting.is_err() {
                return;
            }
            WAKE.store(wake.into_raw_fd(), SeqCst);
            // SAFETY: a zeroed `sigaction` is valid, and the handlers make only calls that are safe in one.
            unsafe {
                let mut action: libc::sigaction = std::mem::zeroed();
                action.sa_sigaction = crashed as *const () as usize;
                // An overflowed stack has no room for the handler.
                action.sa_flags = libc::SA_ONSTACK;
                for signal in SIGNALS {
                    libc::sigaction(signal, &action, std::ptr::null_mut());
                }
                libc::atexit(exiting);
            }
        });
    }

    extern "C" fn exiting() {
        if !current().is_null() {
            crashed(0);
        }
    }

    extern "C" fn crashed(signal: c_int) {
        CULPRIT.store(current().cast_mut(), SeqCst);
        // SAFETY: these are safe in a signal handler, and the byte outlives the write.
        unsafe {
            libc::alarm(PATIENCE);
            libc::write(WAKE.load(SeqCst), [signal as u8].as_ptr().cast(), 1);
            loop {
                libc::pause();
            }
        }
    }

    fn end_process(signal: c_int, first: &str) -> ! {
        let what = match signal_hook::low_level::signal_name(signal) {
            Some(signal) => format!("crashed with {signal}"),
            None => "called `exit`".into(),
        };
        // SAFETY: the crashed thread never returns from the call that borrows the context.
        let text = match unsafe { CULPRIT.load(SeqCst).as_ref() } {
            Some(context) => format!("the FMU `{}` {what}, which ends the whole process", context.name),
            None => format!("the process {what}, perhaps through `{first}` or another FMU in it"),
        };
        let help = "with `isolate: true` an FMU runs in a process of its own, and the results so far are kept";
        let _ = writeln!(std::io::stderr(), "error: {text}\n  = help: {help}");
        // Other runs in the process fail once their FMUs' files are gone, which they must not report as their own fault.
        let _silenced = std::io::stdout().lock();
        crate::package::remove_unpacked();
        // SAFETY: it only ends the process, without running the handlers that a broken FMU has left.
        unsafe { libc::_exit(1) }
    }
}
