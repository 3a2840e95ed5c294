"""Numbers, times and rows as people write them."""

import csv
import io
import random
import uuid
import zipfile
from datetime import timedelta

import polars as pl
import pytest
from log.samples import content, random_frame, read_text, stories, whole

from regorl import RegorlError, read_log
from regorl.log import text
from regorl.log.frame import to_frame
from regorl.log.others import with_others
from regorl.log.write import write_table

FRAME = random_frame(8)
CLEAN = content(read_log(FRAME))


def written(separator=",", **columns):
    """One episode, unless the columns say otherwise."""
    return pl.DataFrame({"episode": 1, "action": "a", "reward": 0} | columns).write_csv(separator=separator)


def rewards(log):
    return log.batches[0].rewards.tolist()


@pytest.mark.parametrize(
    ("separator", "cells", "values"),
    [
        (",", ["2,400.25", "7.5", "1,234"], [2400.25, 7.5, 1234]),
        (",", ["1,234,567", "1,234", "12,34,567"], [1234567, 1234, 1234567]),
        (",", ["1.250", "40"], [1.25, 40]),
        (";", ["1.250", "40,5"], [1250, 40.5]),
        (";", ["1.250", "0.125"], [1.25, 0.125]),
        (";", ["1,250", "40"], [1.25, 40]),
        ("\t", ["1.251", "40"], [1.251, 40]),
        (";", ["1'250.5", "−3", "１２．５"], [1250.5, -3, 12.5]),
        (",", ["$1,200", "-$4", "$-5", "($6)", "7"], [1200, -4, -5, -6, 7]),
        (";", ["1.200,50 €", "-3,10 €"], [1200.5, -3.1]),
        (",", ["USD 4.5", "2 USD"], [4.5, 2]),
        (",", ["7%", "-0.5 %", "250%", "0.25"], [0.07, -0.005, 2.5, 0.25]),
        (",", ["(1,000.5)", "4-", "TRUE"], [-1000.5, -4, 1]),
    ],
)
def test_rewards(tmp_path, separator, cells, values):
    assert rewards(read_text(tmp_path, written(separator, reward=cells))) == values


@pytest.mark.parametrize(("separator", "mark"), [(";", "."), ("\t", "."), (",", ",")])
@pytest.mark.parametrize("role", ["reward", "observation"])
def test_a_doubtful_mark_is_asked_about(tmp_path, separator, mark, role):
    log = written(separator, **{role: ["40", *(f"{whole}{mark}250" for whole in range(1, 20))]})
    with pytest.raises(RegorlError, match=r"row 3: .*--decimal point"):
        read_text(tmp_path, log)
    for decimal, sign in (("point", "."), ("comma", ",")):
        [batch] = read_text(tmp_path, log, decimal=decimal).batches
        numbers = batch.rewards if role == "reward" else batch.numbers(0)
        assert numbers[:2].tolist() == [40, 1.25 if sign == mark else 1250]


@pytest.mark.parametrize(
    "cells", [["$1", "€2"], ["1 g", "2 mg"], ["5 k", "950"], ["1", "--2"], ["1", "1,2,3"]]
)
def test_numbers_that_do_not_add_up_are_refused(tmp_path, cells):
    with pytest.raises(RegorlError, match=r"row 3: .*not a number"):
        read_text(tmp_path, written(reward=cells))


@pytest.mark.parametrize(
    ("form", "value"),
    [
        ("{},25", lambda n: n + 0.25),
        ("{}%", lambda n: n / 100),
        ("${}", int),
        ("{}", int),
        ("{}.5 kg", lambda n: n + 0.5),
    ],
)
def test_measurements(tmp_path, form, value):
    log = read_text(tmp_path, written(observation=[*map(form.format, range(30)), "NA", "n/a"]))
    clean = read_text(tmp_path, written(observation=[*map(value, range(30)), None, None]))
    assert content(log) == content(clean)
    [column] = log.vocabulary.observation
    assert (column.code(form.format(7)), column.code("NA")) == (column.code(value(7)), column.code(None))
    assert column.number(form.format(7)) == value(7)


def test_a_few_such_values_stay_labels(tmp_path):
    log = read_text(tmp_path, written(observation=["5%", "10%", "NA"]))
    assert log.vocabulary.observation[0].labels == ("10%", "5%", "NA")


@pytest.mark.parametrize(
    "steps",
    [
        ("12/31/99", "1/2/00", "2/1/00"),
        ("30.01.23", "01.02.23", "02.02.23"),
        ("23-01-30", "23-02-01", "23-02-14"),
        ("30-Jan-23", "1-Feb-23", "2-Apr-23"),
        ("2023-11", "2023-12", "2024-01"),
        ("Nov 2023", "December 2023", "Jan 2024"),
        ("Nov-23", "Dec-23", "Jan-24"),
        ("2020-01-01 00:00:00.123456789", "2021-01-01 00:00:00", "9999-12-31 00:00:00"),
        ("11/2023", "12/2023", "1/2024"),
        ("11.2023", "12.2023", "01.2024"),
        ("2023-Q3", "2023-Q4", "2024-Q1"),
        ("Visit 2", "Visit 9", "visit 10"),
        ("Monday, January 30th, 2023", "Wed, Feb 1, 2023", "Sept 2, 2023"),
        tuple(f"2023-05-01T08:00:00.00000000{digit}" for digit in "123"),
        tuple(f"2023/05/01 08:00:00.0000000{digit}Z" for digit in "123"),
    ],
)
def test_times(tmp_path, steps):
    assert rewards(read_text(tmp_path, written(step=steps[::-1], reward=[3, 2, 1]))) == [1, 2, 3]


