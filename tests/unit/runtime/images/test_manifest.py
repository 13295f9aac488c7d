"""Reading manifests, and the hashes that follow from them."""

import shutil
import subprocess
import sys

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from secdev.common.errors import SecdevError
from secdev.images import layers, manifest, store
from secdev.images.locks import check_locks
from secdev.images.manifest import load_images
from secdev.images.manifest_file import read_manifest


@pytest.fixture
def images_directory(tmp_path, monkeypatch):
    monkeypatch.setattr(manifest, "get_config_directories", lambda: [tmp_path])
    (tmp_path / "images/astro").mkdir(parents=True)
    return tmp_path / "images"


def get_references(name):
    image = load_images()[name]
    return store.get_tools_reference(image), store.get_reference(image)


def test_an_image_inherits_and_adds(images_directory):
    (images_directory / "astro.yaml").write_text("parent: newton\nhosts: [data.example.org]")
    images = load_images()
    assert images["astro"].hosts == (*images["newton"].hosts, "data.example.org")
    assert images["astro"].services == images["newton"].services
    assert set(images["base"].commands) < set(images["astro"].commands)
    assert list(images).index("newton") < list(images).index("astro")


def test_extending_an_image_changes_its_children_and_not_its_parents(images_directory):
    original_references = {name: get_references(name) for name in ("base", "latex", "newton")}
    (images_directory / "fonts.yml").write_text("extends: latex\napt: [texlive-fonts-extra]")
    assert "fonts" not in load_images()
    assert get_references("base") == original_references["base"]
    assert get_references("newton") != original_references["newton"]
    assert (
        layers.plan_tools_layers(load_images()["latex"])[-1].parent
        == original_references["latex"][0]
    )


@pytest.mark.parametrize(
    ("text", "expected_message", "expected_hint"),
    [
        ("parent: newton\npyhton: [a==1]", "pyhton is an unknown key", "Did you mean python?"),
        ("parent: newton\npython: [astropy]", "python cannot be 'astropy'", "astropy=="),
        ("parent: newton\nnpm: [prettier@latest]", "npm cannot be", "prettier@3"),
        ("parent: newton\napt: [--force-yes]", "apt cannot be", "libgsl-dev"),
        ("parent: newton\napt: ['a; reboot']", "apt cannot be", "libgsl-dev"),
        ("parent: newton\napt: gdb", "apt is not a list", "apt: ["),
        ("parent: newton\nhosts: ['https://example.org/']", "hosts cannot be", "example.org"),
        ("parent: newton\nenvironment: {N: 4}", "environment.N cannot be 4", '"4"'),
        ("parent: newton\nenvironment: {PATH: /x}", "environment.PATH", "/usr/local/bin"),
        ("parent: newton\ncommands: {x: 'a:b'}", "commands.x cannot be", "purpose"),
        ("parent: newton\ncommands: {x: {run: 'a:b'}}", "commands.x.purpose is missing", "Add"),
        ("parent: newton\npython_version: 3.14.8", "python_version would hide", "parent: debian"),
        ("parent: newton\nversion: 2", "version is not 1", "upgrade"),
        ("parent: newtno", "parent names newtno", "newton"),
        ("extends: debian", "extends names debian", "base"),
        ("parent: astro", "cycle", "Name a parent"),
        ("parent: debian", "lacks the runtime", "parent: base"),
        ("parent: base\nextends: base", "exactly one", "extends: newton"),
        ("", "exactly one", "parent: newton"),
    ],
)
def test_an_error_names_the_file_the_key_and_a_hint(
    images_directory, text, expected_message, expected_hint
):
    (images_directory / "astro.yaml").write_text(text)
    with pytest.raises(SecdevError) as raised:
        load_images()
    assert raised.value.message.startswith(str(images_directory / "astro.yaml"))
    assert expected_message in raised.value.message
    assert expected_hint in raised.value.hint


def test_a_shipped_image_is_not_replaced_silently(images_directory):
    (images_directory / "newton.yaml").write_text("parent: base")
    with pytest.raises(SecdevError, match="extends: newton"):
        load_images()
    (images_directory / "newton.yaml").write_text("extends: newton\napt: [gdb]")
    assert "gdb" in load_images()["newton"].get_list("apt")


_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=8),
    lambda children: (
        st.lists(children, max_size=3)
        | st.dictionaries(st.sampled_from(["run", "purpose", "a", 1]), children, max_size=3)
    ),
    max_leaves=5,
)
_KEYS = ["version", "summary", "sandbox", "apt", "npm", "environment", "commands", "host_commands"]


