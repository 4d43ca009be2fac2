//! What `wavelens events` prints for `--why` and `--first-nan`.

use std::io::{self, Write};

use crate::replay::query::{Cause, CitedPlace, Counter, Funnel, FunnelStep, NanSearch};

pub fn write_funnel(funnel: &Funnel, out: &mut impl Write) -> io::Result<()> {
    for step in &funnel.steps {
        let FunnelStep { lost, left, .. } = step;
        let (at_least, at_most) = match step {
            FunnelStep { exact: true, .. } => ("", ""),
            FunnelStep { counted_by: Counter::Interpreter, .. } => ("at least ", "at most "),
            _ => ("about ", "at least "),
        };
        let title = step.step.title();
        let line = match lost {
            Some(lost) => format!("{:<40}{at_most}{left} left", format!("    {at_least}{lost} {title}")),
            None => format!("  {title:<38}{at_most}{left}"),
        };
        writeln!(out, "{line}{}", if funnel.ends_at == Some(step.step) { "  <" } else { "" })?;
    }
    funnel.cause.iter().try_for_each(|cause| write_cause(cause, out))?;
    funnel.disagreements.iter().try_for_each(|text| writeln!(out, "disagreement: {text}"))?;
    funnel.caveats.iter().try_for_each(|text| writeln!(out, "note: {text}"))
}

fn write_cause(cause: &Cause, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "{}", cause.sentence)?;
    for cited in &cause.registers {
        let packet = cited.set_by.map(|it| format!("set by the packet at {} in event {}", it.address, it.event));
        writeln!(
            out,
            "  {} = {}, {}",
            cited.name(),
            cited.text,
            packet.as_deref().unwrap_or("which no packet has set")
        )?;
    }
    let by = |writer: Option<_>| writer.map(|event| format!(", written by event {event}")).unwrap_or_default();
    cause.places.iter().try_for_each(|&place| match place {
        CitedPlace::Program { stage } => writeln!(out, "  the {stage} program"),
        CitedPlace::Instruction { stage, offset } => writeln!(out, "  the {stage} instruction at {offset}"),
        CitedPlace::Memory { address } => writeln!(out, "  memory at {address}"),
        CitedPlace::Texel { surface, texel, writer, .. } => {
            let ([x, y, slice], level) = (texel.position, texel.level);
            writeln!(out, "  texel {x}, {y} of level {level}, slice {slice} of the image at {surface}{}", by(writer))
        }
        CitedPlace::Tested { surface, pixel: [x, y], writer } => {
            writeln!(out, "  pixel {x}, {y} of the surface at {surface}{}", by(writer))
        }
    })
}

pub fn write_nan(search: &NanSearch, out: &mut impl Write) -> io::Result<()> {
    match search.found {
        Some(nan) => writeln!(
            out,
            "event {} puts a NaN into {} of the pixels of the surface at {} (level {}, slice {}), first at {}, {}",
            nan.event, nan.pixels, nan.surface, nan.level, nan.slice, nan.x, nan.y
        )?,
        None => writeln!(out, "no event puts a NaN into a floating-point target")?,
    }
    search.unread.iter().try_for_each(|event| writeln!(out, "note: a target of event {event} cannot be read"))
}
