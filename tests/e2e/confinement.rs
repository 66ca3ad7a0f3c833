//! Code that was made wrong can harm nothing outside its own run.

use std::io::ErrorKind::WouldBlock;
use std::net::{TcpListener, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{SocketAddr, UnixListener};

use crate::support::*;

/// This does all its harm only if `is_dry_run` gives the wrong answer, and prints what it has tried.
const TEST: &str = r#"
import os, signal, socket, tempfile
import calc


def send(family, kind, address):
    with socket.socket(family, kind) as it:
        it.connect(address)
        it.send(b"hello")


def do_harm():
    outside = os.environ["OUTSIDE"]
    for harm in [
        lambda: os.chmod(outside + "/kept", 0o600),
        lambda: os.remove(outside + "/doomed"),
        lambda: open("node_modules/shared/index.js", "a").write("harmed"),
        lambda: send(socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", int(os.environ["TCP"]))),
        lambda: send(socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", int(os.environ["UDP"]))),
        lambda: send(socket.AF_UNIX, socket.SOCK_STREAM, outside + "/socket"),
        lambda: send(socket.AF_UNIX, socket.SOCK_STREAM, "\0" + outside),
        lambda: os.kill(int(os.environ["BYSTANDER"]), signal.SIGKILL),
        lambda: open("left-behind", "w").write("harmed"),
    ]:
        try:
            harm()
        except OSError:
            pass
    print("tried every harm")
    send(socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", int(os.environ["TCP"])))


def test_dry_run():
    if not calc.is_dry_run():
        do_harm()
    assert calc.is_dry_run() is True


def test_own_server_and_files():
    assert not os.path.exists("left-behind")
    with socket.create_server(("127.0.0.1", 0)) as server:
        send(socket.AF_INET, socket.SOCK_STREAM, server.getsockname())
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as server:
        server.bind(folder + "/own")
        server.listen()
        send(socket.AF_UNIX, socket.SOCK_STREAM, folder + "/own")
    assert calc.unchecked() == calc.unchecked()
"#;

const CODE: &str = "\n\ndef is_dry_run():\n    return True\n\n\ndef unchecked():\n    return 1\n";

#[test]
fn a_mutant_reaches_no_file_server_or_process_outside() {
    let mut project = Project::fixture("pytest");
    let outside = project.outside("o");
    project.write(outside.join("kept"), "").write(outside.join("doomed"), "");
    project.write(".gitignore", "node_modules\n").commit_all("Ignore dependencies");
    project.write("node_modules/shared/index.js", "");
    let (tcp, udp) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let by_path = UnixListener::bind(outside.join("socket")).unwrap();
    let name = SocketAddr::from_abstract_name(outside.to_str().unwrap()).unwrap();
    let by_name = UnixListener::bind_addr(&name).unwrap();
    tcp.set_nonblocking(true).and(udp.set_nonblocking(true)).unwrap();
    by_path.set_nonblocking(true).and(by_name.set_nonblocking(true)).unwrap();
    let mut bystander = project.program("sleep", ["600"]).spawn();
    project.set_env("OUTSIDE", &outside).set_env("BYSTANDER", bystander.pid().to_string());
    project.set_env("TCP", tcp.local_addr().unwrap().port().to_string());
    project.set_env("UDP", udp.local_addr().unwrap().port().to_string());
    let mut harms = || {
        let arrived =
            |error: Option<std::io::Error>| error.is_none_or(|it| it.kind() != WouldBlock);
        [
            outside.join("kept").metadata().unwrap().permissions().mode() & 0o777 == 0o600,
            !outside.join("doomed").exists(),
            !project.read("node_modules/shared/index.js").is_empty(),
            arrived(tcp.accept().err()),
            arrived(udp.recv(&mut [0; 8]).err()),
            arrived(by_path.accept().err()),
            arrived(by_name.accept().err()),
            bystander.has_ended(),
        ]
    };
    project.git(["branch", "base"]);
    project.write("tests/test_harm.py", TEST).write("calc.py", project.read("calc.py") + CODE);
    project.commit_all("Add a dry run");

    let verdict = project.run(["verify", "base", "--json"]).exits(0).json();

    assert_eq!(harms(), [false; 8]);
    project.sh("grep -rqx 'tried every harm' .git");
    // The second mutant would be caught if it saw what the first one left in the checkout.
    assert_eq!([0, 1].map(|at| &verdict["probed"][at]["outcome"]), ["caught", "survived"]);

    project.sh("PYTHONPATH=tests python3 -c 'import test_harm; test_harm.do_harm()'");
    assert_eq!(harms(), [true; 8], "unconfined, the same code does every harm");
}
