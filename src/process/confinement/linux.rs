//! This module confines the running process with namespaces and Landlock.
//!
//! Each covers what the other cannot. Landlock does not guard a file's mode or times, nor tell a
//! test's own port from a database's. A read-only mount does not guard devices, pipes or sockets.

use std::ffi::CString;
use std::io;
use std::net::UdpSocket;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fs_err::File;
use landlock::{
    ABI, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus, Scope,
    path_beneath_rules,
};
use rustix::mount::{MountFlags, MountPropagationFlags, mount, mount_bind, mount_change};
use rustix::process::{getegid, geteuid};
use rustix::thread::UnshareFlags;

use super::{ConfinedReach, Confinement};

/// A new file system is mounted here, which ends with the command. It serves as `TMPDIR` too.
const SHARED_MEMORY: &str = "/dev/shm";
const TERMINALS: &str = "/dev/pts";
const HARMLESS_DEVICES: [&str; 5] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx"];
/// This version brought the right to connect to a socket's path. Older kernels enforce what they know.
const LANDLOCK: ABI = ABI::V9;

/// Confines this process and all that it starts. Returns its private temporary folder, if it has one.
pub(super) fn enter(confinement: &Confinement) -> Result<Option<&'static str>> {
    let folder = std::env::current_dir()?;
    if confinement.reach == ConfinedReach::Everywhere {
        enter_namespaces(UnshareFlags::empty())?;
        mount_overlays(confinement)?;
        return Ok(std::env::set_current_dir(folder).map(|()| None)?);
    }
    limit_memory()?;
    let Confinement { overlaid, writable, .. } = confinement;
    let sockets = socket_files()?;
    enter_namespaces(UnshareFlags::NEWNET | UnshareFlags::NEWIPC)
        .context("unprivileged user namespaces are not allowed")?;
    raise_loopback().context("a private loopback cannot be set up")?;

    mount_overlays(confinement)?;
    writable.iter().try_for_each(|folder| mount_bind(folder, folder))?;
    for socket in sockets {
        // It may have been closed since it was listed.
        let _ = mount_bind("/dev/null", socket);
    }
    set_access(Path::new("/"), Access::ReadOnly).context("mounts cannot be made read-only")?;
    let open = || overlaid.iter().chain(writable).map(PathBuf::as_path);
    open().try_for_each(|folder| set_access(folder, Access::Writable))?;
    mount("tmpfs", SHARED_MEMORY, "tmpfs", MountFlags::empty(), None)?;
    mount("devpts", TERMINALS, "devpts", MountFlags::empty(), c"ptmxmode=666")?;
    // The working folder is still the one beneath the overlay.
    std::env::set_current_dir(folder)?;

    let private = [SHARED_MEMORY, TERMINALS].into_iter().chain(HARMLESS_DEVICES).map(Path::new);
    restrict_to(open().chain(private))?;
    Ok(Some(SHARED_MEMORY))
}

fn mount_overlays(confinement: &Confinement) -> Result<()> {
    let Confinement { overlaid, layers, .. } = confinement;
    for (number, lower) in overlaid.iter().enumerate() {
        // The kernel takes no work folder that a volatile overlay has used before.
        let work = layers.join(format!("{number}-work-{}", std::process::id()));
        overlay(lower, &confinement.upper(number), &work)
            .with_context(|| format!("no overlay can be mounted on {}", lower.display()))?;
    }
    Ok(())
}

/// Returns the paths at which the machine's programs listen, so that they can be covered up. Only
/// the newest kernels let Landlock guard them.
fn socket_files() -> Result<Vec<PathBuf>> {
    let table = fs_err::read("/proc/net/unix")?;
    let table = String::from_utf8_lossy(&table);
    let mut paths: Vec<_> =
        table.lines().filter_map(|row| Some(PathBuf::from(&row[row.find(" /")? + 1..]))).collect();
    paths.sort();
    paths.dedup();
    paths.retain(|path| path.metadata().is_ok_and(|found| found.file_type().is_socket()));
    Ok(paths)
}

