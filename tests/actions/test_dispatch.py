"""Finding the run that a dispatch started."""

from tests.support.forge.messages import NOT_FOUND, Reply


def test_a_run_is_found_although_lists_lag_and_it_takes_a_moment_to_appear(hosted, forge):
    hosted.publish()
    forge.proxy.route("GET", "/runs", lambda *_: Reply(200, {"total_count": 0, "workflow_runs": []}))
    forge.proxy.fail("GET", "/actions/runs/0", NOT_FOUND, times=2)
    with hosted.project() as project:
        assert project.round().status == "merged"
    assert not hosted.service.stored()


def test_a_server_that_does_not_name_its_runs_is_asked_to_once(hosted, forge):
    hosted.publish()
    refusal = Reply(422, {"message": 'Invalid request.\n\n"return_run_details" is not a permitted key.'})
    forge.proxy.route("POST", "/dispatches", lambda request, _: "return_run_details" in request.body and refusal)
    with hosted.project() as project:
        assert project.round().status == "merged"
    assert sum(request.path.endswith("/dispatches") for request in forge.proxy.requests) == len(hosted.runs) + 1
