"""Stable ids, by which stored data names services and extensions.

A plug-in that is not listed here, such as a user's own, has its `module:Class` path as its id.
"""

# Each id has its current entry point first. When a class moves, prepend its new path and keep the
# former ones: records of format version 1 contain them. Never change or reuse an id.
_ENTRY_POINTS = {
    "service.plan": ("secdev.features.plan.service:PlanService", "secdev.warden.plan:PlanKeeper"),
    "service.egress": (
        "secdev.features.egress.service:EgressService",
        "secdev.warden.egress.service:Egress",
    ),
    "service.git": (
        "secdev.features.git_sync.service:GitSyncService",
        "secdev.warden.git.service:GitSync",
    ),
    "service.protected-files": (
        "secdev.features.protected_files.service:ProtectedFilesService",
        "secdev.warden.host_files:HostFileWatch",
    ),
    "service.agents": (
        "secdev.features.agents.service:AgentService",
        "secdev.warden.agents:AgentWatch",
    ),
    "service.snapshots": ("secdev.features.snapshots.service:SnapshotService",),
    "service.calibration": (
        "secdev_newton.calibration.host.service:CalibrationService",
        "secdev_newton.calibration.service:Seals",
    ),
    "service.optimizer": (
        "secdev_newton.optimizer.host.service:OptimizerService",
        "secdev_newton.optimizer.service:Experiments",
    ),
    "service.supervision": (
        "secdev_newton.supervision.host.service:SupervisionService",
        "secdev_newton.channel.service:Supervision",
    ),
    "service.record": ("secdev_newton.record.host.service:RecordService",),
    "service.replay": ("secdev_newton.provenance.host.service:ReplayService",),
    "service.ssh": (
        "secdev_einstein.host.ssh_service:SshService",
        "secdev_einstein.aliases:Aliases",
    ),
    "service.mathematica": (
        "secdev_einstein.host.mathematica_service:MathematicaService",
        "secdev_einstein.algebra.service:Algebra",
    ),
    "service.remote-home": (
        "secdev_einstein.host.home.service:RemoteHomeService",
        "secdev_einstein.home.service:RemoteHome",
    ),
    "service.jobs": (
        "secdev_einstein.host.jobs.service:JobService",
        "secdev_einstein.jobs.service:Jobs",
    ),
    "extension.virtual-environments": (
        "secdev.features.protected_files.virtual_environments:VirtualEnvironmentExtension",
    ),
    "extension.replay": ("secdev_newton.provenance.host.extension:ReplayExtension",),
    "extension.plan": (
        "secdev.features.plan.extension:PlanExtension",
        "secdev.host.plan:PlanFolder",
    ),
    "extension.egress": (
        "secdev.features.egress.extension:EgressExtension",
        "secdev.host.network:Network",
    ),
    "extension.git": (
        "secdev.features.git_sync.extension:GitSyncExtension",
        "secdev.host.git:PrivateGit",
    ),
    "extension.protected-files": (
        "secdev.features.protected_files.extension:ProtectedFilesExtension",
        "secdev.host.host_files:HostFiles",
    ),
    "extension.agents": (
        "secdev.features.agents.extension:AgentExtension",
        "secdev.host.agents:Agents",
    ),
    "extension.snapshots": ("secdev.features.snapshots.extension:SnapshotExtension",),
    "extension.optimizer": (
        "secdev_newton.optimizer.host.extension:OptimizerExtension",
        "secdev_newton.optimizer.extension:Locks",
    ),
    "extension.supervision": (
        "secdev_newton.supervision.host.extension:SupervisionExtension",
        "secdev_newton.channel.extension:Channel",
    ),
    "extension.team": (
        "secdev_newton.team.host.extension:TeamExtension",
        "secdev_newton.team.extension:Oversight",
    ),
    "extension.record": ("secdev_newton.record.host.extension:RecordExtension",),
    "extension.site": (
        "secdev_einstein.host.extension:SiteExtension",
        "secdev_einstein.extension:SiteAccess",
    ),
    "extension.jobs": (
        "secdev_einstein.host.jobs.extension:JobExtension",
        "secdev_einstein.jobs.extension:ClusterJobs",
    ),
}
_IDS = {path: plugin_id for plugin_id, paths in _ENTRY_POINTS.items() for path in paths}


def get_plugin_id(entry_point: str) -> str:
    """The id for a current or former `module:Class` path."""
    return _IDS.get(entry_point, entry_point)


def get_entry_point(plugin_id: str) -> str:
    """The current `module:Class` path for an id. Any other string is returned unchanged."""
    return _ENTRY_POINTS.get(plugin_id, (plugin_id,))[0]
