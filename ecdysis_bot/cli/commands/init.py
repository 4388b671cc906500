import click


@click.command("init")
@click.option("--github", is_flag=True, help="Also write the GitHub Actions workflows.")
@click.option(
    "--adapter", metavar="NAME", help="tau2, inspect, promptfoo, harbor, pytest or script. Default: detected."
)
@click.option("--model", metavar="NAME", help="The model that reviews failures and edits the harness.")
@click.option("--base-url", metavar="URL", help="Its OpenAI-compatible server. Default: OpenAI.")
@click.option("--editor", metavar="NAME", help="claude, codex, opencode, aider or mini-swe-agent. Default: built in.")
@click.option("--source", metavar="URL@SHA", help="Where the workflows install the bot from.")
def command(
    github: bool, adapter: str | None, model: str | None, base_url: str | None, editor: str | None, source: str | None
) -> None:
    """Write ecdysis.toml for the eval that this repository has.

    It asks nothing, and keeps every file of yours that exists.
    """
    from ecdysis_bot.api.onboarding import init
    from ecdysis_bot.cli.output import say

    path = click.get_current_context().obj
    done = init(path, github=github, adapter=adapter, model=model, base_url=base_url, editor=editor, source=source)
    lines = [*(f"Wrote {path}" for path in done.written), *(f"Kept  {path}" for path in done.kept)]
    if done.adapter:
        lines += [
            "",
            f"Adapter   {done.adapter}",
            f"Command   {done.config.collector.command}",
            f"Editable  {', '.join(done.config.harness.editable)}",
            f"Model     {done.config.model.name}",
        ]
    if done.notes:
        lines += ["", *done.notes]
    say("\n".join([*lines, "", "Next:", *(f"{number:>3}. {step}" for number, step in enumerate(done.steps, 1))]))
