//! `simbraid graph`: a pipeline in Graphviz's DOT.

use simbraid_engine::{Shape, Span};

use crate::Pipeline;

/// Signals are thin, events dashed, tables bold, decisions two-headed and resources dotted.
pub(super) fn dot(pipeline: &Pipeline) -> String {
    let plan = pipeline.plan();
    let mut text = String::from("digraph pipeline {\n  rankdir=LR;\n  node [shape=box, style=rounded];\n");
    for component in plan.components() {
        let step = component.interface.timing.period().map(|step| format!(", {step}")).unwrap_or_default();
        let label = format!("{}\n{}{step}", component.path, pipeline.type_of(&component.path).unwrap_or_default());
        text += &format!("  {} [label={}];\n", quoted(&component.path), quoted(&label));
        for provider in component.resources.iter().filter(|_| component.interface.files.is_empty()) {
            text += &format!("  {} -> {} [style=dotted];\n", quoted(provider), quoted(&component.path));
        }
    }
    for connection in plan.connections() {
        let (output, input) = (plan.output(connection.from), plan.input(connection.to));
        let [from, to] = [connection.from.0, connection.to.0].map(|index| &plan.components()[index]);
        let mut label = output.name.to_string();
        if input.name != output.name && to.interface.inputs.len() > 1 && to.interface.files.is_empty() {
            label += &format!(" to {}", input.name);
        }
        if connection.delay > Span::ZERO {
            label += &format!("\nafter {}", connection.delay);
        }
        let style = match output.shape {
            Shape::Signal => "style=solid",
            Shape::Events => "style=dashed",
            Shape::Table => "style=bold",
            Shape::Decision => "dir=both",
        };
        text += &format!("  {} -> {} [label={}, {style}];\n", quoted(&from.path), quoted(&to.path), quoted(&label));
    }
    text + "}\n"
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}
