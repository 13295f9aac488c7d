"""Whether the record may hold changes from inside a sandbox that no daemon has seen."""

from secdev.sandbox import run_record
from secdev.sandbox.project import Project
from secdev_newton.record.host.store import Store, open_store


def begin_session(store: Store, image: str) -> None:
    """Call before any command runs. After a crash, all changes then count as the agent's."""
    store.set_property("session is open", True)
    store.set_property("images", sorted({image, *store.get_property("images", [])}))


def end_session(store: Store) -> None:
    """Call after the last pass, once the sandbox is gone."""
    store.set_property("session is open", False)


def has_unverified_session(project: Project) -> bool:
    """True after a crash, and after a sandbox whose image lacks the record service."""
    last_image = run_record.load_last_exit(project).get("image")
    with open_store(project) as store:
        images = store.get_property("images", [])
        is_foreign_image = images and last_image and last_image not in images
        return bool(store.get_property("session is open") or is_foreign_image)
