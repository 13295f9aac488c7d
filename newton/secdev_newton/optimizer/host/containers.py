"""The two containers of one evaluation, as the host sees them."""

from dataclasses import replace
from typing import Self

from secdev.engine.base import ContainerEngine
from secdev.engine.spec import Mount, TmpfsMount
from secdev.protocol import layout
from secdev.sandbox.options import Options
from secdev.sandbox.project import Project
from secdev.sandbox.spec import SandboxSpec
from secdev_newton.isolation.host.containers import IsolatedContainer, IsolationPool
from secdev_newton.optimizer.harness import EVALUATOR_DIRECTORY, SCRATCH
from secdev_newton.optimizer.host.run import Run, get_state_directory

# The agent's Python has the scientific packages, and the runtime's has secdev's code.
_BOOTSTRAP_CODE = (
    f"import glob, sys; sys.path += glob.glob('{layout.RUNTIME}/lib/*/site-packages'); "
    "from secdev_newton.optimizer.harness.init import main; main()"
)


class ContainerPool(IsolationPool):
    """Starts the evaluations of one owner, the daemon or a command."""

    def __init__(self, project: Project, engine: ContainerEngine, owner: str) -> None:
        super().__init__(project, engine, owner, get_state_directory(project) / f"{owner}.d")

    def start_pair(self, run: Run, reference: str, *, held_out: bool = False) -> ContainerPair:
        config = run.load_evaluation_config()
        options = Options(cpus=config.cpus, memory=config.memory, gpus=config.gpus)
        sandbox = self.build_sandbox(config.image, reference, options)
        environment = {
            **sandbox.environment,
            "HOME": str(SCRATCH),
            "PATH": "/usr/local/bin:/usr/bin",
        }
        environment.pop(layout.PROJECT_VARIABLE, None)
        candidate = replace(sandbox, environment=environment)
        source = run.held_out_data if held_out and run.held_out_data.exists() else run.evaluator
        scorer = replace(candidate, mounts=(Mount(source, EVALUATOR_DIRECTORY),))
        containers = (
            self._start_container("scorer", scorer),
            self._start_container("candidate", candidate),
        )
        return ContainerPair(*containers, reference).wait_until_ready()

    def _start_container(self, role: str, sandbox: SandboxSpec) -> IsolatedContainer:
        return IsolatedContainer(
            self,
            role,
            sandbox,
            entrypoint=str(layout.AGENT_PYTHON),
            arguments=("-I", "-B", "-u", "-c", _BOOTSTRAP_CODE),
            tmpfs_mounts=(TmpfsMount(SCRATCH, sandbox.memory // 2, executable=True),),
        )


class ContainerPair:
    """Scorer and candidate, side by side. They serve one evaluation and are never used again."""

    def __init__(
        self, scorer: IsolatedContainer, candidate: IsolatedContainer, reference: str
    ) -> None:
        self.scorer, self.candidate, self.reference = scorer, candidate, reference
        self._containers = (scorer, candidate)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def is_alive(self) -> bool:
        return all(container.is_alive for container in self._containers)

    def wait_until_ready(self) -> Self:
        try:
            for container in self._containers:
                container.send_config()
            for container in self._containers:
                container.wait_until_confined()
        except BaseException:
            self.close()
            raise
        return self

    def disconnect(self) -> None:
        for container in self._containers:
            container.disconnect()

    def close(self) -> None:
        self.disconnect()
        for container in self._containers:
            container.wait_for_exit()
