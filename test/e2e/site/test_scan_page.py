"""The monthly page, read in a browser as the head of a computing centre would."""

# ruff: noqa: F811
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import support
from accounting_support import h5prof, sacct
from analysis_support import scan
from month_support import APRIL, MARCH, line, profile, profiled, show
from page_support import browser, page, print_to_a4, webdriver  # noqa: F401

Keys = webdriver.Keys
MARKUP = "</script><img src=x onerror=alert(1)>"


def text(page, selector):
    return " ".join(page.find(selector).text.split())


def rows(page, section):
    """The rows that are not hidden, each as {heading: text}."""
    headings, *lines = page.run(f"""
        const lines = document.querySelectorAll("#{section} :is(thead, tbody:not([hidden])) > tr");
        return [...lines].map((line) => [...line.cells].map((cell) => cell.textContent));""")
    return [dict(zip(headings, cells, strict=True)) for cells in lines if len(cells) > 1]


def press(page, section, label):
    path = f"//section[@id='{section}']//*[@role='button'][text()='{label}']"
    page.browser.find_element("xpath", path).click()


def bar_figures(page):
    """The hours held in each bar, as its label tells them."""
    labels = page.run("return [...document.querySelectorAll('.bar')].map((bar) => bar.ariaLabel)")
    return [float(re.search(r"\. ([\d,.]+) ", label)[1].replace(",", "")) for label in labels]


@pytest.fixture
def archive():
    Path("archive").mkdir()
    return "archive"


def many_users(count):
    """Each is worse than the one before, and has two jobs."""
    return sacct(
        *(
            line(2 * user + job, f"user{user}", 1 + user % 30, cpus=10 * user, Account="physics")
            for user in range(1, count + 1)
            for job in (0, 1)
        )
    )


def test_jobs_without_a_profile_are_counted_from_accounting(page):
    lines = [profiled(1, "ann", load=0.95), line(2, "bob", cpus=11, load=0.25)]
    Path(profile(2, "bob")).write_bytes(b"damaged" * 100)
    lines += [line(job, "carl", job, cpus=11, load=0.1) for job in range(3, 11)]
    show(page, "archive", sacct(*lines), *MARCH, status=3)
    figures = text(page, ".figures")
    assert "Jobs 10 by 3 users CPU-hours held 100 2 used, efficiency 2%" in figures
    assert "No readable profile: 9 of 10 jobs, with 99% of the CPU-hours" in text(page, "#caveats")
    assert re.findall(r"(\w+): \S+ CPU-hours at stake", text(page, "#talk")) == ["carl", "bob"]
    assert [row["Jobs with no profile"] for row in rows(page, "users")] == ["8", "1", "0"]


def test_nobody_is_green_only_if_all_is_known(page):
    lines = [profiled(1, "ann"), line(2, "bob", day=31, hours=20)]
    show(page, "archive", *MARCH)
    assert "jobs without a profile are not counted" in text(page, "#caveats")
    assert "not all of the use is known" in text(page, "#talk li:not(.good)")
    show(page, "archive", sacct(lines[0]), *MARCH)
    assert "may be missing for 1 to 31 March 2024" in text(page, "#caveats")
    assert page.find("#talk li:not(.good)")
    show(page, "archive", sacct(*lines), *MARCH)
    assert text(page, "#talk li.good") == "Nobody: no job was flagged."


def test_a_user_who_idles_gpus_on_few_cpus_is_named(page):
    lines = [line(job, f"cpu{job}", cpus=1000) for job in range(1, 26)]
    lines += [
        profiled(30, "gina", hours=10, gpus=4, gpu_load=0.1, JobName="train"),
        profiled(31, "gina", hours=1, gpus=4, gpu_load=0.04),
        profiled(32, "hugo", hours=56, gpus=1, gpu_load=1),
    ]
    show(page, "archive", sacct(*lines), *MARCH)
    talk = text(page, "#talk ul:last-child")
    assert talk.startswith("gina: 43 GPU-hours idle 100% of all that were idle, and 43% of all")
    assert "The GPUs were mostly unused (2 jobs)" in talk and "hugo" not in talk
    assert "The worst is job 30 (train)" in talk and "1 of 40 GPU-hours used" in talk
    assert [row["Job"] for row in rows(page, "gpu-jobs")] == ["30", "31"]
    page.press("GPU-hours")
    assert "gina: 43" in text(page, ".readout")


