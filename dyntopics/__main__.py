import sys

from dyntopics.cli import run_process

sys.exit(run_process())
