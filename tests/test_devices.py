"""Simulated devices, and two processes that talk over loopback."""

import os
import pathlib
import socket
import subprocess
import sys

import pytest

SCRIPT = pathlib.Path(__file__).with_name("device_checks.py")


def check(*argument_lists):
    environment = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    options["env"] = environment | {"JAX_PLATFORMS": "cpu"}
    processes = [
        subprocess.Popen([sys.executable, SCRIPT, *map(str, arguments)], **options)
        for arguments in argument_lists
    ]
    try:
        for process in processes:
            output, _ = process.communicate(timeout=150)
            assert (process.returncode, "checked" in output) == (0, True), output
    finally:
        for process in processes:
            process.kill()


@pytest.mark.long
def test_four_devices_equal_one(tmp_path):
    check(["four_devices", tmp_path])


@pytest.mark.long
def test_devices_that_share_a_population_exchange_little(tmp_path):
    check(["exchanges", tmp_path])


@pytest.mark.long
def test_two_processes_equal_one(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    check(*(["two_processes", tmp_path, port, rank] for rank in (0, 1)))
