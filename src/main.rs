use std::process::ExitCode;

use auto_loop::{cli, process};

fn main() -> ExitCode {
    let args: Vec<_> = std::env::args_os().collect();
    if args.get(1).is_some_and(|first| first == process::WATCHDOG_ARG) {
        process::watchdog_main();
    }
    cli::main(args).into()
}