@pytest.mark.parametrize(("later", "order"), [("25/04/2023", [2, 1, 3]), ("04/25/2023", [1, 2, 3])])
def test_one_file_settles_the_dates_of_another(tmp_path, later, order):
    with pytest.raises(RegorlError, match="--dates day-first"):
        read_text(tmp_path, written(step=["01/03/2023", "02/01/2023"], reward=[1, 2]))
    assert rewards(read_log(tmp_path, dates="day-first")) == [2, 1]
    (tmp_path / "more.csv").write_text(written(step=[later], reward=3))
    assert rewards(read_log(tmp_path)) == order


@pytest.mark.parametrize("row", ["Grand total,,,5", "TOTAL:,x,a,5", "ann Subtotal,x,a,9", "合計,-,-,5"])
def test_a_row_of_totals_is_refused(tmp_path, row):
    with pytest.raises(RegorlError, match=r"row 4: .*totals"):
        read_text(tmp_path, f"episode,observation,action,reward\nann,x,a,2\nann,x,b,3\n{row}\n")


@pytest.mark.parametrize("step", ["step", ""])
@pytest.mark.parametrize("adjacent", [True, False])
def test_repeated_rows(step, adjacent):
    frame = random_frame()
    twice = pl.concat([frame, frame])
    twice = twice.sort("episode", "step") if adjacent else twice
    with pytest.raises(
        RegorlError, match=rf"repeats an earlier row .*\({len(frame)} in all\).*--repeats keep"
    ):
        read_log(twice, step=step)
    assert content(read_log(twice, step=step, repeats="drop")) == content(read_log(frame))
    plain = twice["episode", "step", "action", "reward"]
    assert read_log(plain, step=step, repeats="keep", endings="truncated").steps == 2 * len(frame)


@pytest.mark.parametrize(
    ("columns", "note"),
    [
        ({"episode": ["ab1", "cd2", "AB1"]}, "both 'ab1' and 'AB1'"),
        ({"step": [10, 20, 30, 70]}, "a gap before 1 of the rows"),
        ({"seen": ["3 May 2023", "2 May 2023"]}, "--step 'seen'"),
        ({"seen": ["2023-05-03", "2023-05-02"], "episode": [1, 2]}, None),
        ({"step": [10, 20, 30, 40]}, None),
    ],
)
def test_notes(tmp_path, columns, note):
    notes = read_text(tmp_path, written(**columns, observation="x")).notes
    assert [note in each for each in notes] == [True] * bool(note)


LEVELS = [4.5 + 0.7 * step for step in range(20)]


@pytest.mark.parametrize(
    ("column", "values", "named"),
    [
        ("observation", [*LEVELS, -999], "-999"),
        ("observation", [*LEVELS, 999.9, -9998.0], "-9998 and 999.9"),
        ("observation", [*range(60, 180, 5), -1], "-1"),
        ("observation", [1, 2, 3, 9999], "9999"),
        ("reward", [*LEVELS, -99], "-99"),
        ("observation", [*range(0, 1000, 9)], None),
        ("observation", [*range(-1, 2)], None),
        ("reward", [*LEVELS, -1], None),
        ("reward", [-1, -2, 99], None),
    ],
)
def test_a_placeholder_for_missing_is_named(column, values, named):
    columns = {"episode": 1, "observation": "x", "action": "go", "reward": 0} | {column: values}
    notes = [note for note in read_log(pl.DataFrame(columns, strict=False)).notes if "missing" in note]
    assert [f"{column!r} holds {named}," in note for note in notes] == [True] * bool(named)


