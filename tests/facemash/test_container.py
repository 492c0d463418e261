"""The Dockerfile's environment and working directory, applied to a process without a container engine."""

import os
import re
import subprocess
import sys
from pathlib import Path

DOCKERFILE = (Path(__file__).resolve().parents[2] / "Dockerfile").read_text()
IMAGE_ENVIRONMENT = dict(re.findall(r"(FACEMASH_\w+)=(\S+)", DOCKERFILE))


def test_dockerfile_workdir_is_the_data_directory():
    assert re.findall(r"^WORKDIR (\S+)", DOCKERFILE, re.MULTILINE) == [IMAGE_ENVIRONMENT["FACEMASH_DATA"]]


def test_generated_links_do_not_use_container_ip_address(tmp_path):
    script = """
import django, ifaddr
from types import SimpleNamespace
from django.test import RequestFactory
django.setup()
from ratings.infra import links
ifaddr.get_adapters = lambda: [SimpleNamespace(nice_name="eth0", ips=[SimpleNamespace(ip="172.17.0.2")])]
print(links.build_public_url(RequestFactory().get("/", headers={"Host": "localhost:8000"}), "/b/demo/"))
"""
    overrides = {"FACEMASH_DATA": str(tmp_path), "DJANGO_SETTINGS_MODULE": "facemash.settings"}
    environment = os.environ | IMAGE_ENVIRONMENT | overrides
    output = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert output == "http://localhost:8000/b/demo/\n"
