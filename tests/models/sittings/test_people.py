import shutil
from itertools import count
from pathlib import Path

import pytest

from gazestate_drivers.errors import GazestateError
from gazestate_models.sittings.people import Roster, check_namesakes, describe
from gazestate_models.sittings.trials import AmbiguityError, Trial
from tests.constructed import as_table, still_eyes
from tests.service.live.test_recorder import record

FILES = count()


def find_people(paths, **options):
    return Roster.find(paths, **options).recordings


def write(folder, *names, **columns):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        eyes = still_eyes(1, 30, pupil=3 + next(FILES) / 1000)  # or they would be copies
        as_table(eyes, **columns).write_parquet(folder / name)
    return [folder / name for name in names]


def people(paths, **options):
    return [each.person for each in find_people(paths, **options)]


@pytest.mark.parametrize(
    "expected",
    [
        {"ann.parquet": "ann", "bo.parquet": "bo"},
        {"P0/gaze.parquet": "P0", "P1/gaze.parquet": "P1"},
        {"ann/gaze.parquet": "ann", "bo/gaze.parquet": "bo"},
        {"p01_easy.parquet": "p01", "p02_easy.parquet": "p02", "p1_hard.parquet": "p01"},
        {"easy/p1.parquet": "p1", "easy/p2.parquet": "p2", "hard/p1.parquet": "p1"},
        {"sub-01/a.parquet": "sub-01", "sub-01/b.parquet": "sub-01", "sub-02/a.parquet": "sub-02"},
    ],
)
def test_paths_tell_people_apart(tmp_path, expected):
    write(tmp_path, *expected)
    assert people([tmp_path]) == list(expected.values())


def test_files_given_from_each_persons_folder(tmp_path):
    assert people(write(tmp_path, "P0/a.parquet", "P0/b.parquet", "P1/a.parquet")) == [
        "P0",
        "P0",
        "P1",
    ]


def test_one_file_from_each_persons_folder(tmp_path):
    assert people(write(tmp_path, "ann/gaze.parquet", "bo/gaze.parquet")) == ["ann", "bo"]


def test_the_file_says_who_it_is_of_unless_the_user_does(tmp_path):
    write(tmp_path, "1.parquet", participant="Ann")
    write(tmp_path, "2.parquet", participant="ann ")
    write(tmp_path, "3.parquet", participant="Bo")
    assert people([tmp_path]) == ["Ann", "Ann", "Bo"]
    assert people([tmp_path], pattern=r"(\d)\.parquet") == ["1", "2", "3"]


def test_the_daemons_recordings_of_one_session_name_are_one_person(tmp_path):
    for name in ("Ann", "Ann", "Bo"):
        record(tmp_path, [still_eyes(1, 30, pupil=3 + next(FILES) / 1000)], name)
    assert sorted(people([tmp_path])) == ["Ann", "Ann", "Bo"]


def test_a_column_map_is_no_part_of_a_name(tmp_path):
    for name in ("ann", "bo"):
        (tmp_path / f"{name}.csv").write_text(
            "time,size\n" + "".join(f"{n / 30},{len(name)}\n" for n in range(9))
        )
    assert people([Path(f"{tmp_path}?t=time&left_pupil_mm=size")]) == ["ann", "bo"]


def test_namesakes_in_two_studies_are_two_people(tmp_path):
    write(tmp_path, "lab/p1.parquet", "field/p1.parquet")
    studies = [tmp_path / "lab", tmp_path / "field"]
    assert people(studies) == ["lab/p1", "field/p1"]
    assert people(studies, pattern=r"p\d+(?=\.)") == ["p1", "p1"]


def test_paths_that_leave_it_open_are_refused_with_patterns_that_work(tmp_path):
    write(tmp_path, "ann/a.parquet", "ann/b.parquet", "bo/a.parquet")
    with pytest.raises(GazestateError, match="who is who") as refusal:
        find_people([tmp_path])
    by_folder, by_name = str(refusal.value).split('"')[1::2]
    assert people([tmp_path], pattern=by_folder) == ["ann", "ann", "bo"]
    assert people([tmp_path], pattern=by_name) == ["a", "b", "a"]
    assert len(set(people([tmp_path], guess=True))) == 3


def test_an_unreadable_file_is_still_somebodys(tmp_path):
    write(tmp_path, "p1.parquet")
    (tmp_path / "p2.parquet").write_bytes(b"PAR1 cut short")
    assert people([tmp_path]) == ["p1", "p2"]


def test_who_was_taken_for_whom_is_told(tmp_path):
    write(tmp_path, "p1_a.parquet", "p1_b.parquet", "p2_a.parquet")
    assert describe(find_people([tmp_path])) == [
        "2 people, by the files' paths:",
        "  p1: p1_a.parquet, p1_b.parquet",
        "  p2: p2_a.parquet",
    ]


@pytest.mark.parametrize("copy", ["Copy of ann.parquet", "ann (2).parquet", "backup/ann.parquet"])
def test_a_copy_is_nobody(tmp_path, copy):
    original, _ = write(tmp_path, "ann.parquet", "bo.parquet")
    (tmp_path / copy).parent.mkdir(exist_ok=True)
    shutil.copy(original, tmp_path / copy)
    roster = Roster.find([tmp_path])
    assert sorted(each.path.name for each in roster.recordings) == ["ann.parquet", "bo.parquet"]
    (omission,) = roster.omissions
    assert (
        omission.reason
        == f"{(tmp_path / copy).as_posix()} is a copy of {original.as_posix()}, and is left out."
    )


def test_one_recording_in_two_formats_is_refused(tmp_path):
    as_table(still_eyes(1, 30)).write_parquet(tmp_path / "p1.parquet")
    as_table(still_eyes(1, 30)).write_csv(tmp_path / "p1.csv")
    with pytest.raises(AmbiguityError, match="one recording in two formats"):
        Roster.find([tmp_path])


def test_an_empty_file_is_nobody(tmp_path):
    write(tmp_path, "p1.parquet")
    (tmp_path / "p2.csv").touch()
    stored = (Path(__file__).parents[2] / "released/0.2.0/recording.xdf").read_bytes()
    header_end = stored.index(b"</info>") + len(b"</info>")
    (tmp_path / "before anybody.xdf").write_bytes(stored[:header_end])
    roster = Roster.find([tmp_path])
    assert list(roster.by_person) == ["p1"]
    assert [each.rule for each in roster.omissions] == ["empty", "empty"]


def with_trials(recordings, *conditions):
    return [
        (who, [Trial(0, 1, label) for label in labels])
        for who, labels in zip(recordings, conditions, strict=True)
    ]


def test_namesakes_who_each_have_every_condition_are_asked_about(tmp_path):
    write(tmp_path, "old/p01.parquet", "young/p01.parquet")
    check_namesakes(with_trials(find_people([tmp_path]), "a", "b"))
    with pytest.raises(AmbiguityError, match="old/p01 and young/p01") as refusal:
        check_namesakes(with_trials(find_people([tmp_path]), "ab", "ab"))
    apart, together = str(refusal.value).split('"')[1::2]
    assert people([tmp_path], pattern=apart) == ["old/p01", "young/p01"]
    assert people([tmp_path], pattern=together) == ["p01", "p01"]
    check_namesakes(with_trials(find_people([tmp_path], pattern=together), "ab", "ab"))


def test_two_sessions_in_a_persons_own_folder_are_theirs(tmp_path):
    write(tmp_path, "p01/day1/p01.parquet", "p01/day2/p01.parquet")
    assert people([tmp_path]) == ["p01", "p01"]
    check_namesakes(with_trials(find_people([tmp_path]), "ab", "ab"))
