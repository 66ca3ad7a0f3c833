use auto_loop::process;

fn main() {
    if std::env::args_os().nth(1).is_some_and(|first| first == process::WATCHDOG_ARG) {
        process::watchdog_main();
    }
}
