//! Writes a model's C header: the struct of its variables, their start values, and their table for the kit.

use crate::model::{Causality, Model, Shape, Timing, Type, Variable};

pub fn write(model: &Model) -> String {
    let (mut fields, mut starts, mut rows, mut intervals) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (place, variable) in model.variables.iter().enumerate() {
        let field = field(variable);
        let length = match variable.shape {
            Shape::Scalar => String::new(),
            Shape::Matrix(rows, columns) => format!("[{}]", rows * columns),
            Shape::SizedBy(_) => "[MAX_ELEMENTS]".to_owned(),
        };
        fields.push(format!("    {} {field}{length};\n", c_type(variable.kind)));
        starts.extend(variable.start.iter().map(|start| format!("    .{field} = {},\n", literal(variable, start))));
        rows.push(row(model, place));
        if let Timing::Periodic(interval) = variable.timing {
            intervals.push(format!("#define {}_INTERVAL {interval}\n", field.to_uppercase()));
        }
    }
    let [fields, starts, rows, intervals] = [fields, starts, rows, intervals].map(|lines| lines.concat());
    let (token, count, once) = (model.token(), model.variables.len(), model.once_per_process);
    format!(
        "#include \"model.h\"\n\n{intervals}struct Variables {{\n{fields}}};\n\n\
         static const Variables start = {{\n{starts}}};\n\n\
         static const Variable table[] = {{\n{rows}}};\n\n\
         const Declaration declaration = {{\"{token}\", table, {count}, &start, sizeof start, {once}}};\n"
    )
}

/// `der(x)` becomes `der_x`.
fn field(variable: &Variable) -> String {
    variable.name.replace('(', "_").replace(')', "")
}

fn c_type(kind: Type) -> String {
    match kind {
        Type::Float32 => "float".to_owned(),
        Type::Float64 => "double".to_owned(),
        Type::Boolean | Type::Clock => "bool".to_owned(),
        Type::String | Type::Binary => "Bytes".to_owned(),
        Type::Enumeration => "int64_t".to_owned(),
        integer => format!("{integer:?}_t").to_lowercase(),
    }
}

fn literal(variable: &Variable, start: &str) -> String {
    match variable.kind {
        Type::String => format!("{{{}, {start:?}}}", start.len()),
        Type::Binary => {
            let bytes: Vec<_> = (0..start.len()).step_by(2).map(|at| format!("\\x{}", &start[at..at + 2])).collect();
            format!("{{{}, \"{}\"}}", bytes.len(), bytes.concat())
        }
        _ if variable.shape == Shape::Scalar => start.to_owned(),
        _ => format!("{{{}}}", start.replace(' ', ", ")),
    }
}

fn row(model: &Model, place: usize) -> String {
    let variable = &model.variables[place];
    let causality = match variable.causality {
        Causality::StructuralParameter => "structural_parameter".to_owned(),
        Causality::CalculatedParameter => "calculated_parameter".to_owned(),
        other => format!("{other:?}"),
    };
    let (elements, sized_by) = match variable.shape {
        Shape::Scalar => (1, 0),
        Shape::Matrix(rows, columns) => (rows * columns, 0),
        Shape::SizedBy(parameter) => (0, model.place(parameter)),
    };
    let cells = [
        format!("{:?}", variable.name),
        format!("{:?}, {causality}, {:?}", variable.kind, variable.variability).to_uppercase(),
        model.fmi2_reference(place).map_or("-1".to_owned(), |reference| reference.to_string()),
        format!("offsetof(Variables, {}), sizeof({}), {elements}", field(variable), c_type(variable.kind)),
        format!("{}, {}, {}", variable.start.is_some(), variable.derivative_of.is_some(), variable.is_indicator),
        sized_by.to_string(),
        variable.clock.map_or(0, |clock| model.place(clock)).to_string(),
        model.derivative(variable).unwrap_or(0).to_string(),
        variable.nominal.to_string(),
    ];
    format!("    {{{}}},\n", cells.join(", "))
}