def test_spaces_archives_and_encodings(tmp_path):
    plain = "episode,observation,action,reward\nRenée,tête lourde,thé,1.5\n"
    expected = {"Renée": [("tête lourde", "thé", 1.5), "?"]}
    aligned = 'episode  observation    action reward\n  Renée  "tête lourde"  thé    1.5 \n'
    assert stories(read_text(tmp_path, aligned, "log.txt")) == expected
    for encoding in ("cp1252", "utf-16", "utf-16-be", "utf-8-sig"):
        (tmp_path / "log.csv").write_text(
            plain.replace("\n", "\n" * 70_000 * (encoding == "cp1252") + "\n", 1), encoding
        )
        log = read_log(tmp_path / "log.csv")
        assert (stories(log), len(log.notes)) == (expected, encoding == "cp1252")
    (tmp_path / "log.csv").write_text("episode,action,reward\n1,чай,0\n", "cp1251")
    assert read_log(tmp_path / "log.csv", encoding="cp1251").vocabulary.action.labels == ("чай",)
    with zipfile.ZipFile(tmp_path / "log.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("study/2.jsonl", FRAME[9:].write_ndjson())
        archive.writestr("study/1.csv", FRAME[:9].write_csv())
        archive.writestr("study/README.txt", "About this study")
        archive.writestr("__MACOSX/study/._1.csv", "\0")
    assert content(read_log(tmp_path / "log.zip")) == CLEAN


def test_files_of_statistics_programs_are_named(tmp_path):
    with pytest.raises(RegorlError, match=r"is an SPSS file.*pandas\.read_spss"):
        read_text(tmp_path, "$FL2", "log.sav")


def test_a_folder_gives_all_its_logs_and_nothing_else(tmp_path):
    write_table(FRAME[:5], tmp_path / "1.csv.xz")
    FRAME[5:9].write_json(tmp_path / "2.json")
    FRAME[9:12].write_csv(tmp_path / "3.txt", separator="\t")
    write_table(FRAME[12:], tmp_path / "4.jsonl.zst")
    for name, other in {"_SUCCESS": "", "notes.txt": "Read me", "settings.json": '{\n "seed": 1\n}'}.items():
        (tmp_path / name).write_text(other)
    assert content(read_log(tmp_path)) == content(read_log(tmp_path / "*")) == CLEAN
    (tmp_path / "5.json").write_text('[{"episode": 1')
    with pytest.raises(RegorlError, match=r"5\.json"):
        read_log(tmp_path)


def test_only_folders_below_the_named_one_are_columns(tmp_path):
    top = tmp_path / "group=g" / "reward=9"
    for episode, action in enumerate(["01", "1", "a%2Fb"]):
        (folder := top / f"action={action}" / "episode=8").mkdir(parents=True)
        pl.DataFrame({"episode": episode, "reward": 2}).write_parquet(folder / "0.parquet")
    for source in (top, tmp_path / "group=g", top / "*/*/*.parquet", list(top.rglob("*.parquet"))):
        log = read_log(source)
        assert stories(log) == {n: [(None, a, 2), None] for n, a in enumerate(["01", "1", "a/b"])}
        assert not log.roles.group


def test_stray_quotes_among_quoted_lines(tmp_path, monkeypatch):
    draw, cells = random.Random(0), ['"a\nb"', '2" nail', '"say ""hi""\n,"', '""', "x", '"\n"""']
    body = "".join(f"x^{row},{draw.choice(cells)},a,0\n" for row in range(60))
    expected = {
        name: [(seen.strip() or None, "a", 0), "?"] for name, seen, *_ in csv.reader(io.StringIO(body))
    }
    for size in (37, 101):
        monkeypatch.setattr(text, "PIECE_BYTES", size)
        assert stories(read_text(tmp_path, "episode,observation,action,reward\n" + body)) == expected


def test_unusual_types():
    pandas = pytest.importorskip("pandas")
    columns = {
        "step": pandas.to_datetime(["2023-05-02", "2023-05-01"]).as_unit("s"),
        "observation": pandas.to_timedelta([90, 30], unit="s"),
        "action": pandas.array([0.3, 0.7], dtype="Float32"),
    }
    log = read_log(pandas.DataFrame(columns | {"episode": 1, "reward": 0}))
    assert stories(log) == {1: [(30, "0.7", 0), (90, "0.3", 0), "?"]}
    assert log.vocabulary.observation[0].code(timedelta(seconds=90)) == 1
    name = uuid.UUID(int=2**128 - 99)
    assert list(stories(read_log(pl.DataFrame({"episode": [name.bytes], "action": 0, "reward": 0})))) == [
        str(name)
    ]


def test_a_probability_too_small_to_weigh_by():
    with pytest.raises(RegorlError, match="probability"):
        read_log([{"episode": 1, "action": 0, "reward": 0, "probability": 1e-310}])


@pytest.mark.parametrize("pattern", ["^{}$", "*"])
def test_columns_named_like_patterns(tmp_path, pattern):
    frame = FRAME.with_columns(spare=pl.lit("=x"), episode=pl.format("e{}", "episode"))
    names = {name: pattern.format(name) for name in (frame.columns if "{" in pattern else ["episode"])}
    frame.columns = [names.get(name, name) for name in frame.columns]
    write_table(frame, tmp_path / "log.csv")
    for source in (frame, tmp_path / "log.csv"):
        log = read_log(source, **{role: name for role, name in names.items() if role != "spare"})
        episodes = whole(log)
        assert sorted(episodes.rewards) == sorted(FRAME["reward"])
        episodes = episodes.take(episodes.origin.rows[episodes.offsets[:-1]].argsort())
        known = to_frame(episodes, log.vocabulary, log.roles)
        [back] = with_others([(known, pl.Series(episodes.origin.rows))], log.reopen(), known.columns)
        assert (back.columns, back.rows()) == (frame.columns, frame.rows())
