//! The functions that are used, under their names in each standard.

use crate::description::{Type, Version};

macro_rules! functions {
    ($($function:ident $two:literal $three:literal,)*) => {
        #[derive(Clone, Copy, Debug)]
        pub(super) enum Function { $($function),* }

        /// Without the prefix; empty where a standard has no such function.
        const NAMES: &[[&str; 2]] = &[$([$two, $three]),*];
    };
}

functions! {
    InstantiateCoSimulation "Instantiate" "InstantiateCoSimulation",
    InstantiateModelExchange "Instantiate" "InstantiateModelExchange",
    FreeInstance "FreeInstance" "FreeInstance",
    SetDebugLogging "SetDebugLogging" "SetDebugLogging",
    SetupExperiment "SetupExperiment" "",
    EnterConfiguration "" "EnterConfigurationMode",
    ExitConfiguration "" "ExitConfigurationMode",
    EnterInitialization "EnterInitializationMode" "EnterInitializationMode",
    ExitInitialization "ExitInitializationMode" "ExitInitializationMode",
    Terminate "Terminate" "Terminate",
    EnterEventMode "EnterEventMode" "EnterEventMode",
    UpdateDiscreteStates "NewDiscreteStates" "UpdateDiscreteStates",
    EnterStepMode "" "EnterStepMode",
    DoStep "DoStep" "DoStep",
    SetInputDerivatives "SetRealInputDerivatives" "",
    GetRealStatus "GetRealStatus" "",
    GetBooleanStatus "GetBooleanStatus" "",
    EnterContinuousTime "EnterContinuousTimeMode" "EnterContinuousTimeMode",
    CompletedStep "CompletedIntegratorStep" "CompletedIntegratorStep",
    SetTime "SetTime" "SetTime",
    SetStates "SetContinuousStates" "SetContinuousStates",
    GetStates "GetContinuousStates" "GetContinuousStates",
    GetDerivatives "GetDerivatives" "GetContinuousStateDerivatives",
    GetIndicators "GetEventIndicators" "GetEventIndicators",
    GetNominals "GetNominalsOfContinuousStates" "GetNominalsOfContinuousStates",
    CountStates "" "GetNumberOfContinuousStates",
    CountIndicators "" "GetNumberOfEventIndicators",
    GetState "GetFMUstate" "GetFMUState",
    SetState "SetFMUstate" "SetFMUState",
    FreeState "FreeFMUstate" "FreeFMUState",
    SerializedSize "SerializedFMUstateSize" "SerializedFMUStateSize",
    Serialize "SerializeFMUstate" "SerializeFMUState",
    Deserialize "DeSerializeFMUstate" "DeserializeFMUState",
    GetInterval "" "GetIntervalDecimal",
    SetInterval "" "SetIntervalDecimal",
    GetShift "" "GetShiftDecimal",
    GetFloat64 "GetReal" "GetFloat64",
    SetFloat64 "SetReal" "SetFloat64",
    GetFloat32 "" "GetFloat32",
    SetFloat32 "" "SetFloat32",
    GetInt8 "" "GetInt8",
    SetInt8 "" "SetInt8",
    GetUInt8 "" "GetUInt8",
    SetUInt8 "" "SetUInt8",
    GetInt16 "" "GetInt16",
    SetInt16 "" "SetInt16",
    GetUInt16 "" "GetUInt16",
    SetUInt16 "" "SetUInt16",
    GetInt32 "GetInteger" "GetInt32",
    SetInt32 "SetInteger" "SetInt32",
    GetUInt32 "" "GetUInt32",
    SetUInt32 "" "SetUInt32",
    GetInt64 "" "GetInt64",
    SetInt64 "" "SetInt64",
    GetUInt64 "" "GetUInt64",
    SetUInt64 "" "SetUInt64",
    GetBoolean "GetBoolean" "GetBoolean",
    SetBoolean "SetBoolean" "SetBoolean",
    GetString "GetString" "GetString",
    SetString "SetString" "SetString",
    GetBinary "" "GetBinary",
    SetBinary "" "SetBinary",
    GetClock "" "GetClock",
    SetClock "" "SetClock",
}

pub(super) const COUNT: usize = NAMES.len();

/// The symbol of the function with this number.
pub(super) fn symbol(number: usize, version: Version) -> String {
    match version {
        Version::Two => format!("fmi2{}", NAMES[number][0]),
        Version::Three => format!("fmi3{}", NAMES[number][1]),
    }
}

/// The functions that get and set a type.
pub(super) fn accessors(kind: Type) -> (Function, Function) {
    use Function::*;
    match kind {
        Type::Float64 => (GetFloat64, SetFloat64),
        Type::Float32 => (GetFloat32, SetFloat32),
        Type::Int8 => (GetInt8, SetInt8),
        Type::UInt8 => (GetUInt8, SetUInt8),
        Type::Int16 => (GetInt16, SetInt16),
        Type::UInt16 => (GetUInt16, SetUInt16),
        Type::Int32 => (GetInt32, SetInt32),
        Type::UInt32 => (GetUInt32, SetUInt32),
        Type::Int64 => (GetInt64, SetInt64),
        Type::UInt64 => (GetUInt64, SetUInt64),
        Type::Boolean => (GetBoolean, SetBoolean),
        Type::String => (GetString, SetString),
        Type::Binary => (GetBinary, SetBinary),
        Type::Clock => (GetClock, SetClock),
    }
}
