import marshal
import os
import re
import sys
import zipimport
from dataclasses import replace
from zipfile import ZipFile

import aws_cdk as cdk
import grimp
import pytest

from agentcore_constructs.bundling import bundle as bundle_module
from agentcore_constructs.bundling import interpreter, toolchain
from agentcore_constructs.bundling.bundle import Bundle, Dependencies
from agentcore_constructs.bundling.files import files_in, fingerprint, write
from agentcore_constructs.bundling.interpreter import OWN_VERSION, find_python
from agentcore_constructs.bundling.package import (
    HANDLER_SERVICES,
    agent_source,
    bundle_with,
    handlers_bundle,
)
from agentcore_constructs.bundling.target import (
    HOST_CONTEXT,
    PYTHON_CONTEXT,
    Target,
)
from tests.support.synth import new_app, new_stack

ARM = Target(OWN_VERSION, "aarch64-manylinux2014", bytecode=True)


def add_wheel(folder, platform, files):
    information = {
        "METADATA": "Metadata-Version: 2.1\nName: native\nVersion: 1.0\n",
        "WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-{platform}\n",
        "entry_points.txt": "[console_scripts]\nnative = native:main\n",
        "RECORD": "",
    }
    with ZipFile(folder / f"native-1.0-py3-none-{platform}.whl", "w") as wheel:
        for name, text in information.items():
            wheel.writestr(f"native-1.0.dist-info/{name}", text)
        for name, text in files.items():
            wheel.writestr(name, text)


@pytest.fixture
def pins(tmp_path, monkeypatch):
    """Requirements that a folder of wheels satisfies, with nothing cached."""
    for machine in ("aarch64", "x86_64"):
        models = {f"botocore/data/{name}": "{}" for name in ("s3/a", "ec2/a", "partitions.json")}
        models["botocore/data/endpoints.json"] = (
            '{"partitions": [{"services": {"s3": 1, "ec2": 2}}]}'
        )
        add_wheel(tmp_path, f"manylinux2014_{machine}", {"native.py": f"# {machine}", **models})
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("UV_FIND_LINKS", str(tmp_path))
    write({"requirements.txt": b"native==1.0\n"}, tmp_path)
    return tmp_path / "requirements.txt"


def built(bundle, path):
    bundle.write(path)
    return ZipFile(path)


def test_a_bundle_holds_arm_wheels_source_and_only_the_wanted_service_models(pins, tmp_path):
    bundle = Bundle({"app/main.py": b"x = 1"}, ARM, Dependencies(pins, ARM, ("s3",)))

    with built(bundle, tmp_path / "a.zip") as zipped:
        names = zipped.namelist()
        assert zipped.read("native.py") == b"# aarch64"
        assert (
            zipped.read("botocore/data/endpoints.json")
            == b'{"partitions": [{"services": {"s3": 1}}]}'
        )
        assert {entry.external_attr >> 16 for entry in zipped.infolist()} == {0o100644}
    assert [name for name in names if name.startswith(("botocore/", "bin/"))] == [
        "botocore/data/endpoints.json",
        "botocore/data/partitions.json",
        "botocore/data/s3/a",
    ]
    assert zipimport.zipimporter(str(tmp_path / "a.zip/app")).get_source("main") == "x = 1"


def test_bytecode_is_valid_whatever_time_the_files_are_given(tmp_path):
    with built(Bundle({"main.py": b"assert x"}, ARM), tmp_path / "a.zip") as zipped:
        bytecode = zipped.read(f"__pycache__/main.{sys.implementation.cache_tag}.pyc")

    assert int.from_bytes(bytecode[4:8], "little") == 0b01  # By hash, and not checked
    assert marshal.loads(bytecode[16:]).co_filename == "main.py"


def test_the_same_inputs_give_the_same_bytes_on_another_machine(pins, tmp_path, monkeypatch):
    def build(name):
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / name))
        source = {"main.py": b"def f(x): return x in {'a', 'b', 'c', 'd'}"}
        Bundle(source, ARM, Dependencies(pins, ARM)).write(tmp_path / f"{name}.zip")
        return (tmp_path / f"{name}.zip").read_bytes()

    first = build("first")
    umask = os.umask(0o077)
    try:
        assert build("second") == first
    finally:
        os.umask(umask)


