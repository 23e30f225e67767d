"""Gives an empty virtual environment the pip that ansible-test names on the command line."""

import subprocess
import sys

subprocess.run([sys.executable, "-m", "ensurepip"], check=True)
wanted = [argument for argument in sys.argv[1:] if argument.startswith("pip==")]
subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", *wanted], check=True)
subprocess.run([sys.executable, "-m", "pip", "uninstall", "--yes", "setuptools"], check=True)
