//! `init`, `shutdown`, `set` and `wait`.

use super::library::{self, Library, call, resize};
use crate::{
    Result,
    dialect::{ControlOp, DeviceType, Group, Kind, Queues},
};
use melior_acc_runtime::DeviceType as RuntimeType;

/// As a device's type or number.
const CURRENT: i32 = -1;
const DEFAULT_TYPE: i32 = 1;

pub fn lower<'a>(library: &mut Library<'a>, directive: ControlOp<'a>) -> Result<()> {
    let mut builder = library.acc.before(directive.op);
    if let Some(condition) = directive.get(Group::Condition) {
        builder = builder.open_condition(condition)?;
    }
    let function = match directive.kind {
        Kind::Init => "macc_init",
        Kind::Shutdown => "macc_shutdown",
        Kind::Set => "macc_set_device",
        _ => {
            let queues = Queues::of(directive.op);
            return library.wait(&builder, &queues, library::queue(&builder, queues.queue)?);
        }
    };
    let (site, number) = (library.site(&builder, "")?, directive.get(Group::DeviceNumber));
    let integer = |value: i32| builder.integer(builder.integer_type(32), value.into());
    let mut types = directive.device_types();
    if types.is_empty() && (directive.kind != Kind::Set || number.is_some()) {
        types.push(DeviceType::None);
    }
    for r#type in types {
        let number =
            number.map_or_else(|| integer(CURRENT), |number| resize(&builder, number, 32))?;
        call(&builder, function, &[site, integer(type_number(r#type))?, number])?;
    }
    directive.get(Group::DefaultAsync).map_or(Ok(()), |queue| {
        call(&builder, "macc_set_default_async", &[site, resize(&builder, queue, 64)?])
    })
}

fn type_number(r#type: DeviceType) -> i32 {
    match r#type {
        DeviceType::None | DeviceType::Star => CURRENT,
        DeviceType::Default => DEFAULT_TYPE,
        DeviceType::Host | DeviceType::Multicore => RuntimeType::Host as i32,
        DeviceType::Nvidia => RuntimeType::Nvidia as i32,
        DeviceType::Radeon => RuntimeType::Radeon as i32,
    }
}