/// Gives this process its own mounts and the `other` namespaces, as the same user.
fn enter_namespaces(other: UnshareFlags) -> Result<()> {
    let (user, group) = (geteuid().as_raw(), getegid().as_raw());
    let own = UnshareFlags::NEWUSER | UnshareFlags::NEWNS | other;
    #[expect(unsafe_code, reason = "only `UnshareFlags::FILES` is unsafe, and it is not given")]
    unsafe { rustix::thread::unshare_unsafe(own) }?;
    fs_err::write("/proc/self/setgroups", "deny")?;
    fs_err::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    fs_err::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
    Ok(mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?)
}

/// Brings up the new network's only interface, for tests that start a server of their own.
#[expect(unsafe_code, reason = "rustix has no call that sets an interface's flags")]
fn raise_loopback() -> io::Result<()> {
    let socket = UdpSocket::bind("0.0.0.0:0")?;
    let mut ifr_name = [0; libc::IFNAMSIZ];
    ifr_name[..2].copy_from_slice(&b"lo".map(|byte| byte as libc::c_char));
    let ifr_ifru = libc::__c_anonymous_ifr_ifru { ifru_flags: libc::IFF_UP as libc::c_short };
    let request = libc::ifreq { ifr_name, ifr_ifru };
    // SAFETY: The request is of the type that this call reads, and outlives it.
    let status = unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request) };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// Sends every write below `folder` to `upper`. A file is copied there first, so that a hard link to
/// one of the user's files does not change theirs.
fn overlay(folder: &Path, upper: &Path, work: &Path) -> Result<()> {
    [upper, work].into_iter().try_for_each(fs_err::create_dir_all)?;
    // The folders are named by descriptor, since a comma or colon in a path would end the option.
    let folders = [File::open(folder)?, File::open(upper)?, File::open(work)?];
    let [lower, upper, work] =
        folders.each_ref().map(|it| format!("/proc/self/fd/{}", it.as_raw_fd()));
    // Unless it is volatile, its end waits until the whole disk has been synced.
    let options = format!("lowerdir={lower},upperdir={upper},workdir={work},userxattr,volatile");
    Ok(mount("overlay", folder, "overlay", MountFlags::empty(), &*CString::new(options)?)?)
}

enum Access {
    ReadOnly,
    Writable,
}

/// Sets the access to the mount at `path` and to all those below it.
#[expect(unsafe_code, reason = "rustix has no `mount_setattr`")]
fn set_access(path: &Path, access: Access) -> io::Result<()> {
    let (attr_set, attr_clr) = match access {
        Access::ReadOnly => (libc::MOUNT_ATTR_RDONLY, 0),
        Access::Writable => (0, libc::MOUNT_ATTR_RDONLY),
    };
    let change = libc::mount_attr { attr_set, attr_clr, propagation: 0, userns_fd: 0 };
    let (path, size) = (CString::new(path.as_os_str().as_bytes())?, size_of_val(&change));
    let (here, all_below) = (libc::AT_FDCWD, libc::AT_RECURSIVE);
    // SAFETY: The path ends in a zero byte, the size is the structure's own, and both outlive the call.
    let status = unsafe {
        libc::syscall(libc::SYS_mount_setattr, here, path.as_ptr(), all_below, &change, size)
    };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// Forbids for good writing or connecting to any path outside `open`, and signalling other processes.
fn restrict_to<'a>(open: impl Iterator<Item = &'a Path>) -> Result<()> {
    let writing = AccessFs::from_write(LANDLOCK);
    let rules = Ruleset::default().handle_access(writing)?.scope(Scope::Signal)?.create()?;
    let status = rules.add_rules(path_beneath_rules(open, writing))?.restrict_self()?;
    ensure!(status.ruleset != RulesetStatus::NotEnforced, "the kernel has no Landlock");
    Ok(())
}

/// Bounds what each process may allocate, since a wrong answer can make a loop collect without end.
///
/// It limits data and not address space, of which Node.js and Go reserve far more than they use.
fn limit_memory() -> io::Result<()> {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    const MOST_BYTES: u64 = 4 << 30;
    let most = Some(getrlimit(Resource::Data).current.map_or(MOST_BYTES, |it| it.min(MOST_BYTES)));
    Ok(setrlimit(Resource::Data, Rlimit { current: most, maximum: most })?)
}
