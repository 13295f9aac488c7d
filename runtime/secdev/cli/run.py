"""The flags of `secdev IMAGE`."""

from collections.abc import Callable
from typing import Annotated, Any

import typer

from secdev.common.errors import SecdevError
from secdev.images.manifest import Image
from secdev.launcher.flags import Flags
lazy from secdev.cli.dry_run import print_dry_run
lazy from secdev.features.agents.client import parse_until, start_agent
lazy from secdev.launcher.session import run_in_sandbox
lazy from secdev.protocol.agents.agent_config import AgentConfig

UNTIL_OPTION = "End the run then: 8h, 18:00, 'Mon 8am' or an ISO 8601 time."


def _create_option(name: str, metavar: str, help_text: str, **options: Any) -> Any:
    return typer.Option(name, metavar=metavar, help=help_text, show_default=False, **options)


def create_image_command(image: Image) -> Callable[..., int]:
    def run_image(
        command: Annotated[
            list[str] | None, typer.Argument(metavar="-- CMD ARG", hidden=True)
        ] = None,
        agent: Annotated[
            str | None, _create_option("--agent", "CLI", "Start claude, codex, opencode or gemini.")
        ] = None,
        prompt: Annotated[
            str | None, _create_option("--prompt", "TEXT", "Its first prompt.")
        ] = None,
        model: Annotated[
            str | None, _create_option("--model", "MODEL", "As that CLI names it.")
        ] = None,
        name: Annotated[
            str | None,
            _create_option("--name", "NAME", "To tell several apart; the CLI's by default."),
        ] = None,
        detach: Annotated[
            bool, _create_option("--detach", "", "Leave it working in the background.")
        ] = False,
        until: Annotated[str | None, _create_option("--until", "TIME", UNTIL_OPTION)] = None,
        max_turns: Annotated[
            int | None, _create_option("--max-turns", "N", "End the run after N turns.", min=1)
        ] = None,
        cpus: Annotated[
            float | None, _create_option("--cpus", "N", "CPUs; all by default.")
        ] = None,
        memory: Annotated[
            str | None,
            _create_option("--memory", "SIZE", "Such as 8g; 75% of the host's by default."),
        ] = None,
        gpus: Annotated[
            str | None, _create_option("--gpus", "SPEC", "all, none, a count, or device=0,2.")
        ] = None,
        mount: Annotated[
            list[str] | None,
            _create_option(
                "--mount", "PATH[:rw]", "Show a host path inside; read-only unless :rw."
            ),
        ] = None,
        env: Annotated[
            list[str] | None, _create_option("--env", "NAME", "Pass this variable of yours inside.")
        ] = None,
        allow: Annotated[
            list[str] | None,
            _create_option("--allow", "HOST[:PORT]", "Also reach this host or preset."),
        ] = None,
        network: Annotated[
            str | None, _create_option("--network", "MODE", "listed (the default), public or none.")
        ] = None,
        sign_in: Annotated[
            str | None,
            _create_option(
                "--sign-in", "SCOPE", "The agents' sign-in: project (the default) or shared."
            ),
        ] = None,
        reset: Annotated[
            bool, _create_option("--reset", "", "Forget the remembered flags.")
        ] = False,
        dry_run: Annotated[
            bool, typer.Option("--dry-run", help="Show the sandbox and start nothing.")
        ] = False,
        as_json: Annotated[
            bool, typer.Option("--json", help="With --dry-run: print JSON.")
        ] = False,
    ) -> int:
        lists = tuple(mount or ()), tuple(env or ()), tuple(allow or ())
        flags = Flags(cpus, memory, gpus, *lists, network, reset, sign_in)
        if agent is None and (detach or {prompt, model, name, until, max_turns} != {None}):
            raise SecdevError(
                "--prompt, --model, --name, --detach, --until and --max-turns go with --agent.",
                f"Try: secdev {image.name} --agent claude",
            )
        if agent is not None and command:
            raise SecdevError("--agent takes no command.", "Give the agent its task with --prompt.")
        if dry_run:
            print_dry_run(image, flags, as_json=as_json)
            return 0
        if as_json:
            raise SecdevError(
                "--json goes with --dry-run.", "For a running sandbox: secdev status --json"
            )
        if agent is not None:
            cli, task = agent.lower(), prompt if prompt and prompt.strip() else None
            agent_config = AgentConfig(
                name or cli, cli, task, model, detach, parse_until(until), max_turns
            )
            return start_agent(image, flags, agent_config)

        return run_in_sandbox(image, flags, command or [])

    run_image.__doc__ = f"""{image.summary}

    Opens a shell in the sandbox of the current directory, or runs CMD or an agent there. The flags
    from --cpus to --sign-in configure the sandbox, and are remembered for the project.

    Example: secdev {image.name} --memory 4g -- git status

    Example: secdev {image.name} --agent claude --detach --prompt "Do the first task"
    """
    return run_image
