//! Walks statements and expressions, and marks the values that must be weighed when stored.

use rhai::{BinaryExpr, Dynamic, Expr, FlowControl, Ident, OpAssignment, Position, Stmt, StmtBlock};
use simbraid_engine::Error;

use super::Linker;
use super::calls::mathematics;
use crate::script::declarations::Role;
use crate::script::intrinsics::Intrinsic;
use crate::script::operators::Operator;

/// Whether an expression's form shows that it is a number, a bool or a literal.
fn is_small(expr: &Expr) -> bool {
    match expr {
        Expr::FnCall(call, _) if call.name == "+" => call.args.iter().any(|part| is_small(part) && !part.is_constant()),
        Expr::FnCall(call, _) => call.is_operator_call(),
        Expr::And(..) | Expr::Or(..) => true,
        Expr::Array(..) | Expr::Map(..) | Expr::InterpolatedString(..) => false,
        _ => expr.is_constant(),
    }
}

/// Whether an expression may be larger than anything that it reads.
fn combines(expr: &Expr) -> bool {
    match expr {
        Expr::FnCall(call, _) => call.name == "+" && !call.args.iter().any(is_small),
        Expr::Array(..) | Expr::Map(..) | Expr::InterpolatedString(..) | Expr::Stmt(_) => true,
        _ => false,
    }
}

