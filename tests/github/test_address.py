import pytest

from ecdysis_bot.common.errors import UsageError
from ecdysis_bot.github.address import Address, find_address

PUBLIC = "https://api.github.com"


@pytest.fixture
def address(monkeypatch):
    def find(origin, written=None, **variables):
        for name in ("API_URL", "SERVER_URL", "REPOSITORY"):
            monkeypatch.setenv(f"GITHUB_{name}", variables.get(name.lower(), ""))
        return find_address(origin, written or origin)

    return find


@pytest.mark.parametrize(
    ("origin", "git_url"),
    [
        ("https://github.com/acme/my.agent.git", "https://github.com/acme/my.agent.git"),
        ("https://me:password@github.com/acme/my.agent/", "https://github.com/acme/my.agent/"),
        ("git@github.com:acme/my.agent.git", None),
        ("ssh://git@ssh.github.com:443/acme/my.agent.git", None),
        ("http://github.com/acme/my.agent", None),
    ],
)
def test_github_com_is_read_from_origin(address, origin, git_url):
    assert address(origin) == Address(PUBLIC, "acme/my.agent", git_url)


@pytest.mark.parametrize("variables", [{"api_url": "https://git.test/api/v3/"}, {"server_url": "https://git.test"}])
def test_either_variable_names_an_enterprise_server(address, variables):
    origin = "https://git.test/acme/agent.git"
    assert address(origin, **variables) == Address("https://git.test/api/v3", "acme/agent", origin)


@pytest.mark.parametrize("origin", ["https://git.test/acme/agent", "https://github.com.test/a/b", "/srv/agent.git"])
def test_no_other_server_is_guessed(address, origin):
    with pytest.raises(UsageError, match="Set GITHUB_API_URL"):
        address(origin, repository="acme/agent")


def test_a_mirror_on_another_host_gets_no_token(address):
    found = address("https://mirror.test/agent.git", written="https://github.com/acme/agent", api_url=PUBLIC)
    assert found == Address(PUBLIC, "acme/agent", None)


def test_a_folder_does_not_name_the_repository(address):
    with pytest.raises(UsageError, match="Set GITHUB_REPOSITORY"):
        address("/srv/acme/agent.git", api_url=PUBLIC)
    assert address("/srv/agent.git", api_url=PUBLIC, repository="acme/agent") == Address(PUBLIC, "acme/agent", None)
