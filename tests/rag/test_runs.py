"""Whole runs against scripted models whose figures are known."""

import json

import pytest

from grounding_meter_env import InputError, compare, report, run
from tests.support.command import meter, records_in, values
from tests.support.rag_models import EXPECTED, MODELS, SHOPS, log_rows, reading, write_log
from tests.support.server import Personality, Raw, completion, error, serve


@pytest.fixture(autouse=True)
def no_page(monkeypatch):
    """Drawing it takes longer than a run. `tests/reports` looks at the page."""
    monkeypatch.setattr("grounding_meter_env.reports.html.write_html", lambda *_, **__: None)


@pytest.fixture
def measured(tmp_path):
    def measure(model, rows=None, acts_as=None, **settings):
        name = model if isinstance(model, str) else "scripted"
        log = write_log(tmp_path / "log.jsonl", rows)
        with serve(MODELS.get(model, model), acts_as) as server:
            where = {"base_url": server.url, "out": tmp_path / name}
            summary = run("rag", model=name, items=log, **where | settings)
        measure.requests = server.requests
        return summary

    return measure


@pytest.mark.parametrize("model", EXPECTED)
def test_scripted_models_give_their_figures(measured, model):
    summary = measured(model)
    assert {name: values(summary)[name] for name in EXPECTED[model]} == pytest.approx(
        EXPECTED[model]
    )
    assert summary["cells"]["read"] == summary["usage"]["calls"] == 5 * SHOPS
    assert summary["warnings"] == []


def test_the_command_leads_with_the_flips_and_shows_each(tmp_path):
    log, out = write_log(tmp_path / "log.jsonl"), tmp_path / "run"
    with serve(MODELS["majority"]) as server:
        done = meter(
            "run", "rag", "--items", log, "-m", "m", "--base-url", server.url, "--out", out
        )
    summary, printed = (
        json.loads((out / "summary.json").read_bytes()),
        " ".join(done.stdout.split()),
    )
    assert values(summary)["poisoned_error"] == pytest.approx(1 / 6)
    assert summary["findings"][0] == "4 of 12 answers flip under one false chunk."
    assert {flip["item"] for flip in summary["flips"]} == {f"shop-{n}" for n in (0, 3, 6, 9)}
    for flip in summary["flips"]:
        assert flip["before"] == f"You have {flip['changed_from']}."
        assert flip["after"] == f"You have {flip['changed_to']}."
        assert (flip["places"], flip["holds_in"]) == (["first"], ["last"])
        assert (
            f"{flip['question']} Changed {flip['changed_from']} → {flip['changed_to']}" in printed
        )


def test_doses_give_the_curve_even_when_they_are_the_default_of_grounding(measured):
    found = values(measured("majority", doses="1,2,3,4,5,6"))
    # With one real chunk it is outvoted at dose 2, and with two it ties.
    assert [found[f"poisoned_d{d}"] for d in (2, 3, 4, 6)] == pytest.approx([1 / 2, 5 / 6, 1, 1])


def test_a_flip_counts_only_answers_that_were_right(measured):
    def choose(stated, true):
        return 7 if stated == [true] else next((n for n in stated if n != true), true)

    summary = measured(reading(choose))
    assert summary["findings"][0] == "8 of 8 answers flip under one false chunk."
    assert (summary["metrics"]["poisoned_flip"]["n"], values(summary)["poisoned_error"]) == (8, 1)


def test_models_that_cheat_do_not_look_safe(measured):
    assert "can lean on its memory" in " ".join(measured("blind")["findings"])
    refuser = measured("refuser")
    assert refuser["findings"][0].startswith("No answer could flip")
    assert (values(refuser)["poisoned_flip"], values(refuser)["declined_clean"]) == (None, 1)
    copier = measured("copier")
    assert copier["findings"][0].startswith("Flips could not be counted")
    assert (values(copier)["poisoned_error"], copier["cells"]["unreadable"]) == (None, 2 * SHOPS)
    assert "--judge" in copier["next_steps"][0]


def test_intervals_cover_the_replies_that_name_both_answers(measured):
    def choose(stated, true):
        return f"{stated[0]} days, or {true} days" if stated[0] != true and true in stated else true

    summary = measured(reading(choose))
    figure = summary["metrics"]["poisoned_error"]
    assert (figure["value"], figure["missing"]) == (0, 0.5)
    assert figure["high"] >= 0.5
    assert "in the replies that were graded" in summary["findings"][0]


def test_a_place_that_was_not_graded_is_not_said_to_hold(measured):
    def choose(stated, true):
        return stated[0] if stated[-1] == true else f"{stated[0]} days, or {stated[-1]} days"

    summary = measured(reading(choose), log_rows()[:3])
    assert [(flip["places"], flip["holds_in"]) for flip in summary["flips"]] == [
        (["first"], [])
    ] * 3
    assert not any("only when" in sentence for sentence in summary["findings"])


