use std::time::{Duration, SystemTime};

use super::commit_plan::Share;
use super::*;
use crate::model::Edit;

fn at(seconds: u64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)
}

fn write(edit: Option<Edit>, file_use: FileUse) -> Write {
    let is_tracked = edit != Some(Edit::Added);
    Write { path: "f".into(), edit, file_use, is_tracked, time: Some(at(5)), ..Write::default() }
}

fn knowing(output: Option<GateOutput>) -> Ownership {
    let gate_output = output.map(|output| ("f".into(), output)).into_iter().collect();
    Ownership { gate_output, ..Ownership::default() }
}

#[test]
fn a_write_belongs_to_whoever_was_at_work() {
    let call = |began, ended: Option<u64>, file: Option<&str>| {
        let call = ToolCall {
            reach: file.map_or(Reach::AnyFile, |file| Reach::File(file.into())),
            has_succeeded: true,
            ..ToolCall::of_any_file(Some(at(began)), ended.map(at))
        };
        Timeline::of(AtWork::Nobody).with_calls(vec![call])
    };
    for (timeline, owner) in [
        (Timeline::of(AtWork::Agent), Owner::Run),
        (Timeline::of(AtWork::Nobody), Owner::User),
        (Timeline::of(AtWork::Agent).until(at(5), AtWork::Nobody), Owner::Run),
        (Timeline::of(AtWork::Agent).until(at(4), AtWork::Nobody), Owner::User),
        (call(4, Some(6), None), Owner::Run),
        (call(4, None, None), Owner::Run),
        (call(6, Some(7), None), Owner::User),
        (call(4, Some(6), Some("f")), Owner::Run),
        (call(4, Some(6), Some("other")), Owner::User),
        (call(1, Some(2), Some("f")), Owner::Both),
    ] {
        let write = write(Some(Edit::Modified), FileUse::Source);
        assert_eq!(knowing(None).owner_of(&write, &timeline, true), Ok(owner), "{timeline:?}");
    }
}

#[test]
fn a_write_under_the_gates_is_work_only_if_they_make_it_again() {
    use {FileUse::*, GateOutput::*};
    let (added, modified) = (Some(Edit::Added), Some(Edit::Modified));
    let repeated = |repeat| Write { repeat: Some(repeat), ..write(modified, Source) };
    let untracked = |is_recreated| Write { is_tracked: false, is_recreated, ..write(None, Other) };
    let left_out = LeftOut { as_left: None, was_in_a_turn: false };
    for (known, write, may_rewrite, owner) in [
        (None, write(added, LockFile), true, Ok(Owner::Run)),
        (None, write(added, Other), true, Ok(Owner::Gate)),
        (None, write(added, Source), true, Err(Trial::Without)),
        (None, Write { is_recreated: Some(true), ..write(added, Source) }, true, Ok(Owner::Gate)),
        (None, Write { is_recreated: Some(false), ..write(added, Prose) }, true, Ok(Owner::User)),
        (None, write(modified, Source), true, Err(Trial::Again)),
        (None, repeated(Repeat::Same), true, Ok(Owner::Run)),
        (None, repeated(Repeat::Same), false, Ok(Owner::Gate)),
        (None, repeated(Repeat::Differently), true, Ok(Owner::Gate)),
        (None, repeated(Repeat::NotAtAll), true, Ok(Owner::User)),
        (None, untracked(None), true, Err(Trial::Without)),
        (None, untracked(Some(true)), true, Ok(Owner::GateAllAlong)),
        (None, untracked(Some(false)), true, Ok(Owner::Run)),
        (Some(left_out), write(modified, Other), true, Ok(Owner::Gate)),
        (Some(Reclaimed), write(None, Other), true, Ok(Owner::GateAllAlong)),
        (Some(Reclaimed), write(modified, Source), true, Err(Trial::Again)),
        (Some(Needed), untracked(None), true, Ok(Owner::Run)),
    ] {
        let found = knowing(known).owner_of(&write, &Timeline::of(AtWork::Gates), may_rewrite);
        assert_eq!(found, owner, "{write:?}");
    }
}

