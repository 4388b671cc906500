"""Which values are secret, and how to keep them out of text."""

from ecdysis_bot.secrets.scrubbing import Secrets
from ecdysis_bot.secrets.signs import credentials_in_urls, is_env_file, is_secret_name

__all__ = ["Secrets", "credentials_in_urls", "is_env_file", "is_secret_name"]
