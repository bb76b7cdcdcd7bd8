//! What the gateway tells a supervisor, as its arguments: `FOLDER [SANDBOX...] run PROGRAM ARGS...`.

use std::ffi::OsString;
use std::path::PathBuf;

use lockgate_config::Sandbox;

/// A server to run. Its environment is the supervisor's own.
#[derive(Default)]
pub(super) struct Plan {
    pub(super) cwd: PathBuf,
    pub(super) sandbox: Option<Sandbox>,
    pub(super) private_paths: Vec<PathBuf>,
    pub(super) program: PathBuf,
    pub(super) args: Vec<OsString>,
}

/// Words with their values. None looks like an option, so that no parser takes one for its own.
pub(crate) fn sandbox_args(sandbox: &Sandbox, private_paths: &[PathBuf]) -> Vec<OsString> {
    let mut args = vec!["sandbox".into()];
    for (word, paths) in
        [("read", &*sandbox.read), ("write", &sandbox.write), ("private", private_paths)]
    {
        args.extend(paths.iter().flat_map(|path| [word.into(), path.into()]));
    }
    args.extend(sandbox.ports.iter().flat_map(|port| ["port".into(), port.to_string().into()]));
    args
}

impl Plan {
    pub(super) fn parse(args: &[OsString]) -> Option<Self> {
        let mut args = args.iter();
        let mut plan = Self { cwd: args.next()?.into(), ..Self::default() };
        loop {
            match args.next()?.to_str()? {
                "sandbox" => plan.sandbox = Some(Sandbox::default()),
                "read" => plan.sandbox.as_mut()?.read.push(args.next()?.into()),
                "write" => plan.sandbox.as_mut()?.write.push(args.next()?.into()),
                "port" => plan.sandbox.as_mut()?.ports.push(args.next()?.to_str()?.parse().ok()?),
                "private" => plan.private_paths.push(args.next()?.into()),
                "run" => break,
                _ => return None,
            }
        }
        Some(Self { program: args.next()?.into(), args: args.cloned().collect(), ..plan })
    }
}