def test_dependencies_are_installed_once_for_each_set_of_pins(pins, tmp_path, monkeypatch):
    Dependencies(pins, ARM).zipped()
    monkeypatch.setattr(toolchain, "install", lambda *_: pytest.fail("installed again"))

    pins.write_bytes(b"native==1.0\r\n")
    with built(Bundle({"new.py": b""}, ARM, Dependencies(pins, ARM)), tmp_path / "a.zip") as zipped:
        assert {"native.py", "new.py"} <= set(zipped.namelist())
    before = Dependencies(pins, ARM).fingerprint
    assert Dependencies(pins, replace(ARM, platform=None)).fingerprint != before
    pins.write_text("native==2.0\n")
    assert Dependencies(pins, ARM).fingerprint != before


def test_a_wheel_that_differs_from_its_hash_is_refused_and_nothing_is_cached(pins, tmp_path):
    pins.write_text(f"native==1.0 --hash=sha256:{'0' * 64}\n")

    with pytest.raises(toolchain.BundlingError, match=r"(?is)requirements\.txt.*hash mismatch"):
        Dependencies(pins, ARM).zipped()
    assert not any((tmp_path / "cache" / "cdk-agentcore-assistant").iterdir())


def test_source_may_not_overwrite_a_dependency(pins, tmp_path):
    with pytest.raises(toolchain.BundlingError, match="both in the source and in a dependency"):
        Bundle({"native.py": b""}, ARM, Dependencies(pins, ARM)).write(tmp_path / "a.zip")


@pytest.mark.parametrize("state", ["zipped", "unpacked"])
def test_a_bundle_over_a_limit_is_refused(state, tmp_path, monkeypatch):
    monkeypatch.setitem(bundle_module.MAX_BYTES, state, 100)

    with pytest.raises(toolchain.BundlingError, match=f"{state}, over the limit"):
        Bundle({"data": bytes(1000)}, ARM).write(tmp_path / "a.zip")


def test_a_huge_source_is_refused_before_it_is_read(tmp_path):
    with (tmp_path / "sparse").open("wb") as file:
        file.truncate(10**9)

    with pytest.raises(toolchain.BundlingError, match="1,000 MB unpacked"):
        Bundle(files_in(tmp_path), ARM)


def test_a_zip_for_agentcore_holds_no_bytecode_and_needs_no_other_python(pins, tmp_path):
    target = Target.for_runtime(new_stack())
    bundle = Bundle({"main.py": b"", "old.pyc": b""}, target, Dependencies(pins, target))

    with built(bundle, tmp_path / "a.zip") as zipped:
        assert [name for name in zipped.namelist() if ".py" in name] == ["native.py", "main.py"]


@pytest.fixture
def uv_without_python(tmp_path, monkeypatch):
    """A uv that finds no Python and downloads none. Lists each call's setting for downloads."""
    uv, log = tmp_path / "uv", tmp_path / "calls"
    uv.write_text(f'#!/bin/sh\necho "$UV_PYTHON_DOWNLOADS" >> {log}\nexit 2\n')
    uv.chmod(0o755)
    monkeypatch.setattr(interpreter, "find_uv_bin", lambda: str(uv))
    monkeypatch.setattr(interpreter, "OWN_VERSION", "3.11")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    find_python.cache_clear()
    yield lambda: log.read_text().splitlines()
    find_python.cache_clear()


def test_without_its_python_lambda_gets_no_bytecode(uv_without_python):
    stack = new_stack(cdk.App())

    assert Target.for_lambda(stack) == replace(ARM, version="3.13", bytecode=False)
    assert "Put python3.13 on PATH" in str([entry.data for entry in stack.node.metadata])
    assert uv_without_python() == ["never"]


