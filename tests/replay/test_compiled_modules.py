from replay.native import SOURCES, compiled_sources

CORE = SOURCES / "scheduler_core"
# mypyc cannot compile msgspec's structs, and the rest of these is not worth the time to build.
LEFT_PLAIN = {
    "clock": "assumptions",
    "kueue/charging": "device_selectors devices limits messages requests",
    "kueue/controller": "edits",
    "kueue": "compatibility gates releases rerun versions",
    "kueue/topology": "failures replacement",
}


def test_every_module_of_the_engine_is_compiled_or_left_plain_on_purpose():
    engine = {path for package in ("kueue", "clock") for path in (CORE / package).rglob("[!_]*.py")}
    plain = {CORE / package / f"{name}.py" for package, names in LEFT_PLAIN.items() for name in names.split()}

    assert {SOURCES / path for path in compiled_sources()} & engine == engine - plain