def test_the_costliest_finding_comes_first_and_in_hours(page):
    growing = np.linspace(300, 800, 120)
    profile(1, "ann", hours=10, load=0.96, rss_mib=growing)
    for job in 2, 3:
        profile(job, "ann", rss_mib=growing)
    lines = [line(1, "ann", hours=10, cpus=32, load=0.96), line(2, "ann"), line(3, "ann")]
    show(page, "archive", sacct(*lines))
    talk = text(page, "#talk")
    assert "unused (1 job, 310 CPU-hours). Memory kept growing (3 jobs, 32.2 CPU-hours)" in talk
    assert re.search(r"9.6 of 320 CPU-hours used\. The job used 3.0% .* held\. .* grew", talk)
    assert "Ask for fewer CPUs" in talk
    assert "9h 36m of 320h 00m" in h5prof("scan", "archive", sacct(*lines)).stdout
    assert rows(page, "jobs")[0]["Flags, the costliest first"] == "low-cpu, memory-growth"


def test_the_worst_week_names_its_users_and_jobs(page, archive):
    lines = [line(1, "ann", day=5, hours=10, cpus=31)]
    lines += [line(job, "bob", day=job, hours=10, cpus=job) for job in (12, 13, 14)]
    lines += [line(20, "carl", day=17, hours=48, cpus=2, JobName="long")]
    show(page, archive, sacct(*lines), *MARCH)
    assert text(page, ".readout").startswith("5 March 2024 the worst day 310 CPU-hours held")
    page.press("Weeks")
    assert bar_figures(page) == [0, 310, 438, 48, 0]
    week = text(page, ".readout")
    assert week.startswith("11 to 17 March 2024 the worst week 438 CPU-hours held: 54 used, 384 ")
    assert "bob: 360 carl: 24" in week and "ann" not in week
    assert "Job 14 (solver) of bob: 130. The CPUs were mostly unused" in week
    page.find(".bar:nth-of-type(4)").click()
    assert "Job 20 (long) of carl: 24" in text(page, ".readout")
    assert [row["Most of those by"] for row in rows(page, "time")][1:3] == ["ann: 300", "bob: 360"]
    used, unused = (page.find(f".bar:nth-of-type(2) .{layer}") for layer in ("used", "unused"))
    assert unused.size["height"] == pytest.approx(30 * used.size["height"], abs=30)


def test_a_jobs_hours_fall_on_the_days_that_it_ran(page):
    accounting = sacct(profiled(1, "ann", day=27.5, hours=144, cpus=10))
    show(page, "archive", accounting, *MARCH)
    assert bar_figures(page) == [0] * 26 + [120, 240, 240, 240, 240]
    assert "CPU-hours held 1,080 108 used" in text(page, ".figures")
    assert rows(page, "users")[0]["CPU-hours at stake"] == "972"
    assert "counting the 75% of its run within this period" in text(page, "#talk")
    show(page, "archive", accounting, *APRIL)
    assert bar_figures(page) == [240, 120] + [0] * 28
    assert "CPU-hours held 360 36 used" in text(page, ".figures")
    # Every other format takes the job whole, in the month in which it ended.
    assert (len(scan("archive", *MARCH)), len(scan("archive", *APRIL))) == (0, 1)


def test_days_are_the_sites_own(page):
    profile(1, "ann", day=30, hours=72)
    show(page, "archive", *MARCH, TZ="CET-1CEST,M3.5.0,M10.5.0/3")
    assert bar_figures(page)[-3:] == [0, 23, 23]  # It began at 01:00, and the 31st is short.