def test_a_failed_search_is_repeated_only_after_a_change(uv_without_python, tmp_path, monkeypatch):
    def searches():
        find_python.__wrapped__("3.13")
        return len(uv_without_python())

    assert [searches(), searches()] == [1, 1]
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "automatic")
    assert [searches(), searches()] == [2, 2]
    (tmp_path / "python3.13").touch(mode=0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    assert searches() == 3


def test_bytecode_is_compiled_by_the_python_that_lambda_runs(tmp_path):
    target = Target.for_lambda(new_stack(cdk.App()))
    if not target.bytecode:
        pytest.skip("No Python 3.13: run `make lambda-python`")

    with built(Bundle({"main.py": b""}, target), tmp_path / "a.zip") as zipped:
        assert zipped.namelist() == ["__pycache__/main.cpython-313.pyc", "main.py"]


def test_a_users_file_gets_the_model_of_every_service(pins, tmp_path):
    write({"own.py": b""}, tmp_path)
    dependencies = replace(bundle_with(tmp_path / "own.py", ARM).dependencies, requirements=pins)

    with ZipFile(dependencies.zipped()) as zipped:
        assert "botocore/data/ec2/a" in zipped.namelist()


def test_secrets_caches_and_virtual_environments_stay_behind(tmp_path):
    names = [".env", ".git/config", "a/__pycache__/b.pyc", "venv/pyvenv.cfg", "cdk.out/x", "a/b.py"]
    write(dict.fromkeys(names, b""), tmp_path)

    assert list(files_in(tmp_path)) == ["a/b.py"]


def test_a_fingerprint_follows_names_and_contents_but_not_order():
    files = {"a": b"1", "b": b"2"}
    others = [{"a": b"12", "b": b""}, {"a": b"1", "c": b"2"}, {"a": b"1"}]

    assert fingerprint(files) == fingerprint(dict(reversed(files.items())))
    assert len({fingerprint(tree) for tree in [files, *others]}) == 4


@pytest.mark.parametrize(
    ("context", "versions", "for_aws"),
    [
        ({}, ["3.13", "3.13"], True),
        ({PYTHON_CONTEXT: 3.14}, ["3.14", "3.14"], True),
        ({PYTHON_CONTEXT: " 3.12", HOST_CONTEXT: "false"}, ["3.12", "3.12"], True),
        ({HOST_CONTEXT: True}, [OWN_VERSION, OWN_VERSION], False),
    ],
)
def test_context_chooses_the_targets(context, versions, for_aws):
    stack = new_stack(new_app(**context))
    targets = Target.for_lambda(stack), Target.for_runtime(stack)

    assert [target.version for target in targets] == versions
    assert {"aarch64" in str(target.platform) for target in targets} == {for_aws}


@pytest.mark.parametrize(
    ("choose", "version"), [(Target.for_lambda, "3.9"), (Target.for_runtime, "3.11")]
)
def test_an_unsupported_python_is_refused(choose, version):
    with pytest.raises(ValueError, match=rf"'{version}'.*3\.12, 3\.13"):
        choose(new_stack(new_app(**{PYTHON_CONTEXT: version})))


@pytest.mark.parametrize(
    ("files", "entry", "absent"),
    [
        (handlers_bundle(ARM).source, "handlers", "agent"),
        (agent_source("openclaw"), "agent", "inbox"),
    ],
    ids=["handlers", "agent"],
)
def test_each_bundle_holds_all_that_it_imports_and_nothing_of_the_other(files, entry, absent):
    graph = grimp.build_graph(
        "agentcore_assistant", exclude_type_checking_imports=True, cache_dir=None
    )
    shipped = {
        name.removesuffix(".py").removesuffix("/__init__").replace("/", ".") for name in files
    }

    assert graph.find_upstream_modules(f"agentcore_assistant.{entry}", as_package=True) <= shipped
    assert absent not in {name.split("/")[1] for name in files}


def test_the_handlers_keep_the_model_of_every_service_that_they_call():
    source = "".join(path.read_text("utf-8") for path in handlers_bundle(ARM).source.values())

    assert set(re.findall(r'\.client\(\s*"([\w-]+)"', source)) == set(HANDLER_SERVICES)
