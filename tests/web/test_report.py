from pollwatch.web.report import write_report
from tests.web.pages import Html, crawl
from tests.web.races import HOSTILE, POST_LINK, add_polls, empty_race


def addresses(report):
    return {found.get("data-address", "/") for _, found in report.elements}


def test_the_report_holds_every_view_and_needs_no_other_file(race, visit, cli, tmp_path):
    cli("-C", race[0].folder, "report", "-o", tmp_path / "out.html")
    report = Html((tmp_path / "out.html").read_text(encoding="utf-8"))
    assert addresses(report) == set(crawl(visit(race)))
    assert {link[1:] for link in report.links if link.startswith("#/")} == addresses(report)
    assert {link for link in report.links if not link.startswith("#")} == {POST_LINK}
    assert not any("src" in found for _, found in report.elements)
    assert report.having("rel", "stylesheet") == []


def test_the_report_goes_into_the_races_folder_by_default(tmp_path, cli):
    empty_race(tmp_path)
    assert str(tmp_path / "report.html") in cli("-C", tmp_path, "report").err
    assert "What to do next" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_report_never_replaces_the_races_own_files(tmp_path, cli):
    empty_race(tmp_path)
    before = (tmp_path / "race.toml").read_text()
    assert ".html" in cli("-C", tmp_path, "report", "-o", tmp_path / "race.toml", fails=True).err
    assert (tmp_path / "race.toml").read_text() == before


def test_a_missing_folder_is_a_clear_error(tmp_path, cli):
    empty_race(tmp_path)
    error = cli("-C", tmp_path, "report", "-o", tmp_path / "no" / "out.html", fails=True).err
    assert "out.html: No such file or directory" in error


def test_only_leaders_have_every_range_in_the_report(tmp_path):
    race = empty_race(tmp_path, [f"N{at}" for at in range(12)])
    add_polls(*race, days=20)
    write_report(*race, tmp_path / "out.html")
    held = addresses(Html((tmp_path / "out.html").read_text(encoding="utf-8")))
    candidates = [address for address in held if address.startswith("/candidate")]
    assert (len(candidates), sum("range=7d" in address for address in candidates)) == (22, 10)


def test_text_stays_text_in_the_report(hostile_race, tmp_path):
    write_report(*hostile_race, tmp_path / "out.html")
    report = Html((tmp_path / "out.html").read_text(encoding="utf-8"))
    assert HOSTILE in report.text
    assert not any(tag == "img" or "onerror" in found for tag, found in report.elements)