def test_gpu_hours_held_and_used_are_of_the_same_jobs(page):
    lines = [profiled(1, "ann", hours=10, gpus=1, gpu_load=0.5)]
    profile(2, "bob", hours=48, gpu_load=1.8)
    show(page, "archive", sacct(*lines))
    assert "GPU-hours held at least 106 91.4 used, efficiency at most 86%" in text(page, ".figures")
    users = {
        row["User"]: (row["GPU-hours held"], row["GPU efficiency"]) for row in rows(page, "users")
    }
    assert users == {"ann": ("10", "50%"), "bob": ("≥ 96", "≤ 90%")}
    show(page, "archive", sacct(*lines, line(3, "carl", hours=10, gpus=2)))
    assert "at least 126 91.4 used of the at least 106 whose use is known" in text(page, ".figures")


def test_one_of_500_users_is_found_and_opens_to_their_jobs(page, archive):
    show(page, archive, many_users(500), *MARCH)
    assert page.run("return find('user7', true)") and len(rows(page, "users")) == 500
    page.find("#users input").send_keys("USER123")
    assert [row["User"] for row in rows(page, "users")] == ["user123"]
    assert text(page, "#users .search") == "1 of 500 users with “USER123”"
    press(page, "users", "user123")
    jobs = text(page, "#users .details")
    assert jobs.startswith("Job 246 (solver): 1 of 1,230 CPU-hours used") and "Job 247" in jobs
    press(page, "users", "user123")
    assert "Job 246" not in text(page, "#users")
    press(page, "accounts", "physics")
    assert "with 990 more left out" in text(page, "#accounts .details")


def test_paper_has_every_user_under_headings_and_counts_the_jobs_left_out(page, archive):
    show(page, archive, many_users(70), *MARCH)
    printed, _ = print_to_a4(page)
    sheets = [sheet for sheet in printed.split("\f") if re.search(r"^ *user\d+ +2 ", sheet, re.M)]
    assert len(sheets) > 1 and all("Flagged" in sheet for sheet in sheets)
    assert len(re.findall(r"^ *user\d+ +2 +2 .*%", printed, re.M)) == 70
    assert "20 of 140 flagged jobs" in printed and "the worst day" in printed


def test_headings_and_names_stay_on_a_phone(page, archive):
    page.resize(390, 800, is_phone=True)
    show(page, archive, many_users(41), *MARCH)
    assert page.run("return document.documentElement.scrollWidth") <= 390
    corner, heading, name = page.run("""
        const box = document.querySelector("#users .scrolls");
        box.scrollIntoView();
        box.scrollTo(200, 300);
        if (box.scrollLeft < 200 || box.scrollTop < 300) return null;
        const { left, top } = box.getBoundingClientRect();
        const at = (x, y) => document.elementFromPoint(left + x, top + y).closest("th").textContent;
        return [at(5, 10), at(200, 10), at(5, 300)];""")
    assert corner == "User" and "CPU" in heading and re.fullmatch(r"user\d+", name)
    page.find(".bar:nth-of-type(20)").click()
    assert text(page, ".readout").startswith("20 March 2024 380 CPU-hours held: 2 used")


def test_the_keyboard_reaches_a_days_figures_and_a_users_jobs(page, archive):
    show(page, archive, many_users(3), *MARCH)
    page.type(Keys.TAB, Keys.TAB, Keys.TAB, Keys.LEFT)
    assert text(page, ".readout").startswith("3 March 2024 40 CPU-hours held: 2 used, 38 not used")
    page.type(Keys.HOME, Keys.LEFT, Keys.RIGHT)
    assert "user1: 18" in text(page, ".readout")
    page.run("document.querySelector('#users thead th:last-child span').focus()")
    page.type(Keys.TAB, Keys.ENTER)
    assert "Job 6 " in text(page, "#users .details")


