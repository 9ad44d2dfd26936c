import re

from playwright.sync_api import expect

from tests.browser.conftest import wait_until_done
from tests.kit.logs import CAPTURES, Log, dump


def files(capture, *names):
    return [next((CAPTURES / capture).glob(f"{name}.*")) for name in names]


def test_a_log_alone_leads_to_a_permalink_of_a_recorded_cycle(page, new_page, upload):
    upload(*files("fair-sharing-loop", "kueue"))
    loop = page.locator(".finding[data-kind=preemption-loop]")
    expect(loop).to_contain_text("54 times")
    expect(loop.locator(".badge")).to_have_text("Recorded")
    expect(page.locator("#agreement")).to_contain_text("Upload a dump with it")
    expect(page.get_by_role("button", name="Rewind")).to_have_count(0)

    loop.get_by_role("link", name="Cycle 12").click()
    expect(page).to_have_url(re.compile(r"/cycles/12\b"))
    colleague = new_page()
    colleague.goto(page.url)

    panel = colleague.locator("#panel")
    expect(panel.locator("#cycle-title")).to_have_text("Cycle 12")
    expect(panel).to_contain_text("pretrain preempts ranker.")
    expect(panel).to_contain_text("05:30:47 UTC")
    expect(panel.locator(".badge.recorded")).to_have_text("Recorded")
    panel.locator("#logged-shares summary").click()
    expect(panel.get_by_role("row", name="With pretrain admitted")).to_contain_text("800")


def test_a_later_dump_and_a_log_lead_to_the_explanation_and_a_proven_fix(page, upload, check_accessibility):
    upload(*files("fair-sharing-loop", "after", "kueue"))
    expect(page.locator("#agreement")).to_contain_text("116 of 116 decisions reproduced")
    loop = page.locator(".finding[data-kind=preemption-loop]")
    loop.get_by_role("link", name="Cycle 12").click()
    page.get_by_role("tab", name="Cycle").click()
    expect(page.locator("#reproduced")).to_contain_text("Reproduced")
    check_accessibility()

    page.get_by_role("button", name="Explain this decision").click()
    expect(page.locator("#panel")).to_contain_text("sweep")

    loop.get_by_role("button", name="Rewind and find a fix").click()
    expect(page.locator("#rewound")).to_contain_text("Simulated")
    expect(page.locator(".finding[data-kind=preemption-loop]")).to_contain_text("kubectl patch")


def test_a_disagreement_shows_both_sides_and_its_cause_and_rewinds(page, upload, check_accessibility):
    upload(*files("failover-race", "after", "kueue"))
    expect(page.locator("#agreement")).to_contain_text("11 of 16 decisions reproduced")
    page.locator("#against").get_by_role("link", name="Cycle 1", exact=True).click()
    recorded = page.url

    differences = page.locator("#differences")
    expect(differences).to_contain_text("before it had loaded its Cohorts")
    expect(differences).to_contain_text(re.compile(r"Recorded\s*It is admitted with .* on h100\."))
    expect(differences).to_contain_text("It preempts synth-data-3 and synth-data-4")

    page.get_by_role("button", name="Rewind…").click()
    expect(page.get_by_label("Just before cycle 1")).to_be_checked()
    check_accessibility()
    page.get_by_role("button", name="Start the replay").click()
    expect(page.locator("#rewound")).to_contain_text("rewound to cycle 1")
    wait_until_done(page)
    page.locator("#rewound").get_by_role("link").first.click()
    expect(page).to_have_url(re.compile(re.escape(recorded.partition("?")[0])))


def test_a_log_with_gaps_steps_over_them_and_a_race_is_said_to_be_one(page, upload, tmp_path):
    log = Log(cycle=48210).admit("first").wait(5)
    log.number += 500
    log.admit("<b>second").status("first", "finished", "admitted")
    (tmp_path / "kueue.log").write_bytes(bytes(log))
    (tmp_path / "dump.json").write_bytes(dump(1, first=0))

    upload(tmp_path / "kueue.log", tmp_path / "dump.json")
    expect(page.locator("#agreement")).to_contain_text("2 of 2 decisions reproduced, of which 1 hinges on a race")
    page.get_by_role("tab", name="Cycle").click()
    expect(page.locator("#cycle-title")).to_have_text("Cycle 48,211")
    page.get_by_role("button", name="Next cycle").click()

    expect(page.locator("#cycle-title")).to_have_text("Cycle 48,712")
    expect(page.locator("#differences")).to_contain_text("The quota of team/first was freed as the cycle began.")
    expect(page.locator("#differences")).to_contain_text("<b>second")


def test_a_rewound_replay_is_compared_with_its_recording(page, open_example):
    open_example("recorded-loop")
    page.get_by_role("tab", name="Input").click()
    expect(page.locator("#panel")).to_contain_text("Only what follows the dump is a simulation")
    expect(page.locator("#panel")).not_to_contain_text("This is a simulation")

    page.get_by_role("button", name="Rewind…").click()
    page.get_by_label("At the start of the record").check()
    page.get_by_role("button", name="Start the replay").click()
    page.get_by_role("link", name="Compare with the recording").click()

    expect(page.get_by_role("heading", level=1)).to_have_text("9 of 10 workloads fare as they did in the recording.")
    expect(page.locator("#workloads tbody th")).to_have_text(["ranker"])
