"""Poll tables as encyclopedias, other countries and small desks lay them out."""

import pytest

from pollwatch.errors import PollwatchError
from pollwatch.offline.ground_truth import why_unused
from pollwatch.offline.poll_choice import choose
from tests.polls.support import judge, make_race, question, race_text, read


def used(folder, text, names=("Red", "Blue"), polls=""):
    race = make_race(names, polls)
    return [c.shares for c in choose(race, read(folder, text, race).questions) if not c.left_out]


@pytest.mark.parametrize(
    "text",
    [
        "Poll source,Date(s) administered,Sample size[b],Ann Red Democratic,Bo Blue Republican\n"
        'One[1],"March 14–16, 2021","1,500 (LV)",41.5%,38%\n',
        "Sondeur;Dates;Échantillon;Red (LFI);Blue (RN)\n"
        "One;du 14 au 16 mars 2021;1 500;41,5 %;38 %\n",
        "Instituto;Data;Amostra;Red (PT);Blue (PL);Brancos/Nulos\n"
        "One;14 a 16 de março de 2021;1.500;41,5%;38%;5%\n",
        "nom_institut,debut_enquete,fin_enquete,echantillon,candidat,intentions\n"
        "One,2021-03-14,2021-03-16,1500,Ann Red,41.5\nOne,2021-03-14,2021-03-16,1500,Bo Blue,38\n",
    ],
)
def test_each_layout_gives_the_same_poll(tmp_path, text):
    (choice,) = choose(make_race(), read(tmp_path, text).questions)
    poll = choice.question
    assert choice.shares == choice.contenders == {"Red": 41.5, "Blue": 38}
    assert (poll.pollster, poll.sample_size) == ("One", 1500)
    assert (str(poll.start), str(poll.end)) == ("2021-03-14", "2021-03-16")


@pytest.mark.parametrize("cell", ["Oct 20-22", "October 10–12", "9/17-20", "1–3 Jul", "Mar 4"])
def test_a_last_day_is_never_taken_for_the_year(tmp_path, cell):
    with pytest.raises(PollwatchError, match="has no year"):
        read(tmp_path, f"Pollster,Dates,Red,Blue\nOne,{cell},40,38\n")


def test_averages_and_results_among_the_polls_are_left_out(tmp_path):
    names = ["RCP Average", "2019 general election", "Final Results", "Election Science"]
    rows = [f"{name},2021-03-14,4{n},38\n" for n, name in enumerate(names)]
    assert used(tmp_path, "Poll,Date,Red,Blue\n" + "".join(rows)) == [{"Red": 43, "Blue": 38}]


def test_the_two_rounds_of_an_election_are_not_mixed(tmp_path):
    rows = ["1,01,Red,45", "1,01,Blue,32", "1,01,Grey,9", "2,04,Red,54", "2,04,Blue,38"]
    text = "pollster,round,date,candidate,pct\n" + "".join(
        f"One,{row[:2]}2022-09-{row[2:]}\n" for row in rows
    )
    assert used(tmp_path, text) == [{"Red": 45, "Blue": 32}]
    assert used(tmp_path, text, polls="where = { round = 2 }") == [{"Red": 54, "Blue": 38}]


@pytest.mark.parametrize(
    "text",
    [
        "date,approve,disapprove\n2021-03-14,47,48\n",
        "date,answer,pct\n2021-03-14,Approve,47\n2021-03-14,Disapprove,48\n",
        "date,politician,answer,pct\n2021-03-14,Ann Red,Yes,47\n2021-03-14,Ann Red,No,48\n"
        "2021-03-14,Bo Blue,Yes,30\n2021-03-14,Bo Blue,No,60\n",
    ],
)
def test_approval_goes_to_its_subject_or_else_to_the_only_candidate(tmp_path, text):
    assert used(tmp_path, text, ["Red"]) == [{"Red": 47}]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("date,politician,yes,no\n2021-03-14,Bo Blue,47,48\n", ["Red"]),
        ("date,yes,no\n2021-03-14,47,48\n", ["Red", "Blue"]),
    ],
)
def test_approval_that_may_be_of_someone_else_is_refused(tmp_path, text, names):
    with pytest.raises(PollwatchError, match="no column or answer is named Red"):
        used(tmp_path, text, names)


def test_a_state_is_the_same_by_name_and_by_postal_code(tmp_path):
    text = "date,state,Red,Blue\n2021-03-14,NC,40,38\n2021-03-24,North Carolina,41,38\n"
    for region in ("NC", "north carolina"):
        assert len(used(tmp_path, text, polls=f'region = "{region}"')) == 2


def test_the_region_to_set_is_the_one_that_polls_the_candidates():
    others = [question(end, {"Green": 40, "Grey": 38}, region="TX") for end in range(5)]
    polls = judge([*others, question(9, {"Red": 40, "Blue": 38}, region="NC")])
    assert 'set region = "NC"' in why_unused(polls)


def test_the_average_follows_an_edit_of_the_race_file(cli, tmp_path):
    (tmp_path / "polls.csv").write_text("date,Red,Blue\n2021-03-14,40,38\n")
    (tmp_path / "race.toml").write_text(race_text(["Red"]))
    cli("-C", tmp_path, "polls", "import", tmp_path / "polls.csv")
    (tmp_path / "race.toml").write_text(race_text(["Blue"]))
    average = cli("-C", tmp_path, "export", "average").out
    assert ",Blue,38.0," in average and "Red" not in average
    assert cli("-C", tmp_path, "export", "average").err == ""
    (tmp_path / "race.toml").write_text(race_text(["Blue"], 'where = { party = "X" }'))
    assert 'no column "party"' in cli("-C", tmp_path, "export", "average").err
