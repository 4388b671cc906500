import pytest

from ecdysis_bot.config import parse_config
from ecdysis_bot.onboarding.doctor.actions import minutes


@pytest.mark.parametrize(
    ("jobs", "budget", "last_rollouts", "is_public", "figures", "status"),
    [
        (1, "rollouts = 120", 0, False, "140 Actions minutes, or 4,200 a month", "warn"),
        (1, "rollouts = 120", 0, True, "140 Actions minutes", "pass"),
        (4, "rollouts = 500", 120, False, "125 Actions minutes", "warn"),
        (1, "minutes = 10", 120, False, "40 Actions minutes, or 1,200 a month", "pass"),
        (1, 'minutes = 10\nharness.check = "x"\neditor.command = "y"', 120, False, "54 Actions minutes", "pass"),
    ],
)
def test_a_night_is_the_evals_jobs_and_the_job_that_waits(jobs, budget, last_rollouts, is_public, figures, status):
    text = f'harness.editable = ["a"]\nmodel.name = "m"\ncollector = {{command = "x", jobs = {jobs}}}\nbudget.{budget}'
    found = minutes(parse_config(text.encode()), 30, last_rollouts, is_public)
    assert figures in found.text and found.status == status