@given(st.dictionaries(st.sampled_from(_KEYS), _VALUES, max_size=2))
def test_any_yaml_gives_a_manifest_or_an_error(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "any.yaml"
    path.write_text(yaml.safe_dump({"parent": "base", **content}, sort_keys=False))
    try:
        outcome = read_manifest(path, path.parent).parent
    except SecdevError as error:
        outcome = error.message
    assert outcome == "base" or outcome.startswith(str(path))


@pytest.mark.parametrize(
    ("path", "added", "tools_change", "final_changes"),
    [
        ("astro.yaml", "# a remark\nsummary: Stars\nhosts: [a.example.org]", False, False),
        ("astro.yaml", "services: ['a.b:C']\nhost_commands: {look: 'a.b:c'}", False, False),
        ("astro.yaml", "commands: {look: {run: 'a.b:c', purpose: looks}}", False, True),
        ("astro.yaml", "environment: {A: b}", False, True),
        ("astro/instructions.md", "Look up.", False, True),
        ("astro/files/etc/note", "", False, True),
        ("astro.yaml", "python: [astropy==7.1.0]", True, True),
        ("astro/python.lock", "astropy==7.1.0", True, True),
        ("astro/setup.sh", "true", True, True),
    ],
)
def test_a_change_rebuilds_only_its_layer(
    images_directory, path, added, tools_change, final_changes
):
    (images_directory / "astro.yaml").write_text("parent: base\napt: [gdb]\n")
    original_references = get_references("astro")
    (images_directory / path).parent.mkdir(parents=True, exist_ok=True)
    with (images_directory / path).open("a") as file:
        file.write(added)
    changed = [
        old != new for old, new in zip(original_references, get_references("astro"), strict=True)
    ]
    assert changed == [tools_change, final_changes]


def test_the_hash_covers_source_and_not_bytecode(images_directory, tmp_path, monkeypatch):
    (tmp_path / "telescope/__pycache__").mkdir(parents=True)
    (tmp_path / "telescope/__init__.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    (images_directory / "astro.yaml").write_text("parent: base\ncode: [telescope]")
    original_references = get_references("astro")
    (tmp_path / "telescope/__pycache__/x.pyc").touch()
    (tmp_path / "telescope/__init__.py").chmod(0o600)
    assert get_references("astro") == original_references
    (tmp_path / "telescope/__init__.py").write_text("aperture = 2")
    assert get_references("astro")[0] == original_references[0]
    assert get_references("astro")[1] != original_references[1]


def test_files_saved_on_windows_give_the_same_image(images_directory):
    def save_files(newline, encoding):
        (images_directory / "astro.yaml").write_text(
            "parent: base\napt:\n- gdb\n", encoding, newline=newline
        )
        (images_directory / "astro/setup.sh").write_text("true\ntrue\n", encoding, newline=newline)
        return get_references("astro")

    assert save_files("\r\n", "utf-8-sig") == save_files("\n", "utf-8")


def test_a_wheel_names_the_images_as_the_checkout_does(tmp_path):
    """Otherwise users of a wheel could not use the images built from a checkout."""
    uv = shutil.which("uv", path=f"{sys.prefix}/bin")
    install = [
        uv,
        "pip",
        "install",
        "-q",
        "--no-deps",
        f"--target={tmp_path}",
        manifest.DATA_DIRECTORY,
    ]
    subprocess.run([*install, "--reinstall", f"--python={sys.executable}"], check=True)
    code = """
from secdev.images import manifest, store
print(manifest.DATA_DIRECTORY, *map(store.get_reference, manifest.load_images().values()))
"""
    output_words = subprocess.check_output(
        [sys.executable, "-c", code], cwd=tmp_path, text=True
    ).split()
    assert output_words == [
        str(tmp_path / "secdev/data"),
        *map(store.get_reference, load_images().values()),
    ]


def test_the_shipped_locks_agree_with_their_manifests_and_hold_no_url():
    for image in load_images().values():
        check_locks(image)
    locks = list(manifest.DATA_DIRECTORY.glob("images/**/*.lock"))
    assert locks
    assert not [lock for lock in locks if "://" in lock.read_text()]


@pytest.mark.parametrize(
    ("key", "lock", "matching_pin", "outdated_pin"),
    [
        ("python", "my-tool==1.10.0 \\\n  --hash=sha256:0", "My_Tool[x]==1.10", "my-tool==1.1"),
        ("npm", '{"packages": {"": {"dependencies": {"a": "1.0.0"}}}}', "a@1.0.0", "a@1.0.1"),
    ],
)
def test_an_outdated_lock_file_is_rejected(images_directory, key, lock, matching_pin, outdated_pin):
    (images_directory / f"astro/{key}.lock").write_text(lock)
    (images_directory / "astro.yaml").write_text(f"parent: base\n{key}: ['{matching_pin}']")
    check_locks(load_images()["astro"])
    (images_directory / "astro.yaml").write_text(f"parent: base\n{key}: ['{outdated_pin}']")
    with pytest.raises(SecdevError, match="secdev image lock astro"):
        check_locks(load_images()["astro"])
