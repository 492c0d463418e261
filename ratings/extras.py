"""The pip commands that install optional dependencies into the running environment."""

import shlex
import sys

# The extras of pyproject.toml. Naming the packages works however Facemash itself was installed.
REQUIREMENTS = {
    "learn": ["torch>=2.16", "transformers>=5.27"],
    "media": ["av>=19.2", "pypdfium2>=5.16"],
    "postgres": ["psycopg[binary]>=3.3"],
    "redis": ["redis>=8.2"],
    "s3": ["boto3>=1.45", "django-storages>=1.14.6"],
}


def build_install_command(extra: str) -> str:
    return shlex.join([sys.executable, "-m", "pip", "install", *REQUIREMENTS[extra]])