impl Linker<'_> {
    pub(super) fn block(&mut self, block: &mut StmtBlock) {
        block.statements_mut().iter_mut().for_each(|statement| self.statement(statement));
    }

    fn flow(&mut self, flow: &mut FlowControl) {
        self.expr(&mut flow.expr);
        self.block(&mut flow.body);
        self.block(&mut flow.branch);
    }

    fn statement(&mut self, statement: &mut Stmt) {
        match statement {
            Stmt::If(flow, _) | Stmt::While(flow, _) | Stmt::Do(flow, ..) => self.flow(flow),
            Stmt::For(each, _) => {
                self.expr(&mut each.2.expr);
                self.local(&each.0);
                self.block(&mut each.2.body);
            }
            // Its expression is the name of the caught error.
            Stmt::TryCatch(flow, _) => {
                self.block(&mut flow.body);
                self.block(&mut flow.branch);
            }
            Stmt::Switch(switch, position) => {
                self.expr(&mut switch.0);
                switch.0 = Intrinsic::Subject.node([std::mem::take(&mut switch.0)], *position);
                if let Some(whole) = self.files[self.context.file].switches.get(position) {
                    switch.1.cases.clone_from(&whole.cases);
                }
                for BinaryExpr { lhs: condition, rhs: result } in &mut switch.1.expressions {
                    self.expr(condition);
                    self.expr(result);
                }
            }
            Stmt::Var(variable, ..) => {
                self.passed(&mut variable.1);
                self.local(&variable.0);
            }
            Stmt::Assignment(assignment) => match self.direct_assignment(&assignment.0, &mut assignment.1) {
                Some(node) => *statement = Stmt::Expr(node.into()),
                None => self.assignment(&mut assignment.0, &mut assignment.1),
            },
            Stmt::FnCall(call, position) => {
                let mut expr = Expr::FnCall(call.clone(), *position);
                self.expr(&mut expr);
                *statement = Stmt::Expr(expr.into());
            }
            Stmt::Block(block) => self.block(block),
            Stmt::Expr(expr) | Stmt::BreakLoop(Some(expr), ..) | Stmt::Return(Some(expr), ..) => self.expr(expr),
            // Declared variables are not in the scope, and those that can change are shared already.
            Stmt::Share(variables) => {
                let position = variables[0].0.pos;
                variables.retain(|(name, index)| index.is_some() || self.is_captured(&name.name));
                if variables.is_empty() {
                    *statement = Stmt::Noop(position);
                }
            }
            Stmt::Import(_, position) => self.refuse(Error::new("an import must stand at the top level"), *position),
            _ => {}
        }
    }

    fn local(&mut self, name: &Ident) {
        self.context.record.take_if(|(parameter, _)| *parameter == name.name);
        self.check_shadowing(name);
    }

    /// An assignment to a whole declared variable. Only `+=` on state is left to Rhai, unless that
    /// starts as a number, since Rhai extends a collection in place.
    fn direct_assignment(&mut self, operator: &OpAssignment, BinaryExpr { lhs, rhs }: &mut BinaryExpr) -> Option<Expr> {
        let Expr::Variable(variable, ..) = lhs else { return None };
        let is_declared = variable.0.is_none() && variable.2.is_empty() && !self.is_captured(&variable.1);
        let declaration = self.program.find(self.context.file, &variable.1).filter(|_| is_declared)?;
        let is_number =
            self.program.declarations[declaration].role != Role::State || self.numbers.contains(&declaration);
        let combining = match operator.get_op_assignment_info().map(|(.., symbol)| symbol) {
            Some(symbol) => Some(Operator::written(symbol).filter(|_| symbol != "+" || is_number)?),
            None => None,
        };
        self.expr(rhs);
        let site = self.uses.sites.len();
        self.target(lhs);
        Some(Intrinsic::Assign(site, combining).node([std::mem::take(rhs)], operator.position()))
    }

    fn assignment(&mut self, operator: &mut OpAssignment, BinaryExpr { lhs, rhs }: &mut BinaryExpr) {
        let position = operator.position();
        match operator.get_op_assignment_info().map(|(.., symbol)| symbol) {
            Some("/") => {
                self.expr(rhs);
                *rhs = Intrinsic::ToFloat.node([std::mem::take(rhs)], position);
            }
            Some("**") => {
                let power = mathematics("**", 2).expect("it is a kernel");
                let mut operands = [lhs.clone(), std::mem::take(rhs)];
                operands.iter_mut().for_each(|operand| self.expr(operand));
                (*operator, *rhs) = (OpAssignment::new_assignment(position), power.node(operands, position));
            }
            None | Some("+") => self.stored(rhs),
            Some(_) => self.expr(rhs),
        }
        self.target(lhs);
    }

    /// A value that is put into a variable or a collection, from where it could grow again.
    pub(super) fn stored(&mut self, expr: &mut Expr) {
        self.weighed_if(!is_small(expr), expr);
    }

    /// A value that gets a new name, as an argument or by `let`.
    pub(super) fn passed(&mut self, expr: &mut Expr) {
        self.weighed_if(combines(expr), expr);
    }

    fn weighed_if(&mut self, weighed: bool, expr: &mut Expr) {
        let position = expr.start_position();
        self.expr(expr);
        if weighed {
            *expr = Intrinsic::Weigh.node([std::mem::take(expr)], position);
        }
    }

    fn connect(&mut self, goes_on: bool, parts: &mut [Expr], position: Position) -> Expr {
        parts.iter_mut().for_each(|part| self.expr(part));
        Intrinsic::Connect(goes_on).node(parts.iter_mut().map(std::mem::take), position)
    }

    /// Before `??`, a field that a map lacks is `()` and no error.
    fn coalesce(&mut self, parts: &mut [Expr]) {
        let last = parts.len() - 1;
        for (number, part) in parts.iter_mut().enumerate() {
            let (is_chain, position) = (matches!(part, Expr::Dot(..) | Expr::Index(..)), part.position());
            self.expr(part);
            if is_chain && number < last {
                *part = Intrinsic::IfPresent.node([std::mem::take(part)], position);
            }
        }
    }

    fn note_texts(&mut self, constant: &Dynamic) {
        self.uses.texts.extend(constant.as_immutable_string_ref().map(|text| text.as_str().into()));
        self.uses.texts.extend(constant.as_map_ref().iter().flat_map(|map| map.keys()).map(|key| key.as_str().into()));
    }

    pub(super) fn expr(&mut self, expr: &mut Expr) {
        match expr {
            Expr::StringConstant(text, _) => drop(self.uses.texts.insert(text.as_str().into())),
            Expr::InterpolatedString(parts, _) | Expr::Array(parts, _) => {
                parts.iter_mut().for_each(|part| self.expr(part));
            }
            Expr::Coalesce(parts, _) => self.coalesce(parts),
            Expr::And(parts, position) => *expr = self.connect(true, parts, *position),
            Expr::Or(parts, position) => *expr = self.connect(false, parts, *position),
            Expr::Map(map, _) => {
                // The parser keeps every key, and each constant value, in a template.
                Dynamic::from_map(map.1.clone()).deep_scan(|value| self.note_texts(value));
                map.0.iter_mut().for_each(|(_, value)| self.expr(value));
            }
            Expr::Stmt(block) => self.block(block),
            Expr::Variable(..) => self.read(expr),
            Expr::FnCall(..) => self.call(expr),
            Expr::Dot(..) | Expr::Index(..) => self.chain(expr),
            _ => {}
        }
    }
}
