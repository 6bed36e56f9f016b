//! How intrinsics sit in Rhai's syntax tree. One that is the argument of another is held by it
//! directly, so a formula such as `hypot(me.x, me.y) < radius` runs without going through Rhai.

use std::sync::LazyLock;

use rhai::{CustomExpr, Dynamic, Engine, EvalContext, Expr, Expression, ImmutableString, Position};

use super::Intrinsic;
use crate::host::fault::Outcome;
use crate::script::frame;

/// The name of the one custom syntax that carries all nodes. No script can write it.
static KEY: LazyLock<ImmutableString> = LazyLock::new(|| "\0".into());

/// A variable with this index or a higher one is a [`Site`](super::program::Site), not a local.
pub(crate) const FIRST_SITE: usize = 1 << 30;

pub(crate) fn register(engine: &mut Engine) {
    let run = |context: &mut EvalContext, _: &[Expression], node: &Dynamic| {
        node.read_lock::<Node>().expect("the linker made this node").run(context).map(Item::into_dynamic)
    };
    engine.register_custom_syntax_with_state_raw(KEY.as_str(), |_, _, _| Ok(None), false, run);
    engine.on_var(|_, index, context| match index.checked_sub(FIRST_SITE) {
        Some(site) => {
            frame::with(&context, |frame| frame.reach(site).and_then(|cell| frame::unlocked(cell.clone()))).map(Some)
        }
        None => Ok(None),
    });
}

/// A value, unwrapped if it is one of those that formulas are made of.
#[derive(Clone)]
pub(crate) enum Item {
    Float(f64),
    Int(i64),
    Bool(bool),
    Other(Dynamic),
}

impl Item {
    #[inline(always)]
    fn plain(value: &Dynamic) -> Option<Self> {
        let plain = value.as_float().map(Self::Float).or_else(|_| value.as_int().map(Self::Int));
        plain.or_else(|_| value.as_bool().map(Self::Bool)).ok()
    }

    #[inline(always)]
    pub fn of(value: Dynamic) -> Self {
        Self::plain(&value).unwrap_or_else(|| Self::Other(value.flatten()))
    }

    #[inline(always)]
    pub fn copy_of(value: &Dynamic) -> Self {
        Self::plain(value).unwrap_or_else(|| Self::Other(value.flatten_clone()))
    }

    #[inline(always)]
    pub fn number(&self) -> Option<f64> {
        match *self {
            Self::Float(value) => Some(value),
            Self::Int(value) => Some(value as f64),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn into_dynamic(self) -> Dynamic {
        match self {
            Self::Float(value) => value.into(),
            Self::Int(value) => value.into(),
            Self::Bool(value) => value.into(),
            Self::Other(value) => value,
        }
    }
}

#[derive(Clone)]
pub(crate) enum Argument {
    Constant(Item),
    /// A local variable, this far from the end of the scope.
    Local(usize),
    Node(Node),
    Rhai(Expr),
}

impl Argument {
    fn new(expr: Expr) -> Self {
        match expr {
            Expr::Custom(custom, _) => Self::Node(custom.state.cast()),
            Expr::Variable(variable, ..) if let Some(index) = variable.0.filter(|index| index.get() < FIRST_SITE) => {
                Self::Local(index.get())
            }
            Expr::FloatConstant(value, _) => Self::Constant(Item::Float(*value)),
            Expr::IntegerConstant(value, _) => Self::Constant(Item::Int(value)),
            Expr::StringConstant(text, _) => Self::Constant(Item::Other(text.into())),
            other => Self::Rhai(other),
        }
    }

    #[inline(always)]
    pub fn local<'a>(&self, context: &'a EvalContext) -> Option<&'a Dynamic> {
        let (Self::Local(index), scope) = (self, context.scope()) else { return None };
        scope.iter_raw().nth(scope.len() - index).map(|(.., value)| value)
    }

    #[inline(always)]
    pub fn evaluate(&self, context: &mut EvalContext) -> Outcome<Item> {
        match self {
            Self::Constant(item) => Ok(item.clone()),
            Self::Local(_) => Ok(Item::copy_of(self.local(context).expect("it is in scope"))),
            Self::Node(node) => node.run(context),
            Self::Rhai(expr) => context.eval_expression_tree(&Expression::from(expr)).map(Item::of),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Node {
    intrinsic: Intrinsic,
    arguments: Vec<Argument>,
    position: Position,
}

impl Node {
    fn run(&self, context: &mut EvalContext) -> Outcome<Item> {
        let mut result = self.intrinsic.run(context, &self.arguments);
        if let Err(error) = &mut result
            && error.position().is_none()
        {
            error.set_position(self.position);
        }
        result
    }
}

impl Intrinsic {
    /// The expression that runs it on arguments which are linked already.
    pub fn node(self, arguments: impl IntoIterator<Item = Expr>, position: Position) -> Expr {
        let node = Node { intrinsic: self, arguments: arguments.into_iter().map(Argument::new).collect(), position };
        let custom = CustomExpr {
            inputs: Default::default(),
            tokens: [KEY.clone()].into_iter().collect(),
            state: Dynamic::from(node),
            scope_may_be_changed: false,
            self_terminated: false,
        };
        Expr::Custom(custom.into(), position)
    }
}
