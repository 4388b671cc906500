"""Keeping a round in step with a base that moves, and landing exactly what was scored."""

from ecdysis_bot.common.errors import Paused
from ecdysis_bot.common.progress import log
from ecdysis_bot.record.round import Round
from ecdysis_bot.repo.backend import BaseMoved
from ecdysis_bot.repo.merges import landed_commit
from ecdysis_bot.report.commit import candidate_message, merge_message
from ecdysis_bot.round.services import Services

LANDING_ATTEMPTS = 5
UNSTEADY = "What was scored kept changing. The next run judges the candidate again."


def catch_up(services: Services, record: Round) -> Round:
    """Take in what people did, and follow the base and the linked files."""
    record = follow_base(services, services.backend.sync(record))
    if (
        record.finished
        or not (record.verdict and record.baseline)
        or services.links.are_those_of(record.baseline.inputs)
    ):
        return record
    log.info("The linked files are not those that the candidate was scored with. It is judged again.")
    return record.with_candidate(str(record.candidate))


def follow_base(services: Services, record: Round) -> Round:
    """Move the round onto the base's present commit."""
    repository = services.repository
    if record.finished or (head := services.backend.head()) == record.base:
        return record
    if not all(map(repository.find, filter(None, (record.base, record.candidate)))):
        log.info("This clone lacks the commits that the round began on, so it starts over.")
        return record.without_spec().replace(base=head, transcript=())
    if record.verdict and (landed := landed_commit(repository, record, head)):
        return record.replace(merged=landed).ended("merged", record.verdict.reason)
    if repository.config(head) != services.config:
        raise Paused("The config changed while the round ran. The next run goes on with the new one.")
    if record.candidate:
        return _carried(services, record, record.candidate, head)
    # A spec stays if people may have read it or the editor has begun. Otherwise it is as stale as its evidence.
    edited = any(fix.attempts for fix in record.fixes)
    keeps_spec = record.pull_request or edited or repository.same_inputs(record.base, head, services.config)
    return (record if keeps_spec else record.without_spec().replace(transcript=())).replace(base=head)


def land(services: Services, record: Round) -> Round:
    for _ in range(LANDING_ATTEMPTS):
        if record.finished or record.stage != "land":
            return record
        if held := services.backend.wait_for_approval(record, "landing"):
            return held
        commit = services.repository.commit_tree(f"{record.candidate}^{{tree}}", [record.base], merge_message(record))
        try:
            return services.backend.land(record, commit)
        except BaseMoved:
            record = catch_up(services, record)
    return record if record.finished else record.waiting("steady_base", UNSTEADY)


def _carried(services: Services, record: Round, candidate: str, head: str) -> Round:
    repository, config = services.repository, services.config
    carried = candidate  # A person may have merged the base into the round's branch already.
    if not (repository.is_ancestor(record.base, head) and repository.is_ancestor(head, candidate)):
        tree = repository.transplant(repository.fork_point(candidate, head, record.base), candidate, head)
        if tree is None:
            return record.ended("inconclusive", "The base changed the same lines, so the candidate no longer applies.")
        carried = repository.commit_tree(tree, [head], candidate_message(record))
    if repository.same_inputs(record.base, head, config) and repository.same_inputs(candidate, carried, config):
        log.info("The base moved outside `inputs`. The candidate is carried over with its scores.")
        return record.replace(base=head, candidate=carried)
    log.info("The base moved inside `inputs`. The candidate is judged on the new base.")
    return record.with_candidate(carried).replace(base=head)
