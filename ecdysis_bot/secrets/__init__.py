"""Which values are secret, and how to keep them out of text."""

from ecdysis_bot.secrets.heuristics import credentials_in_urls, is_env_file, is_secret_name
from ecdysis_bot.secrets.scrubbing import Secrets

__all__ = ["Secrets", "credentials_in_urls", "is_env_file", "is_secret_name"]
