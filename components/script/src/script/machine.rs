//! Runs the bodies of one program.

use std::sync::{Arc, MutexGuard};

use rhai::{Caches, Dynamic, EvalAltResult, EvalContext, Expression, GlobalRuntimeState, Scope};
use simbraid_engine::{Error, Result};

use super::config::ScriptConfig;
use super::declarations::Place;
use super::engine::ENGINE;
use super::frame::{Frame, Handle};
use super::program::{Body, Program};
use crate::host::{fault, limits};

/// The scope's one entry between calls. A handler finds its parameter by position, whatever its name.
const ARGUMENT: &str = "argument";

/// Rhai's `call_fn` sets up its state and finds each function anew on every call. This keeps both.
pub(super) struct Machine {
    pub program: Arc<Program>,
    frame: Handle,
    global: GlobalRuntimeState,
    caches: Caches,
    scope: Scope<'static>,
    operation_limit: u64,
}

impl Machine {
    pub fn new(program: Arc<Program>, config: &ScriptConfig, component: &str) -> Self {
        let common = vec![Dynamic::UNIT; program.declarations.len()];
        let frame =
            Handle::new(Frame { program: program.clone(), component: component.into(), common, ..Frame::default() });
        let mut global = ENGINE.new_global_runtime_state();
        global.lib.push(program.library.clone());
        global.tag = Dynamic::from(frame.clone());
        let mut scope = Scope::new();
        scope.push(ARGUMENT, ());
        Self { program, frame, global, caches: Caches::new(), scope, operation_limit: config.operation_limit }
    }

    #[inline]
    pub fn frame(&self) -> MutexGuard<'_, Frame> {
        self.frame.lock()
    }

    #[inline]
    pub fn run(&mut self, body: &Body, argument: Option<Dynamic>) -> Result<Dynamic> {
        if let Some(argument) = argument {
            *self.scope.get_mut(ARGUMENT).expect("each call rewinds the scope") = argument;
        }
        let mut context = EvalContext::new(&ENGINE, &mut self.global, &mut self.caches, &mut self.scope, None);
        match limits::allowing(self.operation_limit, || context.eval_expression_tree(&Expression::from(&body.expr))) {
            Ok(value) => Ok(value.flatten()),
            Err(error) => match *error {
                EvalAltResult::Return(value, _) | EvalAltResult::Exit(value, _) => Ok(value.flatten()),
                error => Err(self.explain(error, body.place)),
            },
        }
    }

    /// Follows an error down through the functions that were called, to the last place that is known.
    #[cold]
    fn explain(&self, mut error: EvalAltResult, mut place: Place) -> Error {
        let mut file = place.file;
        loop {
            if !error.position().is_none() {
                place = Place { file, position: error.position() };
            }
            let EvalAltResult::ErrorInFunctionCall(function, _, inner, _) = error else {
                return self.program.place(fault::explain(error), place);
            };
            file = self.program.file_of.get(function.as_str()).copied().unwrap_or(file);
            error = *inner;
        }
    }
}
