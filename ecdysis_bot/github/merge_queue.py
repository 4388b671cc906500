"""The base's merge queue. Only GraphQL shows it under classic protection and rulesets alike."""

from typing import Any

from ecdysis_bot.github.connection import Connection
from ecdysis_bot.github.pulls import Pull

_ENTRIES = """query($owner: String!, $name: String!, $branch: String!) {
  repository(owner: $owner, name: $name) {
    mergeQueue(branch: $branch) { entries(first: 100) { nodes { position pullRequest { number } } } }
  }
}"""
_ENQUEUE = """mutation($id: ID!, $head: GitObjectID!) {
  enqueuePullRequest(input: {pullRequestId: $id, expectedHeadOid: $head}) { clientMutationId }
}"""
_DEQUEUE = "mutation($id: ID!) { dequeuePullRequest(input: {id: $id}) { clientMutationId } }"


class MergeQueue:
    def __init__(self, connection: Connection, branch: str) -> None:
        self._connection, self._branch = connection, branch
        self.joined: Pull | None = None
        """The pull request that this run put in."""

    def entries(self) -> list[int] | None:
        """The pull requests' numbers, the next to merge first. None if the branch has no queue."""
        owner, name = self._connection.name.split("/")
        found = self._connection.optional(lambda: self._send(_ENTRIES, owner=owner, name=name, branch=self._branch))
        if not found or not (queue := found["repository"]["mergeQueue"]):
            return None
        nodes = sorted(queue["entries"]["nodes"], key=lambda node: node["position"])
        return [node["pullRequest"]["number"] for node in nodes]

    def join(self, pull: Pull) -> None:
        self._connection.call(
            f"queue pull request {pull.number}",
            "contents: write",
            lambda: self._send(_ENQUEUE, id=pull.node_id, head=pull.head),
            already=lambda: True if pull.number in (self.entries() or ()) else None,
        )
        self.joined = pull

    def leave(self) -> None:
        """GitHub refuses if the pull request is out already, which does no harm."""
        if pull := self.joined:
            self.joined = None
            self._connection.optional(lambda: self._send(_DEQUEUE, id=pull.node_id))

    def _send(self, query: str, **variables: str) -> Any:
        return self._connection.repo.requester.graphql_query(query, variables)[1]["data"]
