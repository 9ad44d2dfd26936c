import doctest
import json
import re
import subprocess
import sys

import pytest

import cyclescope
from replay.cli import main
from tests.kit.kueue import dump, queue, workload
from tests.kit.paths import EXAMPLES, ROOT
from tests.kit.weeks import save_week

LOOP = EXAMPLES / "fair-sharing-loop.yaml"
FLAVORS = EXAMPLES / "flavors-and-misconfig.yaml.gz"
ASKED = {
    "replay": (lambda: cyclescope.replay(LOOP, cap=9), ["replay", LOOP, "--cap", 9]),
    "explain": (lambda: cyclescope.explain("batch-embed", FLAVORS), ["explain", "batch-embed", FLAVORS]),
    "diff": (lambda: cyclescope.diff(LOOP, [FLAVORS]), ["diff", LOOP, FLAVORS]),
}


def test_the_examples_in_the_docs_run(monkeypatch):
    monkeypatch.chdir(ROOT)
    text = re.sub(r"(?m)^```.*$", "", (ROOT / "docs/python.md").read_text())
    examples = doctest.DocTestParser().get_doctest(text, {}, "python.md", "docs/python.md", 0)

    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)

    assert (failed, attempted > 10) == (0, True)


@pytest.mark.parametrize("name", ASKED)
def test_a_function_gives_what_its_command_prints_in_every_form(name, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    function, words = ASKED[name]

    def printed(*flags):
        assert main([*map(str, words), *flags]) == 0
        return capsys.readouterr().out

    result = function()

    assert result.data == json.loads(printed("--json"))
    assert result.markdown() == result._repr_markdown_() == printed("--markdown")
    assert printed().startswith(f"{result}\n")
    assert " ".join(str(result).split()).startswith(result.headline)
    assert "\\u0001" not in json.dumps(result.document.as_data())


@pytest.mark.parametrize(
    ("ask", "cause"),
    [
        (lambda _: cyclescope.replay(), "at least one file"),
        (lambda bad: cyclescope.replay(bad.parent / "missing.yaml"), "missing.yaml: No such file"),
        (lambda bad: cyclescope.replay(bad), "bad.json.*lots"),
        (lambda _: cyclescope.replay(LOOP, cap=0), "at least 1 cycle"),
        (lambda _: cyclescope.replay(LOOP, rewind="yesterday"), "yesterday"),
        (lambda _: cyclescope.explain("pretrain", LOOP, cycle=99), "no cycle 99"),
        (lambda _: cyclescope.explain("nobody", LOOP), "named nobody"),
        (lambda bad: cyclescope.diff(LOOP, bad, apply=True), "(?s)bad.json.*lots"),
    ],
)
def test_whatever_is_refused_raises_the_one_error(ask, cause, tmp_path):
    (tmp_path / "bad.json").write_text(json.dumps(dump(queue("a", "lots"))))

    with pytest.raises(cyclescope.Refused, match=cause):
        ask(tmp_path / "bad.json")


def test_a_path_may_start_at_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "dump.json").write_text(json.dumps(dump(queue("a", 8), workload("a/job", 2, count=3))))

    assert cyclescope.explain("job", "~/dump.json").data["needs"] == {"nvidia.com/gpu": 6}


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        (f"import cyclescope; str(cyclescope.explain('pretrain', {str(LOOP)!r}))", {"django", "celery"}),
        (f"from replay.cli import main; main(['replay', {str(LOOP)!r}])", {"django"}),
        (f"from replay.cli import main; main(['diff', '--json', {str(LOOP)!r}, {str(LOOP)!r}])", {"django", "rich"}),
    ],
    ids=["import", "a small replay", "json"],
)
def test_slow_libraries_stay_unloaded(code, unwanted):
    command = [sys.executable, "-c", f"{code}; import sys; print(*sys.modules, file=sys.stderr)"]

    loaded = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stderr.split()

    assert "replay.native" in loaded
    assert unwanted.isdisjoint(loaded)


def test_a_folder_can_be_applied_and_deletes_nothing(tmp_path):
    dump, _, change = save_week(tmp_path)
    (tmp_path / "changes").mkdir()
    (tmp_path / "changes" / "README.md").write_text("More GPUs.")
    change = change.rename(tmp_path / "changes" / change.name)

    assert cyclescope.diff(dump, change.parent, apply=True).data == cyclescope.diff(dump, change, apply=True).data
