import os
import shutil
from pathlib import Path

import pytest

import xgbcodegen
from tests import handmade
from tests.checks import unavailable
from tests.training import trained
from xgbcodegen.codegen.text import printable

BROWSERS = ("chromium", "chromium-browser", "google-chrome")


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, BROWSERS)), None)
    if program is None:
        unavailable("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        # Chromium's sandbox refuses to start as root.
        is_root = os.name == "posix" and os.geteuid() == 0
        yield playwright.chromium.launch(executable_path=program, chromium_sandbox=not is_root)


@pytest.fixture
def open_report(browser, tmp_path):
    """Open a model's report. The page must raise no error, and ask for nothing but itself."""
    path, page = tmp_path / "report.html", browser.new_page(offline=True)
    faults, requests = [], []
    page.on("pageerror", faults.append)
    page.on("console", faults.append)
    page.on("request", lambda request: requests.append(request.url))

    def open_report(model, **options):
        page.goto(xgbcodegen.report(model, path, **options).as_uri())
        if page.locator("#trees").count():
            page.wait_for_selector("#picture .node")
        return page

    yield open_report
    page.close()
    assert not faults
    assert requests == [path.as_uri()]


def test_hostile_names_stay_text(open_report, tmp_path):
    old = tmp_path / "<b>&'.json"
    old.write_bytes(handmade.hostile(0.5))
    page = open_report(handmade.hostile(), against=old, data=[[1.2] * 8])
    assert page.text_content("#changes h2") == f"Against {old.name}"
    for name in map(printable, handmade.HOSTILE):
        for section in ("importance", "findings", "usage"):
            assert name in page.text_content(f"#{section}")
        page.fill("#search", name)
        assert page.text_content("#picture .match .label").startswith(f"{name} < ")
    assert handmade.HOSTILE[1] in page.text_content("#changes")
    assert page.evaluate("window.hacked") is None
    assert (page.locator("script").count(), page.locator("img").count()) == (2, 0)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_tree_is_drawn_beside_its_generated_code(open_report):
    model = trained("category_one_hot").model.rounds[2:]
    page, tree = open_report(model), model.trees[5]
    page.select_option("#tree-list", "12")
    page.click("#next")
    page.click("#unfold")
    title, *lines = str(tree).splitlines()
    assert page.text_content("#tree-title") == title
    assert title.startswith("tree 13 (round 3, class 1)")
    labels = page.locator("#picture .label").all_text_contents()
    assert labels == [line.partition(": ")[2].rpartition("  (")[0] for line in lines]
    answers = page.locator("#picture .answer").all_text_contents()
    assert answers == [line.partition(" -> ")[0].strip() for line in lines[1:]]
    code = page.text_content("#code")
    assert code.startswith("def tree_13(")
    assert code in xgbcodegen.render(model)

    page.locator("#picture .leaf").last.click()
    leaf = tree.to_dict()["nodes"][-1]["id"]
    assert page.text_content("#code .chosen").endswith(f"# leaf {leaf}\n")
    page.locator("#picture .split").first.click()
    assert page.locator("#picture .node").count() == 1
    assert page.text_content("#picture .more") == f"+{tree.n_leaves} leaves"


def test_a_thousand_trees_are_searched_without_being_drawn(open_report, tmp_path):
    trees = [(3 * (at % 100 == 7), at, handmade.chain(15), at / 7) for at in range(1000)]
    saved = handmade.saved(trees, names=["age", "b", "c", "Wage"])
    page = open_report(saved)
    assert (tmp_path / "report.html").stat().st_size < len(saved)
    assert page.locator("#picture .node").count() < 30
    page.fill("#search", "wa")
    assert page.text_content("#count") == "10 of 1,000 trees"
    page.click("#next")
    page.wait_for_selector("#tree-title:has-text('tree 107 ')")
    assert page.text_content("#picture .match .label") == "Wage < 107"
    page.fill("#search", "nothing")
    assert page.text_content("#count") == "0 of 1,000 trees"


def test_depth_300_unfolds(open_report):
    page = open_report(handmade.saved([handmade.chain(300)]))
    page.click("#unfold")
    assert page.locator("#picture .node").count() == 601
    assert page.text_content("#code").count("# leaf") == 301


@pytest.mark.parametrize("kind", ["linear_classes", "no_rounds", "root_only", "vector_leaves"])
def test_unusual_models_open(open_report, kind):
    made = trained(kind)
    page = open_report(made.model, data=made.rows)
    assert made.model.origin.objective in page.text_content("#summary")
    assert page.locator("#tree-list option").count() == len(made.model.trees)


def test_the_command(run):
    Path("old.json").write_bytes(handmade.saved([1.0]))
    Path("new.json").write_bytes(handmade.saved([1.0, (0, 1, 0.0, 2.0)]))
    Path("rows.csv").write_text("a,b,c\n0,0,0\n2,0,0\n")
    command = ("report", "new.json", "--against", "old.json", "--data", "rows.csv", "-o")
    run(*command, "report.html")
    page = Path("report.html").read_text("utf-8")
    assert "<td>Rows that moved</td><td>1 (50.0%)</td>" in page
    assert run(*command, "-") == page
    for name in ("new.json", "old.json", "rows.csv"):
        assert "one of the inputs" in run(*command, name, status=2)
    run("report", "new.json", "--against", "absent.json", "-o", "report.html", status=2)
    assert Path("report.html").read_text("utf-8") == page
