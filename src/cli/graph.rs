//! `simbraid graph`: a pipeline in Graphviz's DOT.

use simbraid_engine::{Plan, Shape, Span};

use crate::Pipeline;

/// Signals are thin, events dashed, tables bold, decisions two-headed and resources dotted.
pub(super) fn dot(pipeline: &Pipeline) -> String {
    format!(
        "digraph pipeline {{\n  rankdir=LR;\n  node [shape=box, style=rounded];\n{}}}\n",
        statements(pipeline, pipeline.plan())
    )
}

/// What each instance of a nested pipeline holds is drawn in a frame, and connected to that pipeline's own node.
fn statements(pipeline: &Pipeline, plan: &Plan) -> String {
    let mut text = String::new();
    // Only the component that stands for an instance's outputs has no type.
    let node = |path: &str| {
        quoted(if pipeline.type_of(path).is_some() { path } else { path.rsplit_once('.').map_or(path, |it| it.0) })
    };
    for component in plan.components().iter().filter(|one| pipeline.type_of(&one.path).is_some()) {
        if let Some(instance) = component.instance() {
            let (name, label) =
                (quoted(&format!("cluster {}", component.path)), quoted(&format!("each of {}", component.path)));
            text += &format!("  subgraph {name} {{\n  label={label};\n{}  }}\n", statements(pipeline, instance));
        }
        let step = component.interface.timing.period().map(|step| format!(", {step}")).unwrap_or_default();
        let label = format!("{}\n{}{step}", component.path, pipeline.type_of(&component.path).unwrap_or_default());
        text += &format!("  {} [label={}];\n", quoted(&component.path), quoted(&label));
        for provider in component.resources.iter().filter(|_| component.interface.files.is_empty()) {
            text += &format!("  {} -> {} [style=dotted];\n", quoted(provider), quoted(&component.path));
        }
    }
    for connection in plan.connections().iter().filter(|one| !plan.output(one.from).name.starts_with('[')) {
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
        text += &format!("  {} -> {} [label={}, {style}];\n", node(&from.path), node(&to.path), quoted(&label));
    }
    text
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}