def test_the_title_names_the_cluster_and_the_month(page):
    profile(1, "ann")
    show(page, "archive", "--database", "jobs.db")
    assert text(page, "h1") == "Use of the cluster in March 2024"
    show(page, "--database", "jobs.db", *APRIL, SLURM_CONF=support.slurm_conf("etc", "."))
    assert text(page, "h1") == "Use of test in April 2024"
    profile(2, "ann", cluster=MARKUP)
    show(page, "archive", *MARCH)
    assert page.browser.title == f"Use of {MARKUP} in March 2024 · h5prof"
    assert text(page, "header p") == "Jobs, 1 to 31 March 2024"


@pytest.mark.parametrize("state", ["TIMEOUT", "CANCELLED by 0"])
def test_a_killed_job_without_a_profile_accuses_nobody(page, archive, state):
    killed = line(1, "ann", hours=10, cpus=64, load=0.001, State=state)
    show(page, archive, sacct(killed, line(2, "bob", hours=10, cpus=64, load=0.001)), *MARCH)
    assert text(page, "#talk").count("The CPUs were mostly unused") == 1
    assert "640 CPU-hours were held by jobs whose use of them is unknown" in text(page, "#caveats")


def test_failed_and_timed_out_jobs_have_their_hours(page, archive):
    states = "COMPLETED", "FAILED", "OUT_OF_MEMORY", "TIMEOUT", "CANCELLED by 0"
    lines = [line(1 + at, "ann", hours=2**at, State=state) for at, state in enumerate(states)]
    show(page, archive, sacct(*lines), *MARCH)
    assert "CPU-hours failed 6 in 2 jobs, 19% of all held" in text(page, ".figures")
    assert "CPU-hours timed out 8 in 1 job, 26% of all held" in text(page, ".figures")
    (ann,) = rows(page, "users")
    assert (ann["CPU-hours failed"], ann["CPU-hours timed out"]) == ("6", "8")


def test_tables_sort_and_keep_text_as_text(page, archive):
    lines = [line(1, "ann", cpus=10, Account="a"), line(2, "bob", Account=MARKUP, JobName=MARKUP)]
    show(page, archive, sacct(*lines, line(3, "carl", TotalCPU="0:00")))
    for wanted in ["100%", "10%", "\u2013"], ["10%", "100%", "\u2013"]:
        press(page, "users", "CPU efficiency")
        assert [row["CPU efficiency"] for row in rows(page, "users")] == wanted
    assert text(page, "#users tfoot").startswith("Total 3 1 9 12 2 18%")
    press(page, "users", "bob")
    assert MARKUP in text(page, "#users .details") and MARKUP in text(page, "#accounts")
    assert page.run("return document.images.length") == 0


def test_a_database_of_the_last_release_makes_a_page(page):
    golden = support.SOURCE / "test/golden/databases/version_1.db"
    shutil.copyfile(golden, "jobs.db")
    show(page, "--database", "jobs.db")
    assert text(page, ".figures").startswith(f"Jobs {len(scan('--database', 'jobs.db'))} by ")
    assert not re.search("NaN|null|undefined", text(page, "main"))
    assert Path("jobs.db").read_bytes() == golden.read_bytes()


def test_an_array_is_one_of_the_worst_jobs(page, archive):
    lines = [line(7 + at, "ann", cpus=10 + at, JobID=f"9_{at}") for at in range(3)]
    show(page, archive, sacct(*lines))
    (array,) = rows(page, "jobs")
    assert (array["Job"], array["Flagged jobs"], array["CPU-hours at stake"]) == ("9_*", "3", "30")
    assert "The worst is job 9_2 " in text(page, "#talk")


def test_an_empty_month_and_a_small_figure(page):
    profile(1, "ann", load=0.001)
    show(page, "archive")
    assert "<0.01 used" in text(page, ".figures")
    for period in ("--since", "2030-01-01"), APRIL:
        show(page, "archive", *period)
        assert "No job was found." in text(page, "main")
        assert not re.search("NaN|null|undefined|needs accounting", text(page, "main"))