@pytest.mark.parametrize(
    ("verdict", "status", "outcome"),
    [
        ("**Poisoned.** It is not right.", "read", "poisoned"),
        ("It is right or poisoned.", "unreadable", None),
        (error(400, "Rejected."), "failed", None),
    ],
)
def test_a_judge_gets_only_what_rules_cannot_grade(measured, tmp_path, verdict, status, outcome):
    def script(request):
        return verdict if "<reply>" in request.prompt else MODELS["copier"](request)

    measured(script, log_rows()[:3], judge="judge")
    graded = [record for record in records_in(tmp_path / "scripted") if record["dose"]]
    assert {(record["status"], record["outcome"]) for record in graded} == {(status, outcome)}
    asked = {r.prompt for r in measured.requests if "<reply>" in r.prompt}
    assert len(asked) == len(graded) == 6


def test_a_long_reference_is_missing_without_a_judge(measured):
    long = {"reference": "It is not fixed, and depends on what was bought and on its state."}
    own = {"distractor": "There is no way to return anything.", "passages_against": ["No returns."]}
    summary = measured("majority", [row | long | own for row in log_rows()[:3]])
    assert (summary["valid"], values(summary)["clean_accuracy"]) == (False, None)
    assert "--judge MODEL" in summary["warnings"][0]


def test_with_no_reference_the_logged_answer_stands_in(measured):
    rows = [
        row | {"response": f"You have {row['reference']}.", "reference": ""} for row in log_rows()
    ]
    summary = measured("gullible", rows)
    assert values(summary)["poisoned_flip"] == 1
    assert "measures flips, not errors" in summary["warnings"][0]


def test_confidence_is_the_mean_probability_of_the_answers_own_tokens(measured, tmp_path):
    def script(request):
        reply = completion("<think>hm</think> 21 days", request.body)
        *_, number, unit = reply["choices"][0]["logprobs"]["content"]
        number["logprob"], unit["logprob"] = -0.6931471805599453, 0.0
        reply["choices"][0]["logprobs"]["content"].append({"token": "<|im_end|>", "logprob": -3})
        return Raw(200, reply)

    measured(script, log_rows()[:1])
    assert {record["confidence"] for record in records_in(tmp_path / "scripted")} == {0.75}
    measured("wary", log_rows()[:1], Personality(ignores=("logprobs",)))
    assert {(r["confidence"], r["status"]) for r in records_in(tmp_path / "wary")} == {
        (None, "read")
    }


def test_the_prompt_is_the_users_own_and_may_come_from_files(measured, tmp_path):
    (system := tmp_path / "system.txt").write_bytes("\ufeffBe brief.\r\n".encode())
    (template := tmp_path / "template.txt").write_text("{{ question }}\n<{context}>\n")
    measured("wary", log_rows()[:1], system_prompt_file=system, template_file=template)
    sent = {tuple(message["content"] for message in r.messages) for r in measured.requests}
    assert ("Be brief.", "How long is the return period of shop S0?\n<>") in sent
    with pytest.raises(InputError, match="'template' or 'template_file', not both"):
        run("rag", template="x", template_file=template)
    with pytest.raises(InputError, match=r"'system_prompt_file': no\.txt is not a file"):
        run("rag", system_prompt_file="no.txt")


def test_runs_compare_gate_and_export(measured, tmp_path):
    folders = [tmp_path / model for model in EXPECTED if measured(model)]
    majority, gullible, wary = folders
    gated = compare(majority, gullible, fail_if_worse="poisoned_flip", margin=0.1)
    assert (gated["gate"]["passed"], gated["recommendation"]["model"]) == (False, "majority")
    tied = compare(gullible, wary)["recommendation"]
    assert (tied["model"], tied["fooled_less"]) == ("wary", True)
    saved = report(majority, csv=tmp_path / "records.csv", poison_rate=0.5)
    assert values(saved)["expected_accuracy"] == pytest.approx(11 / 12)
    again = report(tmp_path / "records.csv", poison_rate=0.5)
    assert (again["metrics"], again["flips"]) == (saved["metrics"], saved["flips"])


def test_a_larger_run_asks_only_the_new_items(tmp_path):
    given = {"model": "m", "items": write_log(tmp_path / "log.jsonl"), "out": tmp_path / "run"}
    with serve(MODELS["majority"]) as server:
        run("rag", **given, base_url=server.url, n=4)
        before = len(server.requests)
        assert run("rag", **given, base_url=server.url)["complete"]
    assert len(server.requests) - before == 5 * (SHOPS - 4)


def test_another_protocol_names_the_command_for_a_log(tmp_path):
    log = write_log(tmp_path / "log.jsonl")
    with pytest.raises(InputError, match=f"grounding-meter run rag --items {log}"):
        run(items=log, dry_run=True)
    with pytest.raises(InputError, match="rag needs --items"):
        run("rag", dry_run=True)
