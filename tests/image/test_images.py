"""The images that tests/image/build.py built. Run by `make test-image`."""

import pytest

from agentcore_assistant.settings.metrics import Metric
from agentcore_local.server import free_port
from tests.image.build import ARM_WHEELS, OPENCLAW, STRANDS
from tests.image.engines import choose_engine
from tests.image.turn import agent_environment, complete_a_turn
from tests.support.processes import run, serving


def container_of(tag):
    @pytest.fixture(scope="module")
    def container():
        with choose_engine().container(tag) as command:
            yield command

    return container


strands, openclaw, arm_wheels = map(container_of, (STRANDS, OPENCLAW, ARM_WHEELS))


@pytest.fixture(params=["strands", "openclaw"])
def either(request):
    return request.getfixturevalue(request.param)


def shell(container, script):
    return run(*container("sh", "-c", script)).strip()


def megabytes(container, folders):
    total = shell(container, f"du -scxb {folders} 2>/dev/null | tail -1")
    return int(total.split()[0]) / 1e6


def serve_a_turn(container, cloud, tmp_path):
    port, log = free_port(), tmp_path / "log"
    environment = agent_environment(cloud, port)
    with serving(container(**environment), port, log):
        complete_a_turn(cloud, environment)
    return log.read_text()


def test_the_default_image_completes_a_turn(strands, cloud, tmp_path):
    assert '"ERROR"' not in serve_a_turn(strands, cloud, tmp_path)


def test_the_openclaw_image_completes_a_turn_through_the_gateway(openclaw, cloud, tmp_path):
    log = serve_a_turn(openclaw, cloud, tmp_path)

    assert "gateway_ready" in log
    assert Metric.ENGINE_FALLBACK not in log


def test_the_agent_is_not_root_and_cannot_change_its_code(either):
    assert shell(either, "id -u") != "0"
    assert shell(either, "find /app /opt ! -type l -writable") == ""


def test_every_module_has_bytecode(either):
    modules = "find /app/agentcore_assistant /opt/python -name '*.{}' | wc -l"

    assert shell(either, modules.format("py")) == shell(either, modules.format("pyc")) != "0"


def test_the_default_image_is_small_and_holds_no_node(strands):
    size = megabytes(strands, "/app /opt")
    print(f"Application layers: {size:.0f} MB")

    assert 20 < size < 150
    assert shell(strands, "command -v node; ls /opt") == "python"


def test_the_openclaw_image_is_within_the_services_limit(openclaw):
    size = megabytes(openclaw, "/")
    print(f"Whole image: {size:.0f} MB")

    assert 200 < size < 2000


def test_any_machine_can_install_the_wheels_for_arm(arm_wheels):
    machine = "od -An -j18 -N2 -tx2 {} ';'"  # Of an ELF file; b7 is AArch64.

    found = shell(arm_wheels, f"find /opt/python -name '*.so' -exec {machine}")
    assert set(found.split()) == {"00b7"}
