use std::process::ExitCode;

use auto_loop::{agents, cli, engine, hook, process};

fn main() -> ExitCode {
    let args: Vec<_> = std::env::args_os().collect();
    if args.get(1).is_some_and(|first| first == process::WATCHDOG_ARG) {
        process::watchdog_main();
    }
    if args.get(1).is_some_and(|first| first == process::CONFINE_ARG) {
        process::confine_main();
    }
    if args.get(1).is_some_and(|first| first == agents::ACCESS_HOOK_ARG) {
        return agents::access_hook_main(&args[2..]);
    }
    if args.get(1).is_some_and(|first| first == engine::WORKER_ARG) {
        return engine::worker_main();
    }
    // The host waits for every hook, and would read a usage error as "block".
    let asks_for_help = args.iter().any(|arg| arg == "--help" || arg == "-h");
    if args.get(1).is_some_and(|first| first == "hook") && !asks_for_help {
        return hook::main(&args[2..]).into();
    }
    cli::main(args).into()
}
