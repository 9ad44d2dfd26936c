"""The page's pure modules, run in Chromium with no page around them."""

import pytest

HOME = "http://host/r/abc"


@pytest.fixture(scope="module")
def run(browser, server):
    """Evaluates an expression with a module's exports as `m`."""
    page = browser.new_page()
    page.goto(f"{server.url}/static/logo.svg")
    yield lambda module, expression: page.evaluate(f"import('/static/js/{module}.js').then(async (m) => {expression})")
    page.close()


@pytest.mark.parametrize(
    ("move", "expected"),
    [
        ("zoomed(2, 25)", [12.5, 62.5]),
        ("zoomed(1e12, 0)", [0, 0.001]),
        ("panned(100)", [10, 110]),
        ("cropped(800, 200)", [20, 80]),
        ("within({from: 50, to: 500})", [50, 150]),
        ("within({from: 20, to: 30})", [20, 30]),
        ("showing(99)", [0, 100]),
        ("showing(300)", [250, 350]),
        ("padded(0.25)", [-25, 125]),
    ],
)
def test_a_viewport_moves(run, move, expected):
    moved = run("timeline/viewport", f"new m.Viewport(0, 100, 1000).{move}")
    assert [moved["from"], moved["to"]] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("stretch", "expected"),
    [("-1, 50", [0, 15, 30, 45]), ("0, 0.007", [0, 0.002, 0.004, 0.006]), ("0, 1500000", [0, 432000, 864000, 1296000])],
)
def test_ticks_fall_on_round_times(run, stretch, expected):
    assert run("timeline/viewport", f"new m.Viewport({stretch}, 400).ticks(90)") == pytest.approx(expected)


def test_a_view_survives_the_trip_through_its_url(run):
    view = {"cycle": 12, "selected": "workload:a/b&c", "tab": "why", "from": 0, "to": 2.5, "filter": "100% x"}
    address = run(
        "replay/address", f"m.format({{...m.DEFAULTS, ...{view}}}, '{HOME}/cycles/3?key=secret&show=waiting')"
    )
    assert address == "/r/abc/cycles/12?key=secret&selected=workload:a/b%26c&tab=why&filter=100%25+x&from=0&to=2.5"
    assert run("replay/address", f"m.parse('http://host{address}')") == run("replay/address", "m.DEFAULTS") | view


@pytest.mark.parametrize(
    "query",
    ["from=5&to=1", "from=x&to=9", "from=1", "from=1e14&to=100000000000001", "from=0&to=Infinity", "selected=nothing"],
)
def test_a_damaged_link_opens_the_default_view(run, query):
    assert run("replay/address", f"m.parse('{HOME}?{query}')") == run("replay/address", "m.DEFAULTS")


def test_durations_read_as_people_say_them(run):
    written = run("lib/format", "[0, 0.002, 1.5, 60, 75, 7500, 90000, -3, 59.99999].map(m.seconds)")
    assert written == [
        "0 s",
        "2 ms",
        "1.5 s",
        "1 min",
        "1 min 15 s",
        "2 h 5 min",
        "1 d 1 h",
        "\N{MINUS SIGN}3 s",
        "1 min",
    ]


def test_a_step_line_holds_its_latest_value(run):
    assert run("charts/steps", "[-1, 0, 4, 5, 99].map((time) => m.indexAt([0, 5, 5, 9], time))") == [-1, 0, 0, 2, 3]
    assert run("charts/steps", "m.carriedTo({x: [0, 5], y: [1, 2]}, 8)") == {"x": [0, 5, 8], "y": [1, 2, 2]}


def test_a_burst_of_refreshes_becomes_two_runs(run):
    script = """{
        let runs = 0;
        const refresh = m.refresher(async () => { runs += 1; await null; });
        await Promise.all([refresh(), refresh(), refresh(), refresh()]);
        return runs;
    }"""
    assert run("lib/refresher", script) == 2
