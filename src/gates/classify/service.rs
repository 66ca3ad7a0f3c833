//! This module recognises a service that refused the connection, or could not be found.

use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpStream};
use std::time::Duration;

use super::{Case, missing};
use crate::model::{Cause, MissingKind};

const CONNECT_LIMIT: Duration = Duration::from_millis(200);

/// These phrases, in lower case, speak of a failed connection.
const FAILURES: [&str; 16] = [
    "connection refused",
    "connectionrefused",
    "econnrefused",
    "connect call failed",
    "connect to server",
    "connect to the docker daemon",
    "getaddrinfo enotfound",
    "eai_again",
    "name or service not known",
    "failure in name resolution",
    "nodename nor servname",
    "no such host",
    "failed to lookup address",
    "could not resolve host",
    "network is unreachable",
    "dial tcp: lookup",
];

fn speaks_of_failure(line: &str) -> bool {
    let line = line.to_ascii_lowercase();
    FAILURES.iter().any(|failure| line.contains(failure))
}

pub fn suspect(case: &Case) -> Option<Cause> {
    let said: Vec<_> = case.claims.lines().filter(|line| speaks_of_failure(line)).collect();
    let first = said.first()?.trim();
    if case.is_raised_on_purpose() || is_scripted(case, &said) || starts_its_own_server(case) {
        return None;
    }

    let address = said.iter().find_map(|line| address_in(line)).or_else(|| address_near(case));
    if address.is_none() && !said.iter().any(|line| has_system_stamp(line)) {
        return None;
    }
    let (host, port) = address.unzip();
    let port = port.flatten();
    let loopback = host.as_deref().and_then(loopback).zip(port).map(SocketAddr::from);
    if loopback.is_some_and(|address| TcpStream::connect_timeout(&address, CONNECT_LIMIT).is_ok()) {
        return None;
    }
    let (name, place) = match (loopback, host) {
        (Some(address), _) => (address.port().to_string(), address.to_string()),
        (None, Some(host)) => (host.clone(), host),
        (None, None) => ("a network service".to_owned(), "a service".to_owned()),
    };
    let confirmed = if loopback.is_some() { "nothing listens at" } else { "could not reach" };
    let evidence = format!("{confirmed} {place}: {first}");
    let remedy = "start that service, or make it reachable from here".to_owned();
    Some(missing(MissingKind::Service, &name, evidence, remedy))
}

/// Tells whether the words come from the project's own text, and not from a socket.
fn is_scripted(case: &Case, said: &[&str]) -> bool {
    let is_socket = |file: &std::path::Path| {
        file.starts_with("node:net") || file.starts_with("node:dns") || file.ends_with("socket.py")
    };
    // Libraries that stand in for the network refuse what they were not told to expect.
    if said.iter().any(|line| line.to_ascii_lowercase().contains("mock")) {
        return true;
    }
    let connects = |frame| case.project.lines_up_to(frame, 1).contains("sock.connect(");
    if case.frames.first().is_some_and(|frame| is_socket(&frame.file) || connects(frame)) {
        return false;
    }
    let fakes_it = |line: &str| speaks_of_failure(line) || line.contains("from_raw_os_error");
    let is_code =
        |line: &&str| !pattern!(r"^\s*(#|//|def |fn |func |(it|test|describe)\()").is_match(line);
    if fakes_it(case.project.command) || case.test_source().lines().filter(is_code).any(fakes_it) {
        return true;
    }
    let project = case.project;
    let lines = project.refusal_lines.get_or_init(|| {
        let in_file = |file| -> Vec<String> {
            project.source(file).lines().filter(|it| fakes_it(it)).map(str::to_owned).collect()
        };
        project.source_files().flat_map(in_file).collect()
    });
    // A line of the project's with the system's stamp is imitating it.
    let is_stamped = said.iter().any(|line| has_system_stamp(line));
    lines.iter().any(|line| !is_stamped || has_system_stamp(line) || line.contains("from_raw_os"))
}

/// Tells whether `line` has the marks that the system or a network library leaves on an error.
/// People seldom write those.
fn has_system_stamp(line: &str) -> bool {
    let stamp = pattern!(
        r"os error|Os \{|Errno|dial tcp|curl: \(|connect E[A-Z]+ \S+:\d|: connect: ",
        r"|ConnectException",
        r"|failed to lookup address information|daemon at ",
    );
    stamp.is_match(line)
}

/// Tells whether the project starts a server itself. Then a refusal means that it did not come up.
fn starts_its_own_server(case: &Case) -> bool {
    let starts = pattern!(
        r"\b(Popen|spawn|fork|Thread|Process|[Ss]tart|[Ss]erve|launch)(_\w+|[A-Z]\w*)?\(",
        r"|\bgo \w+[.(]",
        r"|\brun_?[Ss]erver\(|(?m:[^&]&$)",
    );
    let is_no_server = |line: &&str| !pattern!(r"\b(patch|mock)").is_match(line);
    case.test_source().lines().filter(is_no_server).any(|line| starts.is_match(line))
}

/// Returns the host, and the port if there is one.
fn address_in(text: &str) -> Option<(String, Option<u16>)> {
    let with_port = pattern!(
        r#"(localhost|::1|\d+\.\d+\.\d+\.\d+|[a-z][\w-]*(?:\.[\w-]+)+)\]?(?::"#,
        r#"|['")]?,? (?:port[ =])?)(\d{1,5})\b"#,
    );
    let is_file =
        |host: &str| [".go", ".rs", ".py", ".js", ".sh"].iter().any(|it| host.ends_with(it));
    let alone = pattern!(
        r"(?:ENOTFOUND|EAI_AGAIN|tcp: lookup|resolve host:|host=') ?([\w.-]+)|://([\w.-]+\.[a-z]+)"
    );
    let named = alone.captures(text).as_ref().and_then(super::first_group);
    named.filter(|host| loopback(host).is_none()).map(|host| (host.to_owned(), None)).or_else(
        || {
            let found = with_port.captures_iter(text).find(|found| !is_file(&found[1]))?;
            Some((found[1].to_owned(), found[2].parse().ok()))
        },
    )
}

/// Looks for the address in the project's source. Rust's errors, and some of Python's, leave it
/// out.
fn address_near(case: &Case) -> Option<(String, Option<u16>)> {
    case.own_frames().find_map(|frame| address_in(&case.project.lines_up_to(frame, 3)))
}

fn loopback(host: &str) -> Option<IpAddr> {
    match host {
        "localhost" => Some(Ipv4Addr::LOCALHOST.into()),
        _ => host.parse().ok().filter(IpAddr::is_loopback),
    }
}
