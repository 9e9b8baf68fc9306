"""What the commands in tools/ and the tests share. It needs only the standard library of Python 3.9."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SHIPPED_CODE = ("__init__.py", "addon", "operators", "panels")
