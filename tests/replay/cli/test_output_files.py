import stat

import pytest

from replay.cli import main
from replay.cli.output import new_file
from tests.kit.paths import EXAMPLES

LOOP = (EXAMPLES / "fair-sharing-loop.yaml").read_text()


@pytest.fixture
def dump(tmp_path):
    (tmp_path / "dump.yaml").write_text(LOOP)
    return tmp_path / "dump.yaml"


@pytest.mark.parametrize("command", ["redact", "shrink"])
def test_a_file_is_overwritten_only_with_force(command, dump, capsys):
    assert main([command, str(dump), "-o", str(dump)]) == 2
    assert "add --force" in capsys.readouterr().err
    assert dump.read_text() == LOOP

    assert main([command, str(dump), "-o", str(dump), "--force"]) == 0
    assert dump.read_text() != LOOP
    assert list(dump.parent.iterdir()) == [dump]


def test_a_second_key_does_not_destroy_the_first(dump):
    key, output = dump.with_name("key.tsv"), dump.with_name("out.yaml")
    key.write_text("the first key")

    assert main(["redact", str(dump), "-o", str(output), "--key", str(key)]) == 2

    assert key.read_text() == "the first key"
    assert not output.exists()


def test_the_key_is_private_even_where_it_replaces_a_public_file(dump):
    key = dump.with_name("key.tsv")
    key.touch(0o644)

    assert main(["redact", str(dump), "--key", str(key), "--force"]) == 0

    assert stat.S_IMODE(key.stat().st_mode) == 0o600


@pytest.mark.parametrize("output", ["key.tsv", "no-folder/out.yaml"])
def test_no_key_is_left_without_its_dump(dump, output):
    key = dump.with_name("key.tsv")

    assert main(["redact", str(dump), "-o", str(dump.parent / output), "--key", str(key), "--force"]) == 2

    assert not key.exists()


@pytest.mark.parametrize("name", ["=1+1", "+a", "-a", "@a", " =a", '"=a"'])
def test_a_spreadsheet_runs_no_cell_of_the_key(dump, name):
    dump.write_text(f"{LOOP}\n---\nkind: Namespace\nmetadata: {{name: odd, labels: {{a: '{name}'}}}}\n")
    key = dump.with_name("key.tsv")

    assert main(["redact", str(dump), "--key", str(key)]) == 0

    cells = [cell for line in key.read_text().splitlines() for cell in line.split("\t")]
    assert f"'{name}" in cells
    assert all(cell[0].isalnum() or cell[0] == "'" for cell in cells)


def test_a_write_that_fails_leaves_the_earlier_file(dump):
    with pytest.raises(KeyboardInterrupt), new_file(dump, force=True) as file:
        file.write(b"half")
        raise KeyboardInterrupt

    assert dump.read_text() == LOOP
    assert list(dump.parent.iterdir()) == [dump]