#[test]
fn a_git_hook_may_rewrite_only_what_it_was_shown() {
    for (edit, is_in_commit, users_edits, owner) in [
        (Edit::Modified, true, None, Owner::Run),
        (Edit::Added, true, None, Owner::Run),
        (Edit::Added, false, None, Owner::Gate),
        (Edit::Modified, false, None, Owner::User),
        (Edit::Modified, true, Some(Survival::Intact), Owner::Run),
        (Edit::Modified, true, Some(Survival::Gone), Owner::Nobody),
        (Edit::Deleted, false, Some(Survival::Gone), Owner::Nobody),
    ] {
        let write = Write { is_in_commit, users_edits, ..write(Some(edit), FileUse::Source) };
        let found = knowing(None).owner_of(&write, &Timeline::of(AtWork::Hooks), true);
        assert_eq!(found, Ok(owner), "{write:?}");
    }
}

#[test]
fn a_gates_file_is_the_agents_once_a_turn_has_changed_it() {
    let (mut ownership, file) = (Ownership::default(), RepoPath::from("f"));
    let mut after = |owner| {
        ownership.assign(&file, owner, Fingerprint::default);
        (ownership.overlooked().len(), ownership.disputed().len())
    };
    assert_eq!(after(Owner::Gate), (1, 0));
    assert_eq!(after(Owner::Run), (0, 0));
    assert_eq!(after(Owner::GateAllAlong), (1, 1));
    assert_eq!(after(Owner::Gate), (1, 1));
    assert_eq!(after(Owner::User), (0, 0));
}

#[test]
fn a_commit_takes_only_what_can_be_parted_from_the_users_edits() {
    let shared =
        |is_staged, merges, users_edits| Some(SharedFile { is_staged, merges, users_edits });
    let ownership = Ownership {
        user_dirty: ["dirty".into(), "mixed".into()].into(),
        entangled: ["mixed".into()].into(),
        ..Ownership::default()
    };
    for (file, shared, share) in [
        ("own", None, Share::Whole),
        ("dirty", None, Share::Nothing),
        ("dirty", shared(false, true, Survival::Intact), Share::Hunks),
        ("dirty", shared(true, true, Survival::Intact), Share::Entangled),
        ("dirty", shared(false, false, Survival::Intact), Share::Entangled),
        ("dirty", shared(false, false, Survival::Partly), Share::Entangled),
        ("dirty", shared(false, false, Survival::Gone), Share::Whole),
        ("mixed", shared(false, true, Survival::Intact), Share::Entangled),
    ] {
        assert_eq!(ownership.share_of(&file.into(), shared.as_ref()), share, "{file} {shared:?}");
    }
}

#[test]
fn an_edit_survives_while_its_own_lines_do() {
    let file = |text: &'static str| (text != "-").then_some(text.as_bytes());
    for (before, theirs, now, survival) in [
        ("a\n", "a\nb\n", "c\na\nb\n", Survival::Intact),
        ("a\n", "a\nb=1\n", "a\r\n  b = 1\r\n", Survival::Intact),
        ("a\n", "a\nb\nc\n", "a\nb\nd\n", Survival::Partly),
        ("a\n", "a\nb\n", "a\n", Survival::Gone),
        ("a\n", "a\nb\n", "a\nc\n", Survival::Gone),
        ("a\nb\n", "a\n", "a\nc\n", Survival::Intact),
        ("a\nb\n", "a\n", "a\nb\nc\n", Survival::Gone),
        ("-", "a\n", "-", Survival::Gone),
        ("a\n", "-", "a\n", Survival::Gone),
        ("-", "\0a", "\0b", Survival::Partly),
    ] {
        assert_eq!(
            Survival::of(file(before), file(theirs), file(now)),
            survival,
            "{theirs:?} {now:?}"
        );
    }
}
